"""An extension of a value that a branch has shown not to be negative gets the promise `nneg`.

It runs first, while each statement is still one instruction of the input.
"""

from ..ir import function as ir
from ..ir.analysis.cfg import cfg_of
from ..ir.builder import Builder, rebuilt
from ..ir.core import SETCC, ZERO_EXTEND
from ..ir.evaluate import evaluate
from ..ir.term import Term, const
from . import Pass


def _excludes_negatives(condition: Term, value: Term, outcome: bool) -> bool:
    """Whether it orders `value` against a constant, and no negative number gives this outcome."""
    t, constants = value.type, [a for a in condition.args if a.value is not None]
    if condition.op.operation is not SETCC or condition.op.commutes or not constants:
        return False
    return all(  # Either order is monotonic on the negative numbers, so their two ends tell.
        evaluate(
            Term(condition.op, tuple(const(end, t) if a is value else a for a in condition.args))
        )
        != outcome
        for end in (t.sign_bit, t.mask)
    )


def _run(function: ir.Function) -> ir.Function:
    plain = {
        each: block
        for block in function.blocks[1:]
        for each in block.body
        if isinstance(each, ir.Define)
        and each.term.op.operation is ZERO_EXTEND
        and each.term.args[0].width == 32
        and "nneg" not in each.flags
    }
    if not plain:
        return function
    cfg = cfg_of(function)

    def is_known(value: Term, block: ir.Block) -> bool:
        while (above := cfg.dominator.get(block)) is not None:
            end = above.terminator
            is_edge = cfg.predecessors[block] == [above] and len(set(end.successors)) == 2
            is_test = is_edge and end.opcode == "br" and value in end.operands[0].args
            if is_test and _excludes_negatives(end.operands[0], value, block is end.successors[0]):
                return True
            block = above
        return False

    positions = {
        each.position for each, block in plain.items() if is_known(each.term.args[0], block)
    }

    def expand(builder: Builder, each: ir.Statement) -> list[Term] | None:
        if not (isinstance(each, ir.Define) and each.position in positions):
            return None
        return (
            [builder.define(each.term, "nneg")] if each.term.op.operation is ZERO_EXTEND else None
        )

    return rebuilt(function, expand) if positions else function


KNOWN_SIGNS = Pass("known-signs", _run)
