"""Whether a bit of a circuit can be 1, by the cheapest means that tells."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from random import Random

from . import exhaustion, integers
from .abstraction import abstract, is_hard, with_equal_calls
from .bitwise import SHIFTS, at_one_position
from .circuit import Circuit
from .conversions import by_sizes, scalings, without_conversions
from .evaluation import compile_gates
from .gates import Gate, cone, conjuncts, ones, variables
from .samples import Sampler
from .solver import Model, Query

BLINK, GLANCE, EFFORT = 30_000, 300_000, 20_000_000
"""In z3's steps, of which it takes a few million a second."""

Answer = Model | bool | None
"""Values under which a bit is 1, False if there are none, or None if that is unknown."""
Method = Callable[[Circuit, Gate, Gate, int], Answer]

_MOST_GATES = 400
"""In a circuit that is worth writing as polynomials."""
_ARITHMETIC = ("mul", "udiv", "urem", "add", "sub", "ctpop")


def relevant(c: Circuit, given: Gate, bit: Gate) -> Gate:
    """Those parts of `given` that share a variable with the bit, or with such a part."""
    rest = {part: set(variables([part])) for part in conjuncts(given)}
    used, kept = set(variables([bit])) if rest else set(), []
    while found := [part for part, own in rest.items() if own & used or not own]:
        kept += found
        used.update(*(rest.pop(part) for part in found))
    return c.all(kept) if rest else given


def _never(c: Circuit, bit: Gate, effort: int = GLANCE) -> bool:
    return bit.value == 0 or Query(abstract(c, bit)).solve(effort) is False


