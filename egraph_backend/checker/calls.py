"""What can be seen of the machine code from outside: its entry, its calls and its return."""

from __future__ import annotations

from collections.abc import Sequence

from ..frontend.llvm.intrinsics import base_name
from ..ir import function as ir
from ..ir.term import Term
from ..ir.types import Type
from ..machine import code
from ..machine.convention import Passing, Place, Placement
from ..machine.target import Target
from ..smt.gates import Gate
from . import library
from .poison import exact
from .registers import RegisterMachine
from .trace import Event, Marked
from .world import World, Wrong


class CallingMachine(RegisterMachine):
    """Passes values as a convention says, and records each call and the return as an `Event`."""

    library_call = staticmethod(library.in_source)

    def __init__(
        self, world: World, function: code.MachineFunction, source: ir.Function, target: Target
    ) -> None:
        super().__init__(world, function, source, target)
        self.events: list[list[Event]] = [[] for _ in self.active]
        self._marked: list[list[Marked]] = [[] for _ in self.active]
        self._traps: list[list[tuple[str, Gate]]] = [[] for _ in self.active]

    def _on_stack(self, place: Place, area: Gate | None) -> Gate:
        return self.offset(area or self.area("incoming"), place.offset)

    def send(self, passing: Passing, values: dict[int, Gate], area: Gate | None = None) -> None:
        """Put a value, by lane, where the convention says."""
        parts = {i: self.world.compute(passing.pack, (v, passing.type)) for i, v in values.items()}
        for i, place in enumerate(passing.places):
            self.put_place(place, {lane: each[i] for lane, each in parts.items()}, area)

    def put_place(self, place: Place, values: dict[int, Gate], area: Gate | None = None) -> None:
        if place.register and place.bank:
            self.put(code.Physical(place.register, place.bank), values)
            return
        for lane, value in values.items():
            self.store(self._on_stack(place, area), value, place.type, lane)

    def get_place(self, place: Place, lane: int, area: Gate | None = None) -> Gate:
        if place.register and place.bank:
            value: Gate = self.get(code.Physical(place.register, place.bank), place.type, lane)
            return value
        return self.load(self._on_stack(place, area), place.type, lane)

    def receive(self, passing: Passing, lane: int, area: Gate | None = None) -> tuple[Gate, Gate]:
        """A value from its places, and whether it was extended as promised."""
        c, world = self.circuit, self.world
        parts = [(self.get_place(place, lane, area), place.type) for place in passing.places]
        value = world.compute(lambda *terms: passing.unpack(terms), *parts)[0]
        if passing.extend is Term.anyext or not passing.type.is_int:
            return value, c.true
        pairs = zip(world.compute(passing.pack, (value, passing.type)), parts, strict=True)
        return value, c.all(c.gate("eq", wanted, part) for wanted, (part, _) in pairs)

    def hold_to_convention(self, signature: ir.Signature, placement: Placement) -> None:
        if self.convention:
            self.convention.require(signature, placement)

    def enter(self) -> None:
        self.hold_to_convention(self.source.signature, self.function.placement)
        for index, members in enumerate(self.function.placement.arguments):
            for member, passing in enumerate(members):
                self.send(passing, {i: self.argument(index, member, i) for i in self.active})

    def observe(self, kind: str, received: Sequence[tuple[Gate, Gate]], lane: int) -> None:
        values = [exact(self.world, value) for value, _ in received]
        extended = {i: bit for i, (_, bit) in enumerate(received) if bit.value != 1}
        event = Event(kind, values, self.memory[lane], self._marked[lane], extended=extended)
        event.traps, self._traps[lane], self._marked[lane] = self._traps[lane], [], []
        self.events[lane].append(event)

    def leave(self) -> None:
        for lane in range(self.lanes):
            results = self.function.placement.results
            self.observe("return", [self.receive(passing, lane) for passing in results], lane)

    def called(
        self, call: ir.Call, callee: Gate, arguments: Sequence[tuple[Gate, Gate]], lane: int
    ) -> list[Gate]:
        """Run a callee for one lane, and give its results."""
        c = self.circuit
        if kind := library.block_kind(base_name(call.name).lstrip("@&")):
            (target, _), (second, _), (length, _) = arguments[:3]
            if callee not in (self.world.aligned(mark + kind, callee.width, 1) for mark in "&@"):
                raise Wrong(f"a call of `{kind}` goes to another function")
            self.move_block(kind, target, second, length, lane)
            return [target][: len(call.signature.result.types)]
        self.call_out([(callee, c.true), *arguments], lane)
        return self.returned(len(self.events[lane]), call.signature.result, lane)

    def move_block(self, kind: str, target: Gate, second: Gate, length: Gate, lane: int) -> None:
        """`memcpy`, `memmove` or `memset`."""
        c = self.circuit
        if library.is_opaque(self.world, length):
            second = c.slice(second, 0, 8) if kind == "memset" else second
            values = self.world.routine(kind), target, second, c.resize(length, 64)
            self.call_out([(value, c.true) for value in values], lane)
        else:
            memory, count = self.memory[lane][0], self.world.number(length, library.LONGEST)
            library.move(memory, target, None if kind == "memset" else memory, second, count)

    def call_out(self, values: Sequence[tuple[Gate, Gate]], lane: int) -> None:
        self.observe("call", values, lane)
        count = len(self.events[lane])
        shared = self.world.notes.get(("shared", lane, count), ())
        self.memory[lane] = self.memory[lane].renewed(lambda at: not any(at in s for s in shared))

    def effect(
        self, name: str, values: Sequence[Gate] = (), types: Sequence[Type] = (), lane: int = 0
    ) -> list[Gate]:
        """The code's side of `Source.effect`."""
        received = [(each, self.circuit.true) for each in (self.world.routine(name), *values)]
        if self.world.orders_effects:
            self.call_out(received, lane)
        else:
            self.observe("effect", received, lane)
        return self.returned(len(self.events[lane]), ir.Parameter(tuple(types)), lane)

    def fence(self, name: str) -> None:
        """The code's side of `Source.fence`."""
        if self.world.orders_effects:
            self.effect(name)
        else:
            self._marked[0].append(Marked.fence(self.world, name))
