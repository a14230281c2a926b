"""The steps of a correctly rounded division.

The operands are first scaled so that no step meets a denormal. Where that changes the quotient, a
flag tells the last fused step to scale it back, with one rounding.
"""

from collections.abc import Callable
from fractions import Fraction

from egraph_backend.ir import floats, ieee
from egraph_backend.ir.core import SELECT, UNSPECIFIED
from egraph_backend.ir.floats import FLDEXP, FMA, FNEG, FSETCC, FSUB, bits_of, fconst, is_nan
from egraph_backend.ir.operation import operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f32, f64, i1, i32
from egraph_backend.rewrite import F32, I1

from ...amd.nodes import RCP, SQRT, float_node, least_normal, magnitude, within
from .floats import FREXP_EXP, FREXP_MANT, bias, exponent


def _step(t: Type) -> int:
    return 64 if t is f32 else 128


def _scaling(value: Term, divisor: Term, dividend: Term) -> tuple[Term, Term]:
    """The power of two that `value`, one of the two operands, is scaled by, and the flag."""
    t = value.type
    up, places = const(_step(t), i32), ieee.FRACTION_BITS[t.width]
    is_divisor, is_dividend = FSETCC(value, divisor, "oeq"), FSETCC(value, dividend, "oeq")
    is_huge = exponent(floats.FDIV(fconst(1.0, t), divisor)).eq(0)
    underflows = exponent(floats.FDIV(dividend, divisor)).eq(0)
    overflows = (exponent(dividend) - exponent(divisor)).sge(96 if t is f32 else 768)
    cases = (
        (overflows, SELECT(is_divisor, up, 0), 1),
        (exponent(divisor).eq(0), up, 0),
        (is_huge & underflows, SELECT(is_divisor, -up, 0), 1),
        (is_huge, -up, 0),
        (underflows, SELECT(is_dividend, up, 0), 1),
        (exponent(dividend).ule(places + (t is not f32)), up, 0),
    )
    power, flag = const(0, i32), const(0, i1)
    for holds, its_power, its_flag in reversed(cases):
        power, flag = SELECT(holds, its_power, power), SELECT(holds, its_flag, flag)
    return power, flag


def _has_zero(divisor: Term, dividend: Term) -> Term:
    return magnitude(divisor).eq(0) | magnitude(dividend).eq(0)


@float_node
def DIV_SCALE(value: Term, divisor: Term, dividend: Term) -> Term:
    nan = const(ieee.quiet_nan(value.type), value.type)
    return SELECT(
        _has_zero(divisor, dividend), nan, FLDEXP(value, _scaling(value, divisor, dividend)[0])
    )


@operation(result=lambda *types: ieee.same_float(*types) and i1)
def DIV_SCALE_FLAG(value: Term, divisor: Term, dividend: Term) -> Term:
    return ~_has_zero(divisor, dividend) & _scaling(value, divisor, dividend)[1]


@operation(result=lambda a, b, c, flag: ieee.same_float(a, b, c))
def DIV_FMAS(a: Term, b: Term, c: Term, flag: I1) -> Term:
    """FMA, scaled away from 1 if the flag is set. A denormal result is rounded only once."""
    t, fused = a.type, FMA(a, b, c)
    step = const(_step(t), i32)
    down = FLDEXP(fused, -step)
    lost, rest = FSUB(fused, FLDEXP(down, step)), FMA(a, b, FSUB(c, fused))
    half = Fraction(2) ** (_step(t) - bias(t) - ieee.FRACTION_BITS[t.width])
    was_no_tie = magnitude(rest).ne(0) & (bits_of(lost) ^ bits_of(rest)).sge(0)
    is_wrong = FSETCC(floats.FABS(lost), fconst(half, t), "oeq") & was_no_tie
    down = SELECT(is_wrong, FLDEXP(floats.FADD(fused, lost), -step), down)
    return SELECT(flag, SELECT(exponent(c).ugt(bias(t)), FLDEXP(fused, step), down), fused)


