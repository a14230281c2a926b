"""Windows: a few integer operations whose instructions would all go if their root were replaced."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..ir.analysis import known
from ..ir.core import SIGN_EXTEND, TRUNCATE, ZERO_EXTEND
from ..ir.integers import ANY_EXTEND
from ..ir.term import Term, const_bits, postorder, var
from ..ir.types import Type
from ..isel.cover import Cover
from ..machine.plan import Plan
from .arrays import is_supported, is_word

_MOST_OPERATIONS, _MOST_LEAVES, _MOST_FOR_A_ROOT = 8, 4, 24
_CASTS = (TRUNCATE, ZERO_EXTEND, SIGN_EXTEND)
_LEAST_COST = 1.5
"""What one quick instruction computes is not worth a search."""


class Range(NamedTuple):
    """A value is extended from so many bits."""

    bits: int
    is_signed: bool

    def guard(self, value: Term) -> Term:
        return (value.fits_signed if self.is_signed else value.fits_unsigned)(self.bits)


@dataclass(eq=False)
class Window:
    term: Term
    """Over variables and constants."""
    ranges: Mapping[Term, Range]
    """What is known of the variables."""
    is_uniform: bool
    cost: float = 0
    """Of the instructions that its first occurrence takes."""
    heat: float = 0
    """It grows with each occurrence, and with the logarithm of how often that runs."""
    sites: Counter[int] = field(default_factory=Counter)
    """The occurrences, by the number of their function."""

    @cached_property
    def terms(self) -> list[Term]:
        return postorder([self.term])

    @cached_property
    def variables(self) -> list[Term]:
        return [t for t in self.terms if not t.args and t.value is None]

    @cached_property
    def constants(self) -> list[Term]:
        return [t for t in self.terms if t.value is not None]

    @cached_property
    def steps(self) -> list[Term]:
        """Its operations, but for casts."""
        return [t for t in self.terms if t.args and t.op.operation not in _CASTS]

    @cached_property
    def skeleton(self) -> Hashable:
        """What it has in common with the windows that one rule may serve."""
        return tuple(sorted(t.op.operation.name for t in self.steps)), self.term.op.label


def _range(facts: int, t: Type) -> Range | None:
    zeros, _, signs = known.unpack(facts, t)
    if zeros & t.sign_bit:
        return Range(max((~zeros & t.mask).bit_length(), 1), is_signed=False)
    bits = (~signs & t.mask).bit_length() + 1
    return Range(bits, is_signed=True) if bits < t.width else None


class Cutter:
    """The input of one region by its classes, with what the selection pays for each."""

    def __init__(self, block: Cover, runs: Mapping[Plan, float] | None = None) -> None:
        """`runs` tells how much each block counts, if not by its weight in the selection."""
        choices = block.choices
        runs = runs or choices.weights
        self._graph, self._facts = choices.graph, choices.region.dag
        class_of = self._graph.class_of
        self._terms = {c: term for term, c in reversed(class_of.items())}
        self._operands = {c: [class_of[a] for a in t.args] for c, t in self._terms.items()}
        self._users: dict[int, set[int]] = defaultdict(set)
        for c, operands in self._operands.items():
            for operand in operands:
                self._users[operand].add(c)
        for term in choices.region.needs.values():
            self._users[class_of[term]].add(-1)
        self.weights: dict[int, float] = {}
        self._costs: dict[int, float] = defaultdict(float)
        self._divergent: set[int] = set()
        owners: dict[int, int] = {}
        for goal, choice in reversed(block.extraction.picks.items()):
            (c, bank), weight = choices.goals[goal], choices.weights[choices.blocks[goal]]
            if c in self._terms and c not in self._graph.constants:
                owners[goal] = c
                self.weights[c] = max(self.weights.get(c, 0), runs[choices.blocks[goal]])
                if bank and not bank.uniform:
                    self._divergent.add(c)
            if goal in owners:  # What rules made is charged to the first value that it serves.
                self._costs[owners[goal]] += choice.cost / weight
                owners |= {o: owners[goal] for o in choice.operands if o not in owners}

    def _is_inner(self, c: int) -> bool:
        op = self._terms[c].op
        if c in self._graph.constants or not op.operands or op.operation is ANY_EXTEND:
            return False
        return all(map(is_word, (op.type, *op.operands))) and is_supported(op)

    def _leaves(self, inner: frozenset[int]) -> list[int]:
        found = {a for c in inner for a in self._operands[c]} - inner
        return sorted(c for c in found if c not in self._graph.constants)

    def _growths(self, inner: frozenset[int]) -> list[int]:
        return [c for c in self._leaves(inner) if self._users[c] <= inner and self._is_inner(c)]

    def _cones(self, root: int) -> list[frozenset[int]]:
        """The smallest ones, and each that takes in a whole level more."""
        found = [frozenset([root])]
        for inner in found:
            if len(found) < _MOST_FOR_A_ROOT:
                found += [new for c in self._growths(inner) if (new := inner | {c}) not in found]
        inner = found[0]
        while (more := self._growths(inner)) and len(inner) < _MOST_OPERATIONS:
            found.append(inner := inner.union(more))
        return [inner for inner in dict.fromkeys(found) if len(inner) <= _MOST_OPERATIONS]

    def windows(self, root: int) -> Iterator[Window]:
        for inner in self._cones(root) if self._is_inner(root) else ():
            cost = sum(self._costs[c] for c in inner)
            if cost >= _LEAST_COST and 0 < len(self._leaves(inner)) <= _MOST_LEAVES:
                yield self._window(root, inner, cost)

    def _window(self, root: int, inner: frozenset[int], cost: float) -> Window:
        made: dict[int, Term] = {}
        names, ranges = iter("abxy"), {}

        def build(c: int) -> Term:
            if c not in made:
                term = self._terms[c]
                if c in inner:
                    made[c] = Term(term.op, tuple(map(build, self._operands[c])))
                elif c in self._graph.constants:
                    made[c] = const_bits(self._graph.constants[c], term.type)
                else:
                    made[c] = var(next(names), term.type)
                    if found := _range(self._facts[term], term.type):
                        ranges[made[c]] = found
            return made[c]

        return Window(build(root), ranges, root not in self._divergent, cost)


class Windows:
    """The distinct windows of many functions."""

    def __init__(self) -> None:
        self._found: dict[Hashable, Window] = {}
        self._alike: dict[Hashable, list[Window]] = defaultdict(list)

    def add(self, site: int, block: Cover) -> None:
        cutter = Cutter(block)
        for root, weight in cutter.weights.items():
            for new in cutter.windows(root):
                place = {t: i for i, t in enumerate(new.terms)}.get
                parts = [(t.op, t.value, new.ranges.get(t), *map(place, t.args)) for t in new.terms]
                window = self._found.setdefault((new.is_uniform, *parts), new)
                if window is new:
                    self._alike[new.skeleton].append(new)
                window.heat += math.log2(1 + weight)
                window.sites[site] += 1

    def ranked(self) -> list[Window]:
        """The commonest and hottest first, and a part before the whole.

        Windows of one skeleton take turns with the others. A long chain has many large windows
        that overlap, so those wait longer.
        """
        scores = {}
        for alike in self._alike.values():
            alike.sort(key=lambda window: -window.heat)
            rest = 0.0
            for i, window in reversed(list(enumerate(alike))):
                rest += window.heat
                scores[window] = rest / (i + 1) / max(len(window.steps), 2)
        return sorted(scores, key=lambda w: (-round(scores[w], 6), len(w.terms)))

    def sites_like(self, window: Window) -> list[int]:
        """Its own functions first."""
        every = (site for other in (window, *self._alike[window.skeleton]) for site in other.sites)
        return list(dict.fromkeys(every))
