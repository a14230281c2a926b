"""Macro expansion."""

from .problem import Choice, Extraction, Problem, cheapest_trees, needed

_FOLDED = 1e6
"""Dearer than any expansion, so that two nodes share an instruction only where they must."""


def macro(problem: Problem) -> Extraction:
    """Expand each node of the input by itself, in its cheapest way, with operands in registers."""

    def charged(goal: int, choice: Choice) -> Choice:
        folded = max(problem.tile_size(goal, choice) - 1, 0)
        return Choice(choice.cost + folded * _FOLDED, choice.operands, choice)

    choices = [[charged(goal, c) for c in own] for goal, own in enumerate(problem.choices)]
    picks = cheapest_trees(Problem(choices, problem.roots))
    return Extraction(needed(problem, {goal: pick.action for goal, pick in picks.items()}))
