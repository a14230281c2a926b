"""A rule means what its author wrote, or the author is told."""

import warnings

import pytest
from hypothesis import Phase, find, settings

from egraph_backend import Dag, Explanation
from egraph_backend.emit import listing
from egraph_backend.explain.formulas import formula
from egraph_backend.ir import FMUL, f16, f32, i8, i32
from egraph_backend.ir.lint import LintWarning
from egraph_backend.rewrite import I32, I64, Const, Rewrite, const, const_var, rule, var
from egraph_backend.targets.amd.nodes import BFE_U32

a, c, x = var("a", i8), const_var("c", i8), var("x", f32)


@pytest.mark.parametrize(
    ("write", "hint"),
    [
        (lambda: const(300, i8), "300"),
        (lambda: a.ult(256), "256"),
        (lambda: a.slt(200), "200"),
        (lambda: a.is_below(256), "256"),
        (lambda: Rewrite(a + a, 256), "256"),
        (lambda: FMUL(x, 2), "2.0"),
        (lambda: const(-1, f32), "-1.0"),
        (lambda: c == 0, "eq"),
        (lambda: (c & 1) != 0, "eq"),
        (lambda: c in (1, 2), "eq"),
    ],
)
def test_a_slip_is_pointed_out_on_its_line(write, hint):
    with pytest.warns(LintWarning, match=hint) as caught:
        write()
    assert (caught[0].filename, caught[0].lineno) == (__file__, write.__code__.co_firstlineno)


def test_what_is_meant_draws_no_warning():
    with warnings.catch_warnings(action="error"):
        assert const(-1.0, f32).value == const(0xBF800000, f32).value == 0xBF800000
        assert const(1.0, f16.with_lanes(2)).value == 0x3C003C00
        assert FMUL(x, 2.0).args[1].value == 0x40000000
        assert (a & ~0xF0).args[1].value == 0x0F
        Rewrite(a + c, a, when=[c.eq(0), a.fits_unsigned(32)])


def test_python_order_is_refused():
    with pytest.raises(TypeError, match="ult"):
        _ = c < 8


def test_verify_fails_a_rule_that_selection_cannot_load():
    @rule
    def plus_nothing(a: I32, b: I32):
        return Rewrite(a + b, a, when=[b.eq(0)])

    verdict = plus_nothing.verify("z15")
    assert not verdict.is_accepted and "Const" in verdict.reason


@pytest.mark.slow
def test_a_required_rule_that_never_settles_is_named(caplog):
    @rule(required=True)
    def one_more(a: I32, c: Const[I32]):
        return Rewrite(a + c, a + (c + 1) - 1)

    @Dag.of
    def plus_five(a: I32):
        return a + 5

    plus_five.select("z15", rules=one_more)
    assert "one_more still fires" in caplog.text


def test_the_strategy_finds_a_bound_that_is_off_by_one():
    @rule
    def narrow_product(a: I64, b: I64):
        small = [a.is_below(65537), b.is_below(65537)]
        return Rewrite(a * b, (a.trunc(32) * b.trunc(32)).zext(64), when=small)

    quick = settings(max_examples=100, derandomize=True, database=None, phases=[Phase.generate])
    case = find(narrow_product.strategy("gfx900"), lambda case: not case.holds, settings=quick)
    assert case.inputs["a"] == case.inputs["b"] == 65536


def test_a_rule_that_changes_nothing_is_redundant():
    @rule
    def second_byte(a: I32):
        return Rewrite(a >> 8 & 255, BFE_U32(a, 8, 8))

    @Dag.of
    def green(pixel: I32):
        return pixel >> 8 & 255

    def outcome(**options):
        return (
            Explanation(green, "gfx900", rules=second_byte, **options).why_not(second_byte).outcome
        )

    assert outcome() == "redundant"
    assert outcome(without=["unsigned_field"]) == "chosen"


def test_a_mask_is_shown_in_hexadecimal():
    @Dag.of
    def aligned(a: I32):
        return a & -256

    assert formula(var("a", i32) & -16) == "a & 0xfffffff0"
    assert formula(var("a", i32) + -16) == "a + -16"
    assert "0xffffff00" in listing(aligned.select("gfx900"))
