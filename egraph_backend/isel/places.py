"""In which block each value is computed, as a part of the selection problem.

Each goal of `Choices` becomes one goal for each block that wants it. That is reached by an
instruction in the block, at its cost times the block's weight, or by the same goal in a dominator,
at the price of the register that holds it. Hoisting, sinking, rebuilding and sharing all follow.

So that the problem stays linear, a value is offered only a few dominators: its *home*, where the
input computes it; the block before the loops in which it does not change; and the first block that
has its operands. An expensive constant is also offered the last block that dominates all its users.
"""

from collections import defaultdict
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cache, cached_property, partial, reduce
from itertools import chain

from ..extract import Choice, Goal, Problem
from ..ir import core, integers
from ..ir.analysis.cfg import Cfg
from ..machine.costs import COPY, HELD, RELOAD, TAKEN
from ..machine.instruction import EFFECT, Bank
from ..machine.plan import Held, Plan
from ..rewrite.egraph.graph import Graph
from .choices import Choices, Given, Same, Use, record
from .liveness import Liveness

_NEAR = 2
"""How many operations away from what a block has a value may be, and still be computed there."""
_RARE = 1 / 16
"""A constant is not hoisted for users that run less often than this, such as calls of `abort`."""
_VIEWS = (core.TRUNCATE, integers.ANY_EXTEND)


class Above(Same):
    """A choice's action: the register that a dominator has left the value in."""


ABOVE = Above()


class _Numbers(dict[int, int]):
    """For a goal of `Choices`, its goal in one block. Asking makes it."""

    def __init__(self, plan: Plan, origins: list[int], blocks: list[Plan]) -> None:
        self._plan, self._origins, self._blocks = plan, origins, blocks

    def __missing__(self, origin: int) -> int:
        goal = self[origin] = len(self._origins)
        self._origins.append(origin)
        self._blocks.append(self._plan)
        return goal


