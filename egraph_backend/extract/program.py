"""A selection problem as a 0-1 program: a column for each choice, which is 1 if it is picked."""

from collections import defaultdict
from collections.abc import Iterable

from .cycles import components
from .problem import Problem

Row = tuple[int, dict[int, int]]
"""A lower limit on a weighted sum of columns."""


class Program:
    """At first it rules out only the commonest cycles. The others are cut off as they turn up."""

    def __init__(self, problem: Problem, zones: Iterable[set[int]] = ()) -> None:
        """`zones` are those of `landmarks`."""
        self.columns = [(goal, c) for goal, own in enumerate(problem.choices) for c in own]
        self.uppers = [1] * len(self.columns)
        """The upper limit of each variable: choices, then whether goals are used, then ranks."""
        self._of_goal: dict[int, list[int]] = defaultdict(list)
        self._using: dict[tuple[int, int], list[int]] = defaultdict(list)
        for i, (goal, choice) in enumerate(self.columns):
            self._of_goal[goal].append(i)
            for operand in choice.operands:
                self._using[goal, operand].append(i)
        self.uppers += [1] * len(problem.choices)
        self.rows: list[Row] = [(1, {self._used(root): 1}) for root in problem.roots]
        for goal, own in self._of_goal.items():
            self.rows.append((0, dict.fromkeys(own, 1) | {self._used(goal): -1}))
            self.rows.append((0, dict.fromkeys(own, -1) | {self._used(goal): 1}))
        for (goal, operand), using in self._using.items():
            # An operand that serves a goal cannot itself be made from that goal.
            back = self._using.get((operand, goal), [])
            self.rows.append((0, {self._used(operand): 1} | dict.fromkeys(using + back, -1)))
        self.rows += [(1, self._exits(zone)) for zone in zones]
        needs = {g: {o for c in own for o in c.operands} for g, own in enumerate(problem.choices)}
        self._cyclic = [members for members in components(needs) if len(members) > 1]
        for members in self._cyclic:
            if 2 < len(members) <= 32:
                self.cut(members)

    def _used(self, goal: int) -> int:
        return len(self.columns) + goal

    def cut(self, goals: set[int]) -> None:
        """If one of these goals is used, one of them has a choice that needs none of the others."""
        exits = self._exits(goals)
        self.rows += [(0, exits | {self._used(goal): -1}) for goal in sorted(goals)[:32]]

    def _exits(self, goals: set[int]) -> dict[int, int]:
        own = (i for goal in sorted(goals) for i in self._of_goal[goal])
        return {i: 1 for i in own if goals.isdisjoint(self.columns[i][1].operands)}

    def rank(self) -> None:
        """Rule out every cycle: within a component, a goal ranks above those that it needs."""
        ranks: dict[int, tuple[int, int]] = {}
        for part, members in enumerate(self._cyclic):
            for goal in sorted(members):
                ranks[goal] = (part, len(self.uppers))
                self.uppers.append(len(members) - 1)
        for (goal, operand), using in self._using.items():
            if goal in ranks and operand in ranks and ranks[goal][0] == ranks[operand][0]:
                above, below = ranks[goal][1], ranks[operand][1]
                size = self.uppers[above] + 1
                self.rows.append((1 - size, {above: 1, below: -1} | dict.fromkeys(using, -size)))

    def taken(self, values: Iterable[float]) -> list[int]:
        """For each goal that a solution uses at all, the column that has most of it."""
        shares = list(values)
        best = (max(own, key=shares.__getitem__) for own in self._of_goal.values())
        return [i for i in best if shares[i] > 1e-6]
