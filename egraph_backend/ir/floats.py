"""ISD's floating-point operations.

Floats are bits, so +0 and -0 differ. Arithmetic rounds to nearest even, keeps denormals and raises
no exception. Where it gives a NaN, the sign and payload are open.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

from . import ieee
from .core import SELECT, UNSPECIFIED, require, same_int
from .ieee import IEEE_CONVERT, IEEE_EQUAL, IEEE_LESS, IEEE_ROUND, IEEE_TO_INT, same_float
from .operation import Operation, Signature, operation
from .term import Term, const
from .types import Kind, Type, f16, f32, f64, i1, i32, integer

FLOAT_CONDITIONS = {
    name: mask
    for mask, name in enumerate(
        [
            "oeq",
            "ogt",
            "oge",
            "olt",
            "ole",
            "one",
            "ord",
            "uno",
            "ueq",
            "ugt",
            "uge",
            "ult",
            "ule",
            "une",
        ],
        1,
    )
}
"""Each comparison, as the outcomes that it accepts: 1 equal, 2 greater, 4 less, 8 unordered."""

_arithmetic = operation(lanewise=True, result=same_float)
_commutative = operation(lanewise=True, result=same_float, commutative=True)


def fconst(value: float | Fraction, t: Type) -> Term:
    return const(ieee.to_bits(value, t.element), t)


def bits_of(a: Term) -> Term:
    return a.bitcast(a.type.as_int)


def is_nan(a: Term) -> Term:
    return (bits_of(a) & a.type.sign_bit - 1).ugt(ieee.infinity(a.type))


def any_nan(a: Term) -> Term:
    """`a`, or any quiet NaN if it is a NaN."""
    nan = UNSPECIFIED(1, bits_of(a)) | ieee.quiet_nan(a.type)
    return SELECT(is_nan(a), nan.bitcast(a.type), a)


@_arithmetic
def FNEG(a: Term) -> Term:
    return (bits_of(a) ^ a.type.sign_bit).bitcast(a.type)


@_arithmetic
def FABS(a: Term) -> Term:
    return (bits_of(a) & a.type.sign_bit - 1).bitcast(a.type)


@_arithmetic
def FCOPYSIGN(a: Term, sign: Term) -> Term:
    return (bits_of(a) & a.type.sign_bit - 1 | bits_of(sign) & a.type.sign_bit).bitcast(a.type)


@_commutative
def FADD(a: Term, b: Term) -> Term:
    return any_nan(ieee.IEEE_ADD(a, b))


@_arithmetic
def FSUB(a: Term, b: Term) -> Term:
    return FADD(a, FNEG(b))


@_commutative
def FMUL(a: Term, b: Term) -> Term:
    return any_nan(ieee.IEEE_MUL(a, b))


@_arithmetic
def FDIV(a: Term, b: Term) -> Term:
    return any_nan(ieee.IEEE_DIV(a, b))


@_commutative
def FMA(a: Term, b: Term, c: Term) -> Term:
    return any_nan(ieee.IEEE_FMA(a, b, c))


@_commutative
def FMULADD(a: Term, b: Term, c: Term) -> Term:
    """`a * b + c`, which may be rounded once or twice."""
    return SELECT(UNSPECIFIED(1, const(1, i1)), FMA(a, b, c), FADD(FMUL(a, b), c))


@_arithmetic
def FSQRT(a: Term) -> Term:
    return any_nan(ieee.IEEE_SQRT(a))


@operation(
    lanewise=True,
    result=lambda a, n: same_int(n) and same_float(a),
    signatures=lambda t: [((t, i32.with_lanes(t.lanes)), ())],
)
def FLDEXP(a: Term, exponent: Term) -> Term:
    return any_nan(ieee.IEEE_SCALE(a, exponent))


def _to_integral(name: str, mode: str) -> Operation:
    @operation(name=name, lanewise=True, result=same_float)
    def rounded(a: Term) -> Term:
        return any_nan(IEEE_ROUND(a, mode))

    return rounded


FFLOOR, FCEIL = _to_integral("ffloor", "floor"), _to_integral("fceil", "ceil")
FTRUNC, FROUND = _to_integral("ftrunc", "trunc"), _to_integral("fround", "away")
FROUNDEVEN = _to_integral("froundeven", "even")


def _ordered_less(a: Term, b: Term) -> Term:
    """Less, with -0 below +0."""
    return IEEE_LESS(a, b) | IEEE_EQUAL(a, b) & bits_of(a).slt(bits_of(b))


def is_signalling(a: Term) -> Term:
    return is_nan(a) & (~bits_of(a) & ieee.quiet_nan(a.type)).ne(0)


def _extreme(name: str, *, least: bool, skips_nan: bool) -> Operation:
    @operation(name=name, lanewise=True, commutative=True, result=same_float)
    def extreme(a: Term, b: Term) -> Term:
        """A minimum or maximum.

        The NUM forms ignore a quiet NaN. For a signalling NaN or two zeros, they allow either
        result.
        """
        first = _ordered_less(a, b) if least else _ordered_less(b, a)
        nan = any_nan(const(ieee.quiet_nan(a.type), a.type))
        if not skips_nan:
            return SELECT(is_nan(a) | is_nan(b), nan, SELECT(first, a, b))
        number = SELECT(UNSPECIFIED(IEEE_EQUAL(a, b), first) | is_nan(b), a, b)
        quieted = UNSPECIFIED(is_signalling(a) | is_signalling(b), const(0, i1))
        return SELECT(quieted | is_nan(a) & is_nan(b), nan, number)

    return extreme


FMINNUM = _extreme("fminnum", least=True, skips_nan=True)
FMAXNUM = _extreme("fmaxnum", least=False, skips_nan=True)
FMINIMUM = _extreme("fminimum", least=True, skips_nan=False)
FMAXIMUM = _extreme("fmaximum", least=False, skips_nan=False)


def _test(*types: object) -> Type:
    return same_float(*types) and i1


@operation(
    lanewise=True, result=_test, signatures=lambda t: [((t, t), (c,)) for c in FLOAT_CONDITIONS]
)
def FSETCC(a: Term, b: Term, condition: str) -> Term:
    """SETCC on floats."""
    outcomes = (IEEE_EQUAL(a, b), IEEE_LESS(b, a), IEEE_LESS(a, b), is_nan(a) | is_nan(b))
    result, *others = (o for i, o in enumerate(outcomes) if FLOAT_CONDITIONS[condition] >> i & 1)
    for outcome in others:
        result |= outcome
    return result


def float_class(a: Term) -> Term:
    """The one bit of `llvm.is.fpclass`'s mask that describes `a`, as an i32."""
    return class_of_bits(bits_of(a), same_float(a.type))


