"""The primitive floating-point operations: IEEE 754 on bit patterns, by exact arithmetic.

They round to nearest even, keep denormals, and give one canonical NaN. `floats` builds ISD's
operations on them and leaves the choice of NaN open.
"""

import math
from collections.abc import Callable
from fractions import Fraction

from .core import require, same_int
from .operation import Evaluator, Operation, Operator
from .types import Type, i1

FRACTION_BITS = {16: 10, 32: 23, 64: 52}
ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "even": round,
    "away": lambda x: math.floor(abs(x) + Fraction(1, 2)) * (-1 if x < 0 else 1),
}


def infinity(t: Type) -> int:
    return t.sign_bit - (1 << FRACTION_BITS[t.width])


def quiet_nan(t: Type) -> int:
    return infinity(t) | 1 << FRACTION_BITS[t.width] - 1


def _bias(t: Type) -> int:
    return (1 << t.width - FRACTION_BITS[t.width] - 2) - 1


def to_float(bits: int, t: Type) -> float:
    """Exact, since a Python float holds every value of these formats."""
    size, places = bits & t.sign_bit - 1, FRACTION_BITS[t.width]
    exponent, fraction = divmod(size, 1 << places)
    if size >= infinity(t):
        value = math.nan if fraction else math.inf
    else:
        significand = fraction | bool(exponent) << places
        value = math.ldexp(significand, max(exponent, 1) - _bias(t) - places)
    return -value if bits & t.sign_bit else value


def to_bits(value: float | Fraction, t: Type) -> int:
    """The nearest value of type `t`."""
    if isinstance(value, float) and not (math.isfinite(value) and value):
        sign = t.sign_bit if math.copysign(1, value) < 0 else 0
        return quiet_nan(t) if math.isnan(value) else sign | (infinity(t) if value else 0)
    size, places = abs(Fraction(value)), FRACTION_BITS[t.width]
    if not size:
        return 0
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - _bias(t))
    significand = round(size / Fraction(2) ** (exponent - places))
    bits = min((exponent + _bias(t) - 1 << places) + significand, infinity(t))
    return bits | (t.sign_bit if value < 0 else 0)


def _fma(a: float, b: float, c: float) -> float | Fraction:
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    return Fraction(a) * Fraction(b) + Fraction(c) if math.isfinite(c) else c


def _divide(a: float, b: float) -> float | Fraction:
    if b == 0:
        return a * math.copysign(math.inf, b)
    return Fraction(a) / Fraction(b) if math.isfinite(a) and math.isfinite(b) and a else a / b


def _round(a: float, mode: str) -> float:
    return math.copysign(ROUNDINGS[mode](Fraction(a)), a) if math.isfinite(a) else a


def _scale(a: float, exponent: int) -> float | Fraction:
    if not (math.isfinite(a) and a):
        return a
    return Fraction(a) * Fraction(2) ** max(-4096, min(exponent, 4096))


def same_float(*types: object) -> Type:
    """The type of the operands, which must be one float type. Attributes are passed over."""
    first = types[0]
    assert isinstance(first, Type)
    alike = all(t is first for t in types if isinstance(t, Type))
    require(first.is_float and alike, f"expected operands of one float type, not {types}")
    return first


def _primitive(
    name: str,
    arity: int,
    compute: Callable[..., float | Fraction],
    result: Callable[..., Type] = same_float,
) -> Operation:
    def python(op: Operator) -> Evaluator:
        def evaluate(*operands: int) -> int:
            pairs = zip(operands, op.operands, strict=True)
            values = [to_float(x, t) if t.is_float else t.signed(x) for x, t in pairs]
            value = compute(*values, *op.attrs)
            return to_bits(value, op.type) if op.type.is_float else int(value) & op.type.mask

        return evaluate

    return Operation(f"ieee_{name}", arity, result=result, python=python)


IEEE_ADD = _primitive("add", 2, lambda a, b: _fma(a, 1.0, b))
IEEE_MUL = _primitive("mul", 2, lambda a, b: _fma(a, b, -0.0))
IEEE_DIV = _primitive("div", 2, _divide)
IEEE_FMA = _primitive("fma", 3, _fma)
# A double has over twice the digits of a float, so rounding a root twice does no harm.
IEEE_SQRT = _primitive("sqrt", 1, lambda a: math.sqrt(a) if a >= 0 else math.nan)
IEEE_ROUND = _primitive("round", 1, _round)
IEEE_SCALE = _primitive("scale", 2, _scale, lambda a, n: same_int(n) and same_float(a))
IEEE_LESS = _primitive("less", 2, lambda a, b: a < b, lambda a, b: same_float(a, b) and i1)
IEEE_EQUAL = _primitive("equal", 2, lambda a, b: a == b, lambda a, b: same_float(a, b) and i1)
IEEE_CONVERT = _primitive("convert", 1, lambda a, _: a, lambda a, to: same_float(to))
"""From a float of another width, or from a signed integer."""
IEEE_TO_INT = _primitive(
    "to_int",
    1,
    lambda a, to: math.trunc(a) if -to.sign_bit <= a < to.sign_bit else 0,
    lambda a, to: same_float(a) and same_int(to),
)
"""Toward zero, as a signed integer; 0 for a NaN or a value outside the range."""
