"""A load of what was just stored takes the stored value.

The optimizer has done this for the input, but could not see into the copies that are expanded here.
"""

from ..ir import function as ir
from ..ir.analysis.uses import based
from ..ir.builder import substituted
from ..ir.memory import LOAD, STORE
from ..ir.term import Term
from . import Pass

_REACH = 96
"""How many stores back a value is looked for. It keeps a register all the while."""


def _are_apart(load: Term, store: Term) -> bool:
    (p, i), (q, j) = based(load.args[1]), based(store.args[1])
    if p is None or q is None or load.args[0].type is not store.args[0].type:
        return False
    if p is q or isinstance(p.data, ir.Slot) and p.data is q.data:
        gap = p.type.signed(j - i & p.type.mask)
        return gap >= load.type.bytes or -gap >= store.args[2].type.bytes
    return isinstance(p.data, ir.Slot) and isinstance(q.data, ir.Slot)


def _stored(load: Term, stores: list[Term]) -> Term | None:
    for store in reversed(stores[-_REACH:]):
        state, address, value = store.args
        if not _are_apart(load, store):
            (p, i), (q, j) = based(load.args[1]), based(address)
            is_same = state.type is load.args[0].type and p is q and i == j
            return value if is_same and value.type is load.type else None
    return None


def _run(function: ir.Function) -> ir.Function:
    forms: dict[Term, Term] = {}
    for block in function.blocks:
        stores: list[Term] = []
        for each in block.body:
            if isinstance(each, ir.Define):
                term = each.term
                is_word = stores and term.op.operation is LOAD and not term.type.lanes
                if is_word and (value := _stored(term, stores)) is not None:
                    forms[term] = value
            elif (
                isinstance(each, ir.Effect)
                and each.term.op.operation is STORE
                and each.state.is_plain
            ):
                stores.append(each.term)
            elif not isinstance(each, ir.Freeze):
                stores = []
    return substituted(function, forms) if forms else function


FORWARDED_STORES = Pass("forwarded-stores", _run)
