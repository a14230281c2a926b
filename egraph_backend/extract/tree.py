"""Tree covering by dynamic programming."""

from .problem import Extraction, Problem, cheapest_trees, needed


def tree(problem: Problem) -> Extraction:
    """Label each value, in each bank, with its cheapest cover, as BURS does.

    It is optimal on a tree. On a DAG it pays for a shared value once for each use.
    """
    return Extraction(needed(problem, cheapest_trees(problem)))
