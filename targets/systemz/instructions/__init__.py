"""SystemZ's instructions, by family."""

from . import (
    arithmetic,
    atomics,
    bits,
    conditions,
    constants,
    floats,
    lanes,
    library,
    moves,
    operands,
    quads,
    symbols,
    vectors,
)
from .operands import MEMORY

_SCALAR = (operands, moves, arithmetic, bits, conditions, atomics, symbols, constants, floats)
_VECTOR = [*lanes.instructions(), *vectors.instructions()]

INSTRUCTIONS = [
    *(instruction for family in _SCALAR for instruction in family.instructions()),
    *_VECTOR,
    *quads.instructions(),
    *library.instructions(),
]
NAMED = {x.opcode.lower(): x for x in reversed(_VECTOR) if MEMORY not in x.operands}
"""The first form of each vector instruction on registers, by the name of its intrinsic."""
