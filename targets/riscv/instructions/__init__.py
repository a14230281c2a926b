"""RISC-V's instructions, by family."""

from egraph_backend.machine import Instruction

from . import bits, conditions, constants, floats, integers, library, memory


def instructions(features: frozenset[str]) -> list[Instruction]:
    return [
        *integers.instructions(),
        *constants.instructions(),
        *bits.instructions(),
        *conditions.instructions(),
        *memory.instructions(features),
        *floats.instructions(features),
        *library.instructions(features),
    ]
