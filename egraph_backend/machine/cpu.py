"""What a CPU has. A `Target` adds the code that selects for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..rewrite import Legality
from .instruction import Bank, Instruction
from .model import MachineModel


@dataclass(frozen=True, eq=False)
class RegisterFile:
    """Registers that several banks share."""

    banks: Mapping[Bank, int]
    """How many registers a value of each bank takes."""
    size: int
    """How many may be in use before another one costs something, such as a spill."""
    saved: int
    """How many of them a call leaves as they are."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Cpu:
    name: str
    features: frozenset[str] = frozenset()
    legal: Legality
    instructions: Sequence[Instruction]
    """Those that need a feature which the CPU lacks are never chosen. Ties go to the first."""
    registers: Sequence[RegisterFile] = ()
    """They set the cost of keeping a value live.

    A value counts in the first bank that can hold it.
    """
    model: MachineModel | None = None
    """It sets the `latency` and `stall` of the instructions, and lets `speed` see recurrences."""

    def __post_init__(self) -> None:
        if self.model:
            object.__setattr__(self, "instructions", self.model.timed(self.instructions))

    def has(self, feature: str | None) -> bool:
        return feature is None or feature in self.features


@dataclass(frozen=True)
class Linking:
    pic: bool = False
    """Whether the code must be position-independent."""
