"""Memory in a proof by cut points, where both sides make their stores in the same order.

Stores to one base, with no other access between them, form a run. An epoch is the memory after a
run or a call. A byte that is loaded from an epoch is one unknown for both sides, which is right
as long as all earlier runs are proved to be equal. No question of aliasing is ever asked.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from ..circuit import Gate, ones
from .lockstep import Lockstep, Place
from .memory import Memory, Spaces


@dataclass
class _Run:
    base: Gate | None
    bytes: dict[int, Gate] = field(default_factory=dict)
    loose: dict[int, Gate] = field(default_factory=dict)
    is_open: bool = True


class Epochs(Memory):
    """One address space of the source, from a cut point or a call to the next."""

    world: Lockstep

    def __init__(self, world: Lockstep, start: Hashable, space: int) -> None:
        self.world, self.name, self.start = world, f"memory{space}", start
        self.runs: list[_Run] = []
        self.touched: dict[Gate | None, set[int]] = {}

    def _place(self, address: Gate) -> Place:
        base, offset = self.world.locate(address)
        self.touched.setdefault(base, set()).add(offset)
        return base, offset

    def epoch(self, count: int) -> Hashable:
        return (self.world.scope, self.start, count) if count else self.start

    def byte(self, place: Place, count: int) -> Gate:
        """After so many runs."""
        while count and self.runs[count - 1].base is place[0]:
            if place[1] in self.runs[count - 1].bytes:
                return self.runs[count - 1].bytes[place[1]]
            count -= 1
        if count:
            self.runs[count - 1].is_open = False
        return self.world.variable((self.name, self.epoch(count), place), 8)

    def read(self, address: Gate) -> Gate:
        return self.byte(self._place(address), len(self.runs))

    def write(self, address: Gate, byte: Gate) -> None:
        base, offset = self._place(address)
        if not self.runs or self.runs[-1].base is not base or not self.runs[-1].is_open:
            self.runs.append(_Run(base))
        self.runs[-1].bytes[offset] = byte
        self.runs[-1].loose.pop(offset, None)

    def writes(self) -> Iterator[tuple[Gate, Gate]]:
        return iter(())


class Looseness(Memory):
    """Which stored bits are loose. Past its run a byte counts as the machine code left it."""

    def __init__(self, memory: Epochs) -> None:
        self.world, self._memory = memory.world, memory

    def read(self, address: Gate) -> Gate:
        none, (base, offset) = self.world.circuit.const(0, 8), self._memory.world.locate(address)
        for run in reversed(self._memory.runs):
            if run.base is not base or offset in run.bytes:
                return run.loose.get(offset, none) if run.base is base else none
        return none

    def write(self, address: Gate, byte: Gate) -> None:
        (base, offset), run = self._memory.world.locate(address), self._memory.runs[-1]
        if run.base is base and offset in run.bytes:
            run.loose[offset] = byte


class Follower(Epochs):
    """The same space in the machine code, which may touch only what the source has touched."""

    def __init__(self, source: Epochs, private: dict[int, Gate], calls: int) -> None:
        self.world, self.name, self.start = source.world, source.name, source.start
        self.runs, self.source, self._private, self._calls = [], source, private, calls
        self._distances: dict[tuple[Gate, Gate], int | None] = {}

    def _is_private(self, address: Gate) -> bool:
        return address.value is not None and any(address.value in p for p in self.world.private)

    def _place(self, address: Gate) -> Place:
        base, offset = self.world.locate(address)
        if offset in self.source.touched.get(base, ()) or self.world.on_stack(address).value:
            return base, offset
        for other, offsets in self.source.touched.items():
            if base and other and other is not base and other.width == base.width:
                if (distance := self._distance(base, other, offset, offsets)) is not None:
                    return other, offset + distance & ones(base.width)
        self.world.failures.append("the code touches a byte that the source may not")
        return base, offset

    def _distance(self, base: Gate, other: Gate, offset: int, offsets: set[int]) -> int | None:
        """Two bases may be a constant apart only because an overflow would be poison."""
        c, names, mask = self.world.circuit, self.world.names, ones(base.width)
        pairs = zip(names.signature(base), names.signature(other), strict=True)
        ((usual, count),) = Counter(a - b & mask for a, b in pairs).most_common(1)
        if count < 3 or offset + usual & mask not in offsets:
            return None
        if (base, other) not in self._distances:
            moved = c.gate("add", other, c.const(usual, base.width))
            is_proved = names.equal(moved, base, self.world.known(self._calls))
            self._distances[base, other] = usual if is_proved else None
        return self._distances[base, other]

    def read(self, address: Gate) -> Gate:
        if self._is_private(address):
            return self._private.get(address.data) or self.world.junk(8)
        place, count = self._place(address), len(self.runs)
        if count and self._is_copying(self.runs[-1], place):
            count -= 1
        return self.byte(place, count)

    def _is_copying(self, run: _Run, place: Place) -> bool:
        """Whether the run is an unfinished `memcpy` from here, whose two sides do not overlap."""
        for target, origin, size in self.world.copies[self._calls] if run.is_open else ():
            if (target[0], origin[0]) == (run.base, place[0]) and run.base is not place[0]:
                done, index = len(run.bytes), place[1] - origin[1]
                if 0 <= index < size and done < size and target[1] + index not in run.bytes:
                    if all(0 <= at - target[1] < size for at in run.bytes):
                        return True
        return False

    def write(self, address: Gate, byte: Gate) -> None:
        if self._is_private(address):
            self._private[address.data] = byte
        else:
            super().write(address, byte)

    def is_proved(self) -> bool:
        """Whether each run leaves what that of the source does."""
        c, names, facts = self.world.circuit, self.world.names, self.world.known(self._calls)
        if [run.base for run in self.runs] != [run.base for run in self.source.runs]:
            return False
        for count, (wanted, got) in enumerate(zip(self.source.runs, self.runs, strict=True), 1):
            if not got.bytes.keys() <= wanted.bytes.keys():
                return False
            for offset, byte in wanted.bytes.items():
                mine = self.byte((wanted.base, offset), count)
                loose = wanted.loose.get(offset) or c.const(0, 8)
                if (
                    byte is not mine
                    and not _same_word(self.world, byte, mine)
                    and not names.agree(byte, mine, loose, facts)
                ):
                    return False
        return True


def _same_word(world: Lockstep, a: Gate, b: Gate) -> bool:
    """The bytes of one value are best compared at once."""
    if a.kind != "slice" or b.kind != "slice" or a.data != b.data:
        return False
    return a.args[0].width == b.args[0].width and world.names.equal(a.args[0], b.args[0])


class Generations(Spaces):
    """All spaces of one side. `make` gives the memory of a space after so many calls."""

    def __init__(self, make: Callable[[int, int], Memory], calls: int = 0) -> None:
        self._make, self.calls, self.spaces = make, calls, {}

    def __getitem__(self, space: int) -> Memory:
        if space not in self.spaces:
            self.spaces[space] = self._make(space, self.calls)
        return self.spaces[space]

    def renewed(self, is_kept: Callable[[int], bool]) -> Spaces:
        return Generations(self._make, self.calls + 1)
