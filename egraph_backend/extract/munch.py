"""Maximal munch."""

from .problem import Choice, Extraction, Problem, cheapest_trees, needed


def munch(problem: Problem) -> Extraction:
    """At each node take the tile that covers most of the input, whatever that leaves below.

    Among equal tiles the cheapest expansion wins. A tile may use only goals that cover less of the
    input, or as much for less, which rules out cycles.
    """
    cheapest = cheapest_trees(problem)
    picks: dict[int, Choice] = {}
    costs: dict[int, float] = {}
    for goal in sorted(cheapest, key=lambda goal: problem.scopes[goal].bit_count()):
        options = [
            (-problem.tile_size(goal, c), c.cost + sum(costs[o] for o in c.operands), i)
            for i, c in enumerate(problem.choices[goal])
            if all(operand in picks for operand in c.operands)
        ]
        if options:
            _, costs[goal], best = min(options)
            picks[goal] = problem.choices[goal][best]
    return Extraction(needed(problem, cheapest_trees(problem, free=picks) | picks))
