"""Half floats where a CPU lacks them, and float operations in terms of simpler ones."""

from collections.abc import Iterator
from fractions import Fraction

from egraph_backend.ir import floats, ieee
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import FABS, FP_EXTEND, FP_ROUND, FSETCC, bits_of, fconst
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.types import f16, f32, f64
from egraph_backend.rewrite import F16, I1, Legality, Refine, Rewrite, T, U, any_lanes, each, rule

from .expand import definition, missing

_ROUNDED_ONCE = (
    *(floats.FADD, floats.FSUB, floats.FMUL, floats.FDIV, floats.FSQRT, floats.FMA),
    *(floats.FFLOOR, floats.FCEIL, floats.FTRUNC, floats.FROUND, floats.FROUNDEVEN),
    *(floats.FMINNUM, floats.FMAXNUM, floats.FMINIMUM, floats.FMAXIMUM),
)


def _lacks_half(op: Operator, legal: Legality) -> bool:
    return f16 in (op.type, *op.operands) and not legal.has(op)


@rule(
    op=each(*_ROUNDED_ONCE),
    only_if=_lacks_half,
    required=True,
    unproved="the solver gives up on two roundings of a sum, product or quotient",
)
def promote_half(op: Operator) -> Rewrite:
    """Compute in a wider float.

    It has over twice the digits, so rounding twice gives the same result.
    """
    wide = f64 if op.operation is floats.FMA else f32
    result = op.operation(*(FP_EXTEND(a, wide) for a in op.parameters))
    return Refine(op(*op.parameters), FP_ROUND(result, f16))


@rule(op=each(FSETCC), only_if=_lacks_half, required=True)
def promote_half_comparison(op: Operator, a: F16, b: F16) -> Rewrite:
    return Rewrite(op(a, b), FSETCC(FP_EXTEND(a, f32), FP_EXTEND(b, f32), *op.attrs))


@rule(op=each(FP_EXTEND, where=lambda op: op.operands == (f16,) and op.type is f64), required=True)
def extend_half_in_steps(a: F16) -> Rewrite:
    return Refine(FP_EXTEND(a, f64), FP_EXTEND(FP_EXTEND(a, f32), f64))


@rule(
    op=each(SELECT, where=lambda op: op.type.is_float),
    only_if=lambda op, legal: not legal.has(op),
    required=True,
)
def select_bits_of_floats(op: Operator, c: I1, a: T, b: T) -> Rewrite:
    return Rewrite(op(c, a, b), SELECT(c, bits_of(a), bits_of(b)).bitcast(a.type))


@rule(op=any_lanes(floats.FNEG, FABS, floats.FCOPYSIGN), only_if=missing, required=True)
def sign_by_bits(op: Operator) -> Rewrite:
    return definition(op)


@rule(op=each(floats.FSUB), only_if=missing, required=True)
def subtract_by_negation(op: Operator) -> Rewrite:
    return definition(op)


@rule(op=each(floats.IS_FPCLASS), only_if=missing, required=True)
def class_by_bits(op: Operator, a: U) -> Rewrite:
    """Test the bit pattern: each class is a range of it, and adjacent ranges are tested
    together."""
    bits, t, mask = bits_of(a), a.type, op.attrs[0]
    infinity, normal = ieee.infinity(t), 1 << ieee.FRACTION_BITS[t.width]
    starts = (0, 1, normal, infinity, infinity + 1, ieee.quiet_nan(t))
    positive, negative = (
        [mask >> i & 1 for i in order] for order in ((6, 7, 8, 9, 0, 1), (5, 4, 3, 2, 0, 1))
    )
    edges = [*starts, *(t.sign_bit + start for start in starts), 2 * t.sign_bit]
    wanted = positive + negative
    if positive == negative:
        bits, edges, wanted = bits & t.sign_bit - 1, edges[:7], positive
    changes = [
        edges[i] for i, (x, y) in enumerate(zip([0, *wanted], [*wanted, 0], strict=True)) if x != y
    ]
    result = bits.ne(bits)
    for low, high in zip(changes[::2], changes[1::2], strict=True):
        result |= (bits - low).ule(high - low - 1)
    return Rewrite(op(a), result)


@rule(op=any_lanes(floats.FMULADD), required=True)
def fused_or_not(op: Operator, legal: Legality, a: T, b: T, c: T) -> Iterator[Rewrite]:
    """Offer separate operations only without an FMA: an FMA costs no more than the sum alone."""
    yield Refine(op(a, b, c), floats.FMA(a, b, c))
    if a.type.element not in legal.native.get(floats.FMA, ()):
        yield Refine(op(a, b, c), floats.FADD(floats.FMUL(a, b), c))


@rule(op=each(floats.FROUND), only_if=missing, required=True)
def round_by_truncation(a: T) -> Rewrite:
    whole, t = floats.FTRUNC(a), a.type
    is_up = FSETCC(FABS(floats.FSUB(a, whole)), fconst(Fraction(1, 2), t), "oge")
    step = floats.FCOPYSIGN(SELECT(is_up, fconst(1, t), fconst(0, t)), a)
    return Refine(floats.FROUND(a), floats.FADD(whole, step))


@rule(
    op=each(floats.FMINIMUM, floats.FMAXIMUM, floats.FMINNUM, floats.FMAXNUM),
    only_if=missing,
    required=True,
)
def extreme_by_comparison(op: Operator, a: T, b: T) -> Rewrite:
    least = op.operation in (floats.FMINIMUM, floats.FMINNUM)
    first = FSETCC(a, b, "olt") if least else FSETCC(b, a, "olt")
    nan = fconst(float("nan"), a.type)
    if op.operation in (floats.FMINNUM, floats.FMAXNUM):
        second = SELECT(FSETCC(b, b, "uno"), SELECT(FSETCC(a, a, "uno"), nan, a), b)
        return Refine(op(a, b), SELECT(first, a, second))
    tie = (bits_of(a) | bits_of(b) if least else bits_of(a) & bits_of(b)).bitcast(a.type)
    ordered = SELECT(FSETCC(a, b, "oeq"), tie, SELECT(first, a, b))
    return Refine(op(a, b), SELECT(FSETCC(a, b, "uno"), nan, ordered))
