"""Division and square roots, from the hardware's estimates."""

from collections.abc import Iterator

from egraph_backend.ir import floats
from egraph_backend.ir.core import BUILD_PAIR, SELECT
from egraph_backend.ir.floats import (
    FDIV,
    FMA,
    FMUL,
    FNEG,
    FP_EXTEND,
    FP_TO_UINT_SAT,
    FSETCC,
    FSQRT,
    UINT_TO_FP,
    bits_of,
    fconst,
)
from egraph_backend.ir.integers import ABS, SDIV, SREM, UDIV, UREM
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import f16, f32, f64, i32, i64
from egraph_backend.rewrite import F16, F32, I32, I64, Const, Refine, Rewrite, T, each, rule

from ...amd.nodes import RCP, RSQ, SQRT, URECIP, reciprocal_word
from ...amd.patterns.division import divided, improved
from ..nodes.division import (
    DIV_BY_PARTS,
    DIV_FIXUP,
    DIV_FMAS,
    DIV_SCALE,
    DIV_SCALE_FLAG,
    FDIV_W_CHAIN,
    FMAS_W_CHAIN,
    LEAST_NORMAL,
    NEAR_RCP,
    NEAR_SQRT,
    UNSCALED_DIV,
    improved_reciprocal,
    refined,
    scaled_root,
)
from ..nodes.floats import FP_CLASS, FREXP_EXP, FREXP_MANT

_ESTIMATED = "it rests on the error of a float estimate, through several products"
BELOW_TIES = 1 - 2.0**-23
_ZERO_OR_INFINITY = 0x260


@rule(required=True)
def reciprocal_by_floats(a: I32) -> Rewrite:
    return Refine(URECIP(a), reciprocal_word(a))


def _wide_reciprocal(b: Term) -> Term:
    """An estimate of 2**64 / b that is never too large, and has 20 correct bits."""
    word = fconst(2.0**32, f32)
    whole = FMA(UINT_TO_FP(b.hi, f32), word, UINT_TO_FP(b.lo, f32))
    scaled = FMUL(RCP(whole), fconst(2.0**64 - 2.0**43, f32))
    high = floats.FTRUNC(FMUL(scaled, fconst(2.0**-32, f32)))
    low = FMA(high, FNEG(word), scaled)
    return BUILD_PAIR(FP_TO_UINT_SAT(low, i32), FP_TO_UINT_SAT(high, i32))


@rule(op=each(UDIV, UREM, where=lambda op: op.type is i64), required=True, unproved=_ESTIMATED)
def divide_wide_by_reciprocal(op: Operator, a: I64, b: I64) -> Rewrite:
    result = divided(a, b, improved(improved(_wide_reciprocal(b), b), b))[op.operation]
    is_wide = ~(a.fits_unsigned(32) & b.fits_unsigned(32))
    return Refine(op(a, b), result, when=[b.is_variable(), is_wide])


@rule(op=each(UDIV, UREM, where=lambda op: op.type is i64), required=True)
def divide_low_words(op: Operator, a: I64, b: I64) -> Rewrite:
    narrow = op.operation(a.lo, b.lo).zext(64)
    return Refine(op(a, b), narrow, when=[a.fits_unsigned(32), b.fits_unsigned(32)])


@rule(op=each(SDIV, SREM, where=lambda op: op.type is i64), required=True)
def divide_signed_low_words(op: Operator, a: I64, b: I64) -> Iterator[Rewrite]:
    """Divide in 32 bits when both operands fit.

    -2**31 / -1 overflows a signed word, so if that may occur, absolute values are divided.
    """
    narrow = op.operation(a.lo, b.lo).sext(64)
    yield Refine(op(a, b), narrow, when=[a.fits_signed(31), b.fits_signed(32)])
    divide, sign = (UDIV, a.hi ^ b.hi) if op.operation is SDIV else (UREM, a.hi)
    size, signs = divide(ABS(a.lo), ABS(b.lo)).zext(64), BUILD_PAIR(sign, sign)
    words = [a.fits_signed(32), ~a.fits_signed(31), b.fits_signed(32), b.is_variable()]
    yield Refine(op(a, b), (size ^ signs) - signs, when=words)


def _half_quotient(a: Term, b: Term) -> Term:
    above, below = FP_EXTEND(a, f32), FP_EXTEND(b, f32)
    reciprocal = RCP(below)
    rough = FMUL(above, reciprocal)
    return floats.FP_ROUND(FMA(FMA(FNEG(below), rough, above), reciprocal, rough), f16)


