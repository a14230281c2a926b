"""The formulas by which the constants of a replacement tend to follow from those of its pattern."""

from collections.abc import Iterator, Mapping
from itertools import combinations, permutations

from ..ir.core import CTLZ, CTPOP
from ..ir.evaluate import compile_terms
from ..ir.integers import CTTZ
from ..ir.term import Term
from ..ir.types import Type

Formulas = dict[Term, int]
"""Each with its value. The simplest come first."""


def _valued(terms: list[Term], given: Mapping[Term, int]) -> Formulas:
    return dict(zip(terms, compile_terms(list(given), terms)(list(given.values())), strict=True))


def _of_one(c: Term, value: int) -> Iterator[Term]:
    if value <= c.width:
        yield from (c.width - c, -1 << c, (1 << c) - 1, -1 >> c, 1 << c)
    yield from (~c, CTPOP(c), CTTZ(c), -c, c - 1, c + 1)
    if value > c.width:
        yield CTLZ(c)


def _of_two(c: Term, d: Term, value: int) -> Iterator[Term]:
    yield c - d
    if value < d.width:
        yield from (c >> d, c << d)


def formulas(given: Mapping[Term, int], t: Type, *, deep: bool = False) -> Formulas:
    """Those of type `t` over these constants. A `deep` one is a formula of formulas."""
    if t.width == 1:
        return {}
    plain = _valued([c.zext(t) for c in given if c.width > 1], given)
    single = _valued([f for c, value in plain.items() for f in _of_one(c, value)], given)
    paired = [f for c, d in permutations(plain, 2) for f in _of_two(c, d, plain[d])]
    paired += [f for c, d in combinations(plain, 2) for f in (c + d, c & d, c | d, c ^ d, c * d)]
    double = _valued(paired, given)
    found = plain | single | double
    if deep:
        more = [f for c, value in (double | single).items() for f in _of_one(c, value)]
        for c, value in single.items():
            for d in plain:
                more += [c + d, c & d, c | d, *_of_two(c, d, plain[d]), *_of_two(d, c, value)]
        found |= _valued(more, given)
    return found
