"""The target nodes that GCN and R600 share, each with its meaning."""

from collections.abc import Callable

from egraph_backend.ir import floats, ieee
from egraph_backend.ir.core import SELECT, SHIFT_LEFT, SHIFT_RIGHT, SHIFT_SIGNED, UNSPECIFIED
from egraph_backend.ir.floats import FADD, FDIV, FMUL, FSETCC, bits_of, fconst
from egraph_backend.ir.integers import MULHS, MULHU, SMAX, SMIN, UMAX, UMIN, low_mask
from egraph_backend.ir.operation import Operation, operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f16, f32, f64, i1, i32
from egraph_backend.rewrite import I32

float_node = operation(result=ieee.same_float)


@operation()
def BFE_U32(a: I32, offset: I32, width: I32) -> Term:
    """A bit field. Five bits of the offset and of the width count, so a width of 32 gives 0."""
    return SHIFT_RIGHT(a, offset & 31) & low_mask(width & 31)


@operation()
def BFE_I32(a: I32, offset: I32, width: I32) -> Term:
    gap = 32 - (width & 31)
    return SHIFT_SIGNED(SHIFT_LEFT(SHIFT_SIGNED(a, offset & 31), gap), gap)


@operation()
def BFI(mask: I32, a: I32, b: I32) -> Term:
    return a & mask | b & ~mask


@operation()
def BFM(width: I32, offset: I32) -> Term:
    return SHIFT_LEFT(low_mask(width & 31), offset & 31)


def _unsigned24(a: Term) -> Term:
    return a.low(24)


def _signed24(a: Term) -> Term:
    return a.trunc(24).sext(32)


def _on_24_bits(name: str, read: Callable[[Term], Term], product: Callable[..., Term]) -> Operation:
    @operation(name=name, commutative=True)
    def node(a: I32, b: I32) -> Term:
        return product(read(a), read(b))

    return node


MUL_U24 = _on_24_bits("mul_u24", _unsigned24, Term.__mul__)
MUL_I24 = _on_24_bits("mul_i24", _signed24, Term.__mul__)
MULHI_U24 = _on_24_bits("mulhi_u24", _unsigned24, MULHU)
MULHI_I24 = _on_24_bits("mulhi_i24", _signed24, MULHS)


@operation(commutative=True)
def MAD_U24(a: I32, b: I32, c: I32) -> Term:
    return MUL_U24(a, b) + c


@operation(commutative=True)
def MAD_I24(a: I32, b: I32, c: I32) -> Term:
    return MUL_I24(a, b) + c


def magnitude(a: Term) -> Term:
    return bits_of(a) & a.type.sign_bit - 1


def least_normal(t: Type) -> int:
    return 1 << ieee.FRACTION_BITS[t.width]


def flushed(a: Term) -> Term:
    """A denormal becomes the zero of its sign."""
    zero = (bits_of(a) & a.type.sign_bit).bitcast(a.type)
    return SELECT(magnitude(a).ult(least_normal(a.type)), zero, a)


@operation(result=ieee.same_float, commutative=True)
def FMAD(a: Term, b: Term, c: Term) -> Term:
    """A product and a sum, each rounded. It flushes denormals in every mode."""
    return flushed(FADD(flushed(FMUL(flushed(a), flushed(b))), flushed(c)))


def below_one(t: Type) -> int:
    return ieee.to_bits(1.0, t) - 1


@float_node
def FRACT(a: Term) -> Term:
    """`a - floor(a)`, but never rounded up to 1."""
    part = floats.FSUB(a, floats.FFLOOR(a))
    return SELECT(FSETCC(part, fconst(1.0, a.type), "oeq"), const(below_one(a.type), a.type), part)


@float_node
def CLAMP(a: Term) -> Term:
    """Into the range from 0 to 1, with 0 for a NaN. The sign of a zero operand may stay."""
    zero, one = fconst(0.0, a.type), fconst(1.0, a.type)
    stays = FSETCC(a, zero, "ogt") | UNSPECIFIED(FSETCC(a, zero, "oeq"), const(0, i1))
    return SELECT(stays, SELECT(FSETCC(a, one, "olt"), a, one), zero)


