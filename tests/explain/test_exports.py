"""The e-graph as an egglog program, and as a graph of networkx."""

import pytest
from click.testing import CliRunner
from egglog import bindings

from egraph_backend import Explanation, parse
from egraph_backend.cli import main
from egraph_backend.ir import i8
from egraph_backend.ir.evaluate import evaluate
from egraph_backend.ir.term import const

IR = """
define i32 @f(i32 %x, i32 %y, ptr %p) {
  %small = and i32 %x, 7
  %a = or i32 %small, 8
  %b = or i32 %y, 8
  %s = lshr i32 %y, 8
  %g = and i32 %s, 255
  store i32 %a, ptr %p
  %r = mul i32 %b, %g
  ret i32 %r
}
"""


def holds(egraph, fact):
    try:
        egraph.run_program(*egraph.parse_program(f"(check {fact})"))
    except bindings.EggSmolError:
        return False
    return True


def test_the_program_derives_what_the_rules_did_and_keeps_their_guards():
    explanation = Explanation(parse(IR, "gfx900"), "gfx900")
    assert ':name "unsigned_field"' in explanation.egglog_program()
    egraph, eight = explanation.to_egglog(), "(Const_i32 8)"
    field = f"(And_i32 (Srl_i32 y {eight}) (Const_i32 255))"
    assert holds(egraph, f"(= {field} (Bfe_u32_i32 y {eight} {eight}))")
    small = "(And_i32 x (Const_i32 7))"
    assert holds(egraph, f"(= (Or_i32 {small} {eight}) (Add_i32 {small} {eight}))")
    assert not holds(egraph, f"(= (Or_i32 (Input y) {eight}) (Add_i32 (Input y) {eight}))")


@pytest.mark.parametrize("cpu", ["z15", "cayman"])
def test_the_command_writes_a_program_that_runs(cpu, tmp_path):
    (file := tmp_path / "f.ll").write_text(
        IR.replace("ptr", "ptr addrspace(1)" * (cpu != "z15") or "ptr")
    )
    result = CliRunner().invoke(main, ["export", str(file), "-t", cpu, "--format", "egg"])
    egraph = bindings.EGraph()
    egraph.run_program(*egraph.parse_program(result.stdout))
    assert holds(egraph, "(Mul_i32 a b)")


def test_the_graph_has_every_node_with_its_operands():
    explanation = Explanation(parse(IR, "gfx900"), "gfx900")
    graph = explanation.to_networkx()
    (field,) = (n for n, label in graph.nodes(data="label") if label == "bfe_u32")
    assert [graph.nodes[c]["label"] for _, c in graph.out_edges(field)][1:] == ["i32 8"] * 2
    assert {"and", "bfe_u32"} <= {graph.nodes[n]["label"] for n in graph[field[0]]}


def test_guards_on_the_shape_of_a_constant():
    def admitted(test):
        return [n for n in range(16) if evaluate(getattr(const(n, i8), test)())]

    assert admitted("is_power_of_two") == [1, 2, 4, 8] and admitted("is_mask") == [1, 3, 7, 15]
    assert admitted("is_shifted_mask") == [1, 2, 3, 4, 6, 7, 8, 12, 14, 15]
    assert evaluate(const(40, i8).log2()) == 5
