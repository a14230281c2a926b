"""From one equality to the most general rules that pass tests. The caller proves them.

First each operand or constant that the equality does not depend on becomes a variable. Then the
other constants become `Const` variables, and a guard is learned from the values that work.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, islice, permutations, product

import numpy as np

from .. import ir
from ..ir.core import KNOWN_SIGNS, KNOWN_ZEROS
from ..ir.integers import is_power_of_two
from ..ir.operation import Operator
from ..ir.term import Term, const_var, postorder, shared, substitute, var
from ..rewrite import Rewrite
from .arrays import Array, Run, drawn, extended, words
from .constants import Formulas, formulas
from .windows import Range

_SETTINGS, _INPUTS, _PLAIN_INPUTS = 1200, 40, 4000
_MOST_FORMULAS, _MOST_COMBINATIONS, _MOST_GUARDS, _MOST_LESSONS = 5, 40, 4, 4
_NEARLY = 0.5
"""A plainer formula wins if it works for this share of the settings that the best does."""

Refuter = Callable[[Rewrite], Mapping[str, int] | None]
"""The values of a counterexample by name, or None if it finds none."""


def _variables(term: Term) -> list[Term]:
    return [t for t in postorder([term]) if not t.args and t.value is None]


def _constants(term: Term) -> list[Term]:
    return [t for t in postorder([term]) if t.value is not None]


def is_generic(op: Operator) -> bool:
    """Whether it is an operation of the IR, and no target's node."""
    return getattr(op.operation.meaning, "__module__", ir.__name__).startswith(ir.__name__)


def _immediates(*sides: Term) -> set[Term]:
    """As variables, these would make an operation open, or might fit no instruction."""
    inner = [t for t in postorder(sides) if t.args]
    found = {t.args[-1] for t in inner if t.op.is_open}
    return found.union(*(t.args for t in inner if not is_generic(t.op)))


def _apart(term: Term) -> Term:
    """Two constants of a replacement may be equal by chance."""
    if term.args:
        return Term(term.op, tuple(map(_apart, term.args)))
    return term if term.value is None else Term(term.op, (), term.data)


def _steps(term: Term) -> int:
    return sum(bool(t.args) for t in postorder([term]))


def _agreement(inputs: Mapping[Term, Array], lhs: Term, rhs: Term) -> Array:
    """Along the last axis: the sides agree wherever the left is not open, and it is not always."""
    left, right = Run(inputs), Run(inputs)
    is_right = ((left(lhs) == right(rhs)) & ~right.open) | left.open
    holds: Array = is_right.all(axis=-1) & ~left.open.all(axis=-1)
    return holds


def _holds(lhs: Term, rhs: Term, ranges: Mapping[Term, Range]) -> bool:
    if not lhs.args or not set(_variables(rhs)) <= set(_variables(lhs)):
        return False
    rng, inputs = np.random.default_rng(1), dict[Term, Array]()
    near = [words(c.data) for c in _constants(lhs) + _constants(rhs)]
    for v in _variables(lhs):
        bits, is_signed = ranges.get(v, (v.width, False))
        column = drawn(rng, v.type, (_PLAIN_INPUTS,), [*near, *inputs.values()])
        inputs[v] = extended(column, words(bits), v.type, is_signed=is_signed)
    return bool(_agreement(inputs, lhs, rhs))


def essence(
    lhs: Term, rhs: Term, ranges: Mapping[Term, Range]
) -> tuple[Term, Term, dict[Term, Range]]:
    """The equality without the surroundings, facts, operands and constants that play no part."""
    lhs, rhs = shared([lhs, rhs])
    while lhs.op is rhs.op and lhs.args:
        differing = [(a, b) for a, b in zip(lhs.args, rhs.args, strict=True) if a is not b]
        if len(differing) != 1 or not _holds(*differing[0], ranges):
            break
        lhs, rhs = differing[0]
    needed = {v: ranges[v] for v in _variables(lhs) if v in ranges}
    for v in list(needed):
        if _holds(lhs, rhs, fewer := {x: r for x, r in needed.items() if x is not v}):
            needed = fewer
    while True:
        for t in reversed(postorder([lhs])[:-1]):
            if t.args or (t.value is not None and t not in _immediates(lhs, rhs)):
                free = {t: var(f"v{len(postorder([lhs]))}.{len(_variables(lhs))}", t.type)}
                if _holds(*(sides := (substitute(lhs, free), substitute(rhs, free))), needed):
                    lhs, rhs = shared(sides)
                    break
        else:
            return lhs, rhs, {v: r for v, r in needed.items() if v in _variables(lhs)}


