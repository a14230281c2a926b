"""Local search for an objective that is no sum of costs, such as peak register pressure."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from .greedy import greedy
from .problem import Choice, Extraction, InvalidExtraction, Problem, Trees, needed

Picks = dict[int, Choice]
Objective = Callable[[Problem, Picks], float]
"""The price of a whole selection. It gets the picks that the roots need, operands first."""


class Moves:
    """The selections that differ from a given one in the choice for one goal."""

    def __init__(self, problem: Problem, picks: Mapping[int, Choice]) -> None:
        self.problem, self.picks = problem, needed(problem, picks)
        self._spare = Trees(problem).around(self.picks)
        """A goal that a move makes needed gets its cheapest tree, given what is computed anyway."""

    def __iter__(self) -> Iterator[tuple[int, Choice]]:
        """Each goal in use with each of its other choices, users before their operands."""
        for goal, pick in reversed(self.picks.items()):
            yield from ((goal, other) for other in self.problem.choices[goal] if other is not pick)

    def after(self, goal: int, choice: Choice) -> Picks | None:
        """The selection after one move. None if that would need a cycle or an impossible goal."""
        with suppress(InvalidExtraction):
            return needed(self.problem, self._spare | {goal: choice})
        return None


def local_search(problem: Problem, objective: Objective, tries: int = 2000) -> Extraction:
    """Start from `greedy`, and take each move that lowers the objective.

    It ends when none does, or once it has priced `tries` selections.
    """
    moves = Moves(problem, greedy(problem).picks)
    best, improved = objective(problem, moves.picks), True
    while improved:
        improved = False
        for goal, choice in list(moves):
            if goal in moves.picks and (picks := moves.after(goal, choice)):
                if (tries := tries - 1) < 0:
                    return Extraction(moves.picks, limit="tries")
                if (price := objective(problem, picks)) < best - 1e-9:
                    moves, best, improved = Moves(problem, picks), price, True
    return Extraction(moves.picks)