@rule(op=each(FDIV, FDIV_W_CHAIN), required=True, unproved=_ESTIMATED)
def divide_floats(op: Operator, a: T, b: T) -> Rewrite:
    if a.type is f16:
        return Refine(op(a, b), DIV_FIXUP(_half_quotient(a, b), b, a))
    below, above, flag = DIV_SCALE(b, b, a), DIV_SCALE(a, b, a), DIV_SCALE_FLAG(a, b, a)
    if op.operation is FDIV_W_CHAIN:
        quotient = FMAS_W_CHAIN(RCP(below), below, above, flag)
    else:
        quotient = DIV_FMAS(*refined(RCP(below), below, above), flag)
    return Refine(op(a, b), DIV_FIXUP(quotient, b, a))


def _float_root(a: Term) -> Term:
    """The hardware's estimate or a neighbouring float, chosen by the signs of two residuals."""
    estimate, zero = SQRT(a), fconst(0.0, f32)
    down, up = ((bits_of(estimate) + step).bitcast(f32) for step in (-1, 1))
    root = SELECT(FSETCC(FMA(FNEG(down), estimate, a), zero, "ole"), down, estimate)
    return SELECT(FSETCC(FMA(FNEG(up), estimate, a), zero, "ogt"), up, root)


def _double_root(a: Term) -> Term:
    """A step of Goldschmidt's method, and two corrections by the residue."""
    estimate, half = RSQ(a), fconst(0.5, f64)
    root, slope = FMUL(a, estimate), FMUL(estimate, half)
    error = FMA(FNEG(slope), root, half)
    root, slope = FMA(root, error, root), FMA(slope, error, slope)
    for _ in range(2):
        root = FMA(FMA(FNEG(root), root, a), slope, root)
    return SELECT(FP_CLASS(a, const(_ZERO_OR_INFINITY, i32)), a, root)


@rule(t=(f32, f64), required=True, unproved=_ESTIMATED)
def square_root(a: T) -> Rewrite:
    """A small operand is scaled up first, so that no residue is denormal."""
    root, power, small = (
        (_float_root, 64, 2.0**-62) if a.type is f32 else (_double_root, 256, 2.0**-767)
    )
    return Refine(FSQRT(a), scaled_root(root, a, small, power))


@rule(required=True)
def half_square_root(a: F16) -> Rewrite:
    """Compute in f32, and lower the estimate slightly so that it rounds correctly to f16.

    An exact root can lie closer below a rounding tie than above one, as odd squares are 1 modulo 8.
    """
    lowered = FMUL(SQRT(FP_EXTEND(a, f32)), fconst(BELOW_TIES, f32))
    return Refine(FSQRT(a), floats.FP_ROUND(lowered, f16))


@rule(required=True)
def flushing_quotient_by_power_of_two(a: F32, c: Const[F32]) -> Rewrite:
    bits = bits_of(c)
    reciprocal = (0x7F00_0000 - bits.low(31) | bits & f32.sign_bit).bitcast(f32)
    is_exact = [bits.low(23).eq(0), (bits.low(31) - 1).ult(0x7EFF_FFFF)]
    return Refine(FDIV_W_CHAIN(a, c), FMUL(a, reciprocal), when=is_exact)


def _has_formed_type(op: Operator) -> bool:
    """Whether `passes/permissions.py` forms the operation at this type."""
    return op.type is (f64 if op.operation is UNSCALED_DIV else f32)


@rule(op=each(NEAR_SQRT, DIV_BY_PARTS, UNSCALED_DIV, where=_has_formed_type), required=True)
def estimate_by_its_steps(op: Operator) -> Rewrite:
    assert op.meaning is not None
    return Refine(op(*op.parameters), op.meaning)


@rule(op=each(DIV_BY_PARTS, where=_has_formed_type), required=True)
def reciprocal_by_parts(op: Operator, b: F32) -> Iterator[Rewrite]:
    estimate = RCP(FREXP_MANT(b))
    for one, signed in ((1.0, estimate), (-1.0, FNEG(estimate))):
        yield Refine(op(fconst(one, f32), b), floats.FLDEXP(signed, -FREXP_EXP(b)))


@rule(op=each(NEAR_RCP, where=_has_formed_type), required=True, unproved=_ESTIMATED)
def near_reciprocal(op: Operator, b: F32) -> Iterator[Rewrite]:
    yield Refine(op(b), floats.FLDEXP(RCP(FREXP_MANT(b)), -FREXP_EXP(b)))
    is_small = FSETCC(b, fconst(LEAST_NORMAL, f32), "olt")
    up, more = (SELECT(is_small, const(n, i32), 0) for n in (32, 16))
    yield Refine(op(NEAR_SQRT(b)), floats.FLDEXP(RSQ(floats.FLDEXP(b, up)), more))


@rule(op=each(UNSCALED_DIV, where=_has_formed_type), required=True)
def unscaled_reciprocal(op: Operator, b: T) -> Rewrite:
    return Refine(op(fconst(1.0, b.type), b), improved_reciprocal(b))
