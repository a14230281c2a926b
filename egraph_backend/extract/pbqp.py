"""Selection as a partitioned Boolean quadratic problem, after Eckstein, König and Scholz (2003).

Each goal is a variable, whose values are its choices and, last, "unused". A vector holds the cost
of each value. A matrix between two goals makes it infinitely dear to need a goal that is unused.
"""

from heapq import heapify, heappop, heappush
from typing import TYPE_CHECKING

from .cycles import mended
from .problem import Choice, Extraction, Problem, cheapest_trees, needed
from .reduction import reduced

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

    Costs = NDArray[float64]


def pbqp(problem: Problem) -> Extraction:
    """Variables with up to two neighbours are eliminated exactly. Failing that, one is guessed."""
    smaller = reduced(problem)
    return Extraction(smaller.restored(map(_solved, smaller.parts)))


def _solved(part: Problem) -> dict[int, Choice]:
    trees = cheapest_trees(part)
    cover = needed(part, trees)
    # Guesses that all come from one solution cannot contradict each other.
    guesses = [
        own.index(cover[g]) if g in cover else len(own) for g, own in enumerate(part.choices)
    ]
    values = _Graph(part).solve(guesses)
    picks = {g: own[values[g]] for g, own in enumerate(part.choices) if values[g] < len(own)}
    return min(mended(part, picks, trees), cover, key=lambda picks: Extraction(picks).cost)


class _Graph:
    def __init__(self, problem: Problem) -> None:
        import numpy as np

        self.vectors = [np.array([*(c.cost for c in own), 0.0]) for own in problem.choices]
        self.edges: list[dict[int, Costs]] = [{} for _ in problem.choices]
        for root in problem.roots:
            self.vectors[root][-1] = np.inf
        for goal, own in enumerate(problem.choices):
            for operand in sorted({o for choice in own for o in choice.operands}):
                theirs = problem.choices[operand]
                barred = [np.inf if goal in c.operands else 0 for c in theirs] + [np.inf]
                matrix = np.zeros((len(own) + 1, len(theirs) + 1))
                matrix[[i for i, c in enumerate(own) if operand in c.operands]] = barred
                self._connect(goal, operand, matrix)

    def _connect(self, a: int, b: int, matrix: "Costs") -> None:
        total = matrix + self.edges[a].get(b, 0)
        self.edges[a][b], self.edges[b][a] = total, total.T

    def _urgency(self, goal: int) -> tuple[int, int]:
        """Those that can be eliminated come first, and then those with the most neighbours."""
        degree = len(self.edges[goal])
        return (degree - (1 << 30) if degree <= 2 else -degree), goal

    def solve(self, guesses: list[int]) -> dict[int, int]:
        values: dict[int, int] = {}
        eliminated: dict[int, dict[int, Costs]] = {}
        heap = list(map(self._urgency, range(len(self.vectors))))
        heapify(heap)
        while heap:
            entry = heappop(heap)
            if (goal := entry[1]) in values or goal in eliminated or entry != self._urgency(goal):
                continue
            edges, vector = self.edges[goal], self.vectors[goal]
            for other in edges:
                del self.edges[other][goal]
            if len(edges) > 2:
                values[goal] = guesses[goal]
                for other, matrix in edges.items():
                    self.vectors[other] += matrix[values[goal]]
            else:
                eliminated[goal] = edges
                self._eliminate(vector, edges)
            for other in edges:
                heappush(heap, self._urgency(other))
        for goal, edges in reversed(eliminated.items()):
            given = (matrix[:, values[other]] for other, matrix in edges.items())
            values[goal] = int(sum(given, self.vectors[goal]).argmin())
        return values

    def _eliminate(self, vector: "Costs", edges: "dict[int, Costs]") -> None:
        """The neighbours take on the least that the variable can cost, for each of their values."""
        if len(edges) == 1:
            ((other, matrix),) = edges.items()
            self.vectors[other] += (vector[:, None] + matrix).min(axis=0)
        elif edges:
            (a, to_a), (b, to_b) = edges.items()
            both = vector[:, None, None] + to_a[:, :, None] + to_b[:, None, :]
            self._connect(a, b, both.min(axis=0))
