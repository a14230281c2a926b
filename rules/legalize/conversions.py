"""Conversions between floats and integers of illegal widths."""

from fractions import Fraction

from egraph_backend.ir import ieee
from egraph_backend.ir.core import CTLZ, SELECT
from egraph_backend.ir.floats import (
    FADD,
    FMUL,
    FP_EXTEND,
    FP_ROUND,
    FP_TO_SINT,
    FP_TO_SINT_SAT,
    FP_TO_UINT,
    FP_TO_UINT_SAT,
    FSETCC,
    SINT_TO_FP,
    UINT_TO_FP,
    bits_of,
    fconst,
)
from egraph_backend.ir.integers import ABS, SMAX, SMIN, UMIN
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f16, f32, i32
from egraph_backend.rewrite import Legality, Refine, Rewrite, U, each, rule

_TO_INTEGER = (FP_TO_SINT, FP_TO_UINT)
_SATURATING = (FP_TO_SINT_SAT, FP_TO_UINT_SAT)
_TO_FLOAT = (SINT_TO_FP, UINT_TO_FP)


def _is_too_wide(op: Operator, legal: Legality) -> bool:
    return legal.halved(legal.subject(op)) is not None and not legal.has(op)


@rule(op=each(*_TO_INTEGER, *_SATURATING, where=lambda op: op.operands == (f16,)), required=True)
def half_to_integer(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    if legal.promoted(op.type):
        return None
    relation = Rewrite if op.operation in _SATURATING else Refine
    return relation(op(a), op.operation(FP_EXTEND(a, f32), op.type))


@rule(op=each(*_TO_FLOAT, where=lambda op: op.type is f16), required=True)
def integer_to_half(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    """Convert by way of f32. That rounds only integers which overflow a half anyway."""
    if legal.promoted(a.type):
        return None
    return Rewrite(op(a), FP_ROUND(op.operation(a, f32), f16))


@rule(op=each(*_TO_INTEGER), required=True)
def promote_to_integer(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    wide = legal.promoted(op.type)
    return Refine(op(a), FP_TO_SINT(a, wide).trunc(op.type)) if wide else None


@rule(op=each(*_TO_FLOAT), required=True)
def promote_to_float(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    wide = legal.promoted(a.type)
    extend = Term.sext if op.operation is SINT_TO_FP else Term.zext
    return Rewrite(op(a), SINT_TO_FP(extend(a, wide), op.type)) if wide else None


@rule(op=each(*_TO_FLOAT), required=True)
def narrow_to_float(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    half = legal.halved(a.type)
    if not half:
        return None
    fits = a.fits_signed if op.operation is SINT_TO_FP else a.fits_unsigned
    return Rewrite(op(a), op.operation(a.lo, op.type), when=[fits(half.width)])


def _limits(op: Operator) -> tuple[int, int]:
    t = op.type
    return (-t.sign_bit, t.sign_bit - 1) if op.operation is FP_TO_SINT_SAT else (0, t.mask)


@rule(op=each(*_SATURATING), required=True)
def promote_saturating_conversion(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    wide, (low, high) = legal.promoted(op.type), _limits(op)
    if not wide:
        return None
    whole = op.operation(a, wide)
    return Rewrite(
        op(a), (SMAX(SMIN(whole, high), low) if low else UMIN(whole, high)).trunc(op.type)
    )


@rule(op=each(*_SATURATING), required=True)
def saturate_by_comparison(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    if legal.has(op) or legal.promoted(op.type) or a.type is f16:
        return None
    low, high = _limits(op)
    value = (FP_TO_SINT if low else FP_TO_UINT)(a, op.type)
    value = SELECT(FSETCC(a, fconst(Fraction(high + 1), a.type), "oge"), high, value)
    value = SELECT(FSETCC(a, fconst(Fraction(low), a.type), "ule"), low, value)
    return Rewrite(op(a), SELECT(FSETCC(a, a, "uno"), 0, value) if low else value)


def _bias(t: Type) -> int:
    return ieee.infinity(t) >> ieee.FRACTION_BITS[t.width] + 1


@rule(op=each(*_TO_INTEGER), only_if=_is_too_wide, required=True)
def integer_from_fields(op: Operator, a: U) -> Rewrite | None:
    """The significand is put at the top and shifted down by the exponent."""
    t, places, bits = op.type, ieee.FRACTION_BITS[a.width], bits_of(a)
    if a.type is f16:
        return None
    exponent = (bits >> places).trunc(i32).low(a.width - 1 - places) - _bias(a.type)
    significand = (bits << a.width - 1 - places | a.type.sign_bit).zext(t) << t.width - a.width
    size = SELECT(exponent.slt(0), 0, significand >> (~exponent & t.width - 1).zext(t))
    sign = bits.ashr(a.width - 1).sext(t)
    return Refine(op(a), (size ^ sign) - sign if op.operation is FP_TO_SINT else size)


@rule(op=each(SINT_TO_FP), only_if=_is_too_wide, required=True)
def float_from_signed(op: Operator, a: U) -> Rewrite:
    size = bits_of(UINT_TO_FP(ABS(a), op.type))
    sign = a.ashr(a.width - 1).trunc(size.type) & op.type.sign_bit
    return Rewrite(op(a), (size | sign).bitcast(op.type))


@rule(
    op=each(UINT_TO_FP),
    only_if=_is_too_wide,
    required=True,
)
def float_from_halves(op: Operator, a: U) -> Rewrite | None:
    """The leading half is converted, with a sticky bit for the rest, and then scaled."""
    t, half, places = op.type, a.width // 2, ieee.FRACTION_BITS[op.type.width]
    if t is f16 or half > _bias(t):
        return None
    if half <= places + 1:
        high = FMUL(UINT_TO_FP(a.hi, t), fconst(Fraction(1 << half), t))
        return Rewrite(op(a), FADD(high, UINT_TO_FP(a.lo, t)))
    gap = CTLZ(a.hi)
    top = a << gap.zext(a.type)
    leading = UINT_TO_FP(top.hi | UMIN(top.lo, 1), t)
    scale = (const(_bias(t) + half, t.as_int) - gap.zext(t.as_int) << places).bitcast(t)
    return Rewrite(op(a), FMUL(leading, scale))