def _abstractly(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    both = c.all([given, bit])
    simpler = abstract(c, both)
    found = Query(simpler).solve(effort)
    return found if simpler is both or found is False else None


def _exactly(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    both = c.all([given, bit])
    if not any(map(is_hard, cone([both]))):
        return None
    return Query(without_conversions(c, with_equal_calls(c, both))).solve(effort)


def _by_scaling(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    """Exact for a factor that is a power of two, and for the sign. Other products stay unknown."""
    sized = by_sizes(c, c.all([given, bit]))
    if not (facts := [fact for gate in cone([sized]) for fact in scalings(c, gate)]):
        return None
    scaled = c.all([sized, *facts])
    is_proved = _never(c, scaled, effort) or _never(c, without_conversions(c, scaled), effort)
    return False if is_proved else None


def _by_parts(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    """Values that are put together from parts differ only if some part does."""
    parts = conjuncts(c.invert(bit)) if effort > GLANCE else []
    differences = (c.all([given, c.invert(part)]) for part in parts)
    return False if len(parts) > 1 and all(_never(c, x, effort) for x in differences) else None


def _by_exhaustion(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    both, never = c.all([given, bit]), partial(_never, c, effort=effort)
    is_due = effort == EFFORT and any(gate.kind == "ieee" for gate in cone([both]))
    return False if is_due and exhaustion.is_impossible(c, both, never) else None


def _by_position(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    one = at_one_position(c, bit)
    return False if one and _never(c, c.all([given, one]), effort) else None


def _narrowed(c: Circuit, given: Gate, bit: Gate) -> list[Gate]:
    """Replace each variable that `given` keeps small by the extension of a narrower one."""
    new = {}
    for v in filter(set(variables([given])).__contains__, variables([bit])):
        for signed in (False, True):

            def fits(bits: int, v: Gate = v, signed: bool = signed) -> bool:
                extended = c.resize(c.slice(v, 0, bits), v.width, signed=signed)
                return _never(c, c.all([given, c.invert(c.gate("eq", v, extended))]), BLINK)

            if v.width > 4 and v not in new and fits(v.width - 1):
                bits = 1 + bisect_left(range(1, v.width - 1), True, key=fits)
                new[v] = c.resize(c.slice(v, 0, bits), v.width, signed=signed)
    return c.rebuild([given, bit], new)


def _over_integers(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    gates = cone([bit])
    if len(gates) > _MOST_GATES or not any(gate.kind in _ARITHMETIC for gate in gates):
        return None
    if integers.is_impossible(c, c.true, bit, 0):
        return False
    given, bit = _narrowed(c, given, bit)
    if integers.is_impossible(c, c.true, bit, 0):
        return False
    # A step on integers takes several times as long as one on bits.
    return False if integers.is_impossible(c, given, bit, effort // 8) else None


def _few_values(c: Circuit, given: Gate, v: Gate, never: Callable[[Gate], bool]) -> list[int]:
    """All values that `given` allows a variable, if they are small or near powers of two."""
    own = c.all(part for part in conjuncts(given) if variables([part]) == [v])
    if own is c.true:
        return []
    near = {s * (1 << k) + d for k in range(v.width) for s in (1, -1) for d in (-1, 0, 1)}
    run = compile_gates([v], [own])
    values = sorted(x for x in {x & ones(v.width) for x in (*near, *range(v.width))} if run(x)[0])
    if len(values) > 2 * v.width + 2:
        return []
    others = c.all([own, *(c.invert(c.equals(v, value)) for value in values)])
    return values if never(others) else []


def cases(
    c: Circuit, given: Gate, bit: Gate, never: Callable[[Gate], bool]
) -> Iterator[list[Gate]]:
    """Split on a variable that has few values, or else on the amount of a shift.

    `never` proves that a bit cannot be 1, and so that the variable has no other value.
    """
    gates = cone([bit])
    steering = [g.args[1] for g in gates if g.kind in SHIFTS]
    operands = [a for g in gates if is_hard(g) for a in g.args]
    for v in variables([*steering, *operands]):
        if values := _few_values(c, given, v, never):
            yield from (c.rebuild([given, bit], {v: c.const(x, v.width)}) for x in values)
            return
    for shift in [g for g in gates if g.kind in SHIFTS and g.args[1].value is None][:1]:
        amount = shift.args[1]
        inner = amount.parts[0] if all(p.value == 0 for p in amount.parts[1:]) else amount
        count = min(shift.width, 1 << inner.width)
        for value in range(count):
            rest, one = c.rebuild([given, bit], {inner: c.const(value, inner.width)})
            yield [c.all([rest, c.equals(inner, value)]) if inner.args else rest, one]
        if not count >> inner.width:
            is_far = c.invert(c.gate("ult", inner, c.const(count, inner.width)))
            far = c.gate(shift.kind, shift.args[0], c.const(-1, shift.width))
            yield [c.all([given, is_far]), c.rebuild([bit], {shift: far})[0]]


def _by_sign(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    """Signed arithmetic is unsigned once the sign of each variable is fixed."""
    gates = cone([bit])
    tops = (g.args[0] for g in gates if g.kind == "slice" and g.data == g.args[0].width - 1)
    signed = [v for v in tops if v.kind == "var"]
    if not 0 < len(signed) <= 3 or not any(map(is_hard, gates)):
        return None
    for signs in product((c.false, c.true), repeat=len(signed)):
        pairs = zip(signed, signs, strict=True)
        rest, one = c.rebuild(
            [given, bit], {v: c.concat([c.var("size", v.width - 1), s]) for v, s in pairs}
        )
        if not _never(c, rest, BLINK) and _over_integers(c, rest, one, effort) is None:
            return None
    return False


def _by_cases(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    if effort <= BLINK:
        return None
    ladder, answer = Ladder(effort // 2, (_over_integers, _abstractly)), None
    for rest, one in cases(c, given, bit, lambda other: _never(c, other, 4 * GLANCE)):
        if ladder.satisfy(c, rest, one, tries=0) is not False:
            return None
        answer = False
    return answer


def leading_ones(c: Circuit, v: Gate) -> Iterator[Gate]:
    """Forms that together give a variable every value: 0, and one for each place of its first 1."""
    yield c.const(0, v.width)
    for place in range(v.width):
        below = [c.slice(v, 0, place)] if place else []
        yield c.concat([*below, c.const(1, v.width - place)])


def _by_leading_one(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    """Once that of an integer is fixed, so are the shifts and the exponent of its conversion."""
    if effort <= GLANCE:
        return None
    both = c.all([given, bit])
    gates = cone([both])
    counted = variables([gate for gate in gates if gate.kind == "ctlz"])
    if len(counted) != 1 or not any(gate.kind == "ieee" for gate in gates):
        return None
    for form in leading_ones(c, counted[0]):
        case = without_conversions(c, c.rebuild([both], {counted[0]: form})[0])
        if Query(case).solve(effort) is not False:
            return None
    return False


def _by_trial(given: Gate, bit: Gate, tries: int) -> Answer:
    sampler = Sampler(given, bit)
    trials = sampler.every() if sampler.is_small else sampler.some(Random(0), tries, None)
    return next((model for model, holds in trials if holds), False if sampler.is_small else None)


METHODS: tuple[Method, ...] = (
    _abstractly,
    _over_integers,
    _by_sign,
    _by_leading_one,
    _by_scaling,
    _by_position,
    _by_cases,
    _by_parts,
    _by_exhaustion,
    _exactly,
)
PLAIN_METHODS: tuple[Method, ...] = (_abstractly, _over_integers, _exactly)
"""Those whose cost does not multiply, for circuits as large as a function."""


class Ladder:
    """Tries each method with a little effort, and then with more.

    The members of a family are alike, so what served last for gates of these kinds is tried first.
    """

    def __init__(self, effort: int = EFFORT, methods: tuple[Method, ...] = METHODS) -> None:
        self.effort, self._methods = effort, list(methods)
        self._served: dict[frozenset[object], tuple[Method, int]] = {}
        self._impossible: set[str] = set()

    def solve(self, query: Query) -> Answer:
        """With no method."""
        return query.solve(self.effort)

    def give_up(self) -> None:
        """From now on, only glance at each question."""
        self.effort, self._methods, self._served = BLINK, self._methods[:1], {}

    def satisfy(self, c: Circuit, given: Gate, bit: Gate, tries: int = 100) -> Answer:
        both = c.all([given, bit])
        if both.value is not None:
            return {} if both.value else False
        query = Query(both)
        if query.has_calls:  # Its text does not say which functions they are.
            return self._climb(c, given, bit, tries)
        key = query.text  # Lanes, and vectors of several lengths, ask alike.
        if key in self._impossible:
            return False
        found = self._climb(c, given, bit, tries)
        if found is False:
            self._impossible.add(key)
        return found

    def _climb(self, c: Circuit, given: Gate, bit: Gate, tries: int) -> Answer:
        levels = sorted({min(level, self.effort) for level in (BLINK, GLANCE, 2_000_000, EFFORT)})
        rungs = [(method, level) for level in levels for method in self._methods]
        shape = frozenset(gate.kind for gate in cone([given, bit]))
        if "ieee" in shape and self.effort == EFFORT:  # Such families have few members.
            rungs.append((_exactly, 6 * EFFORT))
        last = [self._served[shape]] if shape in self._served else []
        served = [(method, min(4 * level, self.effort)) for method, level in last]
        for i, rung in enumerate(dict.fromkeys([*served, *rungs])):
            found = rung[0](c, given, bit, rung[1])
            if found is None and tries and i == min(1, len(rungs) - 1):
                found = _by_trial(given, bit, tries)
            elif found is not None and i >= len(served):
                self._served[shape] = rung
            if found is not None:
                return found
        return None


def satisfy(c: Circuit, given: Gate, bit: Gate, effort: int = EFFORT) -> Answer:
    return Ladder(effort).satisfy(c, given, bit)
