"""What a target is made of."""

from .calls import CallTable
from .code import MachinePass
from .custom import Memory, custom
from .hosted import HostedLowering
from .instruction import BRANCH, EFFECT, Bank, Immediate, Instruction, Leaf, Operand
from .lowering import Lowering
from .model import MachineModel, Timing
from .target import Target

__all__ = [
    "BRANCH", "EFFECT", "Bank", "CallTable", "HostedLowering", "Immediate", "Instruction", "Leaf",
    "Lowering", "MachineModel", "MachinePass", "Memory", "Operand", "Target", "custom",
    "Timing",
]  # fmt: skip
