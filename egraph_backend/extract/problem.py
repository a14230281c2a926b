"""The selection problem as plain data, and the check of any strategy's answer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heapify, heappop, heappush
from itertools import chain
from math import inf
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

    @property
    def instruction(self) -> Any:
        """The `Instruction`. None if the choice only names a value that is there anyway."""
        return getattr(self.action, "instruction", None)


class Goal(NamedTuple):
    """What a goal of selection stands for."""

    block: str
    """The name of the block that computes it. Blocks of one name have different `place`s."""
    place: int
    """The number of that block. A block comes after those that dominate it."""
    frequency: float
    """How often the block runs for one call of the function."""
    type: Any
    bank: Any
    """Its `Bank`. None for an instruction with several results, each of which is a goal too."""
    takes_register: bool
    """False for a flag, an addressing mode, a branch or a state of memory."""


@dataclass
class Problem:
    """Goals are numbered from 0. In selection, a goal is an e-class in one bank of registers."""

    choices: list[list[Choice]]
    roots: list[int]
    find_scopes: Callable[[], list[int]] | None = None
    sharing: Mapping[int, int] = field(default_factory=dict)
    """A hint: for some goals, how many users are to be expected."""
    find_goals: Callable[[], list[Goal]] | None = None

    @cached_property
    def goals(self) -> list[Goal]:
        """What each goal stands for."""
        if self.find_goals is None:
            raise UsageError("this strategy needs blocks and banks, which a bare e-graph lacks")
        return self.find_goals()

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
        """Goal `g` leads to each of its choices `(g, i)`, and each choice to the goals it needs.

        Each node has a `label`. A goal also has `root` and the fields of its `Goal`, and a choice
        has `cost`, `choice` and `opcode`.
        """
        import networkx as nx

        graph: nx.DiGraph[Any] = nx.DiGraph()
        graph.add_nodes_from(
            (g, {"root": False, "label": f"g{g}"}) for g in range(len(self.choices))
        )
        for g, about in enumerate(self.goals if self.find_goals else ()):
            label = f"{about.type} in {about.bank or 'several banks'}, {about.block}"
            graph.add_node(g, **about._asdict(), label=label)
        graph.add_nodes_from(self.roots, root=True)
        for goal, choices in enumerate(self.choices):
            for i, choice in enumerate(choices):
                opcode = choice.instruction.opcode if choice.instruction else None
                label = f"{opcode or 'no instruction'} ({choice.cost:.3g})"
                graph.add_node(
                    (goal, i), cost=choice.cost, choice=choice, opcode=opcode, label=label
                )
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
    limit: str | None = None
    """The limit that ended the search before it was proved optimal, such as `seconds`."""

    @property
    def cost(self) -> float:
        return sum(choice.cost for choice in self.picks.values())


Strategy = Callable[[Problem], Extraction]


class InvalidExtraction(EgselError):
    """A strategy's picks leave a goal open or form a cycle."""


def needed(problem: Problem, picks: Mapping[int, Choice]) -> dict[int, Choice]:
    """The picks that the roots reach, operands first. Raises if they are no solution."""
    done: dict[int, Choice] = {}
    path: dict[int, None] = {}
    stack = [iter(problem.roots)]
    while stack:
        for goal in stack[-1]:
            if goal not in done:
                if goal in path or goal not in picks:
                    fault = "is part of a cycle" if goal in path else "has no choice"
                    raise InvalidExtraction(f"goal {goal} {fault}")
                path[goal] = None
                stack.append(iter(picks[goal].operands))
                break
        else:
            stack.pop()
            if path:
                goal = path.popitem()[0]
                done[goal] = picks[goal]
    return done


def validated(problem: Problem, extraction: Extraction) -> Extraction:
    """The one check of every strategy: each needed goal has a choice of its own, and no cycle."""
    if not isinstance(extraction, Extraction):
        raise InvalidExtraction(f"expected a strategy to return an Extraction, not {extraction!r}")
    picks = needed(problem, extraction.picks)
    for goal, choice in picks.items():
        if choice not in problem.choices[goal]:
            raise InvalidExtraction(f"goal {goal} has no such choice as {choice}")
    return Extraction(picks, extraction.optimal, extraction.bound, extraction.limit)


class Trees:
    """A problem's choices, numbered and indexed by what they need, for `cheapest`."""

    def __init__(self, problem: Problem) -> None:
        self._sharing = problem.sharing
        self._choices = list(chain.from_iterable(problem.choices))
        self._goals = [goal for goal, own in enumerate(problem.choices) for _ in own]
        self._costs = [choice.cost for choice in self._choices]
        needs = [choice.operands for choice in self._choices]
        self._counts = list(map(len, needs))
        self._leaves = [i for i, count in enumerate(self._counts) if not count]
        self._users = users = [list[int]() for _ in problem.choices]
        for i, operands in enumerate(needs):
            for operand in operands:
                users[operand].append(i)

    def cheapest(self, free: Iterable[int] = (), *, shared: bool = False) -> dict[int, Choice]:
        """See `cheapest_trees`."""
        return self._extended({}, free, self._sharing if shared else {})

    def around(self, picks: Mapping[int, Choice]) -> dict[int, Choice]:
        """These picks, and for each other goal its cheapest tree, given that they are paid for."""
        return self._extended(dict(picks), picks, {})

    def _extended(
        self, picks: dict[int, Choice], free: Iterable[int], sharing: Mapping[int, int]
    ) -> dict[int, Choice]:
        """Knuth's generalization of Dijkstra's algorithm."""
        goals, choices = self._goals, self._choices
        costs, counts, users = self._costs[:], self._counts[:], self._users[:]
        ready = self._leaves[:]
        for goal in free:
            for i in users[goal]:
                counts[i] -= 1
                if not counts[i]:
                    ready.append(i)
            users[goal] = []
        least, heap = [inf] * len(users), []
        for i in ready:
            if costs[i] <= least[goal := goals[i]] and goal not in picks:
                least[goal] = costs[i]
                heap.append((costs[i], i))
        heapify(heap)
        while heap:
            cost, i = heappop(heap)
            if (goal := goals[i]) not in picks:
                picks[goal] = choices[i]
                if cost > _SATURATED:
                    cost = _SATURATED
                if goal in sharing:
                    cost /= sharing[goal]
                for i in users[goal]:
                    if (goal := goals[i]) not in picks:
                        total = costs[i] = costs[i] + cost
                        counts[i] -= 1
                        if not counts[i] and total <= least[goal]:
                            least[goal] = total
                            heappush(heap, (total, i))
        return picks


def cheapest_trees(
    problem: Problem, free: Iterable[int] = (), *, shared: bool = False
) -> dict[int, Choice]:
    """For each goal that can be reached, the choice of least cost if nothing were shared.

    Goals in `free` cost nothing to use. If `shared`, the cost of a goal is divided among its
    expected users.
    """
    return Trees(problem).cheapest(free, shared=shared)


def tree_costs(trees: Mapping[int, Choice]) -> dict[int, float]:
    """What each of these picks costs with all that it needs, unshared. Operands come first."""
    costs: dict[int, float] = {}
    for goal, choice in trees.items():
        costs[goal] = choice.cost + sum([costs[operand] for operand in choice.operands])
    return costs


def feasible(problem: Problem) -> Problem:
    """The problem without the choices that need a goal which cannot be reached."""
    reached = cheapest_trees(problem).keys()
    kept = [[c for c in choices if reached >= set(c.operands)] for choices in problem.choices]
    return Problem(kept, problem.roots, problem.find_scopes, find_goals=problem.find_goals)
