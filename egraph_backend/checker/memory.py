"""Memory that changes as a run goes on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..smt.expand import Either, State, Written
from ..smt.gates import Gate, split_offset
from .world import TooLong, World


@dataclass
class _Run:
    """Consecutive writes at constant distances from one base."""

    base: Gate | None
    bytes: dict[int, tuple[Gate, Gate]]


class Memory:
    """One address space of one lane: writes, over what `below` gives."""

    def __init__(self, world: World, name: str, below: Callable[[str, Gate], Gate]) -> None:
        self.world, self.name, self._below = world, name, below
        self._runs: list[_Run] = []
        self.reads: dict[Gate, None] = {}

    def read(self, address: Gate) -> Gate:
        c, (base, offset) = self.world.circuit, split_offset(address)
        if base is None and offset in self.world.fixed:
            return self._below(self.name, address)
        self.reads[address] = None
        others: list[tuple[Gate, Gate]] = []
        for run in reversed(self._runs):
            if run.base is not base:
                others += run.bytes.values()
            elif offset in run.bytes:
                byte = run.bytes[offset][1]
                break
        else:
            byte = self._below(self.name, address)
        self.world.spend(len(others) // 16)
        for place, other in reversed(others):
            byte = c.gate("ite", c.gate("eq", place, address), other, byte)
        return byte

    def write(self, address: Gate, byte: Gate) -> None:
        if self.world.saves(address, byte):
            return
        base, offset = split_offset(address)
        if not self._runs or self._runs[-1].base is not base:
            self._runs.append(_Run(base, {}))
        self._runs[-1].bytes[offset] = (address, byte)

    def writes(self) -> Iterator[tuple[Gate, Gate]]:
        return (write for run in self._runs for write in run.bytes.values())

    def view(self) -> View:
        return View(self)

    def commit(self, state: State) -> None:
        """Become a state that was made from a view."""
        pending = []
        while not isinstance(state, View):
            if isinstance(state, Either):
                state = state.first if self.world.decide(state.condition) else state.second
            else:
                assert isinstance(state, Written)
                pending.append(state)
                state = state.before
        for write in reversed(pending):
            self.write(write.address, write.byte)


@dataclass(eq=False)
class View:
    """A memory as it is now. Each is a new object, so no earlier read is taken for this one."""

    memory: Memory

    def read(self, address: Gate) -> Gate:
        return self.memory.read(address)


class Spaces:
    """All memory of one lane. A call starts a new generation, in which only the stack is kept."""

    def __init__(self, world: World, below: Callable[[str, Gate], Gate]) -> None:
        self._world, self._below, self._generation = world, below, 0
        self.spaces: dict[int, Memory] = {}

    def __getitem__(self, space: int) -> Memory:
        if space not in self.spaces:
            name = f"memory{space}" + (
                f" after call {self._generation}" if self._generation else ""
            )
            self.spaces[space] = Memory(self._world, name, self._below)
        return self.spaces[space]

    def renewed(self, is_kept: Callable[[int], bool]) -> Spaces:
        """What a callee leaves: anything, but on the stack where `is_kept` says so."""
        new = Spaces(self._world, self._below)
        new._generation = self._generation + 1
        for space, memory in self.spaces.items():
            for address, _ in memory.writes():
                if address.value is None:
                    if self._world.decide(self._world.on_stack(address)):
                        raise TooLong
                elif self._world.on_stack(address).value and is_kept(address.value):
                    new[space].write(address, memory.read(address))
        return new
