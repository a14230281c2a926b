"""The selection problem as plain data, and the check of any strategy's answer."""

import heapq
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import EgselError, UsageError

if TYPE_CHECKING:
    import networkx as nx

_SATURATED = 1e200
"""Tree costs double with each level of sharing, and must stay finite."""


class Choice(NamedTuple):
    """One way to reach a goal. Its cost is paid once, however many others use the goal."""

    cost: float
    operands: tuple[int, ...]
    """The goals that it needs."""
    action: Any = None
    """What it stands for. Strategies need not look at it."""


@dataclass
class Problem:
    """Goals are numbered from 0. In selection, a goal is an e-class in one bank of registers."""

    choices: list[list[Choice]]
    roots: list[int]
    find_scopes: Callable[[], list[int]] | None = None
    sharing: Mapping[int, int] = field(default_factory=dict)
    """A hint: for some goals, how many users are to be expected."""

    @cached_property
    def scopes(self) -> list[int]:
        """For each goal, the nodes of the input that it stands for and over, as a set of bits."""
        if self.find_scopes is None:
            raise UsageError("this strategy needs an input DAG, which a bare e-graph does not have")
        return self.find_scopes()

    def tile_size(self, goal: int, choice: Choice) -> int:
        """How many nodes of the input this choice covers, leaving none of them to its operands."""
        covered = self.scopes[goal]
        for operand in choice.operands:
            covered &= ~self.scopes[operand]
        return covered.bit_count()

    def to_networkx(self) -> "nx.DiGraph[Any]":
        """Goal `g` leads to each of its choices `(g, i)`, and each choice to the goals it needs."""
        import networkx as nx

        graph: nx.DiGraph[Any] = nx.DiGraph()
        graph.add_nodes_from(range(len(self.choices)), root=False)
        graph.add_nodes_from(self.roots, root=True)
        for goal, choices in enumerate(self.choices):
            for i, choice in enumerate(choices):
                graph.add_node((goal, i), cost=choice.cost, choice=choice)
                graph.add_edges_from(
                    [(goal, (goal, i)), *(((goal, i), o) for o in choice.operands)]
                )
        return graph


@dataclass
class Extraction:
    picks: dict[int, Choice]
    """The choice for each goal that the roots need, operands first."""
    optimal: bool = False
    bound: float | None = None
    """A proved lower bound on the cost."""

    @property
    def cost(self) -> float:
        return sum(choice.cost for choice in self.picks.values())


Strategy = Callable[[Problem], Extraction]


class InvalidExtraction(EgselError):
    """A strategy's picks leave a goal open or form a cycle."""


def needed(problem: Problem, picks: Mapping[int, Choice]) -> dict[int, Choice]:
    """The picks that the roots reach, operands first. Raises if they are no solution."""
    done: dict[int, Choice] = {}
    entered: set[int] = set()
    stack = [(root, False) for root in problem.roots][::-1]
    while stack:
        goal, ready = stack.pop()
        if ready:
            done[goal] = picks[goal]
        elif goal not in done:
            if goal in entered or goal not in picks:
                fault = "is part of a cycle" if goal in entered else "has no choice"
                raise InvalidExtraction(f"goal {goal} {fault}")
            entered.add(goal)
            stack.append((goal, True))
            stack += [(operand, False) for operand in reversed(picks[goal].operands)]
    return done


def validated(problem: Problem, extraction: Extraction) -> Extraction:
    """The one check of every strategy: each needed goal has a choice of its own, and no cycle."""
    if not isinstance(extraction, Extraction):
        raise InvalidExtraction(f"expected a strategy to return an Extraction, not {extraction!r}")
    picks = needed(problem, extraction.picks)
    for goal, choice in picks.items():
        if choice not in problem.choices[goal]:
            raise InvalidExtraction(f"goal {goal} has no such choice as {choice}")
    return Extraction(picks, extraction.optimal, extraction.bound)


def cheapest_trees(
    problem: Problem, free: Container[int] = (), *, shared: bool = False
) -> dict[int, Choice]:
    """For each goal that can be reached, the choice of least cost if nothing were shared.

    This is Knuth's generalization of Dijkstra's algorithm. Goals in `free` cost nothing to use.
    If `shared`, the cost of a goal is divided among its expected users.
    """
    users: list[list[list[Any]]] = [[] for _ in problem.choices]
    heap: list[tuple[float, int, int]] = []
    for goal, choices in enumerate(problem.choices):
        for i, (cost, operands, _) in enumerate(choices):
            if free:
                operands = tuple([o for o in operands if o not in free])
            if operands:
                entry: list[Any] = [len(operands), cost, goal, i]
                for operand in operands:
                    users[operand].append(entry)
            else:
                heap.append((cost, goal, i))
    heapq.heapify(heap)
    picks: dict[int, Choice] = {}
    while heap:
        cost, goal, i = heapq.heappop(heap)
        if goal not in picks:
            picks[goal] = problem.choices[goal][i]
            cost /= problem.sharing.get(goal, 1) if shared else 1
            for entry in users[goal]:
                entry[0] -= 1
                entry[1] += cost
                if not entry[0] and entry[2] not in picks:
                    heapq.heappush(heap, (min(entry[1], _SATURATED), entry[2], entry[3]))
    return picks


def feasible(problem: Problem) -> Problem:
    """The problem without the choices that need a goal which cannot be reached."""
    reached = cheapest_trees(problem).keys()
    kept = [[c for c in choices if reached >= set(c.operands)] for choices in problem.choices]
    return Problem(kept, problem.roots, problem.find_scopes)