def class_of_bits(bits: Term, t: Type) -> Term:
    size, normal = bits & t.sign_bit - 1, 1 << ieee.FRACTION_BITS[t.width]
    result = SELECT(size.ult(ieee.quiet_nan(t)), const(1, i32), 2)
    for rank, limit in ((3, ieee.infinity(t) + 1), (2, ieee.infinity(t)), (1, normal), (0, 1)):
        signed = SELECT(bits.slt(0), const(32 >> rank, i32), 64 << rank)
        result = SELECT(size.ult(limit), signed, result)
    return result


@operation(
    lanewise=True,
    result=_test,
    signatures=lambda t: [((t,), (m,)) for m in (1, 3, 96, 504, 516, 682)],
)
def IS_FPCLASS(a: Term, mask: int) -> Term:
    return (float_class(a) & mask).ne(0)


def _float_casts(t: Type) -> Iterator[Signature]:
    """Casts between `t` and each float type, both ways."""
    for other in (f.with_lanes(t.lanes) for f in (f16, f32, f64)):
        yield (t,), (other,)
        yield (other,), (t,)


def _conversion(name: str, source: Kind, kind: Kind) -> Callable[[Callable[..., Term]], Operation]:
    def result(a: Type, to: Type) -> Type:
        direction = {"fp_extend": to.width > a.width, "fp_round": to.width < a.width}.get(
            name, True
        )
        require(a.kind is source and to.kind is kind and direction, f"cannot {name} {a} to {to}")
        return to

    return operation(name=name, lanewise=True, signatures=_float_casts, result=result)


def _converted(a: Term, to: Type) -> Term:
    return any_nan(IEEE_CONVERT(a, to))


FP_EXTEND = _conversion("fp_extend", Kind.FLOAT, Kind.FLOAT)(_converted)
FP_ROUND = _conversion("fp_round", Kind.FLOAT, Kind.FLOAT)(_converted)


@_conversion("sint_to_fp", Kind.INT, Kind.FLOAT)
def SINT_TO_FP(a: Term, to: Type) -> Term:
    return IEEE_CONVERT(a, to)


@_conversion("uint_to_fp", Kind.INT, Kind.FLOAT)
def UINT_TO_FP(a: Term, to: Type) -> Term:
    return IEEE_CONVERT(a.zext(a.width + 1), to)


def _to_integer(name: str, *, signed: bool, saturate: bool) -> Operation:
    @_conversion(name, Kind.FLOAT, Kind.INT)
    def convert(a: Term, to: Type) -> Term:
        """Round toward zero.

        Out of range the result is unspecified, but the SAT forms give the nearest limit, and 0 for
        a NaN.
        """
        low, high = (-to.sign_bit, to.sign_bit - 1) if signed else (0, to.mask)
        whole = IEEE_ROUND(a, "trunc")
        finite = (bits_of(a) & a.type.sign_bit - 1).ult(ieee.infinity(a.type))
        below = IEEE_LESS(whole, fconst(Fraction(low), a.type))
        inside = finite & ~below & IEEE_LESS(whole, fconst(Fraction(high + 1), a.type))
        limit = SELECT(is_nan(a), 0, SELECT(bits_of(a).slt(0), const(low, to), high))
        value = SELECT(inside, IEEE_TO_INT(whole, integer(to.width + 1)).trunc(to), limit)
        return value if saturate else UNSPECIFIED(~inside, value)

    return convert


FP_TO_SINT = _to_integer("fp_to_sint", signed=True, saturate=False)
FP_TO_UINT = _to_integer("fp_to_uint", signed=False, saturate=False)
FP_TO_SINT_SAT = _to_integer("fp_to_sint_sat", signed=True, saturate=True)
FP_TO_UINT_SAT = _to_integer("fp_to_uint_sat", signed=False, saturate=True)
