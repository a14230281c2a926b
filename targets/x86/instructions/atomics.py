"""Locked exchanges and additions, and compare-and-swap."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP, ATOMIC_RMW
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i8, i16, i32, i64, i128
from egraph_backend.machine import Instruction
from egraph_backend.machine.tables import is_atomic

from .moves import load, store
from .operands import DEAD_FLAGS, FLAGS, GR32, GR64, PAIRS, PLACE, as_word, reg, steps

UPDATES = {"xchg": "XCHG{}rm", "add": "LXADD{}"}
_ACCUMULATORS = {i8: "$al", i16: "$ax", i32: "$eax", i64: "$rax"}


def _swap(p: Term, m: Term, expected: Term, new: Term) -> Term:
    return ATOMIC_CMP_SWAP(m, p, expected, new)


def _at(t: Type) -> Iterator[Instruction]:
    """A locked instruction is a full fence, whatever ordering was asked for."""
    form = partial(Instruction, results=GR64 if t is i64 else GR32, clobbers=[FLAGS])
    access, old = f":: (volatile load store seq_cst (s{t.bits}))", f"old:gr{t.bits} = "
    result = as_word("old", t)
    for kind, stem in UPDATES.items():
        opcode = stem.format(t.bits)
        expand = steps(f"{old}{opcode} {{2}}, {{0}}, {DEAD_FLAGS} {access}", *result)
        update = partial(lambda kind, p, m, a: ATOMIC_RMW(m, p, a, kind), kind)
        yield form(opcode, update, [*PLACE, reg(t)], expand=expand)
    held, opcode = _ACCUMULATORS[t], f"LCMPXCHG{t.bits}"
    swap = f"{opcode} {{0}}, {{3}}, implicit-def {held}, {DEAD_FLAGS}, implicit {held} {access}"
    yield form(
        opcode, _swap,
        [*PLACE, reg(t), reg(t)], count=2,
        expand=steps(f"{held} = COPY {{2}}", swap, f"{old}COPY {held}", *result),
    )  # fmt: skip


def _pairs() -> Iterator[Instruction]:
    """With AVX, an aligned access of 16 bytes is atomic."""
    loading = steps(
        "both:vr128 = VMOVDQArm {0} :: (volatile load (s128))",
        "r0 = VMOVPQIto64rr {both}",
        "r0high = VPEXTRQrri {both}, 1",
    )
    storing = steps(
        "low:vr128 = VMOV64toPQIrr {2}",
        "both:vr128 = VPINSRQrri {low}, {2high}, 1",
        "VMOVDQAmr {0}, {both} :: (volatile store (s128))",
    )
    for access, expand in (
        (load("LOAD_PAIR", i128), loading),
        (store("STORE_PAIR", reg(i128)), storing),
    ):
        yield replace(access, expand=expand, accepts=is_atomic, count=3)
    swapping = steps(  # LLVM's pseudo sets rbx itself, since rbx may be the frame's base pointer.
        *("$rax = COPY {2}", "$rdx = COPY {2high}", "$rcx = COPY {3high}"),
        f"LCMPXCHG16B_NO_RBX {{0}}, {{3}}, implicit-def $rax, implicit-def $rdx, {DEAD_FLAGS}, "
        "implicit $rax, implicit $rcx, implicit $rdx :: (volatile load store seq_cst (s128))",
        *("r0 = COPY $rax", "r0high = COPY $rdx"),
    )
    operands = [*PLACE, reg(i128), reg(i128)]
    yield Instruction("LCMPXCHG16B", _swap, operands, PAIRS.bank, clobbers=[FLAGS], expand=swapping)


def instructions() -> Iterator[Instruction]:
    yield from _pairs()
    for t in _ACCUMULATORS:
        yield from _at(t)
