"""Interlocked updates, compare-and-swap, and the accesses that are atomic on 16 bytes."""

from collections.abc import Iterator
from functools import partial

from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP, ATOMIC_RMW
from egraph_backend.ir.memory import STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i32, i64, i128
from egraph_backend.machine import EFFECT, Instruction
from egraph_backend.machine.tables import is_atomic, same

from ..nodes import CS_CC
from .operands import BANKS, CC, GR128, R, addressed, loading

INTERLOCKED = {"add": "LAA", "and": "LAN", "or": "LAO", "xor": "LAX"}


def _swap(expected: Term, new: Term, m: Term, p: Term) -> tuple[Term, Term]:
    found = ATOMIC_CMP_SWAP(m, p, expected, new)
    return found, CS_CC(found, expected)


def _update(kind: str, a: Term, m: Term, p: Term) -> Term:
    return ATOMIC_RMW(m, p, a, kind)


def instructions() -> Iterator[Instruction]:
    form = partial(addressed, indexed=False)
    for kind, stem in INTERLOCKED.items():
        for t, g in ((i32, ""), (i64, "G")):
            yield from form(f"- {stem}{g}", partial(_update, kind), [R[t]], BANKS[t], clobbers=[CC])
    for t, opcodes in ((i32, "CS CSY"), (i64, "- CSG"), (i128, "- CDSG")):
        yield from form(opcodes, _swap, [R[t], R[t]], [BANKS[t], CC])
    yield from addressed("- LPQ", loading(i128, same), [], GR128, accepts=is_atomic)
    yield from addressed(
        "- STPQ", lambda a, m, p: STORE(m, p, a), [R[i128]], EFFECT, accepts=is_atomic
    )
