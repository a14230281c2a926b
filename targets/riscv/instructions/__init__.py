"""RISC-V's instructions, by family."""

from egraph_backend.machine import Instruction

from ..features import MISALIGNED
from . import bits, conditions, constants, floats, integers, library, memory, misaligned


def instructions(features: frozenset[str]) -> list[Instruction]:
    return [
        *integers.instructions(),
        *constants.instructions(),
        *bits.instructions(),
        *conditions.instructions(features),
        *memory.instructions(features),
        *(() if MISALIGNED in features else misaligned.instructions()),
        *floats.instructions(features),
        *library.instructions(features),
    ]
