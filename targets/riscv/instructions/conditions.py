"""Comparisons, branches and selects. There is no flag: each compares two whole registers."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir.core import SELECT
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f32, f64, i1, i32, i64
from egraph_backend.machine import BRANCH, Bank, Immediate, Instruction
from egraph_backend.machine.code import Apply, Copy, MachineInstr, Register

from ..features import FUSED_MOVES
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
_NONZERO = Bank("gprnox0", i64)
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
    # A clean bit clears what lies above the other operand.
    yield Instruction("AND", LOGIC["AND"], [operand(i1, GPR), bit], BIT, size=2)
    yield Instruction("XORI", lambda c: ~c, [bit], BIT, syntax="{0}, 1")
    yield Instruction("ADDI", same, [number], BIT, syntax="$x0, {0}", size=2)
    yield Instruction("ANDI", same, [operand(i1, GPR)], BIT, syntax="{0}, 1", size=2)
    yield Instruction("COPY", same, [bit], GPR, count=0, size=0)
    yield Instruction("COPY", lambda c: c.zext(i64), [bit], GPR, count=0, size=0)
    yield Instruction("SUB", lambda c: c.sext(i64), [bit], GPR, syntax="$x0, {0}")
    yield Instruction("ADDI", lambda c: (~c).sext(i64), [bit], GPR, syntax="{0}, -1", size=2)


def _select(test: Callable[[Term, Term], Term], a: Term, b: Term, x: Term, y: Term) -> Term:
    return SELECT(test(a, b), x, y)


def _through_nonzero(instr: Apply) -> Iterator[MachineInstr]:
    yield Apply((result := Register(_NONZERO),), instr.operands, instruction=instr.instruction)
    yield Copy(instr.results, (result,))


def _selects(t: Type, bank: Bank, *, fuses: bool) -> Iterator[Instruction]:
    """LLVM's pseudos become a branch around a move, at times with another move before it."""
    form = partial(Instruction, results=bank, count=2.25, size=6)
    if fuses and t.is_int:  # This one keeps the two together, and takes the other arm first.
        form, order = partial(form, "PseudoCCMOVGPRNoX0", expand=_through_nonzero), -1
        arms = [operand(t, bank, register_class=_NONZERO.name)] * 2
    else:
        form, order = partial(form, f"Select_{bank.name.upper()}_Using_CC_GPR"), 1
        arms = [operand(t, bank)] * 2
    for number, test in enumerate(_TESTS.values()):
        syntax = ", ".join(["{0}, {1}", str(number), *["{2}", "{3}"][::order]])
        yield form(partial(_select, test), [R[i64], R[i64], *arms], syntax=syntax)
    for number, meaning in enumerate((lambda c, x, y: SELECT(~c, x, y), SELECT)):
        syntax = ", ".join(["{0}, $x0", str(number), *["{1}", "{2}"][::order]])
        yield form(meaning, [R[i1], *arms], syntax=syntax)


def instructions(features: frozenset[str]) -> Iterator[Instruction]:
    for opcode, test in _TESTS.items():
        yield Instruction(opcode, test, [R[i64], R[i64]], BRANCH)
    yield Instruction("BNE", same, [R[i1]], BRANCH, syntax="{0}, $x0, {target}")
    yield Instruction("BEQ", lambda c: ~c, [R[i1]], BRANCH, syntax="{0}, $x0, {target}")
    yield from _comparisons()
    yield from _bits()
    for t, bank in _SELECTED:
        yield from _selects(t, bank, fuses=FUSED_MOVES in features)
