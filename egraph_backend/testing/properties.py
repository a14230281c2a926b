"""The four tests that the plug-in makes for a rule. Each raises `Failure`."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from hypothesis import HealthCheck, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable

from .. import api
from ..errors import EgselError
from ..explain import Explanation
from ..frontend.builder.dag import Dag
from ..machine.target import Target
from ..rewrite import Rule
from ..verify.members import members
from ..verify.suite import scope_of
from ..verify.testing import cases
from .embedding import containing

_Example = TypeVar("_Example")
_FIRED = ("chosen", "redundant", "lost on cost", "no instruction")


class Failure(Exception):
    """Its text is all that a user needs to see."""


class Properties:
    def __init__(self, rule: Rule, target: Target, examples: int) -> None:
        self._rule, self._target = rule, target
        self._settings = settings(
            max_examples=examples,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )

    def _least(
        self, strategy: st.SearchStrategy[_Example], test: Callable[[_Example], bool]
    ) -> _Example | None:
        """The simplest example that passes a test."""
        if not members(self._rule, scope_of(self._target, quick=True)):
            raise Failure(f"it has no member on {self._target.name}")
        try:
            with suppress(NoSuchExample):
                return find(strategy, test, settings=self._settings)
        except Unsatisfiable:
            raise Failure("no input meets its guards") from None
        return None

    def _source(self, function: str | Dag) -> api.Source:
        return function if isinstance(function, Dag) else api.parse(function, self._target)

    def is_proved(self) -> None:
        (verdict,) = api.verify(self._rule, self._target)
        if verdict.verdict != "proved" and not (verdict.is_accepted and self._rule.unproved):
            raise Failure(str(verdict))

    def holds_on_inputs(self) -> None:
        if case := self._least(cases(self._rule, self._target), lambda case: not case.holds):
            raise Failure(str(case))

    def fires(self) -> None:
        misses = []

        def has_fired(function: str | Dag) -> bool:
            with suppress(EgselError):  # A type may be one that the target refuses.
                source, rule = self._source(function), self._rule
                explanation = Explanation(source, self._target, rules=rule, trust_rules=True)
                if (obstacle := explanation.why_not(rule.name)).outcome in _FIRED:
                    raise _Fired
                misses.append(f"{function}\n{obstacle}")
            return False

        with suppress(_Fired):
            self._least(containing(self._rule, self._target), has_fired)
            example = min(misses, key=len, default="since none could be selected")
            raise Failure(f"it fires in no function with its pattern, such as\n{example}")

    def functions_check(self) -> None:
        rules = api.rules_for(self._target, self._rule, (), trusted=True)
        selector = api.Selector(self._target, rules=rules)

        def faults(function: str | Dag) -> str:
            source = self._source(function)
            (selection,) = selector.select([api.as_module(source, self._target)])
            if selection.refused and not api.select(source, self._target).refused:
                return str(selection.refused[0])
            return "\n".join(str(x) for x in api.check(selection) if x.verdict == "wrong")

        found = self._least(containing(self._rule, self._target), lambda each: bool(faults(each)))
        if found is not None:
            raise Failure(f"{found}\n{faults(found)}")


class _Fired(BaseException):
    """One firing is enough, so Hypothesis must not go on to shrink it."""
