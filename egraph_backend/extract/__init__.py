"""Strategies: each picks, for a selection problem, one choice for every goal that is needed."""

from .greedy import greedy
from .ilp import ilp
from .macro import macro
from .munch import munch
from .phased import phased
from .problem import Choice, Extraction, Problem, Strategy, cheapest_trees, validated
from .tree import tree

STRATEGIES: dict[str, Strategy] = {
    "macro": macro,
    "munch": munch,
    "tree": tree,
    "greedy": greedy,
    "ilp": ilp,
    "phased": phased,
}

__all__ = [
    "STRATEGIES",
    "Choice",
    "Extraction",
    "Problem",
    "Strategy",
    "cheapest_trees",
    "validated",
]
