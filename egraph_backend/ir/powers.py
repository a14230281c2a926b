"""Exponentials, logarithms and sines of halves and floats, as primitives.

Each is computed as a double and then rounded. They are the centre of an error bound, since no
machine rounds them correctly. A solver knows only that equal operands give equal results.
"""

import math
from collections.abc import Callable

from .ieee import same_float, to_bits, to_float
from .operation import Evaluator, Operation, Operator

BASES = {"2": 2.0, "e": math.e, "10": 10.0}
_BEYOND_FLOATS = 200
"""An exponent at which the power of each base is too large for a float, and not for a double."""


def _power(a: float, base: str) -> float:
    return math.inf if a > _BEYOND_FLOATS else math.pow(BASES[base], a)


def _logarithm(a: float, base: str) -> float:
    if a > 0:
        return math.log2(a) / math.log2(BASES[base])
    return -math.inf if a == 0 else math.nan


def _wave(turns: float, name: str) -> float:
    wave = math.sin if name == "sin" else math.cos
    return wave(math.tau * turns) if math.isfinite(turns) else math.nan


def _primitive(name: str, compute: Callable[[float, str], float]) -> Operation:
    def python(op: Operator) -> Evaluator:
        return lambda a: to_bits(compute(to_float(a, op.type), *op.attrs), op.type)

    return Operation(name, 1, result=same_float, python=python)


NEAREST_POWER = _primitive("nearest_power", _power)
"""Its attribute is a key of `BASES`, as is that of the logarithm."""
NEAREST_LOGARITHM = _primitive("nearest_logarithm", _logarithm)
NEAREST_WAVE = _primitive("nearest_wave", _wave)
"""The `sin` or `cos`, as its attribute says, of an angle in turns. A turn is 2 pi."""
