"""What can be seen of a run: its calls and its return, each with the memory at that moment."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..circuit import Gate
from .memory import Spaces
from .poison import Datum
from .world import World


@dataclass
class Event:
    """A call or the return. The source's values come with their loose bits."""

    kind: str
    values: list[Datum]
    memory: Spaces
    volatile: int
    """How many bytes volatile accesses have moved so far."""
    loose: Spaces | None = None
    shared: list[range] = field(default_factory=list)
    """The parts of the stack that others can see."""
    extended: dict[int, Gate] = field(default_factory=dict)
    """For a value that the convention extends, whether the machine code did."""


def differences(world: World, source: Event, code: Event) -> Iterator[tuple[str, Gate, Gate, Gate]]:
    """For each thing that must agree: its name, both values, and whether they wrongly differ."""
    c = world.circuit

    def differ(a: Gate, b: Gate, loose: Gate) -> Gate:
        return c.invert(c.equals(c.gate("and", c.gate("xor", a, b), c.invert(loose)), 0))

    counts = c.const(source.volatile, 32), c.const(code.volatile, 32)
    if source.volatile != code.volatile and "uncounted" not in world.notes:
        yield "the count of volatile bytes", *counts, c.true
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
