"""Names for computed values, which keep each question to the solver small.

A name is a variable that stands for a gate over earlier names. A claim is first tried with all
names taken as unknowns, and their definitions are put in only as far as it needs them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, islice

from ..smt import integers
from ..smt.abstraction import abstract
from ..smt.circuit import Circuit
from ..smt.decide import BLINK, GLANCE, PLAIN_METHODS, Ladder
from ..smt.gates import Gate, cone, conjuncts, variables
from ..smt.solver import Query
from .lemmas import lemmas
from .linear import normalized
from .signatures import Signatures

Facts = Sequence[Gate]
"""Bits that are known to be 1, the latest last."""
Choice = Callable[[set[Gate], set[Gate]], set[Gate]]
"""From the names on each side of a claim, those to unfold next."""

_MOST_GATES, _MOST_FACTS, _MOST_QUESTIONS = 900, 12, 9
_MOST_WIRES, _MOST_WHOLE = 8, 200
_MOST_UNDECIDED = 16
"""After so many questions that the solver gave up on, a function's others get only a glance."""
_LAST_EFFORT, _LAST_TRIES = 2_000_000, 3
"""For a claim that a proof needs, and how often that may be in vain."""


def as_facts(c: Circuit, bit: Gate) -> Iterator[Gate]:
    """The parts of a bit that is 1. A question takes only facts about its own variables."""
    for part in conjuncts(bit):
        if part.kind == "xor" and part.args[1] is c.true and part.args[0].kind == "or":
            for each in part.args[0].args:
                yield from as_facts(c, c.invert(each))
        else:
            yield part


def _unshared(left: set[Gate], right: set[Gate]) -> set[Gate]:
    """The newest names that only one side has. Unfolding those leads to what both are made of."""
    sides = sorted((left - right, right - left), key=_newest)
    older = _newest(sides[0])
    return {name for name in sides[1] if name.index > older} or left


def _is_wire(gate: Gate) -> bool:
    return (gate.args[0] if gate.kind == "slice" else gate).kind == "var"


def _newest(names: Iterable[Gate]) -> int:
    return max((name.index for name in names), default=-1)


class _Solver:
    """Answers questions, and spends less on each once it has given up on many."""

    def __init__(self, circuit: Circuit, patience: int = _MOST_UNDECIDED) -> None:
        self.circuit, self._patience, self.last_tries = circuit, patience, _LAST_TRIES
        self._ladders = Ladder(3 * GLANCE, PLAIN_METHODS), Ladder(GLANCE, PLAIN_METHODS[:1])
        """The second never looks inside float arithmetic."""

    def solve(self, bit: Gate) -> object:
        c = self.circuit
        cited = c.all(lemmas(c, bit))
        if cited is not c.true and Query(abstract(c, c.all([cited, bit]))).solve(GLANCE) is False:
            return False
        is_sum = sum(gate.kind in ("add", "sub", "mul") for gate in cone([bit])) > 1
        if is_sum and integers.is_impossible(c, c.true, bit, 0):
            return False
        if is_sum and Query(abstract(c, normalized(c, bit))).solve(BLINK) is False:
            return False
        has_floats = any(gate.kind == "ieee" for gate in cone([bit]))
        answer = self._ladders[has_floats].satisfy(c, c.true, bit, tries=0)
        self._patience -= answer is None
        if not self._patience:
            for ladder in self._ladders:
                ladder.give_up()
        return answer


