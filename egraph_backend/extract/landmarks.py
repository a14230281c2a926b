"""Sets of choices of which every solution has one. They give the integer program a tight bound.

Without them the relaxation takes half each of two choices, pays for only half of a goal that both
need, and so on downwards until little is left. They are found by dual ascent, as for Steiner trees:
the cheapest choice of a set becomes free, and the others cheaper, until all roots are free.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from heapq import heapify, heappop, heappush

from .problem import Problem

_EFFORT = 300
"""Steps for each choice of the problem."""


def landmarks(problem: Problem) -> Iterator[tuple[set[int], float]]:
    """Zones of goals, of which one must be reached without the others, each with a price.

    No solution costs less than the sum of the prices.
    """
    ascent = _Ascent(problem)
    steps = _EFFORT * len(ascent.costs)
    for root in sorted(problem.roots, key=ascent.heights.__getitem__):
        while ascent.heights[root] and steps > 0:
            zone = ascent.zone(root)
            steps -= sum(len(problem.choices[goal]) for goal in zone)
            yield zone, ascent.lower(zone)


class _Ascent:
    def __init__(self, problem: Problem) -> None:
        self.columns = [(goal, c.operands) for goal, own in enumerate(problem.choices) for c in own]
        self.costs = [c.cost for own in problem.choices for c in own]
        self._own: dict[int, list[int]] = defaultdict(list)
        self._users: dict[int, list[int]] = defaultdict(list)
        for i, (goal, operands) in enumerate(self.columns):
            self._own[goal].append(i)
            for operand in operands:
                self._users[operand].append(i)
        self.heights = [math.inf] * len(problem.choices)
        """The cost of the dearest path in the best way to each goal. It only falls."""
        self._settle([i for i, (_, operands) in enumerate(self.columns) if not operands])

    def _settle(self, changed: list[int]) -> None:
        heights, columns, costs = self.heights, self.columns, self.costs

        def height(i: int) -> float:
            return costs[i] + max([heights[o] for o in columns[i][1]], default=0)

        heap = [(height(i), columns[i][0]) for i in changed]
        heapify(heap)
        while heap:
            new, goal = heappop(heap)
            if new < heights[goal]:
                heights[goal] = new
                for i in self._users[goal]:
                    if (above := height(i)) < heights[columns[i][0]]:
                        heappush(heap, (above, columns[i][0]))

    def zone(self, root: int) -> set[int]:
        """The root and, for each free choice in the zone, its highest operand."""
        goals, zone = [root], {root}
        for goal in goals:
            for i in self._own[goal]:
                if not self.costs[i] and zone.isdisjoint(operands := self.columns[i][1]):
                    goals.append(max(operands, key=self.heights.__getitem__))
                    zone.add(goals[-1])
        return zone

    def lower(self, zone: set[int]) -> float:
        """Make the cheapest way out of a zone free, and give what it cost."""
        own = [i for goal in zone for i in self._own[goal]]
        exits = [i for i in own if zone.isdisjoint(self.columns[i][1])]
        least = min(self.costs[i] for i in exits)
        for i in exits:
            self.costs[i] -= least
        self._settle(exits)
        return least
