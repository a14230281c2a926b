"""Memory in a proof by cut points, where both sides make their stores in the same order.

Stores to one base, with no other access between them, form a run. An epoch is the memory after a
run or a call. A byte that is loaded from an epoch is one unknown for both sides, which is right
as long as all earlier runs are proved to be equal. No question of aliasing is ever asked.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from ..smt.gates import Gate, ones
from .lockstep import Lockstep, Place
from .memory import Memory, Spaces


@dataclass
class _Run:
    epoch: Hashable
    base: Gate | None
    bytes: dict[int, Gate] = field(default_factory=dict)
    loose: dict[int, Gate] = field(default_factory=dict)
    is_open: bool = True


@dataclass(frozen=True)
class Image:
    """A space at a cut point: an epoch, and the latest runs if they have one base."""

    epoch: Hashable
    runs: tuple[_Run, ...] = ()
    touched: frozenset[Place] = field(default=frozenset(), compare=False)
    """What the source has accessed since the last call, so that the code may load it again."""


class Epochs(Memory):
    """One address space of the source, from a cut point or a call to the next."""

    world: Lockstep

    def __init__(self, world: Lockstep, start: Image, space: int, calls: int) -> None:
        self.world, self.name, self.start, self.calls = world, f"memory{space}", start, calls
        self.runs = list(start.runs)
        self.touched: set[Place] = set()

    def _place(self, address: Gate) -> Place:
        place = self.world.locate(address)
        self.touched.add(place)
        return place

    def epoch(self, count: int) -> Hashable:
        return self.runs[count - 1].epoch if count else self.start.epoch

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
        return self.world.given(address) or self.byte(self._place(address), len(self.runs))

    def write(self, address: Gate, byte: Gate) -> None:
        base, offset = self._place(address)
        if not self.runs or self.runs[-1].base is not base or not self.runs[-1].is_open:
            self.runs.append(_Run((self.world.scope, self.calls, len(self.runs)), base))
        self.runs[-1].bytes[offset] = byte
        self.runs[-1].loose.pop(offset, None)

    def writes(self) -> Iterator[tuple[Gate, Gate]]:
        return iter(())


class Constants(Memory):
    """The bytes of one space that nothing writes. They have no epochs."""

    world: Lockstep

    def __init__(self, world: Lockstep, space: int, touched: set[tuple[int, Place]]) -> None:
        self.world, self.name, self.space, self.touched = world, f"memory{space}", space, touched

    def byte(self, place: Place) -> Gate:
        return self.world.variable((self.name, "constant", place), 8)

    def read(self, address: Gate) -> Gate:
        if given := self.world.given(address):
            return given
        place = self.world.locate(address)
        self.touched.add((self.space, place))
        return self.byte(place)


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

    def __init__(self, source: Epochs, constants: Constants, private: dict[int, Gate]) -> None:
        self.world, self.name, self.start = source.world, source.name, source.start
        self.runs, self.source, self.calls = list(source.start.runs), source, source.calls
        self._private, self._touched = private, source.touched | source.start.touched
        self._constants = constants
        self._constant = {place for space, place in constants.touched if space == constants.space}
        self._allowed = self._touched | self._constant
        self._distances: dict[tuple[Gate, Gate], int | None] = {}
        self._moved: dict[Gate | None, list[tuple[Gate, int]]] = {}
        """For a base of the code, those of the source that it has been found to lie near."""

    def _is_private(self, address: Gate) -> bool:
        return address.value is not None and any(address.value in p for p in self.world.private)

    def _place(self, address: Gate) -> Place:
        base, offset = self.world.locate(address)
        if (base, offset) in self._allowed or self.world.on_stack(address).value:
            return base, offset
        for other, gap in self._moved.get(base, ()):
            if (moved := (other, offset + gap & ones(other.width))) in self._allowed:
                return moved
        for other in sorted({b for b, _ in self._allowed if b}, key=lambda gate: -gate.index):
            is_alike = other is not base and other.width == address.width
            if base and is_alike and (distance := self._distance(base, other, offset)) is not None:
                self._moved.setdefault(base, []).append((other, distance))
                return other, offset + distance & ones(base.width)
        self.world.failures.append("the code touches a byte that the source may not")
        return base, offset

    def _distance(self, base: Gate, other: Gate, offset: int) -> int | None:
        """Two bases may be a constant apart only because an overflow would be poison."""
        c, names, mask = self.world.circuit, self.world.names, ones(base.width)
        pairs = zip(names.signature(base), names.signature(other), strict=True)
        gaps = Counter(a - b & mask for a, b in pairs).most_common()
        allowed = (
            gap for gap, n in gaps if n > 2 and (other, offset + gap & mask) in self._allowed
        )
        if (usual := next(allowed, None)) is None:
            return None
        if (base, other) not in self._distances:
            moved = c.gate("add", other, c.const(usual, base.width))
            is_proved = names.equal(moved, base, self.world.known(self.calls))
            self._distances[base, other] = usual if is_proved else None
        return self._distances[base, other]

    def read(self, address: Gate) -> Gate:
        if given := self.world.given(address):
            return given
        if self._is_private(address):
            return self._private.get(address.data) or self.world.junk(8)
        place, count = self._place(address), len(self.runs)
        if place in self._constant:
            return self._constants.byte(place)
        if count and self._is_copying(self.runs[-1], place):
            count -= 1
        return self.byte(place, count)

    def _is_copying(self, run: _Run, place: Place) -> bool:
        """Whether the run is an unfinished `memcpy` from here, whose two sides do not overlap."""
        for target, origin, size in self.world.copies[self.calls] if run.is_open else ():
            if (target[0], origin[0]) == (run.base, place[0]) and run.base is not place[0]:
                index = place[1] - origin[1]
                is_next = 0 <= index < size and target[1] + index not in run.bytes
                if is_next and all(0 <= at - target[1] < size for at in run.bytes):
                    return True
        return False

    def write(self, address: Gate, byte: Gate) -> None:
        if self.world.saves(address, byte):
            return
        if self._is_private(address):
            self._private[address.data] = byte
        else:
            super().write(address, byte)

    def is_proved(self) -> bool:
        """Whether each run leaves what that of the source does."""
        c, names, facts = self.world.circuit, self.world.names, self.world.known(self.calls)
        if [run.base for run in self.runs] != [run.base for run in self.source.runs]:
            return False
        for count, (wanted, got) in enumerate(zip(self.source.runs, self.runs, strict=True), 1):
            if wanted is got:
                continue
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

    def image(self) -> Image:
        """The code's bytes stand for both sides, since they differ only where those are loose."""
        first = len(self.runs)
        while first and self.runs[first - 1].base is self.runs[-1].base:
            first -= 1
        runs = tuple(
            _Run(run.epoch, run.base, run.bytes, is_open=False) for run in self.runs[first:]
        )
        return Image(self.epoch(first), runs, frozenset(self._touched))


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
