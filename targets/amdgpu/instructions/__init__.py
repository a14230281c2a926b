"""GCN's instructions, by family."""

from egraph_backend.machine import Instruction

from ..features import Chip
from . import (
    atomics,
    conditions,
    division,
    floats,
    indexing,
    integers,
    memory,
    moves,
    operands,
    scalar,
)

_FAMILIES = (
    *(operands, moves, scalar, integers, conditions),
    *(floats, division, indexing, memory, atomics),
)


def instructions(chip: Chip) -> list[Instruction]:
    return [instruction for family in _FAMILIES for instruction in family.instructions(chip)]
