"""A CPU's machine model: how long each instruction takes, and which units it keeps busy.

Time is counted in dispatch *slots*. A simple instruction, such as an addition, takes one slot. That
is `1 / width` of a cycle.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from .instruction import Instruction

_MISPREDICTED = 1 / 4
"""How often the branch for a select is mispredicted.

Its condition depends on data, so this is midway between a constant condition and a random one.
"""
_BUSIEST = 1 / 8
"""The share of the time in which a given unit, and not dispatch, is the bottleneck."""


class Timing(NamedTuple):
    """One row of a model's table."""

    opcodes: str
    """Regular expressions with spaces between them. One must match the whole opcode."""
    latency: float
    """Cycles until the result can be used, with the load of an operand from memory."""
    units: str = ""
    """The units that it occupies, for one cycle each or as in `divider:20`."""
    slots: float = 1
    """The dispatch slots that it takes: its micro-operations, and any slots that it leaves empty.
    """
    branches: bool = False
    """Whether it is a select that becomes a branch, which may be mispredicted."""


@dataclass(frozen=True, eq=False, kw_only=True)
class MachineModel:
    width: int
    """How many plain instructions it finishes in a cycle."""
    units: Mapping[str, int] = field(default_factory=dict)
    """How many it has of each unit. Those that serve plain instructions need not be listed."""
    timings: Sequence[Timing]
    """The first row that matches counts. An instruction that states its own figures keeps them."""
    load_latency: float
    """The cycles of a load.

    An instruction with a memory operand needs its other operands only after them.
    """
    misprediction: float
    """The cycles that a mispredicted branch loses."""
    exposed: float = 0
    """Outside a recurrence, the share of a latency that no other work hides."""

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        rows = ("|".join(row.opcodes.split()) for row in self.timings)
        return re.compile("|".join(f"(?P<row{i}>{row})" for i, row in enumerate(rows)))

    def timing(self, opcode: str) -> Timing | None:
        found = self._pattern.fullmatch(opcode)
        return self.timings[int(found.lastgroup[3:])] if found and found.lastgroup else None

    def stall(self, timing: Timing) -> float:
        """The slots that an instruction takes beyond that of a plain one."""
        uses = (unit.partition(":") for unit in timing.units.split())
        busy = max((float(cycles or 1) / self.units[name] for name, _, cycles in uses), default=0)
        # A unit that is busy for more than a cycle stalls every instruction that needs it.
        lost = max(busy - 1, 0) + _BUSIEST * max(min(busy, 1) - 1 / self.width, 0)
        lost = max(lost, self.exposed * (timing.latency - 1))
        lost += _MISPREDICTED * self.misprediction * timing.branches
        return timing.slots - 1 + lost * self.width

    def timed(self, instructions: Iterable[Instruction]) -> list[Instruction]:
        """The instructions, with the `latency` and `stall` that they have on this CPU."""
        stalls, found = {row: self.stall(row) for row in self.timings}, []
        for instruction in instructions:
            is_open = instruction.count and (instruction.latency, instruction.stall) == (1, 0)
            if is_open and (row := self.timing(instruction.opcode)):
                instruction = copy(instruction)
                instruction.latency, instruction.stall = row.latency, stalls[row]
            found.append(instruction)
        return found
