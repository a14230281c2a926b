"""What the source and the machine code share: inputs, addresses and facts about the target."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import ClassVar

from ..frontend.llvm.module import Module
from ..ir import function as ir
from ..ir.term import Term
from ..ir.types import i1, memory
from ..machine import code
from ..machine.target import Target
from ..smt.gates import Gate
from .convention import Convention
from .world import AREA, World

_BELOW = 256
"""The bytes before such an area's start that belong to it, as where registers are saved."""


class Environment:
    """One run's view of a function. Both sides ask it, so they get the same unknowns."""

    lanes = 1
    word = 64
    """The bits of the widest integer that the code adds at once."""
    stack = memory(64)
    """The type of the memory that holds the stack."""
    is_structured = False
    """Whether the target's preparation adds blocks, and phis that steer control through them."""
    convention: ClassVar[Convention | None] = None
    keeps_accesses = True
    """Whether the target's preparation leaves each load as and where it is."""

    def __init__(
        self, world: World, function: code.MachineFunction, source: ir.Function, target: Target
    ) -> None:
        self.world, self.circuit, self.function = world, world.circuit, function
        self.source, self.target = source, target
        self.readable: list[range] = []
        """Parts of the stack's region that the source may read, though they hold no `alloca`."""

    # Facts about the target.

    @classmethod
    def reshaped(cls, module: Module, target: Target) -> Module:
        """A module after the target's preparation, less the part that structures control flow."""
        return module.prepared(target.prepare)

    def space(self, space: int) -> int:
        """Address spaces that overlap have one number."""
        return space

    def is_shared(self, space: int) -> bool:
        """Whether another thread or a device may see how a space is accessed."""
        return True

    def unit(self, space: int) -> int | None:
        """The code may read the aligned so many bytes around one that the source reads, or any."""
        return 1

    def constant_loads(self) -> Collection[Term]:
        """The loads of the source whose bytes nothing writes while the function runs."""
        return ()

    def estimates(self, term: Term, flags: frozenset[str]) -> Iterable[Term]:
        """What the flags of a float operation let this target compute in its place."""
        return ()

    def fences(self, verb: str, mem_flags: ir.State) -> tuple[Sequence[str], Sequence[str]]:
        """What the target's mapping of atomics puts before and after a `load`, a `store` or an
        `update`, and before a `fence` that is then nothing itself."""
        return (), ()

    # Inputs.

    def is_uniform(self, parameter: ir.Parameter) -> bool:
        return True

    def argument(self, index: int, member: int, lane: int) -> Gate:
        parameter = self.source.signature.parameters[index]
        name = str(self.source.arguments[index][member].data)
        if len(parameter.types) > 1:
            name += f".{member}"
        if not self.is_uniform(parameter):
            name += f" in lane {lane}"
        return self._input(name, parameter, member)

    def returned(self, call: int, result: ir.Parameter, lane: int) -> list[Gate]:
        """What an unknown callee gives."""
        where = f" in lane {lane}" if self.lanes > 1 else ""
        members = range(len(result.types))
        return [
            self._input(f"result {i} of call {call}{where}{self.world.scope}", result, i)
            for i in members
        ]

    def throws(self, call: int) -> Gate:
        """Whether a callee that is invoked leaves by an exception."""
        return self.world.input(f"whether call {call} throws{self.world.scope}", i1)

    def caught(self, landing: ir.Landing, calls: int) -> list[Gate]:
        """The exception, and the number of its type."""
        names = (f"part {i} of what call {calls} throws{self.world.scope}" for i in range(2))
        return [self.world.input(n, t.type) for n, t in zip(names, landing.results, strict=True)]

    def _input(self, name: str, parameter: ir.Parameter, member: int) -> Gate:
        c, t = self.circuit, parameter.types[member]
        value = self.world.input(name, t, is_pointer=parameter.space is not None)
        if parameter.range and t.is_int:
            low, high = (c.const(limit, t.width) for limit in parameter.range)
            beyond = c.gate("ult", c.gate("sub", high, low), c.gate("sub", value, low))
            return c.gate("ite", beyond, low, value)
        return value

    # Addresses.

    def address(self, place: ir.Symbol | ir.Slot, width: int) -> Gate:
        c = self.circuit
        if isinstance(place, ir.Symbol):
            return self.world.aligned(place.name, width, 1 if place.is_function else place.align)
        if place.offset is not None:
            return c.gate("add", self.area("incoming"), c.const(place.offset, width))
        is_alloca = place.name.startswith("%")  # It has a twin in the source.
        return self.world.slot(place.name if is_alloca else place, place, width)

    def offset(self, address: Gate, distance: int) -> Gate:
        return self.circuit.gate("add", address, self.circuit.const(distance, address.width))

    def jumps(self, to: Gate, function: ir.Function, blocks: Iterable[str]) -> dict[str, Gate]:
        """For some blocks by name, whether a computed jump goes there. Their addresses differ."""
        c, symbols = self.circuit, function.module.addressed_blocks(function.symbol.name)
        ways: dict[str, Gate] = {}
        for name in (name for name in blocks if name in symbols):
            hits = c.gate("eq", to, self.address(symbols[name], to.width))
            ways[name] = c.all([hits, *map(c.invert, ways.values())])
        return ways

    def area(self, name: str) -> Gate:
        """The start of some stack memory that the convention provides."""
        start = self.world.slot(name, ir.Slot(AREA, 256), self.stack.width)
        return self.circuit.const(start.data + _BELOW, start.width)
