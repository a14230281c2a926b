"""Strategies: each picks, for a selection problem, one choice for every goal that is needed."""

from inspect import unwrap

from .greedy import greedy
from .ilp import ilp
from .local import Moves, local_search
from .macro import macro
from .munch import munch
from .noltis import noltis
from .pbqp import pbqp
from .phased import phased, phased_greedy
from .problem import Choice, Extraction, Goal, Problem, Strategy, cheapest_trees, validated
from .tree import tree

STRATEGIES: dict[str, Strategy] = {
    "macro": macro,
    "munch": munch,
    "tree": tree,
    "noltis": noltis,
    "pbqp": pbqp,
    "greedy": greedy,
    "ilp": ilp,
    "phased": phased,
    "phased-greedy": phased_greedy,
}


def needs_every_choice(strategy: Strategy) -> bool:
    """A user's may have aims of its own, so it sees even the choices that another always beats."""
    bare = unwrap(strategy)
    return bare is macro or bare not in STRATEGIES.values()


__all__ = [
    "STRATEGIES",
    "Choice",
    "Extraction",
    "Goal",
    "Moves",
    "Problem",
    "Strategy",
    "cheapest_trees",
    "greedy",
    "local_search",
    "validated",
]