ERRORS = {f16: 1, f32: 1, f64: 1 << 29}
"""How far an estimate may be from the correctly rounded result, in units of the last place."""
ROUGH_ERROR = 4


def estimate(name: str, exact: Callable[[Term], Term]) -> Operation:
    @operation(name=name, result=ieee.same_float, errors=ERRORS)
    def node(a: Term) -> Term:
        """Within `ERRORS` of a normal result. At f32 it flushes denormals in every mode."""
        t, bound = a.type, ERRORS[a.type]
        near = flushed(exact(flushed(a))) if t is f32 else exact(a)
        error = SMIN(SMAX(UNSPECIFIED(1, const(0, t.as_int)), -bound), bound)
        size = magnitude(near)
        is_inner = size.uge(least_normal(t) + bound) & size.ult(ieee.infinity(t) - bound)
        return SELECT(is_inner, (bits_of(near) + error).bitcast(t), near)

    return node


def _inverse_root(a: Term) -> Term:
    wide = a if a.type is f64 else floats.FP_EXTEND(a, f64)
    exact = FDIV(fconst(1.0, f64), floats.FSQRT(wide))
    return exact if a.type is f64 else floats.FP_ROUND(exact, a.type)


RCP = estimate("rcp", lambda a: FDIV(fconst(1.0, a.type), a))
RSQ = estimate("rsq", _inverse_root)
SQRT = estimate("sqrt_estimate", floats.FSQRT)
RCP_IFLAG = estimate("rcp_iflag", lambda a: FDIV(fconst(1.0, a.type), a))


def within(near: Term, bound: int) -> Term:
    """Any number of the same sign within so many units of the last place. A NaN stays."""
    t, size = near.type, magnitude(near)
    least, most = UMAX(size, bound) - bound, UMIN(size + bound, ieee.infinity(t))
    other = magnitude(UNSPECIFIED(1, near))
    other = SELECT(other.ult(least), least, SELECT(other.ugt(most), most, other))
    strays = UNSPECIFIED(~floats.is_nan(near), const(0, i1))
    return SELECT(strays, (bits_of(near) & t.sign_bit | other).bitcast(t), near)


@operation(result=ieee.same_float, errors=dict.fromkeys((f16, f32), ROUGH_ERROR))
def ROUGH_RCP(a: Term) -> Term:
    """A reciprocal that may err as much as two estimates do, so that it may fuse with a square
    root."""
    one = fconst(1.0, a.type)
    near = flushed(FDIV(one, flushed(a))) if a.type is f32 else FDIV(one, a)
    return within(near, ROUGH_ERROR)


@float_node
def ROUGH_DIV(a: Term, b: Term) -> Term:
    """A quotient under `afn`."""
    return FMUL(a, ROUGH_RCP(b))


@float_node
def ROUGH_SUB(a: Term, b: Term) -> Term:
    """A difference under `fast`, which may stay below 1 where it would round up to it."""
    exact = floats.FSUB(a, b)
    below = const(below_one(a.type), a.type)
    is_one = FSETCC(exact, fconst(1.0, a.type), "oeq")
    return SELECT(UNSPECIFIED(is_one, const(0, i1)), below, exact)


@float_node
def RSQ_CLAMPED(a: Term) -> Term:
    """RSQ, limited to the finite numbers."""
    largest = const(ieee.infinity(a.type) - 1, a.type)
    return floats.FMAXNUM(floats.FMINNUM(RSQ(a), largest), floats.FNEG(largest))


def reciprocal_word(a: Term) -> Term:
    """An estimate of 2**32 / a from below.

    The scale is less than 2**32 by more than the three roundings and the estimate's error can add.
    """
    scaled = FMUL(RCP_IFLAG(floats.UINT_TO_FP(a, f32)), fconst(2.0**32 - 2.0**11, f32))
    return floats.FP_TO_UINT_SAT(scaled, i32)


@operation()
def URECIP(a: I32) -> Term:
    """An estimate of 2**32 / a from below, good to 20 bits."""
    return reciprocal_word(a)
