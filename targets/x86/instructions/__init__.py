"""The instructions of x86-64-v3, by family."""

from egraph_backend.machine import Instruction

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

_FAMILIES = (
    operands,
    integers,
    bits,
    moves,
    conditions,
    atomics,
    floats,
    vectors,
    lanes,
    x87,
    library,
)
INSTRUCTIONS: list[Instruction] = [each for family in _FAMILIES for each in family.instructions()]
