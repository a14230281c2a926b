"""Legalization alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .decided import Decided, figures
from .frontend.module import display_name
from .ir.term import Term
from .machine.legal_dag import legal_dag
from .machine.lowering import Lowering
from .machine.region import Region
from .machine.target import Target
from .rewrite.catalog import Catalog
from .rewrite.graph import Graph
from .selection import Selected, Selector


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

    def _cover(self, lowering: Lowering, region: Region, graph: Graph) -> Decided:
        terms, extraction = legal_dag(region, graph, self.catalogs[-1], self.strategy)
        region.commit(terms)
        return Decided(extraction, graph)

    def _joined(self, lowering: Lowering, regions: Sequence[Decided]) -> Selected:
        name = display_name(lowering.function.symbol.name)
        roots = {plan.block.name: [need.term for need in plan.needs] for plan in lowering.plans}
        return Legalized(name, lowering.code, roots=roots, **figures(regions))