class _Trials:
    """Many settings of the constants and of the ranges, each with inputs. The first is the find."""

    def __init__(self, lhs: Term, given: Formulas, ranges: Mapping[Term, Range]) -> None:
        self._rng = rng = np.random.default_rng(2)
        self.settings = {c: self._setting(c, value) for c, value in given.items()}
        self.relations = []
        """Equalities between the constants of the find."""
        for c, value in given.items():
            others = formulas({d: x for d, x in given.items() if d is not c}, c.type, deep=True)
            for formula in islice((f for f, x in others.items() if x == value), 3):
                self.relations.append(c.eq(formula))
                related = Run(self.settings)(formula)
                self.settings[c] = np.where(self._some(0.15), related, self.settings[c])
        self.inputs, self._facts = dict(self.settings), {}
        near = [*self.settings.values(), *(words(c.data) for c in _constants(lhs))]
        for v in (v for v in _variables(lhs) if v not in given):
            column = drawn(rng, v.type, (_SETTINGS, _INPUTS), near)
            if v in ranges:
                bits = self._varied(ranges[v].bits, self._below(v.width) + 1)
                column[:, :2] = (words(1) << bits - 1) - words([0, 1])
                column[:, 2] = v.type.mask
                column = extended(column, bits, v.type, is_signed=ranges[v].is_signed)
                high = words(v.type.mask) << bits - ranges[v].is_signed & v.type.mask
                self._facts[KNOWN_SIGNS, v] = high | v.type.sign_bit
                self._facts[KNOWN_ZEROS, v] = high * (not ranges[v].is_signed)
            self.inputs[v] = column
            near.append(column)

    def _some(self, share: float) -> Array:
        return self._rng.random((_SETTINGS, 1)) < share

    def _below(self, bound: int) -> Array:
        return self._rng.integers(0, bound, (_SETTINGS, 1), np.uint64)

    def _varied(self, value: int, others: Array) -> Array:
        found: Array = np.where(self._some(0.3), words(value), others)
        found[0] = value
        return found

    def _setting(self, c: Term, value: int) -> Array:
        mask = (words(1) << self._below(c.width + 1)) - 1
        usual = np.where(self._some(0.5), mask, mask << self._below(c.width))
        usual = np.where(self._some(0.15), mask + 1, usual)
        if value <= c.width:
            usual = np.where(self._some(0.85), self._below(c.width + 2), usual)
        anything = drawn(self._rng, c.type, (_SETTINGS, 1), [words(value)])
        return self._varied(value, np.where(self._some(0.25), anything, usual) & c.type.mask)

    def distinct(self, chosen: Array) -> int:
        """How many different settings of the constants these are."""
        rows = np.hstack([np.zeros((_SETTINGS, 1), np.uint64), *self.settings.values()])
        return len(np.unique(rows[np.resize(chosen, _SETTINGS)], axis=0))

    def meets(self, guard: Term) -> Array:
        terms = (t for t in postorder([guard]) if t.op.operation in (KNOWN_SIGNS, KNOWN_ZEROS))
        facts = {t: self._facts[t.op.operation, t.args[0]] for t in terms}
        found: Array = Run(self.settings | facts)(guard) != 0
        return np.resize(found, _SETTINGS)


def _guards(given: Formulas, ranges: Mapping[Term, Range]) -> Iterator[Term]:
    """Those that a person might try, the plainest first."""
    for c in given:
        yield from (c.ult(c.width), c.ne(0), c.ne(-1), c.sge(0), c.ule(c.width))
        yield from (is_power_of_two(c), (c & c + 1).eq(0), (c & 1).eq(0), (c & 1).ne(0))
        yield from (c.ult(1 << bits) for bits in (5, 8, 16, 23, 24, 32) if bits < c.width)
    for c, other in permutations(given, 2):
        d = other.zext(c.type)
        yield from (c.ule(d), c.ult(d), c.sle(d), c.slt(d))
        yield from ((c + d).ult(c.width), (c + d).ule(c.width), (c | d).eq(-1))
        yield from ((c >> d).eq(0), (c << d).eq(0), (~c << d).eq(0), (~c >> d).eq(0))
        yield from ((c & mask).eq(0) for mask in ((1 << d) - 1, ~(-1 >> d), d, ~d))
        yield (c >> d & (c >> d) + 1).eq(0)
    for c, value in given.items():
        yield ((c | c - 1) + 1 & c).eq(0)
        if value < c.width:
            yield from (c.ult(n) if n > value else c.uge(n) for n in range(2, c.width))
    for v, (bits, _) in ranges.items():
        yield from map(v.is_zero_in, formulas(given, v.type))
        for fits in (v.fits_unsigned, v.fits_signed):
            yield from map(fits, range(v.width - 1, bits - 1, -1))


