"""Calls that have a meaning, since a target may put instructions or another call in their place."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir import function as ir
from ..ir.memory import LOAD, STORE
from ..ir.term import leaf, var
from ..smt.gates import Gate
from .memory import Memory
from .poison import Datum, exact
from .source import Source
from .world import Skip, World

LONGEST = 1 << 17
"""The most bytes that one operation moves in a run."""

_SHORT = 1024
"""A loop that moves more bytes may outlast the machine's steps, though nothing is wrong."""

_PAGE = 4096
"""A proof follows no longer move."""

_MASKED = ("masked.load", "masked.gather", "masked.store", "masked.scatter")
_BLOCKS = ("memcpy", "memmove", "memset")


def places(memory: Memory, start: Gate, count: int) -> list[Gate]:
    c = memory.world.circuit
    memory.world.spend(count // (4 if start.value is None else 128))
    return [c.gate("add", start, c.const(i, start.width)) for i in range(count)]


def move(to: Memory, target: Gate, origin: Memory | None, source: Gate, count: int) -> None:
    """Copy bytes as if through a buffer, or with no `origin`, fill them with the byte `source`."""
    if origin:
        data = [origin.read(place) for place in places(origin, source, count)]
    else:
        data = [to.world.circuit.slice(source, 0, 8)] * count
    for place, byte in zip(places(to, target, count), data, strict=True):
        to.write(place, byte)


def block_kind(name: str) -> str | None:
    kind = name.removesuffix(".inline")
    return kind if kind in _BLOCKS else None


def is_opaque(world: World, length: Gate) -> bool:
    """Whether a block move is compared as a call, in place of byte by byte."""
    return (length.value is None or length.value > _PAGE) and not world.follows_lengths


def _masked(name: str, call: ir.Call, arguments: Sequence[Datum], source: Source) -> list[Datum]:
    """One access for each lane whose mask is set, in their order."""
    world, c, is_load = source.world, source.world.circuit, name in _MASKED[:2]
    typed = [(datum, term.type) for datum, (term,) in zip(arguments, call.arguments, strict=True)]
    (data, t), (pointer, u), (mask, _) = [typed[i] for i in ((2, 0, 1) if is_load else (0, 1, 2))]
    if t.width % 8:
        raise Skip(f"a masked access of {t} has no meaning in the checker")
    parameter = call.signature.parameters[0 if is_load else 1]
    space, align = parameter.space or 0, parameter.pointee_align
    state = leaf(ir.State(0, align=1), source.function.module.state_type(space))
    p, value = var("p", u.element), var("value", t.element)
    access = LOAD(state, p, t.element) if is_load else STORE(state, p, value)

    def lane(datum: Datum, i: int, width: int) -> Datum:
        return Datum(
            c.slice(datum.bits, i * width, width),
            c.slice(datum.loose, i * width, width),
            datum.slots,
        )

    world.assume(c.equals(mask.loose, 0))
    found = [lane(data, i, t.width) for i in range(t.lanes)]
    for i in range(t.lanes):
        if world.decide(c.slice(mask.bits, i, 1)):
            step = c.const(0 if u.lanes else i * t.element.bytes, u.width)
            at = lane(pointer, i if u.lanes else 0, u.width)
            at = at._replace(bits=c.gate("add", at.bits, step))
            source.reach(at, 1, align if u.lanes else ir.alignment_at(step.data, align))
            found[i] = source.access(access, [at] if is_load else [at, found[i]])
    if not is_load:
        return []
    return [Datum(c.concat(d.bits for d in found), c.concat(d.loose for d in found), data.slots)]


def in_source(
    name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
) -> Sequence[Datum] | None:
    """The results, or None if the call has no meaning here."""
    if call.name == "fence" and call.state:
        source.fence(*source.machine.fences("fence", call.state)[0])
        return ()
    if name == "prefetch" and call.is_intrinsic:
        return ()
    if name in _MASKED and call.is_intrinsic:
        return _masked(name, call, arguments, source)
    if name == "resume" and call.is_intrinsic:
        callee = exact(
            source.world, source.world.aligned("&_Unwind_Resume", arguments[0].bits.width, 1)
        )
        return source.unknown_call(callee, arguments[:1], ir.Parameter(()))
    kind = block_kind(name)
    if kind is None or len(arguments) < 3 or call.signature.parameters[0].space is None:
        return None
    world, c = source.world, source.world.circuit
    target, second, length = arguments[:3]
    world.assume(c.equals(length.loose, 0))
    if is_opaque(world, length.bits):
        operands = [
            target,
            second,
            length._replace(bits=c.resize(length.bits, 64), loose=c.const(0, 64)),
        ]
        if kind == "memset":
            operands[1] = Datum(c.slice(second.bits, 0, 8), c.slice(second.loose, 0, 8))
        source.unknown_call(exact(world, world.routine(kind)), operands, ir.Parameter(()))
    elif count := world.number(length.bits, LONGEST):
        if count > _SHORT:
            world.notes["long block"] = True
        to, origin = (source.machine.space(p.space or 0) for p in call.signature.parameters[:2])
        aligns = [parameter.pointee_align for parameter in call.signature.parameters]
        start = source.reach(target, count, aligns[0])
        if kind == "memset":
            move(source.memory[to], start, None, second.bits, count)
            move(source.loose[to], start, None, second.loose, count)
        else:
            other = source.reach(second, count, aligns[1])
            if kind == "memcpy" and to == origin:
                source.copies(start, other, count)
            for spaces in (source.memory, source.loose):
                move(spaces[to], start, spaces[origin], other, count)
    if any(flag.bits.value for flag in arguments[3:]):
        world.notes["uncounted"] = True  # A volatile block may be moved in any way.
    return [target][: len(call.results)]
