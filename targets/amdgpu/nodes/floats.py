"""Nodes on floats: classes, parts, medians and conversions."""

from collections.abc import Iterator
from fractions import Fraction

from egraph_backend.ir import floats, ieee
from egraph_backend.ir.core import BUILD_PAIR, CTLZ, SELECT, SHIFT_LEFT, SHIFT_RIGHT, require
from egraph_backend.ir.floats import FMAXNUM, FMINNUM, FSETCC, any_nan, bits_of, fconst, is_nan
from egraph_backend.ir.integers import SMAX
from egraph_backend.ir.operation import Operation, Signature, operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f16, f32, f64, i8, i16, i32
from egraph_backend.rewrite import F32, F64, I32

from ...amd.nodes import float_node, magnitude
from ..types import v2f16, v2i16
from .integers import median


def exponent(a: Term) -> Term:
    """The exponent field, as a word."""
    return SHIFT_RIGHT(magnitude(a), ieee.FRACTION_BITS[a.width]).zext(i32)


def bias(t: Type) -> int:
    return ieee.to_bits(1.0, t) >> ieee.FRACTION_BITS[t.width]


def _with_word(t: Type) -> Iterator[Signature]:
    yield (t, i32), ()


@operation(signatures=_with_word)
def FP_CLASS(a: Term, classes: Term) -> Term:
    return (floats.float_class(a) & classes).ne(0)


@float_node
def FCANONICALIZE(a: Term) -> Term:
    return any_nan(a)


def _short_float(*types: Type) -> Type:
    require(types[0].width < 64, "there is no median of doubles")
    return ieee.same_float(*types)


@operation(result=_short_float, commutative=True)
def FMED3(a: Term, b: Term, c: Term) -> Term:
    """The median, or the minimum if an operand is a NaN."""
    least = FMINNUM(FMINNUM(a, b), c)
    return SELECT(is_nan(a) | is_nan(b) | is_nan(c), least, median(FMINNUM, FMAXNUM, a, b, c))


def _ordering_zeros(name: str, of_numbers: Operation, skipping_nan: Operation) -> Operation:
    @operation(name=name, result=ieee.same_float, commutative=True)
    def node(a: Term, b: Term) -> Term:
        """The hardware puts -0 below +0, which the generic operation leaves open."""
        return SELECT(is_nan(a) | is_nan(b), skipping_nan(a, b), of_numbers(a, b))

    return node


FMINNUM_IEEE = _ordering_zeros("fminnum_ieee", floats.FMINIMUM, FMINNUM)
FMAXNUM_IEEE = _ordering_zeros("fmaxnum_ieee", floats.FMAXIMUM, FMAXNUM)


@operation()
def FREXP_EXP(a: Term) -> Term:
    """The exponent for a significand from 0.5 up to 1. It is 0 for zeros, infinities and NaNs."""
    t, size = ieee.same_float(a.type), magnitude(a)
    leading = t.width - 1 - ieee.FRACTION_BITS[t.width]
    below_normal = SMAX(CTLZ(size).zext(i32) - leading, 0)
    value = SMAX(exponent(a), 1) - below_normal - (bias(t) - 1)
    return SELECT(size.eq(0) | size.uge(ieee.infinity(t)), 0, value)


@float_node
def FREXP_MANT(a: Term) -> Term:
    return floats.FLDEXP(a, -FREXP_EXP(a))


def _two_over_pi(bits: int) -> int:
    """The leading bits of 2/pi, by Machin's formula."""
    one = 1 << bits + 64

    def arccot(x: int) -> int:
        return sum((-1) ** k * (one // x ** (2 * k + 1) // (2 * k + 1)) for k in range(bits // 4))

    return (2 * one << bits) // (16 * arccot(5) - 4 * arccot(239))


@operation(result=lambda *types: f64)
def TRIG_PREOP(a: F64, segment: I32) -> Term:
    """53 bits of 2/pi, from where they begin to matter in reducing `a` to one turn."""
    skipped = (segment & 31) * 53 + SMAX(exponent(a) - 1077, 0)
    table = const(_two_over_pi(1201), 1201)
    digits = SHIFT_RIGHT(SHIFT_LEFT(table, skipped.zext(1201)), 1201 - 53).trunc(53)
    scale = SELECT(exponent(a).uge(1968), const(128, i32), 0) - 53 - skipped
    return floats.FLDEXP(floats.UINT_TO_FP(digits, f64), scale)


def _byte_to_float(index: int) -> Operation:
    @operation(name=f"cvt_f32_ubyte{index}")
    def node(a: I32) -> Term:
        return floats.UINT_TO_FP(SHIFT_RIGHT(a, 8 * index).trunc(8), f32)

    return node


CVT_F32_UBYTE = tuple(map(_byte_to_float, range(4)))


def _half_toward_zero(a: Term) -> Term:
    near = floats.FP_ROUND(a, f16)
    overshoots = FSETCC(floats.FABS(floats.FP_EXTEND(near, f32)), floats.FABS(a), "ogt")
    return bits_of(near) - overshoots.zext(i16)


@operation(result=lambda *types: v2f16)
def CVT_PKRTZ_F16_F32(a: F32, b: F32) -> Term:
    return BUILD_PAIR(_half_toward_zero(a), _half_toward_zero(b)).bitcast(v2f16)


def _normalized(name: str, *, signed: bool) -> Operation:
    def scaled(a: Term) -> Term:
        """In a double the product is exact."""
        unit = fconst(Fraction(0x7FFF if signed else 0xFFFF), f64)
        rounded = floats.FROUNDEVEN(floats.FMUL(floats.FP_EXTEND(a, f64), unit))
        if signed:
            return SMAX(floats.FP_TO_SINT_SAT(rounded, i16), -0x7FFF)
        return floats.FP_TO_UINT_SAT(rounded, i16)

    @operation(name=name, result=lambda *types: v2i16)
    def node(a: F32, b: F32) -> Term:
        """Each operand as a fraction of the largest integer."""
        return BUILD_PAIR(scaled(a), scaled(b)).bitcast(v2i16)

    return node


CVT_PKNORM_I16_F32 = _normalized("cvt_pknorm_i16_f32", signed=True)
CVT_PKNORM_U16_F32 = _normalized("cvt_pknorm_u16_f32", signed=False)


@operation(result=lambda *types: i32)
def CVT_PK_U8_F32(a: F32, index: I32, into: I32) -> Term:
    byte, offset = floats.FP_TO_UINT_SAT(a, i8).zext(i32), (index & 3) * 8
    return into & ~SHIFT_LEFT(0xFF, offset) | SHIFT_LEFT(byte, offset)