class Names:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.definitions: dict[Gate, Gate] = {}
        self.signature = Signatures(self.definitions)
        self.questions = 0
        """How many have gone to a solver."""
        self._as_unknowns = Signatures({})
        self._names: dict[Gate, Gate] = {}
        self._variables: dict[Gate, frozenset[Gate]] = {}
        self._answers: dict[tuple[Gate, Gate, str], bool] = {}
        self._wholes: dict[Gate, Gate | None] = {}
        self._twins, self._claims = _Solver(circuit), _Solver(circuit, patience=4 * _MOST_UNDECIDED)
        """For questions without facts and with them. Guesses have an effort of their own."""
        self._guesses = _Solver(circuit)

    @contextmanager
    def guessing(self) -> Iterator[None]:
        """Within this, a question that stays open need not end the proof."""
        claims, self._claims = self._claims, self._guesses
        try:
            yield
        finally:
            self._claims = claims

    def name(self, gate: Gate) -> Gate:
        """Parts of names, constant bits, copies of a sign and a constant addend stay in sight."""
        c, parts = self.circuit, gate.parts
        if gate.width == 1 or gate.kind in ("const", "var", "fill"):
            return gate
        if len(parts) <= _MOST_WIRES and all(map(_is_wire, parts)):
            return gate
        if gate.kind == "add" and gate.args[1].value is not None:
            return c.gate("add", self.name(gate.args[0]), gate.args[1])
        if len(parts) > 1 and parts[-1].data == "open":
            return c.concat([self.name(c.concat(parts[:-1])), parts[-1]])
        if gate.width == 128 and 64 in accumulate(part.width for part in parts):
            return c.concat([self.name(c.slice(gate, at, 64)) for at in (0, 64)])
        if len(parts) > 1 and parts[0].kind == "const":
            return c.concat([parts[0], self.name(c.concat(parts[1:]))])
        if len(parts) > 1 and parts[-1].kind in ("const", "fill"):
            low = c.concat(parts[:-1])
            if parts[-1].args == (c.sign(low),):
                return c.resize(self.name(low), gate.width, signed=True)
            return c.concat([self.name(low), parts[-1]])
        if gate not in self._names:
            name = self._names[gate] = c.var("value", gate.width)
            self.definitions[name] = gate
            self.signature(name)  # Now, while the walk to known signatures is short.
        return self._names[gate]

    def equal(self, a: Gate, b: Gate, facts: Facts = ()) -> bool:
        """Whether they are proved to be equal."""
        c, at = self.circuit, 0
        if a is b:
            return True
        if a.width <= 64 or len(a.parts) == 1:
            return self._never(a, b, "differ", facts)
        for part in a.parts:
            if not self._never(part, c.slice(b, at, part.width), "differ", facts):
                return False
            at += part.width
        return True

    def implies(self, a: Gate, b: Gate, facts: Facts = ()) -> bool:
        return self._never(a, b, "only first", facts)

    def _bit(self, a: Gate, b: Gate, how: str) -> Gate:
        c = self.circuit
        return c.invert(c.gate("eq", a, b)) if how == "differ" else c.all([a, c.invert(b)])

    def _never(self, a: Gate, b: Gate, how: str, facts: Facts) -> bool:
        if (a, b, how) not in self._answers:
            is_refuted = any(self.signature(self._bit(a, b, how)))
            self._answers[a, b, how] = not is_refuted and self._search(a, b, how, ())
        return self._answers[a, b, how] or bool(facts) and self._search(a, b, how, facts)

    def _search(self, a: Gate, b: Gate, how: str, facts: Facts) -> bool:
        asked: set[Gate] = set()
        ways: list[tuple[Choice, int]] = [(_unshared, 24), (set.union, 8)]
        for choose, steps in ways:
            left = _MOST_QUESTIONS
            for bit in islice(self._unfoldings(a, b, how, facts, choose), steps):
                if bit.value == 0:
                    return True
                if bit not in asked and not any(self._as_unknowns(bit)):
                    asked.add(bit)
                    self.questions += 1
                    if (answer := (self._claims if facts else self._twins).solve(bit)) is False:
                        return True
                    left -= 1 if isinstance(answer, dict) else 4
                    if left <= 0:
                        break
        return bool(facts) and self._holds_unfolded(self._bit(a, b, how), facts)

    def _holds_unfolded(self, bit: Gate, facts: Facts) -> bool:
        """The last try has no names, since a fact may hide behind others than the claim's."""
        whole = self._unfolded(bit)
        if whole is None or any(gate.kind == "ieee" for gate in cone([whole])):
            return False
        own = set(variables([whole]))
        unfolded = filter(None, map(self._unfolded, reversed(facts)))
        about = islice((f for f in unfolded if own.issuperset(variables([f]))), 2 * _MOST_FACTS)
        whole = self.circuit.all([*about, whole])
        if not self._claims.last_tries or any(self._as_unknowns(whole)):
            return False
        answer = Ladder(_LAST_EFFORT, PLAIN_METHODS[:2]).satisfy(
            self.circuit, self.circuit.true, whole, 0
        )
        self._claims.last_tries -= answer is None
        return answer is False

    def _unfolded(self, root: Gate) -> Gate | None:
        """With no names in it, or None if that is large."""
        if root not in self._wholes:
            gate = root
            while len(gates := cone([gate])) <= _MOST_WHOLE:
                names = {each: self.definitions[each] for each in gates if each in self.definitions}
                if not names:
                    break
                (gate,) = self.circuit.rebuild([gate], names)
            self._wholes[root] = gate if len(gates) <= _MOST_WHOLE else None
        return self._wholes[root]

    def _unfoldings(
        self, a: Gate, b: Gate, how: str, facts: Facts, choose: Choice
    ) -> Iterable[Gate]:
        """Ever more exact bits, each of which can be 1 if the claim can fail."""
        c, opened, seen = self.circuit, dict[Gate, Gate](), set[Gate]()
        while True:
            cones = cone([a]), cone([b])
            if sum(map(len, cones)) > _MOST_GATES:
                return
            left, right = ({gate for gate in gates if gate.kind == "var"} for gates in cones)
            seen |= left | right
            given = c.all(self._about(facts, seen))
            while opened.keys() & variables([given]):
                (given,) = c.rebuild([given], opened)
            yield c.all([given, self._bit(a, b, how)])
            chosen = choose(left & self.definitions.keys(), right & self.definitions.keys())
            if not chosen:
                return
            opened |= {name: self.definitions[name] for name in chosen}
            a, b = c.rebuild([a, b], opened)

    def _about(self, facts: Facts, seen: set[Gate]) -> list[Gate]:
        """The latest facts that speak of these variables and of no others, but single bits."""
        found, bits, flags = list[Gate](), set(seen), list[Gate]()
        for fact in reversed(facts):
            if fact not in self._variables:
                self._variables[fact] = frozenset(variables([fact]))
            own = self._variables[fact]
            if own.isdisjoint(seen):
                flags += [fact] if len(own) == 1 else []
            elif len(found) < _MOST_FACTS and all(v in seen or v.width == 1 for v in own):
                found.append(fact)
                bits |= own
        return found + [fact for fact in flags if self._variables[fact] <= bits]

    def agree(self, wanted: Gate, got: Gate, loose: Gate, facts: Facts) -> bool:
        """Whether they are equal in each bit that is not loose."""
        c, at = self.circuit, 0
        if self.equal(wanted, got, () if loose.value != 0 else facts):
            return True
        for mask in loose.parts if loose.value != 0 else ():
            a, b = (c.slice(value, at, mask.width) for value in (wanted, got))
            at += mask.width
            if mask.kind == "fill" or mask.width == 1:
                holds = self.equal(a, b, [*facts, *as_facts(c, c.invert(c.sign(mask)))])
            else:
                a, b = (c.gate("and", value, c.invert(mask)) for value in (a, b))
                holds = self.equal(a, b, facts)
            if not holds:
                return False
        return loose.value != 0