def _learn(works: Array, options: Mapping[Term, Array]) -> list[Term] | None:
    """Few guards that shut out every setting that fails, and as few others as they can."""
    chosen, left = [], np.ones(_SETTINGS, bool)

    def merit(guard: Term) -> float:
        shut = left & ~options[guard]
        return float((shut & ~works).sum() / ((shut & works).sum() + 0.5))

    while (left & ~works).any():
        if not options or not merit(best := max(options, key=merit)):
            return None
        chosen.append(best)
        left &= options[best]

    def admitted(guards: Sequence[Term]) -> Array:
        found: Array = np.all([np.ones(_SETTINGS, bool), *(options[g] for g in guards)], axis=0)
        return found

    for _ in range(2 * len(chosen)):  # Drop each guard, or put a weaker one in its place.
        guard = chosen[0]
        rest = [g for g in chosen if g is not guard]
        others = admitted(rest)
        if (others & ~works).any():
            enough = (g for g, met in options.items() if not (others & met & ~works).any())
            rest.append(max(enough, key=lambda g: (others & options[g]).sum()))
        chosen = rest
    return [g for g in options if g in chosen] if len(chosen) <= _MOST_GUARDS else None


def _spellings(c: Term, given: Formulas) -> list[Term]:
    """How a constant of the replacement may follow from those of the pattern, or not at all."""
    own = [f for f, value in formulas(given, c.type, deep=True).items() if value == c.data]
    amounts = (d for d, n in given.items() if 0 < n < c.width and c.data >> n << n == c.data > 0)
    own = own[:_MOST_FORMULAS] or [(c.data >> given[d]) << d.zext(c.type) for d in amounts]
    return [*own, c] if 1 < c.data < c.type.mask else [c, *own]


def _guarded(
    lhs: Term, rhs: Term, trials: _Trials, guards: list[Term], refute: Refuter
) -> list[Term] | None:
    """A counterexample takes the place of one setting, and the guard is learned again."""
    works = np.resize(_agreement(trials.inputs, lhs, rhs), _SETTINGS)
    for row in range(1, _MOST_LESSONS + 1):
        options = {g: met for g in guards if (met := trials.meets(g))[0]}
        if (learned := _learn(works, options)) is None:
            return None
        admitted = np.all([works, *(options[guard] for guard in learned)], axis=0)
        if any(len(np.unique(column[admitted])) < 3 for column in trials.settings.values()):
            return None
        if (values := refute(Rewrite(lhs, rhs, learned))) is None:
            return learned
        for c, column in trials.settings.items():
            column[row] = values.get(str(c.data), 0)
        guards, works[row] = list(options), False
    return None


def _symbolic(
    lhs: Term, rhs: Term, ranges: Mapping[Term, Range], constants: Sequence[Term], refute: Refuter
) -> Rewrite | None:
    """The rule in which these constants of the pattern may have other values."""
    names = {c: const_var(f"c{i}", c.type) for i, c in enumerate(constants)}
    given = {name: c.data for c, name in names.items()}
    lhs, trials = (new := substitute(lhs, names)), _Trials(new, given, ranges)
    rhs = _apart(rhs)
    old = _constants(rhs)
    spellings = [_spellings(c, given) for c in old]
    picks = sorted(islice(product(*(range(len(own)) for own in spellings)), 4096), key=sum)
    sides = [
        substitute(rhs, {c: own[i] for c, own, i in zip(old, spellings, pick, strict=True)})
        for pick in picks[:_MOST_COMBINATIONS]
    ]
    counts = {side: trials.distinct(_agreement(trials.inputs, lhs, side)) for side in sides}
    rhs = next(side for side in sides if counts[side] >= _NEARLY * max(counts.values()))
    guards = _guarded(lhs, rhs, trials, [*_guards(given, ranges), *trials.relations], refute)
    if guards is None:
        return None
    is_plain = all(is_generic(t.op) and not t.op.is_open for t in postorder([lhs, rhs]) if t.args)
    if len(given) == 1 and is_plain and not guards:  # It may save work on a variable too.
        free = {c: var("free", c.type) for c in given}
        old_side, new_side = shared([substitute(lhs, free), substitute(rhs, free)])
        if _steps(new_side) <= _steps(old_side) and _holds(old_side, new_side, {}):
            return Rewrite(old_side, new_side)
    return Rewrite(lhs, rhs, guards)


def generalised(
    lhs: Term, rhs: Term, ranges: Mapping[Term, Range], refute: Refuter
) -> Iterator[Rewrite]:
    """Rules that cover an equality, the most general first. 0 and -1 stay as they are."""
    constants = [c for c in _constants(lhs) if 0 < c.data < c.type.mask]
    for count in sorted({len(constants), max(len(constants) - 1, 0), 0}, reverse=True):
        for some in combinations(constants, count):
            if (some or ranges) and (rewrite := _symbolic(lhs, rhs, ranges, some, refute)):
                yield rewrite
