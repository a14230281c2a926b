"""Neighbouring stores that are selected together, so that rules can make one store of them."""

from collections.abc import Iterator
from itertools import pairwise

from ..ir import function as ir
from ..ir.analysis.uses import based
from ..ir.core import TRUNCATE
from ..ir.integers import SRL
from ..ir.memory import STORE
from ..ir.term import Term, postorder

_MOST_BYTES = 8


def runs(block: ir.Block) -> Iterator[list[ir.Effect]]:
    """Plain stores of constants, or of the parts of one value, with no access between them."""
    run: list[ir.Effect] = []
    seen: set[Term] = set()
    for statement in [*block.body, block.terminator]:
        if isinstance(statement, ir.Define):
            fresh = postorder([statement.term], stop=seen)
            seen.update(fresh)
            if not any(map(_reads_changing_memory, fresh)):
                continue
        store = [statement] if isinstance(statement, ir.Effect) and _is_part(statement) else []
        if not (store and _is_run([each.term for each in run + store])):
            if len(run) > 1:
                yield run
            run = []
        run += store


def _reads_changing_memory(term: Term) -> bool:
    return bool(term.args) and term.args[0].type.is_memory and not term.args[0].data.invariant


def _is_part(effect: ir.Effect) -> bool:
    t = effect.term.args[-1].type
    is_store = effect.term.op.operation is STORE and effect.state.is_plain
    return is_store and t.is_int and t.width in (8, 16, 32)


def _is_run(stores: list[Term]) -> bool:
    size = stores[0].args[2].type.bytes
    places = [_base_and_offset(store.args[1]) for store in stores]
    kinds = {
        (s.op, base, _field_source(s.args[2])) for s, (base, _) in zip(stores, places, strict=True)
    }
    steps = {second - first for (_, first), (_, second) in pairwise(places)}
    is_adjacent = steps in (set(), {size}, {-size})
    return len(kinds) == 1 and is_adjacent and len(stores) * size <= _MOST_BYTES


def _base_and_offset(address: Term) -> tuple[object, int]:
    base, offset = based(address)
    data = None if base is None else base.data
    return data if isinstance(data, ir.Symbol) else base, address.type.signed(offset)


def _field_source(value: Term) -> Term | None:
    """The value of which this one is a bit field, or None for a constant."""
    while value.op.operation in (TRUNCATE, SRL):
        value = value.args[0]
    return value if value.value is None else None
