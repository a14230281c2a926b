"""What a target is made of."""

from .calls import CallTable
from .code import MachinePass
from .hosted import HostedLowering
from .instruction import BRANCH, EFFECT, Bank, Immediate, Instruction, Leaf, Operand
from .lowering import Lowering
from .target import Target

__all__ = [
    "BRANCH", "EFFECT", "Bank", "CallTable", "HostedLowering", "Immediate", "Instruction", "Leaf",
    "Lowering", "MachinePass", "Operand", "Target",
]  # fmt: skip
