"""Selection in phases, as LLVM does it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..rewrite import Rule
from .greedy import greedy
from .munch import munch
from .problem import Extraction, Problem, Strategy

RuleFilter = Callable[[Rule, bool], bool]
"""Whether a rule runs in a phase. The second argument tells if it is one of the target's own."""


@dataclass(frozen=True)
class Phased:
    """After each phase but the last, only the cheapest legal DAG is kept."""

    phases: Sequence[RuleFilter]
    last: Strategy

    def __call__(self, problem: Problem) -> Extraction:
        return self.last(problem)


def _legalize(rule: Rule, is_pattern: bool) -> bool:
    return rule.required and not is_pattern


def _combine(rule: Rule, is_pattern: bool) -> bool:
    return not is_pattern


def _select(rule: Rule, is_pattern: bool) -> bool:
    return rule.required or is_pattern


phased = Phased((_legalize, _combine, _select), munch)
phased_greedy = Phased(phased.phases, greedy)
"""It differs from `greedy` only in committing after each phase."""
