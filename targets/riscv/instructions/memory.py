"""Loads, stores and atomic updates. An address is a register or a slot, plus 12 bits."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP, ATOMIC_RMW
from egraph_backend.ir.core import ADD
from egraph_backend.ir.function import State
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i8, i16, i32, i64
from egraph_backend.machine import EFFECT, Bank, Immediate, Instruction
from egraph_backend.machine.code import Apply, MachineInstr, Register, plain
from egraph_backend.machine.costs import TIE_BREAK

from ..features import MISALIGNED, ZFHMIN
from .operands import FPR, GPR, MEMORY, SLOT, R, operand, same

ADDRESS = Bank("address", i64, inline=True)
UPDATES = {
    **{kind: kind.upper() for kind in ("add", "and", "or", "xor", "min", "max")},
    "xchg": "SWAP",
    "umin": "MINU",
    "umax": "MAXU",
}
_ORDERS = {
    "": ("monotonic",),
    "_AQ": ("acquire",),
    "_RL": ("release",),
    "_AQRL": ("acq_rel", "seq_cst"),
}
_LETTERS = {8: "B", 16: "H", 32: "W", 64: "D"}


def _load(t: Type, extend: Callable[[Term, Type], Term], m: Term, p: Term) -> Term:
    return extend(LOAD(m, p, t), i64) if t.is_int else LOAD(m, p, t)


def _is_aligned(t: Type, mem_flags: State) -> bool:
    return (mem_flags.align or t.bytes) >= t.bytes


def _accesses(t: Type, features: frozenset[str]) -> Iterator[Instruction]:
    form = partial(
        Instruction,
        accepts=None if MISALIGNED in features else partial(_is_aligned, t),
        needs=ZFHMIN if t is f16 else None,
        size=2 if t in (i32, i64, f64) else 4,
    )
    place, letter = [MEMORY, operand(i64, ADDRESS)], _LETTERS[t.bits]
    prefix, bank = ("", GPR) if t.is_int else ("F", FPR[t])
    # Where either extension will do for a byte, a later block is likelier to want the unsigned.
    count = 1 + TIE_BREAK / 16 if t in (i8, i16) else 1
    yield form(f"{prefix}L{letter}", partial(_load, t, Term.sext), place, bank, count=count)
    if t in (i8, i16, i32):
        yield form(f"L{letter}U", partial(_load, t, Term.zext), place, GPR, size=4)
    yield form(f"{prefix}S{letter}", lambda a, m, p: STORE(m, p, a), [R[t], *place], EFFECT)


def _update(kind: str, a: Term, m: Term, p: Term) -> Term:
    return ATOMIC_RMW(m, p, a, kind)


def _is_ordered(orderings: tuple[str, ...], mem_flags: State) -> bool:
    return mem_flags.ordering in orderings


def _swap(instr: Apply) -> Iterator[MachineInstr]:
    """LLVM's pseudo is a loop around `lr` and `sc`, which compares whole registers."""
    _, address, expected, new = instr.operands
    bits = instr.instruction.meanings[0].width
    if bits == 32:
        yield plain("ADDIW", extended := Register(GPR), "{0}, 0", expected)
        expected = extended
    syntax = "def early-clobber {0}:gpr, def early-clobber {1}:gpr, {2}, {3}, {4}, 7"
    syntax += f" :: (volatile load store seq_cst seq_cst (s{bits}))"
    operands = instr.results[0], Register(GPR), address, expected, new
    yield plain(f"PseudoCmpXchg{bits}", None, syntax, *operands)


def _atomics(t: Type) -> Iterator[Instruction]:
    value, address = operand(t, GPR), operand(i64, GPR)
    for kind, stem in UPDATES.items():
        for suffix, orderings in _ORDERS.items():
            yield Instruction(
                f"AMO{stem}_{_LETTERS[t.bits]}{suffix}", partial(_update, kind),
                [value, MEMORY, address], GPR, accepts=partial(_is_ordered, orderings),
            )  # fmt: skip
    yield Instruction(
        f"PseudoCmpXchg{t.bits}", ATOMIC_CMP_SWAP, [MEMORY, address, value, value], GPR,
        expand=_swap, count=4, size=16,
    )  # fmt: skip


def instructions(features: frozenset[str]) -> Iterator[Instruction]:
    mode = partial(Instruction, ADDRESS.name, results=ADDRESS, count=0, size=0)
    base = operand(i64, GPR, SLOT)
    yield mode(same, [base], syntax="{0}, 0")
    yield mode(ADD, [base, operand(i64, Immediate.signed(12))])
    for t in (i8, i16, i32, i64, f16, f32, f64):
        yield from _accesses(t, features)
    yield from _atomics(i32)
    yield from _atomics(i64)
