"""Comparisons, branches and selects. There is no flag: each compares two whole registers."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir.core import SELECT
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f32, f64, i1, i32, i64
from egraph_backend.machine import BRANCH, Immediate, Instruction

from .integers import LOGIC
from .operands import BIT, FPR, GPR, IMMEDIATE, R, operand, same

_TESTS = {
    "BEQ": Term.eq,
    "BNE": Term.ne,
    "BLT": Term.slt,
    "BGE": Term.sge,
    "BLTU": Term.ult,
    "BGEU": Term.uge,
}
"""In the order in which LLVM numbers them."""
_SELECTED = ((i64, GPR), (i32, GPR), (i1, BIT), (f32, FPR[f32]), (f64, FPR[f64]))


def _comparisons() -> Iterator[Instruction]:
    for suffix, less in (("", Term.slt), ("U", Term.ult)):
        yield Instruction(f"SLTI{suffix}", less, [R[i64], IMMEDIATE[i64]], BIT)
        yield Instruction(f"SLT{suffix}", less, [R[i64], R[i64]], BIT)
    yield Instruction("SLTIU", lambda a: a.eq(0), [R[i64]], BIT, syntax="{0}, 1")
    yield Instruction("SLTU", lambda a: a.ne(0), [R[i64]], BIT, syntax="$x0, {0}")


def _bits() -> Iterator[Instruction]:
    bit, number = R[i1], operand(i1, Immediate.unsigned(1))
    for opcode, meaning in LOGIC.items():
        yield Instruction(opcode, meaning, [bit, bit], BIT, size=2)
    yield Instruction("XORI", lambda c: ~c, [bit], BIT, syntax="{0}, 1")
    yield Instruction("ADDI", same, [number], BIT, syntax="$x0, {0}", size=2)
    yield Instruction("ANDI", same, [operand(i1, GPR)], BIT, syntax="{0}, 1", size=2)
    yield Instruction("COPY", same, [bit], GPR, count=0, size=0)
    yield Instruction("COPY", lambda c: c.zext(i64), [bit], GPR, count=0, size=0)
    yield Instruction("SUB", lambda c: c.sext(i64), [bit], GPR, syntax="$x0, {0}")
    yield Instruction("ADDI", lambda c: (~c).sext(i64), [bit], GPR, syntax="{0}, -1", size=2)


def _select(test: Callable[[Term, Term], Term], a: Term, b: Term, x: Term, y: Term) -> Term:
    return SELECT(test(a, b), x, y)


def _selects() -> Iterator[Instruction]:
    """LLVM's pseudo becomes a branch around a move, at times with another move before it."""
    for t, bank in _SELECTED:
        opcode, arms = f"Select_{bank.name.upper()}_Using_CC_GPR", [operand(t, bank)] * 2
        form = partial(Instruction, opcode, results=bank, count=2.25, size=6, latency=3)
        for number, test in enumerate(_TESTS.values()):
            syntax = f"{{0}}, {{1}}, {number}, {{2}}, {{3}}"
            yield form(partial(_select, test), [R[i64], R[i64], *arms], syntax=syntax)
        yield form(SELECT, [R[i1], *arms], syntax="{0}, $x0, 1, {1}, {2}")
        yield form(lambda c, x, y: SELECT(~c, x, y), [R[i1], *arms], syntax="{0}, $x0, 0, {1}, {2}")


def instructions() -> Iterator[Instruction]:
    for opcode, test in _TESTS.items():
        yield Instruction(opcode, test, [R[i64], R[i64]], BRANCH)
    yield Instruction("BNE", same, [R[i1]], BRANCH, syntax="{0}, $x0, {target}")
    yield Instruction("BEQ", lambda c: ~c, [R[i1]], BRANCH, syntax="{0}, $x0, {target}")
    yield from _comparisons()
    yield from _bits()
    yield from _selects()
