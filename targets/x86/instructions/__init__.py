"""The instructions of x86-64-v3, by family."""

from . import (
    atomics,
    bits,
    conditions,
    floats,
    integers,
    lanes,
    library,
    moves,
    operands,
    vectors,
    x87,
)

_SCALAR = (operands, integers, bits, moves, conditions, atomics)
_FAMILIES = (*_SCALAR, floats, vectors, lanes, x87, library)
INSTRUCTIONS = [each for family in _FAMILIES for each in family.instructions()]
