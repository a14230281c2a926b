"""The binary formats of IEEE 754: from bits to numbers, and back."""

import math
from fractions import Fraction

from .types import Type

FRACTION_BITS = {16: 10, 32: 23, 64: 52, 128: 112}
Number = float | Fraction
"""A `Fraction` is finite. Only a float can be an infinity, a NaN or -0."""


def infinity(t: Type) -> int:
    return t.sign_bit - (1 << FRACTION_BITS[t.width])


def quiet_nan(t: Type) -> int:
    return infinity(t) | 1 << FRACTION_BITS[t.width] - 1


def _bias(t: Type) -> int:
    return (1 << t.width - FRACTION_BITS[t.width] - 2) - 1


def to_float(bits: int, t: Type) -> float:
    """Exact, since a Python float holds every value of up to 64 bits."""
    size, places = bits & t.sign_bit - 1, FRACTION_BITS[t.width]
    exponent, fraction = divmod(size, 1 << places)
    if size >= infinity(t):
        value = math.nan if fraction else math.inf
    else:
        significand = fraction | bool(exponent) << places
        value = math.ldexp(significand, max(exponent, 1) - _bias(t) - places)
    return -value if bits & t.sign_bit else value


def to_number(bits: int, t: Type) -> Number:
    """The exact value, of any format."""
    size, places = bits & t.sign_bit - 1, FRACTION_BITS[t.width]
    if t.width <= 64 or not 0 < size < infinity(t):
        return to_float(bits, t)
    exponent, fraction = divmod(size, 1 << places)
    significand = fraction | bool(exponent) << places
    value = significand * Fraction(2) ** (max(exponent, 1) - _bias(t) - places)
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
