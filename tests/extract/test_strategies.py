import json

import pytest
from click.testing import CliRunner
from support import ROOT, opcodes, select

from egraph_backend import check, parse
from egraph_backend.api import Selector
from egraph_backend.cli import main
from egraph_backend.errors import InputError
from egraph_backend.extract import STRATEGIES, Choice, Extraction, Problem, ilp, validated
from egraph_backend.extract.problem import InvalidExtraction
from egraph_backend.study.exchange import read_problem

IR = """
define i32 @add_field(ptr %p, i32 %a) {
  %q = getelementptr i32, ptr %p, i64 2
  %v = load i32, ptr %q
  %r = add i32 %v, %a
  ret i32 %r
}
define i64 @mixed(i64 %a, i64 %b, i8 %c) {
  %s = lshr i64 %a, 8
  %f = and i64 %s, 255
  %w = sext i8 %c to i64
  %l = icmp ult i64 %f, %b
  %m = mul i64 %f, %w
  %r = select i1 %l, i64 %m, i64 %f
  ret i64 %r
}
"""


@pytest.fixture(scope="module")
def selections():
    return {name: select(IR, "z15", strategy=name) for name in STRATEGIES}


def test_every_strategy_gives_right_code_and_none_beats_ilp(selections):
    for name, selection in selections.items():
        assert {result.verdict for result in check(selection)} <= {"proved", "tested"}, name
        for function, best in zip(selection.functions, selections["ilp"].functions, strict=True):
            assert best.optimal and best.cost <= function.cost


def test_macro_keeps_nodes_apart_and_munch_folds_all(selections):
    assert opcodes(selections["macro"]["add_field"]) == ["LGHI", "L", "ARK"]
    assert opcodes(selections["munch"]["add_field"]) == ["A"]


def test_munch_takes_the_largest_tile_even_if_it_is_dearer():
    """Goal 0 is a node over goal 1. One tile covers both, at more than the two apart."""
    problem = Problem([[Choice(1, (1,)), Choice(5, ())], [Choice(1, ())]], [0], lambda: [3, 1])
    assert [STRATEGIES[name](problem).cost for name in ("munch", "macro", "tree")] == [5, 2, 2]


def test_a_forged_choice_is_caught():
    problem = Problem([[Choice(1, ())]], [0])
    with pytest.raises(InvalidExtraction, match="no such choice"):
        validated(problem, Extraction({0: Choice(0, ())}))


def test_the_problem_as_a_networkx_graph():
    graph = Problem([[Choice(2, (1,))], [Choice(1, ())]], [0]).to_networkx()
    assert list(graph.edges) == [(0, (0, 0)), (1, (1, 0)), ((0, 0), 1)]
    assert (graph.nodes[0]["root"], graph.nodes[0, 0]["cost"]) == (True, 2)


def test_a_users_strategy_and_cost_model_come_from_a_file():
    file = ROOT / "examples/my_strategy.py"
    selector = Selector("z15", strategy=f"{file}:shallow", cost=f"{file}:dear_multiplies")
    (selection,) = selector.select([parse(IR, "z15")])
    assert selection["mixed"].cost >= 10
    assert all(result.verdict != "wrong" for result in check(selection))


def egsel(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).stdout


def test_an_exported_problem_has_the_same_optimum(tmp_path, selections):
    (tmp_path / "f.ll").write_text(IR)
    egsel("export", tmp_path / "f.ll", "-t", "z15", "-f", "mixed", "-o", tmp_path / "f.json")
    result = json.loads(egsel("extract", tmp_path / "f.json", "-s", "ilp", "--json"))
    assert (result["cost"], result["optimal"]) == (selections["ilp"]["mixed"].cost, True)


GRAPH = {
    "nodes": {
        "é": {"op": "f", "eclass": "a", "cost": 2, "children": ["x", "x"]},
        "x": {"op": "x", "eclass": "b", "children": []},
    },
    "root_eclasses": ["a"],
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_however_it_is_saved(encoding):
    text = json.dumps(GRAPH, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    assert ilp(read_problem(text.encode(encoding), "g")[0]).cost == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not JSON"),
        ("[]", "not an egraph-serialize"),
        (json.dumps(GRAPH).replace('"x", "x"', '"y"'), "'y' is missing"),
        (json.dumps(GRAPH).replace("2", "-2"), "must be 0 or more"),
        (json.dumps(GRAPH | {"root_eclasses": []}), "is empty"),
    ],
)
def test_a_bad_egraph_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_problem(text.encode(), "g")


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ({"choices": {"a": "é", "b": "x"}}, "cost 3, 2 nodes, valid"),
        (["é", "x"], "cost 3, 2 nodes, valid"),
        ({"a": "é"}, "class b is needed"),
        ({"a": "é", "b": "é"}, "is of class a, not of b"),
        (["é", "loop"], "class a is part of a cycle"),
        (["é", "x", "loop"], "two nodes"),
        (["y"], "no node y"),
    ],
)
def test_an_answer_from_elsewhere_is_checked(tmp_path, answer, outcome):
    nodes = GRAPH["nodes"] | {"loop": {"op": "g", "eclass": "b", "cost": 0, "children": ["é"]}}
    (tmp_path / "g.json").write_text(json.dumps(GRAPH | {"nodes": nodes}))
    (tmp_path / "a.json").write_text(json.dumps(answer))
    line = ["extract", f"{tmp_path}/g.json", "--solution", f"{tmp_path}/a.json"]
    result = CliRunner().invoke(main, line)
    assert outcome in result.output and result.exit_code == ("valid" not in outcome)


def test_every_function_is_exported(tmp_path, selections):
    (tmp_path / "f.ll").write_text(IR.replace("@add_field", '@"../a"'))
    egsel("export", tmp_path / "f.ll", "-t", "z15", "--out-dir", tmp_path / "all")
    assert sorted(path.name for path in (tmp_path / "all").iterdir()) == [
        "f...%2Fa.json",
        "f.mixed.json",
    ]
    result = json.loads(
        egsel("extract", tmp_path / "all/f.mixed.json", "-s", "ilp:nodes=9", "--json")
    )
    assert result["cost"] == selections["ilp"]["mixed"].cost


def test_a_problem_that_the_first_release_exported_still_opens():
    file = ROOT / "tests/released/d889b7a/problem.json"
    assert egsel("extract", file, "-s", "ilp").startswith("cost 3.0546875,")
