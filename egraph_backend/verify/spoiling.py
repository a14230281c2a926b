"""What a broken promise of the IR, such as `nuw`, makes poison. All else must still be right."""

from collections.abc import Mapping

from ..ir import core, vectors
from ..ir.term import Term, postorder
from ..smt.expand import Expander, Value
from ..smt.gates import Gate

MOVES = (
    *(core.BUILD_VECTOR, core.EXTRACT_LANE, vectors.SPLAT_VECTOR, vectors.INSERT_LANE),
    *(vectors.VECTOR_SHUFFLE, vectors.CONCAT_VECTORS, vectors.EXTRACT_SUBVECTOR),
    *(core.BITCAST, vectors.BITCAST_BE),
)
STEERED = {
    core.SELECT: 0,
    vectors.VSELECT: 0,
    vectors.EXTRACT_VECTOR_ELT: 1,
    vectors.INSERT_VECTOR_ELT: 2,
}
"""Operations that move lanes as one operand says, with the index of that operand."""


def spoiled(
    expander: Expander, root: Term, values: Mapping[Term, Value], broken: Mapping[Term, Gate]
) -> Gate:
    """The mask of the bits of `root` that are poison. `broken` says when each promised term is.

    In doubt a bit is taken not to be. Memory never is, and has a mask of one bit.
    """
    c, masks = expander.circuit, dict[Term, Gate]()

    def lane(term: Term, i: int) -> Gate:
        at = i * term.width if term.type.lanes else 0
        return c.invert(c.equals(c.slice(masks[term], at, term.width), 0))

    for term in postorder([root]):
        t, operation, args = term.type, term.op.operation, term.args
        masks[term] = c.const(0, 1 if t.is_memory else t.bits)
        own, lanes = broken.get(term, c.false), range(t.lanes or 1)
        if own is c.false and all(masks[a].value == 0 for a in args):
            continue
        if t.is_memory or args[0].type.is_memory:
            continue
        if operation in MOVES or operation in STEERED:
            at = STEERED.get(operation)
            operands = [values[a] if i == at else masks[a] for i, a in enumerate(args)]
            masks[term] = expander.apply(term.op, operands, policy="default")
            sources = [term, *([] if at is None else [args[at]])]
        else:
            sources = list(args) if term.op.lanes or not t.lanes else []
        poisoned = (c.any([own, *(lane(source, i) for source in sources)]) for i in lanes)
        masks[term] = c.concat([c.fill(bit, t.width) for bit in poisoned])
    return masks[root]
