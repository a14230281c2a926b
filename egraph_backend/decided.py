"""What has been decided for one region of a function, and the sum of that over all regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .extract import Extraction
from .machine.code import Line, MachineBlock, Register
from .machine.places import Placed
from .machine.schedule import Schedule
from .rewrite.graph import Graph


@dataclass(frozen=True)
class BlockSelection:
    """How one region was selected: the whole function, a piece of it, or a block."""

    choices: Placed
    extraction: Extraction
    schedule: Schedule


class Decided:
    """The instructions of a region, without its e-graph, which takes far more memory."""

    def __init__(self, extraction: Extraction, graph: Graph) -> None:
        self.cost, self.bound = extraction.cost, extraction.bound
        self.optimal, self.limit = extraction.optimal, extraction.limit
        self.nodes, self.stop = graph.size, graph.stop
        self.lines: dict[MachineBlock, list[Line]] = {}
        self.registers: dict[Register, Register] = {}
        """The register that each need has turned out to be."""
        self.seconds: dict[str, float] = {}
        self.kept: BlockSelection | None = None


def figures(regions: Sequence[Decided]) -> dict[str, Any]:
    """The fields of a `Selected` that sum up its regions."""
    bounds = [region.bound for region in regions]
    return {
        "cost": sum(region.cost for region in regions),
        "optimal": all(region.optimal for region in regions),
        "nodes": sum(region.nodes for region in regions),
        "stop": next((r.stop for r in regions if r.stop != "saturated"), "saturated"),
        "limit": next((region.limit for region in regions if region.limit), None),
        "bound": None if None in bounds else sum(filter(None, bounds)),
        "blocks": [region.kept for region in regions if region.kept],
        "seconds": {name: sum(r.seconds[name] for r in regions) for name in regions[0].seconds},
    }
