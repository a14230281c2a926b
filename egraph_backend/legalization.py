"""Legalization alone."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .frontend.module import display_name
from .ir.term import Term
from .machine.legal_dag import legal_dag
from .machine.lowering import Lowering
from .machine.target import Target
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

    def __init__(self, target: str | Target, **options: Any) -> None:
        """The dumps that it is printed as have a DAG for each block."""
        super().__init__(target, **{**options, "scope": "block"})

    @cached_property
    def catalogs(self) -> list[Catalog]:
        return [self._catalog(lambda rule, is_pattern: not is_pattern)]

    def _cover(self, lowering: Lowering, graphs: list[Graph]) -> Selected:
        found = {
            region: legal_dag(region, graph, self.catalogs[-1], self.strategy)
            for region, graph in zip(lowering.regions, graphs, strict=True)
        }
        return Legalized(
            display_name(lowering.function.symbol.name),
            lowering.code,
            cost=sum(extraction.cost for _, extraction in found.values()),
            optimal=all(extraction.optimal for _, extraction in found.values()),
            nodes=sum(graph.size for graph in graphs),
            stop=stop_reason(graphs),
            roots={
                region.plans[0].block.name: [terms[need.term] for need in region.needs]
                for region, (terms, _) in found.items()
            },
        )
