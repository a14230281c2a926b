"""What holds at a cut point: guessed from the paths that arrive there, and proved on each.

Each phi of the source becomes an unknown, and each phi of the machine code a function of one. Where
the source's value is poison any bits will do, so the unknown then takes those of the machine code.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from ..ir import function as ir
from ..ir.analysis import known
from ..ir.term import Term
from ..machine import code
from ..smt.gates import Gate, conjuncts, ones
from .derived import ATTEMPTS, Derived, derived
from .epochs import Image
from .lockstep import Lockstep
from .names import as_facts
from .poison import Datum
from .segment import State
from .signatures import POISON

_EXTENSIONS = ((False, False), (True, False), (False, True), (True, True))
"""Whether an extension is signed, and whether it comes before the offset is added."""

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
Guess = tuple[Hashable, ...]
"""A claim at one cut point. Its last item says whether it is only made of what is not poison."""


@dataclass
class _Link:
    """A register holds `width` bits of a source value, from bit `start` on, plus `offset`."""

    register: object
    term: Term
    start: int
    width: int
    offset: int
    is_widened: bool = False
    """Whether selection keeps the phi extended, and so relies on the register's other bits."""
    extensions: list[Guess] = field(default_factory=list)
    """How those follow. A number that is not negative is extended both with zeros and its sign."""


