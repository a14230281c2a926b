"""What a replacement owes its pattern besides the value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ..smt.circuit import Circuit
from ..smt.expand import Contents, origins
from ..smt.gates import Gate
from .effects import Access, Effects

Manner = Callable[[Contents], tuple[Gate, Gate]]
"""Whether the accesses to a memory are plain, and whether they are at least not atomic."""
Duty = tuple[str, Gate]
"""What is wrong unless the bit is 1."""

_WORD = 4


def _bytes(c: Circuit, accesses: Sequence[Access]) -> list[tuple[Gate, Gate]]:
    """The address of each byte, with the condition of its access."""
    return [
        (c.gate("add", access.address, c.const(i, access.address.width)), access.condition)
        for access in accesses
        for i in range(access.size)
    ]


def _within(c: Circuit, some: Sequence[Access], others: Sequence[Access], unit: int) -> list[Gate]:
    """For each byte of some accesses, whether it shares a unit with a byte of the others."""

    def rounded(address: Gate) -> Gate:
        return c.gate("and", address, c.const(-unit, address.width))

    allowed = [(rounded(address), condition) for address, condition in _bytes(c, others)]
    found = []
    for address, condition in _bytes(c, some):
        wanted = rounded(address)
        if (wanted, condition) not in allowed and (wanted, c.true) not in allowed:
            hits = (c.all([when, c.gate("eq", place, wanted)]) for place, when in allowed)
            found.append(c.implies(condition, c.any(hits)))
    return found


def _same_accesses(c: Circuit, old: Sequence[Access], new: Sequence[Access]) -> Gate:
    if [(a.verb, a.size) for a in old] != [(a.verb, a.size) for a in new]:
        return c.false
    pairs = list(zip(old, new, strict=True))
    places = (c.gate("eq", a.address, b.address) for a, b in pairs)
    return c.all([*places, *(c.gate("eq", a.condition, b.condition) for a, b in pairs)])


def _same_bytes(c: Circuit, old: Sequence[Access], new: Sequence[Access]) -> Gate:
    """Whether each byte is touched as often as before. Accesses of different verbs keep order."""
    runs: list[list[list[Access]]] = [[], []]
    for side, accesses in zip(runs, (old, new), strict=True):
        for access in accesses:
            if not side or side[-1][0].verb != access.verb:
                side.append([])
            side[-1].append(access)
    if [run[0].verb for run in runs[0]] != [run[0].verb for run in runs[1]]:
        return c.false
    holds = []
    for before, after in zip(*runs, strict=True):
        places = [_bytes(c, run) for run in (before, after)]
        if len(places[0]) != len(places[1]):
            return c.false
        if set(places[0]) != set(places[1]) or len(set(places[0])) < len(places[0]):
            probe, bits = c.var("address", before[0].address.width), len(places[0]).bit_length()
            counts = [c.const(0, bits), c.const(0, bits)]
            for side_number, touched in enumerate(places):
                for address, condition in touched:
                    hit = c.resize(c.all([condition, c.gate("eq", address, probe)]), bits)
                    counts[side_number] = c.gate("add", counts[side_number], hit)
            holds.append(c.gate("eq", *counts))
    return c.all(holds)


def duties(old: Effects, new: Effects, mem_flags: Manner, *, by_words: bool) -> Iterator[Duty]:
    c = old.expander.circuit
    for trap in new.traps:
        if trap not in old.traps:
            yield "may trap where the pattern does not", c.implies(trap, c.any(old.traps))
    memories = {m: None for a in (*old.accesses, *new.accesses) for m in origins(a.state)}
    for memory in memories:
        before, after = ([a for a in s.accesses if memory in origins(a.state)] for s in (old, new))
        unit = _WORD if by_words else 1
        loads = [a for a in after if a.verb == "load"]
        for bit in _within(c, loads, before, unit):
            yield "reads a byte that the pattern does not touch", bit
        writes = ([a for a in side if a.verb != "load"] for side in (after, before))
        for bit in _within(c, next(writes), next(writes), unit):
            yield "writes a byte that the pattern does not", bit
        updates = ([a for a in side if a.verb == "update"] for side in (before, after))
        yield "changes an atomic update", _same_accesses(c, *updates)
        same = _same_accesses(c, before, after)
        if not by_words and same is not c.true:
            is_plain, is_divisible = mem_flags(memory)
            yield (
                "changes an access that may be atomic; see `is_divisible`",
                c.any([is_divisible, same]),
            )
            counted = c.any([is_plain, _same_bytes(c, before, after) if same is c.false else same])
            yield "changes an access that may be volatile; see `is_plain`", counted


def alignment_duties(
    old: Effects, new: Effects, offsets: Callable[[Contents], Gate]
) -> Iterator[Duty]:
    """An access is aligned to its size, or to what `offsets` says of its memory if that is less."""
    c = old.expander.circuit

    def is_aligned(access: Access, memory: Contents) -> Gate:
        own = c.const(min((1 << (access.size - 1).bit_length()) - 1, 255), 8)
        low = c.gate("and", c.slice(access.address, 0, 8), c.gate("and", own, offsets(memory)))
        return c.implies(access.condition, c.equals(low, 0))

    given = c.all(is_aligned(a, memory) for a in old.accesses for memory in origins(a.state))
    for access in new.accesses:
        for memory in origins(access.state):
            holds = c.implies(given, is_aligned(access, memory))
            yield "may make a misaligned access, which this target cannot", holds
