"""What a cycle of latency costs in each class.

A *recurrence* is a chain of operations from a loop's phi back to that phi. A turn of the loop
takes as long as its longest recurrence, or as its dispatch if that is longer. So latency is paid in
full on a recurrence that sets the pace, in part on a shorter one, and not at all elsewhere. The
lengths are estimates from the input, made before any instruction is chosen.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from ..ir.analysis.cfg import Loop
from ..ir.memory import LOAD
from ..ir.operation import Operator
from ..ir.term import Term
from ..lower.region import Region
from ..machine.code import Register
from ..machine.model import MachineModel
from ..machine.plan import Held, Plan
from ..rewrite.egraph.graph import Graph
from .matching import Matcher

_SLACK = 1 / 4
"""A recurrence that takes less than this share of its loop's time is ignored."""


def latency_prices(
    region: Region, graph: Graph, model: MachineModel, matcher: Matcher
) -> dict[int, float]:
    """In slots for each cycle, for the classes that lie on a recurrence."""

    def latency(op: Operator) -> float:
        return model.load_latency if op.operation is LOAD else matcher.latency(op)

    members: dict[Loop[Plan], list[Plan]] = defaultdict(list)
    for plan in region.plans:
        if loop := region.cfg.loop_of.get(plan):
            members[loop].append(plan)
    phis = {data.register: term for term in graph.class_of if isinstance(data := term.data, Held)}
    prices: dict[int, float] = {}
    for loop, plans in members.items():
        chains = _Turn(region, plans, phis, latency).chains()
        size = sum(len(region.own[plan]) * plan.frequency for plan in plans)
        pace = max(size / (loop.header.frequency or 1) / model.width, *chains.values(), 1)
        for term, length in chains.items():
            if length > _SLACK * pace:
                c = graph.class_of[term]
                prices[c] = max(prices.get(c, 0), model.width * (length / pace) ** 2)
    _spread(graph, prices)
    return prices


class _Turn:
    """One turn of a loop, less the loops inside it. `plans` starts with the header."""

    def __init__(
        self,
        region: Region,
        plans: Sequence[Plan],
        phis: Mapping[Register, Term],
        latency: Callable[[Operator], float],
    ) -> None:
        self._latency = latency
        incoming: dict[Term, list[Term]] = defaultdict(list)
        for need in (need for plan in plans for need in plan.needs if need.phi in phis):
            assert need.phi
            incoming[phis[need.phi]].append(region.needs[need])
        joins: dict[Plan, list[Term]] = defaultdict(list)
        for phi in incoming:
            joins[region.plan_at(region.since(phi.data))].append(phi)
        self._carried = {phi: incoming[phi] for phi in joins.pop(plans[0], ())}
        """For each phi of the header, its values in the next turn."""
        self._operands: dict[Term, Sequence[Term]] = dict.fromkeys(self._carried, ())
        """Of all that depends on such a phi, operands first."""
        for plan in plans:
            steps = [(phi, incoming[phi]) for phi in joins[plan]]
            for term, operands in [*steps, *((term, term.args) for term in region.own[plan])]:
                if inside := [a for a in operands if a in self._operands]:
                    self._operands.setdefault(term, inside)

    def _cycles(self, term: Term) -> float:
        return self._latency(term.op) if term.args else 0

    def chains(self) -> dict[Term, float]:
        """For each term on a recurrence, the cycles of the longest one through it."""
        found: dict[Term, float] = {}
        for group in self._groups():
            before = dict.fromkeys(group, 0.0)
            for term, operands in self._operands.items():
                if reached := [before[a] for a in operands if a in before]:
                    before[term] = max(reached) + self._cycles(term)
            after = {value: 0.0 for phi in group for value in self._carried[phi]}
            for term in reversed(before):
                if term in after:
                    found[term] = before[term] + after[term]
                    for a in self._operands[term]:
                        after[a] = max(after.get(a, 0), after[term] + self._cycles(term))
        return found

    def _groups(self) -> list[list[Term]]:
        """The sets of phis in which each depends on every other, in some later turn."""
        phis = list(self._carried)
        sources = {phi: 1 << i for i, phi in enumerate(phis)}
        for term, operands in self._operands.items():
            for a in operands:
                sources[term] = sources.get(term, 0) | sources[a]
        reach = [0] * len(phis)
        for i, phi in enumerate(phis):
            for value in self._carried[phi]:
                reach[i] |= sources.get(value, 0)
        for k in range(len(phis)):  # Warshall's transitive closure.
            reach = [own | reach[k] if own >> k & 1 else own for own in reach]
        groups: dict[int, list[Term]] = defaultdict(list)
        for i, phi in enumerate(phis):
            if reach[i] >> i & 1:
                groups[reach[i]].append(phi)
        return list(groups.values())


def _spread(graph: Graph, prices: dict[int, float]) -> None:
    """A class that a rule has made is on a recurrence if it lies between two that are."""
    inputs = len(set(graph.class_of.values()))

    def operands(c: int) -> list[int]:
        found = [x for rows in graph.nodes[c].values() for args in rows for x in args]
        return found + graph.offers.get(c, [])

    below: dict[int, float] = {}
    for root in sorted(prices, key=prices.__getitem__, reverse=True):
        stack = [root]
        for c in stack:
            for x in operands(c):
                if x >= inputs and x not in below:
                    below[x] = prices[root]
                    stack.append(x)
    for c in sorted(below):
        ready = (args for rows in graph.nodes[c].values() for args in rows if max(args) < c)
        if price := min((max(prices.get(x, 0) for x in args) for args in ready), default=0):
            prices[c] = min(price, below[c])
