"""Classes, medians, signs and conversions."""

from collections.abc import Iterator

from egraph_backend.ir import ieee
from egraph_backend.ir.core import BUILD_PAIR, SELECT
from egraph_backend.ir.floats import (
    FABS,
    FLDEXP,
    FMAXIMUM,
    FMAXNUM,
    FMINIMUM,
    FMINNUM,
    FMUL,
    FNEG,
    FP_EXTEND,
    FP_ROUND,
    FSETCC,
    IS_FPCLASS,
    SINT_TO_FP,
    UINT_TO_FP,
    bits_of,
)
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import const
from egraph_backend.ir.types import f16, f32, f64, i32
from egraph_backend.rewrite import F16, F64, I1, I16, I32, Const, Refine, Rewrite, T, U, each, rule

from ...amd.nodes import RSQ_CLAMPED
from ..nodes.floats import (
    CVT_F32_UBYTE,
    FMAXNUM_IEEE,
    FMED3,
    FMINNUM_IEEE,
    FP_CLASS,
    bias,
    exponent,
)

_NAN, _INFINITE, _FINITE = 0x003, 0x204, 0x1F8
_AGAINST_INFINITY = {
    "oeq": _INFINITE,
    "ueq": _INFINITE | _NAN,
    "one": _FINITE,
    "olt": _FINITE,
    "une": _FINITE | _NAN,
}


@rule(op=each(IS_FPCLASS), required=True)
def test_class(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(a), FP_CLASS(a, const(op.attrs[0], i32)))


@rule(op=each(FSETCC, where=lambda op: not op.lanes and op.attrs[0] in _AGAINST_INFINITY))
def class_from_infinity(op: Operator, a: U) -> Rewrite:
    classes = const(_AGAINST_INFINITY[op.attrs[0]], i32)
    return Rewrite(op(FABS(a), ieee.infinity(a.type)), FP_CLASS(a, classes))


@rule(t=(f16, f32, f64))
def join_classes(a: T, c: Const[I32], d: Const[I32]) -> Iterator[Rewrite]:
    yield Rewrite(FP_CLASS(a, c) | FP_CLASS(a, d), FP_CLASS(a, c | d))
    yield Rewrite(FP_CLASS(a, c) & FP_CLASS(a, d), FP_CLASS(a, c & d))
    yield Rewrite(~FP_CLASS(a, c), FP_CLASS(a, c ^ 0x3FF))


@rule(t=(f16, f32))
def float_median(a: T, low: Const[T], high: Const[T]) -> Rewrite:
    limited = FMINNUM(FMAXNUM(a, low), high)
    return Refine(limited, FMED3(a, low, high), when=[FSETCC(low, high, "olt")])


@rule(op=each(FNEG, where=lambda op: op.type in (f16, f32, f64)))
def negate_sources(a: T, b: T) -> Iterator[Rewrite]:
    """Push a negation into the operands, where it is free.

    Not for a sum: a zero would change sign.
    """
    yield Refine(FNEG(FMUL(a, b)), FMUL(a, FNEG(b)))
    yield Refine(FNEG(FMINNUM(a, b)), FMAXNUM(FNEG(a), FNEG(b)))
    yield Refine(FNEG(FMAXNUM(a, b)), FMINNUM(FNEG(a), FNEG(b)))


@rule(op=each(FNEG, where=lambda op: op.type in (f16, f32, f64)))
def negate_selection(c: I1, a: T, b: T, k: Const[T]) -> Iterator[Rewrite]:
    """Move a negation into or out of a select, to whichever side takes it for free."""
    yield Rewrite(SELECT(c, FNEG(a), FNEG(b)), FNEG(SELECT(c, a, b)))
    yield Rewrite(SELECT(c, FNEG(a), k), FNEG(SELECT(c, a, FNEG(k))))
    yield Rewrite(SELECT(c, k, FNEG(a)), FNEG(SELECT(c, FNEG(k), a)))
    yield Rewrite(FNEG(SELECT(c, FNEG(a), b)), SELECT(c, a, FNEG(b)))
    yield Rewrite(FNEG(SELECT(c, b, FNEG(a))), SELECT(c, FNEG(b), a))


@rule(
    op=each(SELECT, where=lambda op: op.type in (f16, f32, f64)),
)
def scale_by_selected_power(c: I1, a: T, x: Const[T], y: Const[T]) -> Iterator[Rewrite]:
    """Multiply by a selected power of two with `ldexp`: small exponents are inline constants."""
    t, places = a.type, ieee.FRACTION_BITS[a.width]
    powers = [(exponent(k) - bias(t)).trunc(min(t.width, 32)) for k in (x, y)]
    guards = [bits_of(k).low(places).eq(0) & (exponent(k) - 1).ult(2 * bias(t)) for k in (x, y)]
    product, scale = FMUL(a, SELECT(c, x, y)), SELECT(c, *powers).sext(32)
    yield Refine(product, FLDEXP(a, scale), when=[*guards, (bits_of(x) | bits_of(y)).sge(0)])
    yield Refine(product, FLDEXP(FNEG(a), scale), when=[*guards, (bits_of(x) & bits_of(y)).slt(0)])


@rule(t=(f16, f32, f64), required=True)
def widen_exponent(a: T, n: I16) -> Rewrite:
    return Refine(FLDEXP(a, n), FLDEXP(a, n.sext(32)))


@rule(required=True)
def scale_half(a: F16, n: I32) -> Rewrite:
    return Refine(FLDEXP(a, n), FP_ROUND(FLDEXP(FP_EXTEND(a, f32), n), f16))


@rule(required=True)
def double_to_half(a: F64) -> Rewrite:
    """Round to odd in f32 (lost bits set the last one), so that the second rounding is exact."""
    bits = bits_of(a)
    sticky = SELECT(bits.lo.low(29).ne(0), const(1 << 29, i32), 0)
    shortened = BUILD_PAIR(bits.lo & -1 << 29 | sticky, bits.hi).bitcast(f64)
    return Refine(FP_ROUND(a, f16), FP_ROUND(FP_ROUND(shortened, f32), f16))


@rule(convert=(UINT_TO_FP, SINT_TO_FP), required=True)
def byte_to_float(convert: Operation, a: I32) -> Rewrite:
    return Rewrite(convert(a, f32), CVT_F32_UBYTE[0](a), when=[a.fits_unsigned(8)])


@rule(index=range(4), required=True)
def other_byte_to_float(index: int, a: I32, c: Const[I32]) -> Iterator[Rewrite]:
    node = CVT_F32_UBYTE[index]
    yield Rewrite(node(a & c), node(a), when=[c.field(8 * index, 8).eq(-1)])
    if index:
        yield Rewrite(CVT_F32_UBYTE[0](a >> 8 * index), node(a))


@rule(op=each(RSQ_CLAMPED), required=True)
def limit_inverse_root(op: Operator) -> Rewrite:
    assert op.meaning is not None
    return Refine(op(*op.parameters), op.meaning)


@rule(op=each(FMINIMUM, FMAXIMUM), required=True)
def extreme_or_nan(op: Operator, a: T, b: T) -> Rewrite:
    extreme = (FMINNUM_IEEE if op.operation is FMINIMUM else FMAXNUM_IEEE)(a, b)
    return Refine(op(a, b), SELECT(FSETCC(a, b, "uno"), ieee.quiet_nan(a.type), extreme))