@dataclass
class Invariant:
    world: Lockstep
    block: ir.Block
    refuted: set[Guess]
    """The guesses that have failed so far, at any cut point."""
    names: Mapping[str, str]
    """The source's name for the origin of a phi, where that is another."""
    links: list[_Link] = field(default_factory=list)
    shapes: dict[Term, Guess] = field(default_factory=dict)
    """The known bits of some phis."""
    derived: list[Derived] = field(default_factory=list)
    _unnamed: dict[str, object] = field(default_factory=dict)
    """The registers of phis that selection has made up, by name."""
    _entry: State = field(default_factory=State)
    _kept: State = field(default_factory=State)
    _memory: State | None = None
    """An arrival whose memory all are taken to have."""

    def guess(
        self,
        arrivals: Sequence[State],
        phis: Mapping[object, code.Phi],
        *,
        is_loop: bool,
        may_store: bool,
    ) -> State:
        """The state at the cut point. Each arrival must then be shown to keep it.

        `phis` are those of the machine code that may give a register another value here.
        """
        first, *others = arrivals
        if not others and not is_loop:
            return first
        world, name = self.world, self.block.name
        constants = first.constants.intersection(*(a.constants for a in others))
        origins = {self._origin(phi) for phi in phis.values()}
        own = [p.result for p in self.block.phis if is_loop or str(p.result.data) in origins]
        values, terms = _split([a.values for a in arrivals], own)
        named = {str(term.data) for term in own}
        held = [r for r, phi in phis.items() if is_loop or self._origin(phi) in named]
        registers, changing = _split([a.registers for a in arrivals], held)
        private, _ = _split([a.private for a in arrivals], [])
        facts = list(_split([dict.fromkeys(a.facts) for a in arrivals], [])[0])
        if is_loop:
            physical = [key for key in registers if isinstance(key, str)]
            for key in physical:
                if registers[key][0].value is None or (name, key) in self.refuted:
                    del registers[key]
            private = {at: b for at, b in private.items() if world.given_bytes.get(at) is b}
        self._kept = State(dict(values), dict(registers), private=private)
        for register in changing:
            self._link(register, phis.get(register), terms, arrivals)
        for term in terms:
            is_loose = is_loop or any(a.values[term].loose.value != 0 for a in arrivals)
            values[term] = self._unknown(term, is_loose, arrivals, facts)
        for register in changing:
            width = first.registers[register][0].width
            known_bit = None if is_loop or width > 1 else self._known_bit(register, arrivals)
            registers[register] = [known_bit or world.variable((name, register), width)]
        self._entry = first
        self.derived = self._derived(self._attempts[0])
        state = State(values, registers)
        for each in self.derived:
            bits = self._follow(each, lambda key: _held(state, key))
            bits = world.settled(bits, each.term.type, in_source=True)
            values[each.term] = values[each.term]._replace(bits=bits)
            facts += conjuncts(self._is_counting(each, state))
        for link in self.links:
            registers[link.register] = [self._content(link, values[link.term], arrivals, facts)]
        if may_store or not all(_has_memory(a, first) for a in others):
            return State(values, registers, facts, name, {}, private, constants)
        self._memory, images = first, {}
        for space, image in first.images.items():
            touched = (a.images[space].touched if space in a.images else () for a in others)
            images[space] = replace(image, touched=image.touched.intersection(*touched))
        return State(values, registers, facts, first.epoch, images, private, constants)

    @property
    def is_guessed(self) -> bool:
        """Whether another round may assume something else here."""
        return any(link.extensions for link in self.links)

    def doubt(self) -> None:
        """Something in the loop is not proved. A phi may follow another than was guessed."""
        failed = [n for n in self._attempts if self._derived(n) == self.derived]
        if failed != self._attempts:
            self.refuted.update((self.block.name, "leaders", n) for n in failed)

    # Guessing.

    @property
    def _attempts(self) -> list[int]:
        return [n for n in range(ATTEMPTS) if (self.block.name, "leaders", n) not in self.refuted]

    def _derived(self, attempt: int) -> list[Derived]:
        return derived(self.block, {link.term for link in self.links}, self._unnamed, attempt)

    def _origin(self, phi: code.Phi) -> str:
        name = "" if phi.origin is None else str(phi.origin.data)
        return self.names.get(name, name)

    def _link(
        self,
        register: object,
        phi: code.Phi | None,
        terms: Sequence[Term],
        arrivals: Sequence[State],
    ) -> None:
        """Prefer the hint, then no offset, then the order in which both sides list their phis."""
        size, hinted = arrivals[0].registers[register][0].width, []
        if phi and phi.origin is not None:
            origin = self._origin(phi)
            hinted = [term for term in terms if str(term.data) == origin]
            if not hinted and (len(arrivals) == 1 or not self.names):
                self._unnamed[origin] = register
                return
        taken = {(link.term, link.start) for link in self.links}
        options = [(t, at) for t in hinted or terms for at in range(0, t.type.bits, size)]
        options = [(term, at) for term, at in options if size > 1 or term.width == 1]
        found: list[_Link] = []

        def rank(option: tuple[Term, int]) -> tuple[bool, ...]:
            """A part that arrives undefined fits any register, and so comes last."""
            term, start = option
            masks = (self.world.names.signature(a.values[term].loose)[0] for a in arrivals)
            is_undefined = all(not ~mask >> start & ones(size) for mask in masks)
            return option in taken, is_undefined, term.width != size

        for term, start in sorted(options, key=rank):
            link = _Link(register, term, start, min(size, term.type.bits - start), 0)
            if (offset := self._offset(link, arrivals, is_hinted=bool(hinted))) is not None:
                link.offset = offset
                found.append(link)
                if not offset:
                    break
        if found:
            link = found[0] if found[-1].offset else found[-1]
            self.links.append(link)
            t, origin_of = link.term.type, phi.origin if hinted and phi else None
            link.is_widened = origin_of is not None and origin_of.width > t.width
            is_part = size < t.width and not link.start
            if t.is_int and is_part and (origin_of is None or origin_of.width < t.width):
                # Selection may have kept only the low part, since the rest copies its sign.
                signs = known.pack(0, 0, t.mask & -1 << size - 1, t)
                self.shapes.setdefault(link.term, (self.block.name, link.term, signs))
            elif t.is_int and phi and phi.origin is not None and phi.known:
                zeros, set_bits, signs = known.unpack(phi.known, phi.origin.type)
                if own := known.pack(zeros & t.mask, set_bits & t.mask, signs & t.mask, t):
                    self.shapes[link.term] = (self.block.name, link.term, own)

    def _known_bit(self, register: object, arrivals: Sequence[State]) -> Gate | None:
        """A condition that a branch has decided alike on each way here."""
        c, equal = self.world.circuit, self.world.names.equal
        bits = (b for b in (c.false, c.true) if any(_held(a, register) is b for a in arrivals))
        return next(
            (b for b in bits if all(equal(_held(a, register), b, a.facts) for a in arrivals)), None
        )

    def _offset(self, link: _Link, arrivals: Sequence[State], *, is_hinted: bool) -> int | None:
        signature, mask = self.world.names.signature, ones(link.width)
        gaps = Counter[int]()
        for arrival in arrivals:
            datum, held = arrival.values[link.term], arrival.registers[link.register][0]
            rows = zip(signature(datum.bits), signature(datum.loose), signature(held), strict=True)
            gaps.update(b - (a >> link.start) & mask for a, loose, b in rows if not loose)
        is_usable = len(gaps) < 2 and (link.term.type.is_int or not any(gaps))
        if is_usable:
            return next(iter(gaps), 0)
        # They may agree only as far as the branches on the way allow, which the samples ignore.
        pairs = [(a.values[link.term], _held(a, link.register), a.facts) for a in arrivals]
        if len(pairs) < 2 and not is_hinted or pairs[0][1].width != link.term.type.bits:
            return None
        agree = self.world.names.agree
        return 0 if all(agree(d.bits, held, d.loose, facts) for d, held, facts in pairs) else None

    def _unknown(
        self, term: Term, is_loose: bool, arrivals: Sequence[State], facts: list[Gate]
    ) -> Datum:
        world, c, t = self.world, self.world.circuit, term.type
        keys = [(self.block.name, term, lane) for lane in range(t.lanes or 1)]
        bits = c.concat([world.variable(key, t.width) for key in keys])
        flags = (world.variable((key, POISON), 1, POISON) if is_loose else c.false for key in keys)
        datum = Datum(bits, c.concat([c.fill(flag, t.width) for flag in flags]))
        if shape := self.shapes.pop(term, None):
            for guess in ((*shape, False), (*shape, True)):
                if guess not in self.refuted and all(self._has(guess, a) for a in arrivals):
                    self.shapes[term], shaped = guess, self._shaped(bits, guess)
                    if guess[-1]:
                        facts.append(c.any([c.sign(datum.loose), c.gate("eq", shaped, bits)]))
                    else:
                        datum = datum._replace(bits=shaped)
                    break
        return datum._replace(bits=world.settled(datum.bits, t, in_source=True))

    def _shaped(self, bits: Gate, guess: Guess) -> Gate:
        """With the known bits put in."""
        c, (_, term, facts, _) = self.world.circuit, guess
        assert isinstance(term, Term) and isinstance(facts, int)
        zeros, set_bits, signs = known.unpack(facts, term.type)
        if not (zeros | set_bits) & term.type.sign_bit:
            low = c.slice(bits, 0, (signs & -signs).bit_length())
            bits = c.resize(low, bits.width, signed=True)
        cleared = c.gate("and", bits, c.const(~zeros, bits.width))
        return c.gate("or", cleared, c.const(set_bits, bits.width))

    def _content(
        self, link: _Link, datum: Datum, arrivals: Sequence[State], facts: list[Gate]
    ) -> Gate:
        world, c = self.world, self.world.circuit
        size, low = arrivals[0].registers[link.register][0].width, self._low(link, datum.bits)
        if size == link.width:
            return low
        whole = c.concat([low, world.variable((self.block.name, link.register), size - link.width)])
        for way in _EXTENSIONS[: 4 if link.offset else 2] if link.term.type.is_int else ():
            guesses: list[Guess] = [
                (self.block.name, link.register, *way, p) for p in (False, True)
            ]
            for guess in (guess for guess in guesses if guess not in self.refuted):
                if all(self._extends(link, guess, a) for a in arrivals):
                    link.extensions.append(guess)
                    break
            if link.extensions and not link.is_widened:
                break
        forms = {guess: self._extended(link, guess, datum.bits, size) for guess in link.extensions}
        whole = next((form for guess, form in forms.items() if not guess[-1]), whole)
        for guess, form in forms.items():
            excuse = c.sign(datum.loose) if guess[-1] else c.false
            facts += conjuncts(c.any([excuse, c.gate("eq", form, whole)]))
        return whole

    def _low(self, link: _Link, bits: Gate) -> Gate:
        c = self.world.circuit
        return c.gate(
            "add", c.slice(bits, link.start, link.width), c.const(link.offset, link.width)
        )

    def _extended(self, link: _Link, guess: Guess, bits: Gate, size: int) -> Gate:
        c, signed, is_first = self.world.circuit, bool(guess[2]), guess[3]
        if not is_first:
            return c.resize(self._low(link, bits), size, signed=signed)
        wide = c.resize(c.slice(bits, link.start, link.width), size, signed=signed)
        return c.gate("add", wide, c.resize(c.const(link.offset, link.width), size, signed=True))

    def _follow(self, phi: Derived, now: Callable[[object], Gate]) -> Gate:
        return phi.value(self.world.circuit, now, lambda key: self._at(key, self._entry))

    def _is_counting(self, phi: Derived, state: State) -> Gate:
        """A register that counts down the turns is between its start and 1."""
        c, width = self.world.circuit, phi.term.width
        if isinstance(phi.leader, Term) or abs(phi.factor) == 1:
            return c.true
        counts = (c.slice(_held(each, phi.leader), 0, width) for each in (self._entry, state))
        return c.invert(c.gate("ult", *(c.gate("add", n, c.const(-1, width)) for n in counts)))

    # Proving.

    def _at(self, key: object, arrival: State) -> Gate:
        return self._witness(key, arrival) if isinstance(key, Term) else _held(arrival, key)

    def _witness(self, term: Term, arrival: State) -> Gate:
        """The value of a phi's unknown: what the first register for each of its bits says."""
        c, bits = self.world.circuit, arrival.values[term].bits
        for each in self.derived:
            if each.term is term and (arrival is not self._entry or each.gap is not None):
                return self._follow(each, lambda key: self._at(key, arrival))
        for link in reversed(self.links):
            if link.term is term:
                held = c.slice(arrival.registers[link.register][0], 0, link.width)
                own, end = (
                    c.gate("sub", held, c.const(link.offset, link.width)),
                    link.start + link.width,
                )
                below = [c.slice(bits, 0, link.start)] if link.start else []
                above = [c.slice(bits, end, bits.width - end)] if end < bits.width else []
                bits = c.concat([*below, own, *above])
        return bits

    def _holds(self, term: Term, guess: Guess, arrival: State, a: Gate, b: Gate) -> bool:
        c, facts = self.world.circuit, list(arrival.facts)
        if not guess[-1]:
            return self.world.names.equal(a, b)
        is_poison = c.equals(arrival.values[term].loose, -1)
        facts += as_facts(c, c.invert(is_poison))
        return is_poison is c.true or self.world.names.equal(a, b, facts)

    def _has(self, guess: Guess, arrival: State) -> bool:
        term = guess[1]
        assert isinstance(term, Term)
        bits = arrival.values[term].bits if guess[-1] else self._witness(term, arrival)
        if guess[-1] and not self._is_whole(term, arrival):
            bits = self._witness(term, arrival)
        return self._holds(term, guess, arrival, self._shaped(bits, guess), bits)

    def _is_whole(self, term: Term, arrival: State) -> bool:
        """Whether the value is either poison or exact, and has no single loose bits."""
        loose = arrival.values[term].loose
        return loose.kind == "fill" or loose.value == 0

    def _extends(self, link: _Link, guess: Guess, arrival: State) -> bool:
        held = arrival.registers[link.register][0]
        wanted = self._extended(link, guess, self._witness(link.term, arrival), held.width)
        return self._holds(link.term, guess, arrival, wanted, held)

    def unkept(self, arrival: State) -> str | None:
        """The phi, if any, that an arrival is not proved to give its value."""
        c, names = self.world.circuit, self.world.names
        for link in self.links:
            datum, bits = arrival.values[link.term], self._witness(link.term, arrival)
            held = c.slice(arrival.registers[link.register][0], 0, link.width)
            is_right = names.agree(datum.bits, bits, datum.loose, arrival.facts)
            if not is_right or not names.equal(self._low(link, bits), held, arrival.facts):
                return f"the phi {link.term}"
        for each in self.derived:
            datum, bits = (
                arrival.values[each.term],
                self._follow(each, lambda k: self._at(k, arrival)),
            )
            if not names.agree(datum.bits, bits, datum.loose, arrival.facts):
                return f"the phi {each.term}"
            if not names.implies(c.true, self._is_counting(each, arrival), arrival.facts):
                return f"the count of turns for {each.term}"
        return None

    def comes_back(self, arrival: State) -> str | None:
        """Refute the guesses that a path around a loop breaks, and say what else it breaks."""
        for link in self.links:
            for guess in link.extensions:
                if not self._extends(link, guess, arrival):
                    self._refute(guess, partial(self._extends, link, arrival=arrival))
        for guess in self.shapes.values():
            if not self._has(guess, arrival):
                self._refute(guess, lambda g: self._has(g, arrival))
        if self._memory and not _has_memory(arrival, self._memory):
            return "memory that the loop should not change"
        kept = self._kept
        for key, held in kept.registers.items():
            if arrival.registers.get(key) != held:
                if not isinstance(key, str):
                    return "a register that the loop should not change"
                self.refuted.add((self.block.name, key))
        is_kept = all(arrival.values.get(term) == datum for term, datum in kept.values.items())
        if not is_kept or any(arrival.private.get(at) is not b for at, b in kept.private.items()):
            return "a value that the loop should not change"
        return None

    def _refute(self, guess: Guess, holds: Callable[[Guess], bool]) -> None:
        weaker = (*guess[:-1], True)
        self.refuted |= {guess} if guess != weaker and holds(weaker) else {guess, weaker}


def _held(state: State, key: object) -> Gate:
    return state.values[key].bits if isinstance(key, Term) else state.registers[key][0]


def _has_memory(state: State, other: State) -> bool:
    plain = Image(state.epoch)
    pairs = (
        (s.images.get(n, plain) for s in (state, other)) for n in {*state.images, *other.images}
    )
    return state.epoch == other.epoch and all(a == b for a, b in pairs)


def _split(
    sides: Sequence[dict[_Key, _Value]], phis: Sequence[_Key]
) -> tuple[dict[_Key, _Value], list[_Key]]:
    """The entries on which all agree, and the keys of the others that all have, the phis first."""
    first, *others = sides
    same, changing = dict(first), dict.fromkeys(phis)
    for other in others:
        same = {key: value for key, value in same.items() if key in other}
        changing |= {key: None for key, value in same.items() if other[key] != value}
    keys = [key for key in changing if key in same]
    for key in keys:
        del same[key]
    return same, [key for key in keys if not isinstance(key, str)]
