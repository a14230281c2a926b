"""Locked exchanges and additions, and compare-and-swap."""

from collections.abc import Iterator
from functools import partial

from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP, ATOMIC_RMW
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i8, i16, i32, i64
from egraph_backend.machine import Instruction

from .operands import DEAD_FLAGS, FLAGS, GR32, GR64, PLACE, reg, steps

UPDATES = {"xchg": "XCHG{}rm", "add": "LXADD{}"}
_ACCUMULATORS = {i8: "$al", i16: "$ax", i32: "$eax", i64: "$rax"}


def _update(kind: str, p: Term, m: Term, a: Term) -> Term:
    return ATOMIC_RMW(m, p, a, kind)


def _at(t: Type) -> Iterator[Instruction]:
    """A locked instruction is a full fence, whatever ordering was asked for."""
    form = partial(Instruction, results=GR64 if t is i64 else GR32, clobbers=[FLAGS])
    access, old = f":: (volatile load store seq_cst (s{t.bits}))", f"old:gr{t.bits} = "
    result = ["r0 = COPY {old}"]
    if t.bits < 32:
        result = [
            "any:gr32 = IMPLICIT_DEF",
            f"r0 = INSERT_SUBREG {{any}}, {{old}}, %subreg.sub_{t.bits}bit",
        ]
    for kind, stem in UPDATES.items():
        opcode = stem.format(t.bits)
        expand = steps(f"{old}{opcode} {{2}}, {{0}}, {DEAD_FLAGS} {access}", *result)
        yield form(opcode, partial(_update, kind), [*PLACE, reg(t)], expand=expand)
    held, opcode = _ACCUMULATORS[t], f"LCMPXCHG{t.bits}"
    swap = f"{opcode} {{0}}, {{3}}, implicit-def {held}, {DEAD_FLAGS}, implicit {held} {access}"
    yield form(
        opcode, lambda p, m, expected, new: ATOMIC_CMP_SWAP(m, p, expected, new),
        [*PLACE, reg(t), reg(t)], count=2,
        expand=steps(f"{held} = COPY {{2}}", swap, f"{old}COPY {held}", *result),
    )  # fmt: skip


def instructions() -> Iterator[Instruction]:
    for t in _ACCUMULATORS:
        yield from _at(t)
