"""SystemZ's instructions, by family."""

from . import arithmetic, bits, conditions, moves, operands

INSTRUCTIONS = [
    instruction
    for family in (operands, moves, arithmetic, bits, conditions)
    for instruction in family.instructions()
]
