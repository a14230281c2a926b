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
from .selection import Decided, Selected, Selector, figures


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

    def _cover(self, lowering: Lowering, graphs: list[Graph]) -> Decided:
        roots, extractions = {}, []
        for region, graph in zip(lowering.regions, graphs, strict=True):
            terms, extraction = legal_dag(region, graph, self.catalogs[-1], self.strategy)
            roots[region.plans[0].block.name] = [terms[need.term] for need in region.needs]
            extractions.append(extraction)
        return Decided(figures={**figures(extractions, graphs), "roots": roots})

    def _joined(self, lowering: Lowering, decided: Decided) -> Selected:
        name = display_name(lowering.function.symbol.name)
        return Legalized(name, lowering.code, **decided.figures)
