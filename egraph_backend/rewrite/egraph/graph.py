"""A saturated e-graph as plain data, numbered by its structure alone."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from operator import itemgetter, or_
from typing import Any

from ...ir.operation import Operator
from ...ir.promises import EITHER
from ...ir.term import Term
from ...ir.types import Type

Row = tuple[Operator, tuple[int, ...], int]
"""A node as egglog gives it: the operator, its operands' classes, and its own."""


@dataclass
class Graph:
    """Classes are numbered from 0, those of the input first and in its order."""

    types: list[Type] = field(default_factory=list)
    nodes: list[dict[Operator, list[tuple[int, ...]]]] = field(default_factory=list)
    """For each class and operator, the operands of each node. Constant classes have none."""
    constants: dict[int, int] = field(default_factory=dict)
    leaves: dict[int, Any] = field(default_factory=dict)
    offers: dict[int, list[int]] = field(default_factory=dict)
    """The classes that `Refine` rules and `EITHER` offer in place of each."""
    class_of: dict[Term, int] = field(default_factory=dict)
    """For each term of the input, operands first."""
    stop: str = "saturated"
    """Why rewriting ended: `saturated`, or the limit of `Budget` that struck."""
    facts: dict[int, int] = field(default_factory=dict)
    """Packed, for each class. Like `firings`, it is filled only if the catalog records."""
    firings: list[tuple[int, tuple[int, ...]]] = field(default_factory=list)
    """The index of a rule instance in the catalog, and the classes of its `recorded` terms."""
    folded: list[Row] = field(default_factory=list, compare=False)
    """The nodes of the classes that have turned out to be constant."""
    seconds: float = field(default=0, compare=False)
    """Its share, by size, of the time that its batch took."""

    @property
    def size(self) -> int:
        inner = sum(map(len, chain.from_iterable(map(dict.values, self.nodes))))
        return inner + len(self.constants) + len(self.leaves)

    def scopes(self) -> list[int]:
        """For each class, as a set of bits, the nodes of the input that it needs or stands for."""
        found: dict[int, int] = {}
        for i, (term, c) in enumerate(self.class_of.items()):
            below = (found[self.class_of[a]] for a in term.args if c not in self.constants)
            found.setdefault(c, reduce(or_, below, 1 << i))
        for c, nodes in enumerate(self.nodes):
            if c not in found:
                ready = (args for rows in nodes.values() for args in rows if max(args) < c)
                options = (reduce(or_, map(found.__getitem__, args)) for args in ready)
                found[c] = min(options, key=int.bit_count, default=0)
        return [found[c] for c in range(len(self.nodes))]

    def copy_for(self, terms: Iterable[Term]) -> "Graph":
        """The graph of an input that has other terms in the same places. It can grow on its own."""
        class_of = dict(zip(terms, self.class_of.values(), strict=True))
        leaves = {c: t.data for t, c in class_of.items() if not t.args and c not in self.constants}
        return replace(
            self,
            types=self.types[:],
            nodes=self.nodes[:],
            constants=self.constants.copy(),
            leaves=leaves,
            class_of=class_of,
        )

    def add_class(self, t: Type) -> int:
        self.types.append(t)
        self.nodes.append({})
        return len(self.types) - 1


def canonical(
    inputs: Mapping[Term, int],
    constants: Mapping[int, tuple[Type, int]],
    rows: Sequence[Row],
    offers: Sequence[tuple[int, int]],
    numbers: dict[int, int],
) -> Graph:
    """The same graph whatever ids and row order egglog chose, so that ties always break alike.

    `numbers` gets the class for each of egglog's ids.
    """
    graph = Graph()
    for term, key in inputs.items():
        if key not in numbers:
            numbers[key] = graph.add_class(term.type)
        graph.class_of[term] = numbers[key]
        if not term.args and key not in constants:
            graph.leaves[numbers[key]] = term.data
    for key, (t, value) in sorted(
        constants.items(), key=lambda item: (str(item[1][0]), item[1][1])
    ):
        if key not in numbers:
            numbers[key] = graph.add_class(t)
        graph.constants[numbers[key]] = value
    folded = [row for row in rows if row[2] in constants]
    rows = [row for row in rows if row[2] not in constants]
    _number_the_rest(graph, numbers, [row for row in rows if row[2] not in numbers])
    at, nodes = numbers.__getitem__, graph.nodes
    found = [(at(own), op.name, tuple(map(at, args)), op) for op, args, own in rows]
    for c, _, args, op in sorted(found, key=itemgetter(0, 1, 2)):
        nodes[c].setdefault(op, []).append(args)
    graph.folded = [(op, tuple(map(at, args)), at(own)) for op, args, own in folded]
    forms = [(own, arm) for op, args, own in rows if op.operation is EITHER for arm in args]
    for c, other in sorted({(numbers[a], numbers[b]) for a, b in (*offers, *forms) if a != b}):
        graph.offers.setdefault(c, []).append(other)
    return graph


def _number_the_rest(graph: Graph, numbers: dict[int, int], rows: list[Row]) -> None:
    """Each class is numbered when its least node, by operands and then name, has become ready."""
    blocked: dict[int, list[Row]] = defaultdict(list)
    ready: list[tuple[list[int], str, int, Type]] = []
    at = numbers.__getitem__
    while True:
        for row in rows:
            op, args, own = row
            if own not in numbers:
                for a in args:
                    if a not in numbers:
                        blocked[a].append(row)
                        break
                else:
                    heapq.heappush(ready, (list(map(at, args)), op.name, own, op.type))
        while ready and ready[0][2] in numbers:
            heapq.heappop(ready)
        if not ready:
            return
        _, _, own, t = heapq.heappop(ready)
        numbers[own] = graph.add_class(t)
        rows = blocked.pop(own, [])
