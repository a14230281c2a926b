"""What a target is made of, and the way from a function to its machine code."""

from .instruction import BRANCH, EFFECT, Bank, Immediate, Instruction, Leaf, Operand
from .lowering import Lowering
from .target import Target

__all__ = [
    "BRANCH", "EFFECT", "Bank", "Immediate", "Instruction", "Leaf", "Lowering", "Operand", "Target",
]  # fmt: skip
