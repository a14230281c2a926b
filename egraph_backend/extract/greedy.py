"""Greedy extraction: the cheapest trees, improved by local search with sharing counted once."""

import math
from collections import defaultdict
from itertools import chain

from .problem import Choice, Extraction, Problem, Trees, needed

_ROUNDS = 4
_DEPTH = 20
"""Of the search for the parts of a tuple. In its lower half it keeps the picks that it can."""
_EPSILON = 1e-9
_LARGE = 1000
"""With more goals, the first start and all rounds but one take most of the time and gain 0.3%."""

_Found = dict[int, tuple[float, Choice | None]]
"""For some goals, the cost of a tree and the pick at its root."""


def greedy(problem: Problem) -> Extraction:
    """Local search from two starts: one expects no sharing, the other that of the input."""
    trees = Trees(problem)
    if len(problem.choices) > _LARGE and problem.sharing:
        return _improved(problem, trees, trees.cheapest(shared=True), rounds=1)
    starts = [trees.cheapest(shared=shared) for shared in {False, bool(problem.sharing)}]
    if starts[1:] and needed(problem, starts[0]) == needed(problem, starts[-1]):
        del starts[1:]
    return min((_improved(problem, trees, start) for start in starts), key=lambda found: found.cost)


def _improved(
    problem: Problem, trees: Trees, start: dict[int, Choice], rounds: int = _ROUNDS
) -> Extraction:
    search = _Search(problem, start)
    search.split()
    search.sweep()
    for _ in range(rounds):
        # What is already paid for is free, which changes the best way to each unused goal.
        search.picks = trees.around(search.live())
        if not search.sweep():
            break
    return Extraction(search.live())