@float_node
def DIV_FIXUP(quotient: Term, divisor: Term, dividend: Term) -> Term:
    """The quotient with its sign, or the right result if an operand is special or the quotient out
    of range."""
    t = quotient.type
    infinity = ieee.infinity(t)
    x, y, size = magnitude(dividend), magnitude(divisor), magnitude(quotient)
    least = -bias(t) - ieee.FRACTION_BITS[t.width]
    size = SELECT(size.uge(infinity), infinity, size)
    vanishes = y.eq(infinity) | x.eq(0) | (exponent(dividend) - exponent(divisor)).slt(least)
    size = SELECT(y.eq(0) | x.eq(infinity), infinity, SELECT(vanishes, 0, size))
    signed = (size | (bits_of(dividend) ^ bits_of(divisor)) & t.sign_bit).bitcast(t)
    is_invalid = is_nan(dividend) | is_nan(divisor) | x.eq(y) & (x.eq(0) | x.eq(infinity))
    return SELECT(is_invalid, floats.any_nan(const(ieee.quiet_nan(t), t)), signed)


OVERSHOOT = {f32: 2.0**-21, f64: 2.0**-44}
"""Newton's method falls short by the square of the error.

For a significand of all ones, that puts it on the wrong side of a tie. So the last step adds this
fraction of the error.
"""


def refined(
    estimate: Term, divisor: Term, dividend: Term, *, flushes: bool = False
) -> tuple[Term, Term, Term]:
    """The operands of DIV_FMAS: a residue, the reciprocal, and a quotient that is nearly right.

    A denormal quotient may be an exact tie, and then must be exact before the last step.
    """
    t, one, reciprocal = divisor.type, fconst(1.0, divisor.type), estimate
    if t is f64:
        reciprocal = FMA(FMA(FNEG(divisor), reciprocal, one), reciprocal, reciprocal)
    error = FMA(FNEG(divisor), reciprocal, one)
    error = FMA(floats.FABS(error), fconst(OVERSHOOT[t], t), error)
    reciprocal = FMA(error, reciprocal, reciprocal)
    quotient = floats.FMUL(dividend, reciprocal)
    if not flushes:
        quotient = FMA(FMA(FNEG(divisor), quotient, dividend), reciprocal, quotient)
    return FMA(FNEG(divisor), quotient, dividend), reciprocal, quotient


@operation(result=lambda *types: f32)
def FDIV_W_CHAIN(dividend: F32, divisor: F32) -> Term:
    """A division in a function that flushes denormals. Its steps must run with flushing off.

    The result is open where the quotient underflows, since the hardware then gives a zero.
    """
    exact = floats.FDIV(dividend, divisor)
    return UNSPECIFIED(magnitude(exact).ule(least_normal(f32)) & magnitude(dividend).ne(0), exact)


@operation(result=lambda *types: f32)
def FMAS_W_CHAIN(estimate: F32, divisor: F32, dividend: F32, flag: I1) -> Term:
    """DIV_FMAS after its FMUL and FMA steps, which run between two switches of the mode."""
    return DIV_FMAS(*refined(estimate, divisor, dividend, flushes=True), flag)


def scaled_root(root: Callable[[Term], Term], a: Term, small: float, power: int) -> Term:
    """A root, for which a `small` operand is first scaled up by an even power of two."""
    is_small = FSETCC(a, fconst(small, a.type), "olt")
    up, down = (SELECT(is_small, const(n, i32), 0) for n in (power, -power // 2))
    return FLDEXP(root(FLDEXP(a, up)), down)


LEAST_NORMAL = 2.0**-126


@float_node
def NEAR_SQRT(a: Term) -> Term:
    """A root within one unit of the last place, also of a denormal."""
    return scaled_root(SQRT, a, LEAST_NORMAL, 32)


@operation(result=ieee.same_float, errors={f32: 2})
def NEAR_RCP(a: Term) -> Term:
    """A reciprocal that keeps denormals. Under `contract` it may fuse with a square root."""
    return within(floats.FDIV(fconst(1.0, a.type), a), 2)


@float_node
def DIV_BY_PARTS(a: Term, b: Term) -> Term:
    """A quotient within 2.5 units. The significands are divided, so no estimate is denormal."""
    quotient = floats.FMUL(FREXP_MANT(a), RCP(FREXP_MANT(b)))
    return FLDEXP(quotient, FREXP_EXP(a) - FREXP_EXP(b))


def improved_reciprocal(b: Term) -> Term:
    """A reciprocal of a double after two steps of Newton's method.

    The estimate alone has too few bits.
    """
    reciprocal = RCP(b)
    for _ in range(2):
        reciprocal = FMA(FMA(FNEG(b), reciprocal, fconst(1.0, b.type)), reciprocal, reciprocal)
    return reciprocal


@float_node
def UNSCALED_DIV(a: Term, b: Term) -> Term:
    """A quotient of doubles under `afn`."""
    return floats.FMUL(a, improved_reciprocal(b))
