"""x86's part of the pipeline."""

from egraph_backend.ir.builder import Builder
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f32, f64, i8, i16, i32, i64, integer
from egraph_backend.passes.atomics import Atomic, Form, atomics, by_adding, swap_loop
from egraph_backend.passes.bytes import JOINED_LOADS
from egraph_backend.passes.comparisons import SHORT_COMPARISONS
from egraph_backend.passes.conditions import SPLIT_CONDITIONS
from egraph_backend.passes.contraction import CONTRACTION
from egraph_backend.passes.copies import Copying, block_copies
from egraph_backend.passes.counters import Counting, counters
from egraph_backend.passes.edges import RARE_EDGES
from egraph_backend.passes.forwarding import FORWARDED_STORES
from egraph_backend.passes.library import library_calls
from egraph_backend.passes.phis import DERIVED_PHIS, widened_phis
from egraph_backend.passes.protector import STACK_PROTECTOR
from egraph_backend.passes.strict import STRICT_FLOATS
from egraph_backend.passes.switches import switches

from ..instructions.atomics import UPDATES
from ..legal import LEGAL
from .x87 import X87_OPERATIONS


def _in_loop(builder: Builder, atomic: Atomic) -> Term:
    """Update by a compare-and-swap loop, at the atomic's own width: x86 has them all."""
    bits = integer(atomic.type.bits)

    def update(old: Term) -> Term:
        return atomic.retyped(atomic.updated(atomic.retyped(old, atomic.type)), bits)

    old = swap_loop(builder, atomic, atomic.address, bits, update)
    return builder.define(atomic.retyped(old, atomic.type))


def _form_of(atomic: Atomic) -> Form | None:
    is_word = atomic.type.is_int and atomic.type.bits <= 64
    if atomic.type.bits > 128 or atomic.kind == "cmpxchg" or is_word and atomic.kind in UPDATES:
        return None
    return by_adding if is_word and atomic.kind == "sub" else _in_loop


_PIECES = (i64.with_lanes(4), i64.with_lanes(2), i64, i32, i16, i8)

PASSES = (
    X87_OPERATIONS,
    switches(i64, tables=True),
    STRICT_FLOATS,
    CONTRACTION,
    atomics(_form_of),
    JOINED_LOADS,
    SHORT_COMPARISONS,
    block_copies(Copying(_PIECES, unrolled=256, most_pieces=10)),
    FORWARDED_STORES,
    library_calls(roots=(f32, f64)),
    STACK_PROTECTOR,
    SPLIT_CONDITIONS,
    DERIVED_PHIS,
    counters(Counting(index=i64)),
    widened_phis(LEGAL),
    RARE_EDGES,
)
