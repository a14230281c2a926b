"""Theorems about whole numbers, which a rule may cite where bits alone defeat the solver.

A theorem is proved once, for numbers of any size. Citing it gives the prover one true fact about
the rule's terms, so a wrong citation can only fail to help.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import get_annotations
from typing import Annotated, NamedTuple, get_args

from .term import Term


def _infix(kind: str) -> Callable[[Formula, Formula | int], Formula]:
    return lambda a, b: formula(kind, a, b)


@dataclass(frozen=True)
class Formula:
    """An unbounded integer expression, or a condition on such expressions. `//` rounds down."""

    kind: str
    operands: tuple[Formula, ...] = ()
    value: int = 0
    """Of a `number`, or the position of a `parameter`."""

    __add__, __sub__, __mul__, __floordiv__, __mod__ = map(_infix, ("+", "-", "*", "div", "mod"))
    __lt__, __le__, eq, __and__, __or__ = map(_infix, ("<", "<=", "=", "and", "or"))

    def __gt__(self, other: Formula | int) -> Formula:
        return formula("<", other, self)

    def __ge__(self, other: Formula | int) -> Formula:
        return formula("<=", other, self)

    def __neg__(self) -> Formula:
        return formula("-", 0, self)

    def __invert__(self) -> Formula:
        return formula("not", self)


def formula(kind: str, *operands: Formula | int) -> Formula:
    each = (Formula("number", value=x) if isinstance(x, int) else x for x in operands)
    return Formula(kind, tuple(each))


def either(condition: Formula, a: Formula | int, b: Formula | int) -> Formula:
    return formula("ite", condition, a, b)


Natural = Annotated[Formula, "natural"]
"""A parameter that is the value of a term, without a sign."""
Signed = Annotated[Formula, "signed"]
Power = Annotated[Formula, "power"]
"""A parameter that is `2 ** min(term, width)`. The theorem is proved for any value from 1 up."""


class Statement(NamedTuple):
    given: Sequence[Formula]
    holds: Formula
    steps: Sequence[Formula] = ()
    """Lemmas that are proved first and in order, each with the help of those before it."""


class Theorem:
    """Use it as a decorator. Call it with a term for each parameter, as in `because=[...]`."""

    def __init__(self, define: Callable[..., Statement]) -> None:
        self._define = define

    @cached_property
    def kinds(self) -> list[str]:
        notes = get_annotations(self._define, eval_str=True)
        return [get_args(note)[1] for name, note in notes.items() if name != "return"]

    @cached_property
    def statement(self) -> Statement:
        return self._define(*(Formula("parameter", value=i) for i in range(len(self.kinds))))

    def __call__(self, *terms: Term) -> Citation:
        return Citation(self, terms)


class Citation(NamedTuple):
    theorem: Theorem
    terms: tuple[Term, ...]
    """Vectors are taken lane by lane."""
