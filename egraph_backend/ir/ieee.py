"""The primitive floating-point operations: IEEE 754 on bit patterns, by exact arithmetic.

They round to nearest even, keep denormals, and give one canonical NaN. `floats` builds ISD's
operations on them and leaves the choice of NaN open.
"""

import math
from collections.abc import Callable
from fractions import Fraction

from .core import require, same_int
from .formats import FRACTION_BITS as FRACTION_BITS
from .formats import Number as Number
from .formats import infinity as infinity
from .formats import quiet_nan as quiet_nan
from .formats import to_bits as to_bits
from .formats import to_float as to_float
from .formats import to_number as to_number
from .operation import Evaluator, Operation, Operator
from .types import Type, i1

ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "even": round,
    "away": lambda x: math.floor(abs(x) + Fraction(1, 2)) * (-1 if x < 0 else 1),
}


def _is_finite(a: Number) -> bool:
    return isinstance(a, Fraction) or math.isfinite(a)


def _is_ordinary(a: Number) -> bool:
    return _is_finite(a) and a != 0


def _sign_only(a: Number) -> float:
    """A stand-in for an operand when the other is a zero, an infinity or a NaN: only its sign
    matters."""
    return (1.0 if a > 0 else -1.0) if _is_ordinary(a) else float(a)


def _fma(a: Number, b: Number, c: Number) -> Number:
    if _is_ordinary(a) and _is_ordinary(b):
        return Fraction(a) * Fraction(b) + Fraction(c) if _is_finite(c) else c
    product = _sign_only(a) * _sign_only(b)
    return c if product == 0 and _is_ordinary(c) else product + _sign_only(c)


def _divide(a: Number, b: Number) -> Number:
    if _is_ordinary(a) and _is_ordinary(b):
        return Fraction(a) / Fraction(b)
    return _sign_only(a) * math.copysign(math.inf, b) if b == 0 else _sign_only(a) / _sign_only(b)


def _root(a: Number) -> Number:
    """A square root to over twice the digits of any format, so that a second rounding is exact."""
    if a < 0 or not _is_ordinary(a):
        return math.nan if a < 0 else a
    numerator, denominator = a.as_integer_ratio()
    return Fraction(math.isqrt(numerator * denominator << 512), denominator << 256)


def _round(a: Number, mode: str) -> Number:
    return Fraction(ROUNDINGS[mode](Fraction(a))) or 0.0 * _sign_only(a) if _is_finite(a) else a


def _scale(a: Number, exponent: int) -> Number:
    # A larger exponent overflows or underflows all the same.
    limit = 1 << (16 if isinstance(a, Fraction) else 12)
    return Fraction(a) * Fraction(2) ** max(-limit, min(exponent, limit)) if _is_ordinary(a) else a


def same_float(*types: object) -> Type:
    """The type of the operands, which must be one float type. Attributes are ignored."""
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
            values = [to_number(x, t) if t.is_float else t.signed(x) for x, t in pairs]
            value = compute(*values, *op.attrs)
            return to_bits(value, op.type) if op.type.is_float else int(value) & op.type.mask

        return evaluate

    return Operation(f"ieee_{name}", arity, result=result, python=python)


IEEE_ADD = _primitive("add", 2, lambda a, b: _fma(a, 1.0, b))
IEEE_MUL = _primitive("mul", 2, lambda a, b: _fma(a, b, -0.0))
IEEE_DIV = _primitive("div", 2, _divide)
IEEE_FMA = _primitive("fma", 3, _fma)
IEEE_SQRT = _primitive("sqrt", 1, _root)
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
