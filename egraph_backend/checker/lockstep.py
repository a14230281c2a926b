"""The world of a proof by cut points, in which equal values of the two sides become one gate."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ..ir.function import Slot
from ..ir.types import Kind, Type
from ..smt.gates import Gate, conjuncts, ones, split_offset
from .names import Facts, Names, as_facts
from .openings import Openings
from .signatures import Signature
from .world import AREA, ARGUMENTS, Undefined, World

Place = tuple[Gate | None, int]
"""An address, as a base and an offset. A constant address has no base."""

_MOST_CANDIDATES = 2


class Lockstep(World):
    """One serves a whole function. `begin` starts each run from a cut point."""

    gates = 4_000_000
    follows_lengths, orders_effects, knows_alignment = False, True, True

    def __init__(self, aliases: Mapping[str, str]) -> None:
        """`aliases` gives the source's name for a stack object of the machine code."""
        super().__init__()
        self._aliases = aliases
        self.names = Names(self.circuit)
        self.private: list[range] = []
        """The stack objects that only the machine code has."""
        self.given_bytes: dict[int, Gate] = {}
        """What the caller left in those."""
        self.is_met = False
        """Whether some path is not plainly undefined."""
        self._keyed: dict[Hashable, Gate] = {}
        self._seen: list[dict[tuple[int, Signature], list[Gate]]] = [
            defaultdict(list),
            defaultdict(list),
        ]
        """The values of the source and of the machine code, by width and signature."""
        self._settled: list[dict[Gate, Gate]] = [{}, {}]
        self.openings = Openings(self.names)
        self._allowed: dict[tuple[int, Signature], dict[Gate, Gate]] = defaultdict(dict)
        """By width and signature, the results that a choice allows, each with that choice."""
        self._choices: dict[Gate, Gate] = {}
        self._bases: dict[Gate, Place] = {}
        self._shapes: dict[tuple[int, Signature], list[Gate]] = defaultdict(list)

    def begin(self, cut: str, decisions: Sequence[bool], facts: Facts) -> None:
        self.scope, self.steps, self._junk = f" after {cut}", 100_000, 0
        self.path, self.decisions, self._made = self.circuit.true, list(decisions), 0
        self.others, self.notes, self._decided, self.saved = [], {}, {}, {}
        self.facts = dict.fromkeys(facts)
        self.horizons: list[int] = []
        """How many facts there were at each call. A callee may not return, so later ones wait."""
        self.failures: list[str] = []
        self.taken: Gate | None = None
        """The condition of the source's path, once that has ended."""
        self.copies: dict[int, list[tuple[Place, Place, int]]] = defaultdict(list)
        """By the count of calls before it: the target, origin and size of each `memcpy`."""

    def variable(self, key: Hashable, width: int, name: str = "any") -> Gate:
        """The same one in each run, so that what was proved of it need not be proved again."""
        if (key, width) not in self._keyed:
            self._keyed[key, width] = self.circuit.var(name, width)
        return self._keyed[key, width]

    def junk(self, width: int) -> Gate:
        self._junk += 1
        return self.variable((self.scope, self._junk), width)

    def slot(self, key: Any, slot: Slot, width: int) -> Gate:
        key = self._aliases.get(key, key)
        is_new = key not in self.slots
        address = super().slot(key, slot, width)
        if is_new and key != ARGUMENTS and not (isinstance(key, str) and key.startswith("%")):
            self.private.append(range(address.data, address.data + slot.size))
        return address

    def assume(self, bit: Gate) -> None:
        if bit.value == 0:
            raise Undefined
        self.facts.update(dict.fromkeys(as_facts(self.circuit, bit)))

    def known(self, calls: int) -> list[Gate]:
        """What holds on this path, for code that comes after so many calls."""
        count = self.horizons[calls] if calls < len(self.horizons) else None
        return [*list(self.facts)[:count], *conjuncts(self.path)]

    def _may(self, bit: Gate, way: bool) -> bool:
        """The code follows the source's turns. Other paths are ruled out only if they go wrong."""
        c = self.circuit
        if self.taken is None or self.taken is c.true:
            return True
        return not self.names.implies(bit if way else c.invert(bit), c.invert(self.taken))

    # Values.

    def settled(self, value: Gate, t: Type, *, in_source: bool = False) -> Gate:
        c = self.circuit
        if t.kind is Kind.FLAGS or t.width == 1 or value.value is not None:
            return value
        lanes = (c.slice(value, at, t.width) for at in range(0, t.bits, t.width))
        if t.lanes:  # The two sides may group them differently.
            named = c.concat([self.settled(lane, t.element, in_source=in_source) for lane in lanes])
            if not in_source:
                return named
        elif in_source or not self._allowed:
            named = c.concat([self.names.name(lane) for lane in lanes])
        else:
            named = c.concat([self._chosen(self.names.name(lane)) for lane in lanes])
        mine = self._settled[not in_source]
        if not in_source and named is not value and not self.openings.is_own(named):
            self.failures.append("an open operation is resolved in two ways")
        if named not in mine:
            mine[named] = self._twin(named, in_source)
            if mine[named] is named:
                self._seen[not in_source][named.width, self.names.signature(named)].append(named)
                if not in_source:
                    self.openings.computed(named)
        return mine[named]

    def offer_halves(self, value: Gate) -> None:
        """The code may compute a value of the source half by half, and never put it together."""
        width = value.width // 2
        for half in (self.circuit.slice(value, at, width) for at in (0, width)):
            if half.value is None and half not in self._settled[False]:
                self._settled[False][half] = half
                self._seen[False][width, self.names.signature(half)].append(half)

    def choice(self, results: Sequence[Gate]) -> Gate:
        """An unknown for one of several allowed results: the first that the code computes."""
        names = self.names
        named = tuple(map(names.name, results))
        unknown = self.variable(("one of", named), named[0].width)
        for result in named:
            self._allowed[result.width, names.signature(result)][result] = unknown
        return unknown

    def _chosen(self, value: Gate) -> Gate:
        allowed = self._allowed.get((value.width, self.names.signature(value)), {})
        for result, unknown in allowed.items() if value not in self._settled[False] else ():
            if self._choices.get(unknown, result) is result and self.names.equal(result, value):
                self._choices[unknown] = result
                return unknown
        return value

    def _twin(self, value: Gate, in_source: bool) -> Gate:
        """The other side's gate for this value, or for its low bits."""
        c, names = self.circuit, self.names
        if value in self._settled[in_source]:
            return value
        signature = names.signature(value)
        widths = [value.width, *(w for w in (32, 16, 8) if w < value.width <= 64 and not in_source)]
        for width in widths:
            low = tuple([number & ones(width) for number in signature])
            candidates = self._seen[in_source].get((width, low), []) if len(set(low)) > 1 else []
            twins = candidates[: -_MOST_CANDIDATES - 1 : -1]
            part = c.slice(value, 0, width)
            twin = next((t for t in twins if names.equal(t, part)), None)
            if twin is None and not in_source:
                twin = self.openings.resolved_by(part)
            if twin is not None:
                return self._with_low(value, twin)
        return value

    def _with_low(self, value: Gate, low: Gate) -> Gate:
        c, rest = self.circuit, value.width - low.width
        if not rest:
            return low
        high, actual = c.slice(value, low.width, rest), c.slice(value, 0, low.width)
        for signed in (False, True):
            if self.names.equal(c.resize(actual, value.width, signed=signed), value):
                return c.resize(low, value.width, signed=signed)
        return c.concat([low, high])

    # Addresses.

    def given(self, address: Gate) -> Gate | None:
        """A byte that is fixed, or that has a constant address among a kernel's arguments."""
        if address.value in self.fixed:
            return self.fixed[address.data]
        if address.value is None or ARGUMENTS not in self.slots or address.width != 64:
            return None
        if not 0 <= address.value - self.stack_base(64) - self.slots[ARGUMENTS] < AREA:
            return None
        return self.variable((ARGUMENTS, address.value), 8)

    def locate(self, address: Gate) -> Place:
        """Addresses that are proved to be a constant apart have one base."""
        base, offset = split_offset(address)
        if base is None:
            return None, offset
        if base not in self._bases:
            self._bases[base] = self._base(self.names.name(base))
        found, more = self._bases[base]
        return found, offset + more & ones(address.width)

    def _base(self, base: Gate) -> Place:
        c, names, mask = self.circuit, self.names, ones(base.width)
        signature = names.signature(base)
        alike = self._shapes[base.width, tuple([n - signature[0] & mask for n in signature])]
        for other in [base] if base in alike else alike[: -_MOST_CANDIDATES - 1 : -1]:
            distance = signature[0] - names.signature(other)[0] & mask
            if names.equal(c.gate("add", other, c.const(distance, base.width)), base):
                return other, distance
        alike.append(base)
        return base, 0
