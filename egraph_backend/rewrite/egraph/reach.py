"""Whether a change of rules can affect a function that was selected before it.

An e-graph only grows, so each match that saturation meets is still there at its end. If the added
and the removed rules have no match in that final graph, none of them fires at any time, and a new
run would give the same graph.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from ...ir.function import Define, Function
from ...ir.operation import Operation, Operator
from ...ir.promises import FLAGS
from ...ir.term import Term
from ...ir.types import Type
from ..domains import Operators
from ..legality import Legality
from ..rule import Rule, RuleSet
from .catalog import Catalog
from .encoded import Encoded
from .graph import Graph
from .search import Binding, Search

Key = tuple[str, tuple[Type, ...], tuple[Hashable, ...], Type]
"""An operator as data that can be stored: its name, operand types, attributes and result type."""


def _key(op: Operator) -> Key:
    return op.operation.name, op.operands, op.attrs, op.type


@dataclass
class Footprint:
    """All that rules could match in one region."""

    classes: int
    nodes: dict[Key, list[tuple[int, tuple[int, ...]]]]
    """The class and the operands of each."""
    constants: dict[int, int]
    promising: set[Key]
    """The operators of the input that carry a promise such as `nsw`."""


def footprint(graph: Graph, function: Function) -> Footprint:
    nodes: dict[Operator, list[tuple[int, tuple[int, ...]]]] = defaultdict(list)
    for c, own in enumerate(graph.nodes):
        for op, rows in own.items():
            nodes[op] += [(c, args) for args in rows]
    for op, args, c in graph.folded:
        nodes[op].append((c, args))
    defines = (s for s in function.statements if isinstance(s, Define) and s.flags & FLAGS)
    promising = {_key(define.term.op) for define in defines}
    by_key: dict[Key, list[tuple[int, tuple[int, ...]]]] = defaultdict(list)
    for op, places in nodes.items():
        by_key[_key(op)] += places
    return Footprint(len(graph.nodes), dict(by_key), graph.constants, promising)


class Reach:
    """The rules that only one of two sets has."""

    def __init__(self, before: RuleSet, after: RuleSet, legal: Legality) -> None:
        changed = [*_only_in(before, after), *_only_in(after, before)]
        # A set has one rule of a name, and a rule may have been replaced by its namesake.
        self._catalogs = [Catalog(RuleSet([rule]), legal, lambda _: True) for rule in changed]
        self._is_unbounded = any(rule.acts_beyond_matches for rule in changed)

    def touches(self, footprints: Sequence[Footprint]) -> bool:
        """Whether one of them may fire, or nothing is known. Guards on known bits may all hold."""
        if self._is_unbounded:
            return True
        return not footprints or any(
            _may_fire(encoded, region)
            for region in footprints
            for catalog in self._catalogs
            for encoded in _instances(catalog, region)
        )


def _only_in(rules: RuleSet, others: RuleSet) -> list[Rule]:
    def identity(rule: Rule) -> Hashable:
        return rule.define, id(rule.domains), rule.is_trusted

    shared = set(map(identity, others))
    return [rule for rule in rules if identity(rule) not in shared]


def _instances(catalog: Catalog, region: Footprint) -> Iterable[Encoded]:
    """Those that a run would make of the catalog's only rule."""
    (rule,), keys = catalog.rules, [*region.nodes, *region.promising]

    def present(operations: Iterable[Operation]) -> list[Operator]:
        named = {operation.name: operation for operation in operations}
        found = ((named[name], types, attrs) for name, types, attrs, _ in keys if name in named)
        return [op for each, types, attrs in found if (op := _at(each, types, attrs))]

    match list(rule.triggers.values()):
        case []:
            return catalog.encoded
        case [Operators() as outer, Operators() as inner]:
            pairs = ((a, b) for a in present(outer.operations) for b in present(inner.operations))
            return (e for a, b in pairs if b.type in a.operands for e in catalog.between(a, b))
        case [Operators() as only]:
            return (encoded for op in present(only.operations) for encoded in catalog.about(op))
    types = {t for _, operands, _, result in keys for t in (*operands, result)}
    return (encoded for t in types for encoded in catalog.about(t))


def _at(
    operation: Operation, types: tuple[Type, ...], attrs: tuple[Hashable, ...]
) -> Operator | None:
    try:
        return operation.at(types, attrs)
    except TypeError:  # The node is of another operation with this name.
        return None


def _may_fire(encoded: Encoded, region: Footprint) -> bool:
    if encoded.promises:  # It is applied to the input, whose first form no e-graph shows.
        return all(_key(promise.args[1].op) in region.promising for promise in encoded.promises)
    if not all(_key(op) in region.nodes for op in encoded.matches):
        return False
    graph = Graph(nodes=[{} for _ in range(region.classes)], constants=region.constants)
    for op in encoded.matches:
        for c, args in region.nodes[_key(op)]:
            graph.nodes[c].setdefault(op, []).append(args)

    def bits(binding: Binding, term: Term) -> int:
        return graph.constants[binding[term]]

    matches = Search(graph, encoded.instance.rewrite.lhs).everywhere()
    return any(encoded.takes(partial(bits, binding)) for binding in matches)
