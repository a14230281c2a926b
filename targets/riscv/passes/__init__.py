"""RISC-V's part of the pipeline."""

from egraph_backend.ir.types import f32, f64, i8, i16, i32, i64
from egraph_backend.passes import Pass
from egraph_backend.passes.atomics import Atomic, Form, atomics, by_adding, in_loop
from egraph_backend.passes.bytes import JOINED_LOADS
from egraph_backend.passes.comparisons import COMPARISONS_BY_LENGTH, SHORT_COMPARISONS
from egraph_backend.passes.conditions import SPLIT_CONDITIONS
from egraph_backend.passes.contraction import CONTRACTION
from egraph_backend.passes.copies import Copying, block_copies
from egraph_backend.passes.counters import Counting, counters
from egraph_backend.passes.edges import RARE_EDGES
from egraph_backend.passes.forwarding import FORWARDED_STORES
from egraph_backend.passes.library import library_calls
from egraph_backend.passes.phis import DERIVED_PHIS, widened_phis
from egraph_backend.passes.protector import STACK_PROTECTOR
from egraph_backend.passes.reciprocals import RECIPROCALS
from egraph_backend.passes.signs import KNOWN_SIGNS
from egraph_backend.passes.strict import STRICT_FLOATS
from egraph_backend.passes.switches import switches
from egraph_backend.rewrite import Legality

from ..features import MISALIGNED
from ..instructions.memory import UPDATES


def _form_of(atomic: Atomic) -> Form | None:
    is_word = atomic.type in (i32, i64)
    if atomic.type.bits > 64 or is_word and atomic.kind in (*UPDATES, "cmpxchg"):
        return None
    return by_adding if is_word and atomic.kind == "sub" else in_loop


def passes(features: frozenset[str], legal: Legality) -> list[Pass]:
    copying = Copying(
        (i64, i32, i16, i8), unrolled=64, misaligned=MISALIGNED in features, most_pieces=8
    )
    return [
        KNOWN_SIGNS,
        switches(i64, tables=True),
        STRICT_FLOATS,
        CONTRACTION,
        atomics(_form_of),
        *(
            [JOINED_LOADS, SHORT_COMPARISONS, COMPARISONS_BY_LENGTH]
            if MISALIGNED in features
            else []
        ),
        block_copies(copying),
        FORWARDED_STORES,
        library_calls(roots=(f32, f64)),
        STACK_PROTECTOR,
        SPLIT_CONDITIONS,
        RECIPROCALS,
        DERIVED_PHIS,
        counters(Counting()),
        widened_phis(legal),
        RARE_EDGES,
    ]
