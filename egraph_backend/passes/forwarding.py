"""A load of what was just stored takes the stored value.

The optimizer has done this for the input, but could not see into the copies that are expanded here.
It also leaves a load whose masked bytes are those of a narrower store. A CPU cannot forward that
store, so the load waits until it has reached the cache.
"""

from ..ir import function as ir
from ..ir.analysis.uses import based
from ..ir.builder import substituted
from ..ir.core import AND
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


def _stored(load: Term, stores: list[Term]) -> tuple[Term, int] | None:
    """What the last store to these bytes has put in the loaded value, and the mask of its bits."""
    store = next((s for s in reversed(stores[-_REACH:]) if not _are_apart(load, s)), None)
    if store is None:
        return None
    state, address, value = store.args
    (p, i), (q, j) = based(load.args[1]), based(address)
    before, after = j - i, i + load.type.bytes - j - value.type.bytes
    if state.type is not load.args[0].type or p is not q or min(before, after) < 0:
        return None
    if value.type is load.type:
        return value, load.type.mask
    if not (load.type.is_int and value.type.is_int):
        return None
    shift = 8 * (after if state.type.big_endian else before)
    return value.zext(load.type) << shift, value.type.mask << shift


def _forward(term: Term, stores: list[Term], parts: dict[Term, tuple[Term, int]]) -> Term | None:
    """The form of a term without its load. A load that is only partly known joins `parts`."""
    if term.op.operation is AND and term.args[0] in parts:
        (part, bits), mask = parts[term.args[0]], term.args[1]
        return part & mask if mask.value is not None and not mask.value & ~bits else None
    is_word = stores and term.op.operation is LOAD and not term.type.lanes
    if is_word and (found := _stored(term, stores)):
        value, bits = found
        if bits == term.type.mask:
            return value
        parts[term] = found
    return None


def _run(function: ir.Function) -> ir.Function:
    forms: dict[Term, Term] = {}
    parts: dict[Term, tuple[Term, int]] = {}
    for block in function.blocks:
        stores: list[Term] = []
        for each in block.body:
            if isinstance(each, ir.Define):
                if (form := _forward(each.term, stores, parts)) is not None:
                    forms[each.term] = form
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
