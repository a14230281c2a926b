"""Helpers for the tests of a user's own rules."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from hypothesis import reject
from hypothesis import strategies as st

from ..ir.term import Term
from ..machine.target import Target
from ..rewrite import Refine, Rule
from ..rewrite.rule import Instance
from ..smt.gates import variables
from ..smt.solver import Model
from .claim import Claim
from .counterexample import describe, shrink, value_of
from .members import members
from .prove import trials
from .suite import scope_of, verdicts


@dataclass(frozen=True, repr=False)
class Case:
    """One member of a family, with inputs that meet its guard."""

    instance: Instance
    holds: bool
    """Whether the replacement gives what it must."""
    _claim: Claim
    _model: Model

    @property
    def inputs(self) -> dict[str, int]:
        return {str(variable.data): value for variable, value in self._model.items()}

    def value(self, term: Term) -> int:
        """Of a part of the rule."""
        return value_of(self._claim.circuit, self._claim.values[term], self._model)

    def least(self, fact: Term) -> int:
        """The known bits that a guard asks about, less those that it can do without."""
        claim = self._claim
        for variable in (v for v in variables([claim.values[fact]]) if "known" in str(v.data)):
            for i in range(variable.width):
                fewer = {variable: self._model.get(variable, 0) & ~(1 << i)}
                if value_of(claim.circuit, claim.guard, self._model | fewer):
                    self._model.update(fewer)
        return self.value(fact)

    def __repr__(self) -> str:
        return f"<case of {self.instance}>"

    def __str__(self) -> str:
        model = self._model if self.holds else shrink(self._claim, self._model)
        return "\n".join([str(self.instance), *describe(self._claim, model)])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis would list the fields, with the whole rule and the circuit."""
        for number, line in enumerate(str(self).split("\n")):
            if number:
                printer.break_()
            printer.text(line)


def cases(rule: Rule, target: str | Target | None = None) -> st.SearchStrategy[Case]:
    @cache
    def claim(instance: Instance) -> Claim:
        return Claim(instance.rewrite, apart=isinstance(instance.rewrite, Refine))

    def case(instance: Instance, seed: int) -> Case:
        found = list(trials(claim(instance), Random(seed), 40)) or reject()
        model, is_wrong = max(reversed(found), key=lambda trial: trial[1])
        return Case(instance, not is_wrong, claim(instance), model)

    instances = list(members(rule, scope_of(target)).values())

    @st.composite
    def drawn(draw: st.DrawFn) -> Case:
        return case(
            instances[draw(st.integers(0, len(instances) - 1))], draw(st.integers(0, 1 << 32))
        )

    return drawn()


def assert_sound(
    rules: Iterable[Rule] | Rule | str | Path, target: str | None = None, *, quick: bool = False
) -> None:
    """Fail, with each counterexample, unless every rule is proved or tested."""
    __tracebackhide__ = True
    if faults := [str(v) for v in verdicts(rules, target, quick=quick) if not v.is_accepted]:
        raise AssertionError("\n".join(faults))
