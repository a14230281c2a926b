"""Marking the branches that our own passes have added, where lanes may disagree on them.

LLVM's structurizer has done the same for those of the input.
"""

from egraph_backend.ir import function as ir
from egraph_backend.ir.builder import IF, LOOP, Builder, rebuilt
from egraph_backend.ir.term import const
from egraph_backend.ir.types import i1, integer

from ..divergence.uniformity import Uniformity
from ..features import Chip


def mask_lanes(chip: Chip, function: ir.Function) -> ir.Function:
    """Masking one branch makes the phis after it divergent, and so perhaps further branches."""
    while True:
        own = [b for b in function.blocks if b.terminator.metadata.keys() & {IF, LOOP}]
        divergent = Uniformity(function).divergent if own else ()
        if not any(block.terminator.operands[0] in divergent for block in own):
            return function
        function = rebuilt(function, lambda builder, statement: None)
        divergent = Uniformity(function).divergent
        for block in function.blocks:
            end = block.terminator
            if end.metadata.keys() & {IF, LOOP} and end.operands[0] in divergent:
                _mask(block, chip.wave)


def _mask(block: ir.Block, wave: int) -> None:
    builder, end, lanes = Builder(block), block.terminator, integer(wave)
    builder.position, (condition,), (inside, after) = end.position, end.operands, end.successors
    if IF in end.metadata:
        any_enters, waiting = builder.call("@llvm.amdgcn.if", [condition], [i1, lanes])
        builder.branch(any_enters, inside, after)
    else:
        sources = inside.phis[0].incoming
        builder.enter(inside)
        left = builder.phi(dict.fromkeys(sources, const(0, lanes)))
        builder.enter(block)
        (waiting,) = builder.call("@llvm.amdgcn.if.break", [~condition, left.result], [lanes])
        left.incoming[block] = waiting
        (all_left,) = builder.call("@llvm.amdgcn.loop", [waiting], [i1])
        builder.branch(all_left, after, inside)
    builder.enter(after)
    builder.call("@llvm.amdgcn.end.cf", [waiting], [])
    after.body.insert(0, after.body.pop())