class Placed:
    """Like `Choices`, with a block for each goal."""

    def __init__(self, choices: Choices, weights: Mapping[Plan, float]) -> None:
        self._choices, self.weights = choices, weights
        self.region, self.graph, self.level = choices.region, choices.graph, choices.level
        self.target, self.epoch, self.is_open = choices.target, choices.epoch, choices.is_open
        self._cfg = self.region.cfg
        self.liveness = Liveness(self.region, self.graph, choices.target.registers, choices.fits)
        self.homes: dict[int, list[Plan]] = defaultdict(list)
        for plan, terms in self.region.own.items():
            for c in dict.fromkeys(map(self.graph.class_of.__getitem__, terms)):
                if c not in self.graph.constants and c not in self.graph.leaves:
                    self.homes[c].append(plan)
        self._origins: list[int] = []
        self.blocks: list[Plan] = []
        """That of each goal."""
        self._goal = {
            plan: _Numbers(plan, self._origins, self.blocks).__getitem__
            for plan in self.region.plans
        }
        self._outside = cache(partial(_before_loops, self._cfg, weights))
        self._near: dict[Plan, set[int]] = {}
        self._first = list(map(self.region.plan_at, self.level))
        wanted = iter(choices.roots)
        roots = [self._goal[plan](next(wanted)) for plan in self.region.plans for _ in plan.needs]
        every = list(map(self._expand, self._origins, self.blocks))  # Both lists grow meanwhile.
        self.goals = [choices.goals[origin] for origin in self._origins]
        """The class and bank of each. The bank is None for an instruction with several results."""
        scopes = partial(_scopes, self.graph, self.goals)
        described = partial(_described, self.graph, self.goals, self.blocks, self.region.plans)
        self.problem = Problem(every, roots, scopes, self._sharing(), described)

    def copy(self) -> "Placed":
        """With a problem of its own, from which choices can be struck."""
        other = copy(self)
        other.problem = replace(self.problem, choices=self.problem.choices[:])
        return other

    def _sharing(self) -> dict[int, int]:
        expected, uses = self._choices.sharing, self.liveness.uses
        found = {}
        for goal, (origin, plan) in enumerate(zip(self._origins, self.blocks, strict=True)):
            c, bank = self.goals[goal]
            if not self.level[c] and self._meeting.get(c) is plan:
                found[goal] = len(self._users_of_constants[c])
            elif origin in expected:
                is_home = not bank or plan in self.homes.get(c, ()) or plan is self.first_block(c)
                if (count := expected[origin] if is_home else uses[plan][c]) > 1:
                    found[goal] = count
        return found

    def first_block(self, c: int) -> Plan:
        """The first in which a class can be computed."""
        return self._first[c]

    def _expand(self, origin: int, plan: Plan) -> list[Choice]:
        (c, bank), own = self._choices.goals[origin], self._choices.choices[origin]
        first, is_kept = self._first[c], _is_kept(bank)
        if first is not plan and not self._cfg.dominates(first, plan):
            return []
        if own and type(given := own[0].action) is Given:
            if first is plan or not isinstance(given.data, Held):
                return own
            return [Choice(self._price(plan, bank), (), given)] if is_kept else []
        is_here, taken = True, []
        if bank and is_kept and len(self.region.plans) > 1:
            is_here, above = self._places(c, bank, plan)
            for dominator in above:
                there = self._goal[dominator](origin)
                taken.append(record(Choice, (self._price(plan, bank), (there,), ABOVE)))
        weight, number, goals = self.weights[plan], self._goal[plan], self._choices.goals
        here, extra = [], TAKEN if is_kept and c in self.graph.constants else 0
        for cost, operands, action in own:
            if not is_here and not (len(operands) == 1 and goals[operands[0]][0] == c):
                continue  # A block that may not compute it may still copy it to another bank.
            if type(action) is Use and action.instruction.is_particular:
                if not self._may_run(action, c, plan):
                    continue
                cost += COPY * self._copies(action, c, plan)
            cost = (cost + extra) * weight if cost else 0
            here.append(record(Choice, (cost, tuple(map(number, operands)), action)))
        return here + taken

    # Where a value may be.

    def _places(self, c: int, bank: Bank, plan: Plan) -> tuple[bool, list[Plan]]:
        """Whether a block may compute a class, and the dominators that it may take it from."""
        homes, above = self.homes.get(c, ()), []
        for home in reversed(homes):
            if home is not plan and self.may_share(c, home, plan):
                above.append(home)
                break
        if above and plan not in homes:
            is_fixed = self.is_open(c) and not self._is_view(c)
            may_sink = self.weights[home] > self.weights[plan] and not self.liveness.uses[home][c]
            may_pay = may_sink or self.liveness.is_crowded(plan, bank)
            if is_fixed or not may_pay or c not in self._near_to(plan):
                return False, above
        first = self._first[c]
        others: list[Plan | None] = [self._outside(first, plan)]
        if not self.level[c]:
            others.append(self._meeting.get(c))
        elif self._distance[c] <= (1 if self.weights[first] > self.weights[plan] else _NEAR):
            others.append(first)
        for other in others:
            if other and other is not plan and other not in above:
                above += [other] if self.may_share(c, other, plan) else []
        return True, above

    @cached_property
    def _users_of_constants(self) -> dict[int, list[Plan]]:
        """The blocks that use each address, and each constant that takes several instructions."""
        choices, found = self._choices, defaultdict(list)
        costly = {
            c
            for (c, bank), own in zip(choices.goals, choices.choices, strict=True)
            if not self.level[c] and _is_kept(bank) and all(x.operands or x.cost >= 2 for x in own)
        }
        for plan, uses in self.liveness.uses.items():
            for c in costly.intersection(uses):
                found[c].append(plan)
        return found

    @cached_property
    def _meeting(self) -> dict[int, Plan]:
        """The last block that dominates all that use such a constant, unless they hardly run."""
        found = {}
        for c, users in self._users_of_constants.items():
            meeting = reduce(self._cfg.common_dominator, users)
            runs = sum(user.frequency for user in users)
            is_alike = self.weights[meeting] <= max(map(self.weights.__getitem__, users))
            if len(users) > 1 and (is_alike or runs > _RARE * meeting.frequency):
                found[c] = meeting
        return found

    def may_share(self, c: int, above: Plan, plan: Plan) -> bool:
        """Whether a block may take a class from a dominator.

        After a loop, do not reuse an invariant value that was computed inside it: GPU lanes that
        exited early never computed it.
        """
        if above.closing is None or not self._cfg.dominates(above, plan):
            return False
        loop = self._cfg.loop_of.get(above)
        is_whole = not loop or plan in loop.blocks or self.first_block(c) in loop.blocks
        return is_whole and self.level[c] <= self.region.start[above] + above.closing

    def _near_to(self, plan: Plan) -> set[int]:
        """The values of other blocks that a block may compute again."""
        if plan not in self._near:
            class_of = self.graph.class_of
            edge = self.region.roots(plan)
            edge += [a for term in self.region.own[plan] for a in term.args]
            found = set(edge)
            for _ in range(_NEAR - 1):
                found |= {a for term in found for a in term.args}
            self._near[plan] = set(map(class_of.__getitem__, found))
        return self._near[plan]

    @cached_property
    def _distance(self) -> list[int]:
        """For each class, how many operations its first block would have to add for it."""
        found: list[int] = []
        for c, nodes in enumerate(self.graph.nodes):
            if not nodes or c in self.graph.leaves or self.first_block(c) in self.homes.get(c, ()):
                found.append(0)
                continue
            known = (args for rows in nodes.values() for args in rows if max(args) < c)
            found.append(1 + min((max(map(found.__getitem__, a)) for a in known), default=_NEAR))
        return found

    def _is_view(self, c: int) -> bool:
        return any(op.operation is integers.ANY_EXTEND for op in self.graph.nodes[c])

    # Which instructions a block may run.

    def _may_run(self, use: Use, c: int, plan: Plan) -> bool:
        for access in use.instruction.accesses:
            until = self.region.until(self.epoch(use.classes[access.operand]), plan)
            if until is None or max(map(self.level.__getitem__, use.classes)) > until:
                return False
        return not use.instruction.may_trap or self._is_guarded(c, plan)

    def _is_guarded(self, c: int, plan: Plan) -> bool:
        """Whether the input computes a class, or the value that it serves, on every way here."""
        found = [c]
        for each in found:
            if any(self._cfg.dominates(home, plan) for home in self.homes.get(each, ())):
                return True
            if each not in self.homes:
                found += [user for user in self._users[each] if user not in found]
        return False

    @cached_property
    def _users(self) -> dict[int, set[int]]:
        found: dict[int, set[int]] = defaultdict(set)
        for c, nodes in enumerate(self.graph.nodes):
            for operand in chain(self.graph.offers.get(c, ()), *chain(*nodes.values())):
                if self.level[operand] <= self.level[c]:
                    found[operand].add(c)
        return found

    # What registers cost.

    def _price(self, plan: Plan, bank: Bank | None) -> float:
        is_crowded = bank and self.liveness.is_crowded(plan, bank)
        return self.weights[plan] * (RELOAD if is_crowded else HELD)

    def _viewed(self, c: int) -> int:
        """The value of the input whose register a class shares."""
        for op, rows in self.graph.nodes[c].items() if c not in self.homes else ():
            if op.operation in _VIEWS and c not in self.graph.leaves and rows[0][0] < c:
                return self._viewed(rows[0][0])
        return c

    @cached_property
    def _replaced(self) -> dict[Plan, set[int]]:
        """For each block, the classes of the phis whose register gets another value at its end."""
        held = {d.register: c for c, d in self.graph.leaves.items() if isinstance(d, Held)}
        found: dict[Plan, set[int]] = defaultdict(set)
        for plan in self.region.plans:
            for need, term in zip(plan.needs, self.region.roots(plan), strict=True):
                if need.phi in held and held[need.phi] != self.graph.class_of[term]:
                    found[plan].add(held[need.phi])
        return found

    def _copies(self, use: Use, c: int, plan: Plan) -> float:
        """The copies that the register allocator will add for this instruction.

        A two-address instruction copies an operand that is still needed afterwards. A comparison
        copies a phi whose register already holds the value for the next turn.
        """
        instruction = use.instruction
        replaced = instruction.gives_condition and self._replaced.get(plan)
        if replaced and not replaced.isdisjoint(map(self._viewed, use.classes)):
            return 1
        if instruction.tied is None or not isinstance(use.kinds[instruction.tied], Bank):
            return 0
        tied = self._viewed(use.classes[instruction.tied])
        loop = self._cfg.loop_of.get(plan) if len(self.region.plans) > 1 else None
        if loop and self._first[tied] not in loop.blocks:
            return self._first[c] in loop.blocks
        return 0 if tied in self.graph.constants else self.liveness.outlives(tied, plan)


def _before_loops(cfg: Cfg[Plan], weights: Mapping[Plan, float], first: Plan, plan: Plan) -> Plan:
    """The coldest block before those loops around `plan` that do not hold `first`."""
    best, loop = plan, cfg.loop_of.get(plan)
    while loop and first not in loop.blocks and loop.header is not cfg.entry:
        best = min(best, cfg.dominator[loop.header], key=weights.__getitem__)
        loop = loop.parent
    return best


def _scopes(graph: Graph, goals: list[tuple[int, Bank | None]]) -> list[int]:
    of_class = graph.scopes()
    return [of_class[c] for c, _ in goals]


def _described(
    graph: Graph, goals: list[tuple[int, Bank | None]], blocks: list[Plan], plans: list[Plan]
) -> list[Goal]:
    place = {plan: i for i, plan in enumerate(plans)}
    return [
        Goal(plan.block.name, place[plan], plan.frequency, graph.types[c], bank, _is_kept(bank))
        for (c, bank), plan in zip(goals, blocks, strict=True)
    ]


@cache
def _is_kept(bank: Bank | None) -> bool:
    """Whether a value in this bank can pass from block to block."""
    return bank is not None and bank.is_register and bank is not EFFECT
