"""A rare edge gets a block of its own, so that what only its phis need is not computed before."""

from ..ir import function as ir
from ..ir.analysis.frequency import frequencies_of, weight
from ..ir.analysis.uses import Uses, uses_of
from ..ir.builder import Builder, rebuilt
from ..ir.term import Term
from . import Pass


def _run(function: ir.Function) -> ir.Function:
    if not any(block.phis for block in function.blocks):
        return function
    uses, runs = uses_of(function), frequencies_of(function)

    def pays(block: ir.Block, successor: ir.Block) -> bool:
        """The new block also costs a jump."""
        values = [phi.incoming[block] for phi in successor.phis if len(phi.incoming) > 1]
        count = sum(_is_made_for_phi(term, block, uses) for term in values)
        edge = weight(runs[block] * runs.chances[block][successor])
        return count * runs.weight(block) > (count + 1) * edge

    ends = (b for b in function.blocks if b.terminator.opcode == "br" and len(runs.chances[b]) > 1)
    rare = {block: [pays(block, s) for s in block.terminator.successors] for block in ends}
    if not any(map(any, rare.values())):
        return function
    blocks = iter(function.blocks)

    def expand(builder: Builder, end: ir.Statement) -> list[Term] | None:
        if not isinstance(end, ir.Terminator) or not any(rare.get(block := next(blocks), ())):
            return None
        start, ways = builder.block, list(end.successors)
        for i, successor in enumerate(end.successors):
            if rare[block][i]:
                builder.enter(ir.Block(f"{successor.name}.edge"))
                builder.jump(successor)
                ways[i] = builder.block
        builder.enter(start)
        chances = [runs.chances[block][successor] for successor in block.terminator.successors]
        builder.branch(end.operands[0], ways[0], ways[1], ir.weighted(chances))
        return []

    return rebuilt(function, expand)


def _is_made_for_phi(term: Term, block: ir.Block, uses: Uses) -> bool:
    if term.value is not None or isinstance(term.data, ir.Symbol | ir.Slot):
        return True
    return bool(term.args) and uses.home.get(term, block) is block and len(uses[term]) == 1


RARE_EDGES = Pass("rare-edges", _run)
