"""R600's instructions, by family."""

from . import alu, memory, operands, vectors

INSTRUCTIONS = [
    instruction
    for family in (operands, alu, vectors, memory)
    for instruction in family.instructions()
]
