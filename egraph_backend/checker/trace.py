"""What can be seen of a run: its calls and its return, each with the memory at that moment."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..ir.function import State
from ..smt.circuit import Circuit
from ..smt.gates import Gate
from .memory import Spaces
from .poison import Datum
from .world import World

_STRENGTH = {
    "unordered": 0,
    "monotonic": 1,
    "acquire": 3,
    "release": 5,
    "acq_rel": 7,
    "seq_cst": 15,
}
"""As sets of promises."""


class Marked(NamedTuple):
    """A volatile or atomic access."""

    verb: str
    address: Gate
    size: int
    mem_flags: State

    @classmethod
    def fence(cls, world: World, name: str) -> Marked:
        """In a test a fence counts as an atomic access, so that it keeps its place among them."""
        return cls(name, world.circuit.const(0, 1), 1, State(0, ordering="monotonic"))


@dataclass
class Event:
    """A call or the return. The source's values come with their loose bits."""

    kind: str
    values: list[Datum]
    memory: Spaces
    marked: list[Marked]
    """Since the event before."""
    loose: Spaces | None = None
    shared: list[range] = field(default_factory=list)
    """The parts of the stack that others can see."""
    extended: dict[int, Gate] = field(default_factory=dict)
    """For a value that the convention extends, whether the machine code did."""
    traps: list[tuple[str, Gate]] = field(default_factory=list)
    """Each way in which the machine code may have trapped since the event before, and whether."""


def _inside(c: Circuit, part: Marked, whole: Marked) -> Gate:
    if part.size > whole.size or part.address.width != whole.address.width:
        return c.false
    distance = c.gate("sub", part.address, whole.address)
    return c.gate("ult", distance, c.const(whole.size - part.size + 1, distance.width))


def _promises(access: Marked) -> int:
    return _STRENGTH[str(access.mem_flags.ordering).split()[0]]


def _atomics(c: Circuit, wanted: list[Marked], got: list[Marked]) -> Iterator[Gate]:
    """For each, in order, whether one access of the code holds it whole and is as strong."""
    rest = iter(got)
    for a in wanted:
        able = (
            b
            for b in rest
            if (b.verb == a.verb or b.verb == "update" and a.verb in ("load", "store"))
            and not _promises(a) & ~_promises(b)
        )
        yield next((bit for b in able if (bit := _inside(c, a, b)).value != 0), c.false)


def _volatiles(c: Circuit, wanted: list[Marked], got: list[Marked]) -> Iterator[Gate]:
    """Each may be made in parts, but no byte is added, dropped or moved past another access."""
    rest = iter(got)
    for a in wanted:
        size = 0
        while size < a.size and (b := next(rest, None)):
            size += b.size
            yield _inside(c, b, a) if b.verb == a.verb else c.false
        yield c.const(size == a.size, 1)
    yield c.const(next(rest, None) is None, 1)


def effects(world: World, source: Event, code: Event) -> Iterator[tuple[str, Gate]]:
    """What must not happen on the way to an event, each with whether it does."""
    c, sides = world.circuit, (source.marked, code.marked)
    yield from code.traps
    atomic = [[a for a in side if a.mem_flags.ordering] for side in sides]
    for holds in _atomics(c, *atomic):
        yield "an atomic access or a fence is torn, weakened, moved or dropped", c.invert(holds)
    volatile = [[a for a in side if not a.mem_flags.ordering] for side in sides]
    is_counted = "uncounted" not in world.notes and not any(a.mem_flags.volatile for a in atomic[0])
    for holds in _volatiles(c, *volatile) if is_counted else ():
        yield "a volatile access is added, moved or dropped", c.invert(holds)


def strays(
    world: World, source: Event, code: Event, unit: Callable[[int], int | None]
) -> Iterator[tuple[str, Gate]]:
    """Whether the code touches a byte that the source does not. Its own stack is free."""
    c = world.circuit
    for space, memory in code.memory.spaces.items():
        if (size := unit(space)) is None or "inexact reads" in world.notes:
            continue
        if any(a.mem_flags.ordering for a in source.marked):
            size = max(size, 4)  # A small atomic update works on the word around it.
        stored = [[at for at, _ in side.writes()] for side in (source.memory[space], memory)]
        loaded = [*source.memory[space].reads, *stored[0]], list(memory.reads)
        for verb, (allowed, touched) in (("reads", loaded), ("writes", stored)):
            units = {c.gate("and", at, c.const(-size, at.width)): None for at in allowed}
            for at in touched:
                if (own := c.gate("and", at, c.const(-size, at.width))) not in units:
                    world.spend(len(units) // 16 if own.value is None else 0)
                    hits = c.any([world.on_stack(at), *(c.gate("eq", own, u) for u in units)])
                    yield f"the code {verb} a byte that the source does not", c.invert(hits)


def differences(world: World, source: Event, code: Event) -> Iterator[tuple[str, Gate, Gate, Gate]]:
    """For each thing that must agree: its name, both values, and whether they wrongly differ."""
    c = world.circuit

    def differ(a: Gate, b: Gate, loose: Gate) -> Gate:
        return c.invert(c.equals(c.gate("and", c.gate("xor", a, b), c.invert(loose)), 0))

    for i, (wanted, got) in enumerate(zip(source.values, code.values, strict=True)):
        name = f"result {i}" if source.kind == "return" else f"argument {i}" if i else "the callee"
        yield name, wanted.bits, got.bits, differ(wanted.bits, got.bits, wanted.loose)
        if i in code.extended:
            wrong = c.all([c.equals(wanted.loose, 0), c.invert(code.extended[i])])
            yield f"whether {name} is extended", c.true, code.extended[i], wrong
    assert source.loose is not None
    for space in sorted({*source.memory.spaces, *code.memory.spaces}):
        sides = source.memory[space], code.memory[space]
        writes = [list(side.writes()) for side in sides]
        if writes[0] == writes[1]:
            continue
        for address in dict.fromkeys(address for side in writes for address, _ in side):
            if any(address.value in part for part in source.shared if address.value is not None):
                is_seen = c.true
            else:
                is_seen = c.invert(world.on_stack(address))
            if is_seen.value != 0:
                a, b = (side.read(address) for side in sides)
                wrong = differ(a, b, source.loose[space].read(address)) if a is not b else c.false
                at = f"at {address.value:#x}" if address.value is not None else "stored"
                yield f"a byte {at} in space {space}", a, b, c.all([is_seen, wrong])
