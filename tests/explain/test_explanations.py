"""`why`, each outcome of `why_not`, and the statistics."""

import json

import pytest
from click.testing import CliRunner
from support import ROOT, select

from egraph_backend import Dag, EgselError, Explanation, rule_statistics
from egraph_backend.cli import main
from egraph_backend.emit import listing
from egraph_backend.explain.formulas import bit_ranges
from egraph_backend.explain.obstacles import OUTCOMES
from egraph_backend.ir.types import i32
from egraph_backend.rewrite import I32, Const, Rewrite, rule
from egraph_backend.rewrite.egraph.engine import Budget
from egraph_backend.targets.amd.nodes import MUL_U24
from egraph_backend.targets.systemz.nodes import SHIFTS

PIXELS = ROOT / "examples" / "pixels.ll"
DUMP = ROOT / "examples" / "dumps" / "gfx900-initial.txt"


@rule(needs="teleport")
def feature_off(a: I32, b: I32) -> Rewrite:
    return Rewrite(a * b, b * a)


@rule
def no_match(a: I32, b: I32, c: I32) -> Rewrite:
    return Rewrite((a << b) * c, a * c << b, when=[b.is_below(32)])


@rule
def guard_false(a: I32, b: I32) -> Rewrite:
    return Rewrite(a * b, MUL_U24(a, b), when=[a.fits_unsigned(8), b.fits_unsigned(12)])


@rule
def lost_on_cost(a: I32, b: I32, c: I32) -> Rewrite:
    return Rewrite(a * b + c, ~(~c - a * b))


@rule
def no_instruction(a: I32, n: Const[I32]) -> Rewrite:
    foreign = next(node for operation, node in SHIFTS.items() if operation.name == "srl")
    return Rewrite(a >> n & 255, foreign(a, n) & 255, when=[n.ult(32)])


@rule
def same_product(a: I32, b: I32) -> Rewrite:
    return Rewrite(a * b, MUL_U24(a, b), when=[a.fits_unsigned(16), b.fits_unsigned(16)])


@pytest.fixture(scope="module")
def pixels():
    rules = feature_off + no_match + guard_false + lost_on_cost + no_instruction + same_product
    return Explanation(PIXELS, "gfx900", rules=rules)


@pytest.mark.parametrize(
    ("name", "outcome", "said"),
    [
        ("feature_off", "feature off", "gfx900 lacks teleport"),
        ("no_match", "no match", "where it needs a << b, there is"),
        ("guard_false", "guard false", "unknown: bits 12-15, which would have to be 0"),
        ("lost_on_cost", "lost on cost", "against 3.062"),
        ("no_instruction", "no instruction", "no selection can use its result"),
        ("same_product", "redundant", "the rule product_of_24_bits builds it too"),
        ("unsigned_field", "chosen", "n = 8, m = 255"),
    ],
)
def test_why_not(pixels, name, outcome, said):
    obstacle = pixels.why_not(name)
    assert obstacle.outcome == outcome and outcome in OUTCOMES
    assert said in repr(obstacle)


def test_a_spent_budget():
    @rule
    def second(a: I32, b: I32, c: I32) -> Rewrite:
        return Rewrite(~(~c - a * b), c + a * b)

    rules = lost_on_cost + second
    explanation = Explanation(PIXELS, "gfx900", rules=rules, budget=Budget(rounds=0))
    assert "matches with" in repr(explanation.why_not(lost_on_cost))
    assert "fires with Budget(rounds=2" in repr(explanation.why_not(second))
    assert {explanation.why_not(own).outcome for own in rules} == {"budget spent"}


def test_why_gives_rules_facts_and_the_price(pixels):
    (product,) = pixels.why("%result")
    assert [step.rule for step in product.steps][-2:] == ["product_of_24_bits", "multiply_add_24"]
    assert "has bits 8-31 equal to 0" in repr(product)
    (field,) = pixels.why("v_bfe_u32")
    assert field.without > field.cost and field.instead
    assert pixels.why("%scaled") == [product]


def test_a_value_by_its_term_or_its_line():
    dag = Dag()
    field = dag.argument("a", i32) >> 4 & 15
    (reason,) = Explanation(dag.ret(field ^ 77), "gfx900").why(field)
    assert "V_BFE_U32" in reason.instruction
    assert "V_BFE_U32" in repr(Explanation(DUMP, "gfx900").why("t10"))


def test_unknown_names(pixels):
    with pytest.raises(EgselError, match="is it unsigned_field"):
        pixels.why_not("unsigned_feld")
    with pytest.raises(EgselError, match="no opcode or computed value"):
        pixels.why("%nothing")


WIDE = """
define i128 @f(i128 %a, i128 %b, i24 %c, ptr %p) {
  %d = udiv i24 %c, 7
  store i24 %d, ptr %p
  %less = icmp slt i128 %a, %b
  %product = mul i128 %a, %b
  %r = select i1 %less, i128 %product, i128 %b
  ret i128 %r
}"""


@pytest.mark.parametrize("cpu", ["z15", "gfx900"])
def test_recording_changes_nothing(cpu):
    plain = select(WIDE, cpu)
    explanation = Explanation(plain.source, cpu)
    assert listing(explanation.selection) == listing(plain)
    assert explanation.function.nodes == plain["f"].nodes


def test_statistics():
    frame = rule_statistics([PIXELS, DUMP], "gfx900", rules=lost_on_cost)
    assert frame.loc["unsigned_field", ["chosen", "functions"]].tolist() == [2, 2]
    mine = frame.loc["lost_on_cost"]
    assert mine.chosen == 0 < mine.fired < mine.growth
    assert frame.loc["signed_field"].sum() == 0


def test_the_command():
    arguments = ["explain", str(PIXELS), "-t", "gfx900"]
    assert "multiply_add_24: " in CliRunner().invoke(main, arguments).stdout
    result = CliRunner().invoke(main, [*arguments, "--why-not", "signed_field", "--json"])
    assert json.loads(result.stdout)["outcome"] == "no match"
    assert "never fired" in CliRunner().invoke(main, [*arguments, "--stats"]).stdout
    assert CliRunner().invoke(main, [*arguments, "-f", "other"]).exit_code == 2


def test_bit_ranges():
    assert [bit_ranges(m) for m in (8, 0xFF00000B)] == ["bit 3", "bits 0-1, 3, 24-31"]
