"""Making a problem smaller, and cutting it into parts, without losing its least cost."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .cycles import components
from .problem import Choice, Problem, cheapest_trees, needed, tree_costs

_ROUNDS = 3
_MOST_NEEDS = 8
"""A goal that needs more is not merged into its user, so that long chains take linear time."""
_MOST_RIVALS = 32
"""How many of the cheapest choices each other one is held against."""


class _Option(NamedTuple):
    """A choice, with the goals that have been merged into it."""

    cost: float
    needs: frozenset[int]
    choice: Choice


@dataclass
class Reduced:
    problem: Problem
    parts: list[Problem]
    """They share no goal. The action of a choice is the goal and choice that it stands for."""
    settled: dict[int, Choice]
    cost: float
    """What every solution pays beside the parts."""

    def restored(self, solutions: Iterable[Mapping[int, Choice]]) -> dict[int, Choice]:
        """A solution of the whole, from one of each part."""
        picks = dict(choice.action for solution in solutions for choice in solution.values())
        return needed(self.problem, self.settled | picks)


def reduced(problem: Problem, deadline: float = math.inf) -> Reduced:
    needed(problem, cheapest_trees(problem))  # Raises if there is no solution.
    reducer = _Reducer(problem)
    for _ in range(_ROUNDS):
        before = len(reducer.options)
        reducer.run(deadline)
        if len(reducer.options) > 0.9 * before or time.monotonic() > deadline:
            break
    return Reduced(problem, reducer.parts(), reducer.settled, reducer.cost)


class _Reducer:
    def __init__(self, problem: Problem) -> None:
        self.options = {
            goal: [_Option(c.cost, frozenset(c.operands), c) for c in own if goal not in c.operands]
            for goal, own in enumerate(problem.choices)
        }
        self.forced = set(problem.roots)
        """The goals that every solution has."""
        self.settled: dict[int, Choice] = {}
        self.cost = 0.0
        self._queue: deque[int] = deque()
        self._queued: set[int] = set()

    def run(self, deadline: float) -> None:
        self._drop_dearer_than_trees()
        self._needs = {g: _union(own) for g, own in self.options.items()}
        self._users: dict[int, set[int]] = defaultdict(set)
        for goal, needs in self._needs.items():
            for need in needs:
                self._users[need].add(goal)
        order = components(self._needs)
        self._component = {goal: i for i, members in enumerate(order) for goal in members}
        self._visit(self._component)
        while self._queue and time.monotonic() < deadline:
            self._queued.remove(goal := self._queue.popleft())
            if goal in self.options:
                self._simplify(goal)

    def _as_problem(self, goals: list[int]) -> Problem:
        number = {goal: i for i, goal in enumerate(goals)}
        choices = [
            [
                Choice(cost, tuple(sorted(map(number.__getitem__, needs))), (goal, choice))
                for cost, needs, choice in self.options[goal]
            ]
            for goal in goals
        ]
        return Problem(choices, [number[goal] for goal in goals if goal in self.forced])

    def _drop_dearer_than_trees(self) -> None:
        """No choice is needed that alone costs as much as its goal's whole cheapest tree."""
        goals = list(self.options)
        trees = cheapest_trees(self._as_problem(goals))
        self._alone = alone = {goals[i]: cost for i, cost in tree_costs(trees).items()}
        best = dict(choice.action for choice in trees.values())
        reached = sorted(self.forced & alone.keys())
        kept: dict[int, list[_Option]] = {}
        for goal in reached:
            if goal not in kept:
                kept[goal] = [
                    o
                    for o in self.options[goal]
                    if o.choice is best[goal] or o.cost < alone[goal] and o.needs <= alone.keys()
                ]
                reached += _union(kept[goal])
        self.options = kept

    def _visit(self, goals: Iterable[int]) -> None:
        for goal in goals:
            if goal not in self._queued:
                self._queued.add(goal)
                self._queue.append(goal)

    def _replace(self, goal: int, options: list[_Option]) -> None:
        old, new = self._needs[goal], _union(options)
        self.options[goal], self._needs[goal] = options, new
        for need in new - old:
            self._users[need].add(goal)
        for need in old - new:
            self._users[need].discard(goal)
        self._visit(old - new)

    def _simplify(self, goal: int) -> None:
        is_forced = goal in self.forced
        if not is_forced and not self._users[goal]:
            return self._remove(goal)
        self._replace(goal, options := self._undominated(goal))
        if is_forced and options:
            for need in frozenset.intersection(*(o.needs for o in options)) - self.forced:
                self.forced.add(need)
                self._visit([need, *self._users[need]])
        if len(options) == 1 and len(options[0].needs) <= _MOST_NEEDS:
            if is_forced:
                self.cost += options[0].cost
                self._merge(goal, options[0]._replace(cost=0))
            elif len(self._users[goal]) == 1 or not options[0].cost:
                self._merge(goal, options[0])
        return None

    def _undominated(self, goal: int) -> list[_Option]:
        """Outside a goal's cycles, a forced goal is free, and any other costs at most its tree."""
        component, own = self._component, self._component[goal]
        free = {n for n in self._needs[goal] if n in self.forced and component[n] != own}
        options = self.options[goal]
        if free:
            options = [_Option(cost, needs - free, choice) for cost, needs, choice in options]
        kept: list[_Option] = []
        for option in sorted(options, key=lambda o: (o.cost, len(o.needs))):
            for cost, needs, _ in kept[:_MOST_RIVALS]:
                for need in needs - option.needs:
                    cost += math.inf if component[need] == own else self._alone[need]
                if cost <= option.cost:
                    break
            else:
                kept.append(option)
        return kept

    def _merge(self, goal: int, only: _Option) -> None:
        self.settled[goal] = only.choice
        users = list(self._users[goal])
        for user in users:
            merged = [
                _Option(o.cost + only.cost, o.needs - {goal} | only.needs, o.choice)
                if goal in o.needs
                else o
                for o in self.options[user]
            ]
            self._replace(user, [option for option in merged if user not in option.needs])
        self._visit(users)
        self._remove(goal)

    def _remove(self, goal: int) -> None:
        self._replace(goal, [])
        del self.options[goal]

    def parts(self) -> list[Problem]:
        import networkx as nx

        self._drop_dearer_than_trees()
        graph = nx.from_dict_of_lists({goal: _union(own) for goal, own in self.options.items()})
        return [self._as_problem(sorted(goals)) for goals in nx.connected_components(graph)]


def _union(options: list[_Option]) -> frozenset[int]:
    return frozenset().union(*[option.needs for option in options])
