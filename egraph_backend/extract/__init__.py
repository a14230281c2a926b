"""Strategies: each picks, for a selection problem, one choice for every goal that is needed."""

from .greedy import greedy
from .ilp import ilp
from .problem import Choice, Extraction, Problem, Strategy

STRATEGIES: dict[str, Strategy] = {"greedy": greedy, "ilp": ilp}

__all__ = ["STRATEGIES", "Choice", "Extraction", "Problem", "Strategy"]
