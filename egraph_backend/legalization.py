"""Legalization alone."""

from dataclasses import dataclass, field
from functools import cached_property

from .frontend.module import display_name
from .ir.term import Term
from .machine.legal_dag import legal_dag
from .machine.lowering import Lowering
from .rewrite.catalog import Catalog
from .rewrite.graph import Graph
from .selection import Selected, Selector, stop_reason


@dataclass
class Legalized(Selected):
    """Its `code` has no instructions."""

    roots: dict[str, list[Term]] = field(default_factory=dict)
    """For each block, what it must compute."""


class Legalizer(Selector):
    """A selector that runs no target pattern, and stops at the cheapest legal generic DAG."""

    @cached_property
    def catalogs(self) -> list[Catalog]:
        return [self._catalog(lambda rule, is_pattern: not is_pattern)]

    def _cover(self, lowering: Lowering, graphs: list[Graph]) -> Selected:
        found = {
            plan.block.name: legal_dag(plan, graph, self.catalogs[-1], self.strategy)
            for plan, graph in zip(lowering.plans, graphs, strict=True)
        }
        return Legalized(
            display_name(lowering.function.symbol.name),
            lowering.code,
            cost=sum(extraction.cost for _, extraction in found.values()),
            optimal=all(extraction.optimal for _, extraction in found.values()),
            nodes=sum(graph.size for graph in graphs),
            stop=stop_reason(graphs),
            roots={name: terms for name, (terms, _) in found.items()},
        )
