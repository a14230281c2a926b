"""The invariants of a function, which every reader and every pass must keep."""

from collections.abc import Iterator

from . import function as ir
from .analysis.cfg import Cfg, cfg_of
from .term import Term, postorder
from .types import i1


def faults(function: ir.Function) -> list[str]:
    """A sentence for each broken invariant. A sound function has none."""
    cfg = cfg_of(function)
    if set(cfg.order) != set(function.blocks):
        return ["the blocks are not those that the entry reaches"]
    found = [fault for block in function.blocks for fault in _of_edges(block, cfg)]
    return found or list(_of_values(function, cfg))


def _of_edges(block: ir.Block, cfg: Cfg[ir.Block]) -> Iterator[str]:
    end = block.terminator
    if block is cfg.entry and cfg.predecessors[block]:
        yield "a branch leads to the entry"
    if end.opcode == "br" and [t.type for t in end.operands] != [i1] * (len(end.successors) - 1):
        yield f"the branch of {block.name} needs a condition of type i1 for two successors"
    if end.opcode == "switch" and len(end.operands) != len(end.successors):
        yield f"the switch of {block.name} needs a successor for each case"
    for phi in block.phis:
        if phi.incoming.keys() != set(cfg.predecessors[block]):
            yield f"the phi {phi.result} needs a value from each predecessor of {block.name}"
        if any(term.type is not phi.result.type for term in phi.incoming.values()):
            yield f"the phi {phi.result} gets a value of another type"


def _of_values(function: ir.Function, cfg: Cfg[ir.Block]) -> Iterator[str]:
    homes = {term: cfg.entry for terms in function.arguments for term in terms}

    def of_uses(roots: list[Term], block: ir.Block, *, may_access: bool = False) -> Iterator[str]:
        inner = postorder(roots, stop=homes)
        for term in (*roots, *(a for t in inner for a in t.args)):
            if term in homes and not cfg.dominates(homes[term], block):
                yield f"{block.name} uses {term}, which is not defined on every way there"
        for term in inner:
            if isinstance(term.data, ir.Named):
                yield f"{block.name} uses {term} before it is defined"
            elif term.args and term.args[0].type.is_memory and not may_access:
                yield f"{block.name} uses the access {term}, which no statement makes"

    for block in function.blocks:
        homes.update((phi.result, block) for phi in block.phis)
        for statement in (*block.body, block.terminator):
            defines = isinstance(statement, ir.Define | ir.Effect)
            yield from of_uses(ir.operands_of(statement), block, may_access=defines)
            for term in ir.results_of(statement):
                if term.args or not defines:
                    homes.setdefault(term, block)
        phis = (phi for successor in cfg.successors[block] for phi in successor.phis)
        yield from of_uses([phi.incoming[block] for phi in phis], block)
        end, types = block.terminator, function.signature.result.types
        if end.opcode == "ret" and tuple(term.type for term in end.operands) != types:
            yield f"{block.name} does not return values of the types {types}"
