"""The scheduled regions of a function, joined into one machine function."""

from collections.abc import Sequence

from ..frontend.names import display_name
from ..machine.code import MachineBlock, MachineInstr, Register
from ..rewrite.egraph.reach import footprint
from .cover import Cover
from .results import Selected


class Scheduled:
    """The instructions of a region, without its e-graph, which takes far more memory."""

    def __init__(self, cover: Cover, *, keep: bool, traces: bool) -> None:
        choices, extraction, schedule = cover
        self.region, self.kept = choices.region, cover if keep else None
        self.cost, self.bound = extraction.cost, extraction.bound
        self.optimal, self.limit = extraction.optimal, extraction.limit
        self.nodes, self.stop = choices.graph.size, choices.graph.stop
        self.instrs = {plan.block: instrs for plan, instrs in schedule.blocks.items()}
        self.registers = schedule.registers
        source = self.region.function.code.source
        self.footprints = [footprint(choices.graph, source)] if traces else []
        for instr in schedule.origins if keep else ():
            instr.scheduled = instr


def joined(regions: Sequence[Scheduled]) -> Selected:
    instrs: dict[MachineBlock, list[MachineInstr]] = {}
    registers: dict[Register, Register] = {}
    for region in regions:
        instrs |= region.instrs
        registers |= region.registers
    planned, bounds = regions[0].region.function, [region.bound for region in regions]
    return Selected(
        display_name(planned.code.source.symbol.name),
        planned.code.copy(instrs, registers),
        cost=sum(region.cost for region in regions),
        optimal=all(region.optimal for region in regions),
        nodes=sum(region.nodes for region in regions),
        stop=next((r.stop for r in regions if r.stop != "saturated"), "saturated"),
        limit=next((region.limit for region in regions if region.limit), None),
        bound=None if None in bounds else sum(filter(None, bounds)),
        regions=[region.kept for region in regions if region.kept],
        promised=planned.promised,
        footprints=[each for region in regions for each in region.footprints],
    )