class _Search:
    def __init__(self, problem: Problem, picks: dict[int, Choice]) -> None:
        self.problem, self.picks = problem, picks
        self._parts: dict[int, dict[int, Choice]] = {}
        self._live: dict[int, Choice] | None = None
        self.ranks: dict[int, int] = {}
        """Among the goals in use, none ranks below one that it needs."""
        self.uses = [0] * len(problem.choices)
        for goal in chain(problem.roots, *[choice.operands for choice in self.live().values()]):
            self.uses[goal] += 1

    def live(self) -> dict[int, Choice]:
        """The picks in use, operands first. A switch does not change the dict that was given."""
        if self._live is None:
            self._live = needed(self.problem, self.picks)
            self.ranks = {goal: i for i, goal in enumerate(self._live)}
        return self._live

    def sweep(self) -> bool:
        """Try each goal's other choices once, and tell whether any helped."""
        improved = self._gather()
        for goal in reversed(self.live()):
            if self.uses[goal] and len(self.problem.choices[goal]) > 1:
                improved |= self._reconsider(goal)
        return improved

    def _reconsider(self, goal: int) -> bool:
        old, gains = self.picks[goal], []
        for i, choice in enumerate(self.problem.choices[goal]):
            if choice is not old and (change := self._change(goal, choice, {})) < -_EPSILON:
                gains.append((change, i, choice))
        return bool(gains) and any(self._switch(goal, x) is not None for _, _, x in sorted(gains))

    def split(self) -> None:
        """Make a tuple of its parts, where one instruction gave it whole.

        No single switch finds that, since the cheapest way to each part is from the tuple itself.
        """
        for goal in self.live():
            for choice in self.problem.choices[goal] if self.picks[goal].cost else ():
                is_tuple = not choice.cost and len(choice.operands) > 1
                if is_tuple and self.uses[goal] and (picks := self._picks_of_parts(goal, choice)):
                    before = {g: self.picks[g] for g in picks}
                    self.picks.update(picks)
                    if self._switch(goal, choice) is None:
                        self.picks.update(before)

    def _picks_of_parts(self, goal: int, choice: Choice) -> dict[int, Choice]:
        """The last part comes first: the high half of a sum brings the low half along."""
        picks: dict[int, Choice] = {}
        for part in reversed(choice.operands):
            found: _Found = {goal: (math.inf, None)} | dict.fromkeys(picks, (0, None))
            if self._apart(part, goal, _DEPTH, found) == math.inf:
                return {}
            tree = [part]
            for g in tree:
                if g in found and g not in picks and (pick := found[g][1]):
                    picks[g] = pick
                    tree += pick.operands
        return picks

    def _apart(self, goal: int, whole: int, depth: int, found: _Found) -> float:
        """The cost of a tree for a goal, over the goals in use before `whole`."""
        if goal in found:
            return found[goal][0]
        if self.uses[goal]:
            return 0 if self.ranks[goal] < self.ranks[whole] else math.inf
        if not depth or goal not in self.picks:
            return math.inf
        found[goal], kept = (math.inf, None), [] if depth > _DEPTH // 2 else [self.picks[goal]]
        least, pick = found[goal]
        for choices in (kept, self.problem.choices[goal]):
            for choice in () if pick else choices:
                total = choice.cost
                for g in choice.operands:
                    if total < least:
                        total += self._apart(g, whole, depth - 1, found)
                if total < least:
                    least, pick = total, choice
        found[goal] = least, pick
        return least

    def _change(self, goal: int, choice: Choice, after: dict[int, int]) -> float:
        """What a switch adds to the cost. `after` gets the counts of uses that it alters.

        The new operands are counted first, so both walks end at what the two choices share.
        """
        picks, uses, old = self.picks, self.uses, self.picks[goal]
        change, stack = choice[0] - old[0], list(choice[1])
        for g in stack:
            count = after[g] = (after[g] if g in after else uses[g]) + 1
            if g == goal or count == 1 and g not in picks:
                return math.inf
            if count == 1:
                cost, operands, _ = picks[g]
                change += cost
                stack += operands
        stack = list(old[1])
        for g in stack:
            count = after[g] = (after[g] if g in after else uses[g]) - 1
            if count == 0:
                cost, operands, _ = picks[g]
                change -= cost
                stack += operands
        return change

    def _wholes(self, goal: int) -> dict[int, Choice]:
        """The goals of which this one is a free part, each with the choice that takes it out."""
        if goal not in self._parts:
            free = (c for c in self.problem.choices[goal] if not c.cost and len(c.operands) == 1)
            self._parts[goal] = {choice.operands[0]: choice for choice in free}
        return self._parts[goal]

    def _groups(self) -> dict[int, dict[int, Choice]]:
        """For each whole, the goals in use that are cheap parts of it or free tuples of such."""
        groups: dict[int, dict[int, Choice]] = defaultdict(dict)
        for goal, (paid, _, _) in self.live().items():
            for choice in self.problem.choices[goal]:
                cost, operands, _ = choice
                if len(operands) == 1:
                    (whole,) = operands
                    is_cheap = cost <= paid and not self.uses[whole]
                    if is_cheap or not cost and whole != goal:
                        groups[whole].setdefault(goal, choice)
                elif operands and not cost:
                    first, *others = map(self._wholes, operands)
                    for whole in first:
                        if whole != goal and all(whole in other for other in others):
                            groups[whole].setdefault(goal, choice)
        return groups

    def _gather(self) -> bool:
        """Goals that come with another move at once: a wide load's words, or a value's copies."""
        improved = False
        for whole, group in sorted(self._groups().items(), key=lambda item: -len(item[1])):
            if len(group) < 2 and not self.uses[whole]:
                continue
            total, before = 0.0, []
            for goal, choice in group.items():
                old = self.picks[goal]
                if not self.uses[goal] or choice is old:
                    continue
                for part in choice.operands if len(choice.operands) > 1 else ():
                    if not self.uses[part]:
                        self.picks[part] = self._wholes(part)[whole]
                limit = -_EPSILON if choice.cost and self.uses[whole] else math.inf
                if (change := self._switch(goal, choice, limit)) is not None:
                    total += change
                    before.append((goal, old))
            improved |= total < -_EPSILON
            for goal, old in reversed(before) if total >= -_EPSILON else ():
                self._switch(goal, old, math.inf)
        return improved

    def _switch(self, goal: int, choice: Choice, limit: float = -_EPSILON) -> float | None:
        """Switch if the cost changes by no more than `limit`, and give the change."""
        after: dict[int, int] = {}
        change = self._change(goal, choice, after)
        if change > limit or change == math.inf or (moved := self._not_below(goal, choice)) is None:
            return None
        self.picks[goal], self._live = choice, None
        self.ranks.update(dict.fromkeys(moved, self.ranks[goal]))
        for g, count in after.items():
            self.uses[g] = count
        return change

    def _not_below(self, goal: int, choice: Choice) -> set[int] | None:
        """What a choice needs that does not yet rank below its goal, or None for a cycle."""
        path, done, rank = {goal}, set[int](), self.ranks[goal]
        stack = [(operand, False) for operand in choice.operands]
        while stack:
            g, leaving = stack.pop()
            if leaving:
                path.remove(g)
                done.add(g)
            elif g in path:
                return None
            elif g not in done and not (self.uses[g] and self.ranks[g] < rank):
                path.add(g)
                stack.append((g, True))
                stack += [(operand, False) for operand in self.picks[g].operands]
        return done
