"""Arithmetic and logic in general registers and in memory."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from egraph_backend.ir import integers
from egraph_backend.ir.core import ADD, AND, MUL, OR, SUB, XOR
from egraph_backend.ir.integers import ADDCARRY, MULHS, MULHU, SUBCARRY
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i8, i16, i32, i64
from egraph_backend.machine import EFFECT, Bank, Immediate, Instruction
from egraph_backend.machine.costs import TIE_BREAK
from egraph_backend.machine.tables import both, is_not_atomic, operand

from ..nodes import (
    ADC_FLAGS,
    ADD_FLAGS,
    IMUL_FLAGS,
    MUL_FLAGS,
    SBB_FLAGS,
    SUB_FLAGS,
    Code,
    eflags,
    holds,
)
from .operands import (
    DEAD_FLAGS,
    EXTENDED,
    FLAGS,
    GR32,
    GR64,
    PLACE,
    S32,
    WIDE,
    as_word,
    bank_of,
    forms,
    low_part,
    reg,
    steps,
    sums,
)

_BINARY = {"ADD": ADD, "SUB": SUB, "AND": AND, "OR": OR, "XOR": XOR}
_UNARY: dict[str, Callable[[Term], Term]] = {
    "INC": lambda a: a + 1,
    "DEC": lambda a: a + -1,
    "NEG": Term.__neg__,
    "NOT": Term.__invert__,
}
_LOW_MASK = Immediate("u32", lambda c, _: c >> 31 == 1, lambda c, _: i32.signed(c))


def _flags_of(unary: Callable[[Term], Term]) -> list[Bank]:
    return [] if unary is Term.__invert__ else [FLAGS]


def immediate_suffix(t: Type) -> str:
    return "i32" if t is i64 else "i"


def _binary(
    stem: str, t: Type, meaning: Callable[..., Any], results: Any, **options: Any
) -> Iterator[Instruction]:
    """With a register, memory or an immediate as the second operand."""
    in_register, in_memory = forms(f"{stem}{t.bits}r?", meaning, [reg(t)] * 2, results, **options)
    in_memory.tied = 0
    opcode = f"{stem}{t.bits}r{immediate_suffix(t)}"
    yield from (in_register, in_memory)
    yield Instruction(opcode, meaning, [reg(t), operand(t, S32)], results, **options)


def _arithmetic(t: Type) -> Iterator[Instruction]:
    """A sum is not tied: where its operand lives on, llc makes it a `lea`."""
    bank = bank_of(t)
    for stem, meaning in _BINARY.items():
        tied = None if meaning is ADD else 0
        yield from _binary(stem, t, meaning, bank, clobbers=[FLAGS], tied=tied, size=3)
    for stem, unary in _UNARY.items():
        yield Instruction(
            f"{stem}{t.bits}r", unary, [reg(t)], bank, size=3,
            clobbers=_flags_of(unary), tied=None if stem in ("INC", "DEC") else 0,
        )  # fmt: skip
    for stem, value, flags in (("ADD", ADD, ADD_FLAGS), ("SUB", SUB, SUB_FLAGS)):
        yield from _binary(stem, t, both(value, flags), [bank, FLAGS], tied=0)
    yield Instruction(
        f"NEG{t.bits}r", lambda a: (-a, SUB_FLAGS(0, a)), [reg(t)], [bank, FLAGS], tied=0
    )


def _chained(
    value: Operation, flags: Operation, a: Term, b: Term, state: Term
) -> tuple[Term, Term]:
    return value(a, b, holds(state, Code.B)), flags(a, b, state)


def _carries(t: Type) -> Iterator[Instruction]:
    bank, state = bank_of(t), reg(eflags)
    for stem, value, flags in (("ADC", ADDCARRY, ADC_FLAGS), ("SBB", SUBCARRY, SBB_FLAGS)):
        form = partial(
            forms, meaning=partial(_chained, value, flags), results=[bank, FLAGS], tied=0
        )
        yield from form(f"{stem}{t.bits}r?", operands=[reg(t), reg(t), state], at=1)
        yield from form(
            f"{stem}{t.bits}r{immediate_suffix(t)}", operands=[reg(t), operand(t, S32), state]
        )
    counting: list[tuple[str, int, Callable[[Term, Term], Term]]] = [
        ("ADC", 0, lambda a, f: a + holds(f, Code.B).zext(t)),
        ("SBB", 0, lambda a, f: a - holds(f, Code.B).zext(t)),
        ("SBB", 0, lambda a, f: a + holds(f, Code.B).sext(t)),
        ("SBB", -1, lambda a, f: a + holds(f, Code.AE).zext(t)),
        ("ADC", -1, lambda a, f: a - holds(f, Code.AE).zext(t)),
    ]
    for stem, number, meaning in counting:
        yield Instruction(
            f"{stem}{t.bits}r{immediate_suffix(t)}", meaning, [reg(t), state], bank,
            syntax=f"{{0}}, {number}", clobbers=[FLAGS], tied=0,
        )  # fmt: skip
    yield Instruction(
        f"SETB_C{t.bits}r", lambda f: holds(f, Code.B).sext(t), [state], bank, clobbers=[FLAGS]
    )


def _products(t: Type) -> Iterator[Instruction]:
    bank = bank_of(t)
    yield from forms(f"IMUL{t.bits}r?", MUL, [reg(t)] * 2, bank, clobbers=[FLAGS], tied=0)
    opcode = f"IMUL{t.bits}r?{immediate_suffix(t)}"
    yield from forms(opcode, MUL, [reg(t), operand(t, S32)], bank, clobbers=[FLAGS], at=0)
    flagged = both(MUL, IMUL_FLAGS)
    yield from forms(f"IMUL{t.bits}rr", flagged, [reg(t)] * 2, [bank, FLAGS], tied=0, size=5)


def _wide_products() -> Iterator[Instruction]:
    """One factor is in a fixed register, which often takes a move."""
    form = partial(Instruction, operands=[reg(i64)] * 2, count=1.5)
    yield form(
        "MULX64rr", lambda a, b: (MULHU(a, b), a * b), results=[GR64, GR64],
        expand=steps("$rdx = COPY {0}", "r0, r1 = MULX64rr {1}, implicit $rdx"), size=5,
    )  # fmt: skip
    yield form(
        "MULX64Hrr", MULHU, results=GR64,
        expand=steps("$rdx = COPY {0}", "r0 = MULX64Hrr {1}, implicit $rdx"),
    )  # fmt: skip
    signed = f"IMUL64r {{1}}, implicit-def $rax, implicit-def $rdx, {DEAD_FLAGS}, implicit $rax"
    yield form(
        "IMUL64r", lambda a, b: (MULHS(a, b), a * b), results=[GR64, GR64], clobbers=[FLAGS],
        expand=steps("$rax = COPY {0}", signed, "r0 = COPY $rdx", "r1 = COPY $rax"),
    )  # fmt: skip


def _divisions(t: Type) -> Iterator[Instruction]:
    """The dividend is twice as wide, in rdx and rax, which then get the remainder and quotient."""
    low, high = ("$rax", "$rdx") if t is i64 else ("$eax", "$edx")
    defs = f"implicit-def {low}, implicit-def {high}"
    zeros = [f"zero:gr32 = MOV32r0 {DEAD_FLAGS}", "$edx = COPY {zero}"]
    if t is i64:
        zeros[1:] = ["wide:gr64 = SUBREG_TO_REG 0, {zero}, %subreg.sub_32bit", "$rdx = COPY {wide}"]
    signs = [f"{'CQO' if t is i64 else 'CDQ'} {defs}, implicit {low}"]
    for stem, above, quotient, remainder in (
        ("DIV", zeros, integers.UDIV, integers.UREM),
        ("IDIV", signs, integers.SDIV, integers.SREM),
    ):
        divide = f"{stem}{t.bits}r {{1}}, {defs}, {DEAD_FLAGS}, implicit {low}, implicit {high}"
        lines = (f"{low} = COPY {{0}}", *above, divide, f"r0 = COPY {low}", f"r1 = COPY {high}")
        yield Instruction(
            f"{stem}{t.bits}r", both(quotient, remainder), [reg(t)] * 2,
            [bank_of(t)] * 2, clobbers=[FLAGS], expand=steps(*lines), count=3,
        )  # fmt: skip


def _narrow_sums(t: Type) -> Iterator[Instruction]:
    """Sums of bytes and halfwords, for their flags. A sum alone is done at 32 bits."""
    for stem, value, flags in (("ADD", ADD, ADD_FLAGS), ("SUB", SUB, SUB_FLAGS)):
        opcode = f"{stem}{t.bits}rr"
        line = f"sum:gr{t.bits} = {opcode} {{0}}, {{1}}, implicit-def $eflags"
        yield Instruction(
            opcode, both(value, flags), [reg(t)] * 2, [GR32, FLAGS], tied=0, size=8,
            expand=steps(line, *as_word("sum", t)),
        )  # fmt: skip


def _unsigned_product(t: Type) -> Instruction:
    low, high = ("$rax", "$rdx") if t is i64 else ("$eax", "$edx")
    results = f"implicit-def {low}, implicit-def dead {high}, implicit-def $eflags"
    lines = (
        f"{low} = COPY {{0}}",
        f"MUL{t.bits}r {{1}}, {results}, implicit {low}",
        f"r0 = COPY {low}",
    )
    return Instruction(
        f"MUL{t.bits}r", both(MUL, MUL_FLAGS), [reg(t)] * 2, [bank_of(t), FLAGS],
        expand=steps(*lines), count=2,
    )  # fmt: skip


def _updated(t: Type, update: Callable[..., Term], p: Term, m: Term, *operands: Term) -> Term:
    return STORE(m, p, update(LOAD(m, p, t), *operands))


def _in_memory(t: Type) -> Iterator[Instruction]:
    """Read-modify-write forms.

    Each loses a tie, so that a value which is also used elsewhere is not computed twice.
    """
    form = partial(Instruction, results=EFFECT, accepts=is_not_atomic, count=1 + TIE_BREAK)
    for stem, meaning in _BINARY.items():
        for suffix, second in (("r", reg(t)), (immediate_suffix(t), operand(t, S32))):
            opcode = f"{stem}{t.bits}m{suffix}"
            yield form(opcode, partial(_updated, t, meaning), [*PLACE, second], clobbers=[FLAGS])
    for stem, unary in _UNARY.items():
        yield form(
            f"{stem}{t.bits}m", partial(_updated, t, unary), PLACE, clobbers=_flags_of(unary)
        )


def instructions() -> Iterator[Instruction]:
    for t in (i32, i64):
        yield from _arithmetic(t)
        yield from _carries(t)
        yield from _products(t)
        yield from _divisions(t)
        yield _unsigned_product(t)
    yield from _wide_products()
    yield from (*_narrow_sums(i8), *_narrow_sums(i16))
    for t in (i8, i16, i32, i64):
        yield from _in_memory(t)
    for meaning, operands, syntax in sums(
        operand(i32, WIDE), operand(i32, WIDE, register_class="gr64_nosp")
    )[2:]:
        yield Instruction("LEA64_32r", meaning, operands, GR32, syntax=syntax, size=6)
    lines = (*low_part(0, i64, 32), f"low:gr32 = AND32ri {{part}}, {{1}}, {DEAD_FLAGS}", EXTENDED)
    yield Instruction(
        "AND32ri", AND, [reg(i64), operand(i64, _LOW_MASK)], GR64, clobbers=[FLAGS], tied=0, size=6,
        expand=steps(*lines),
    )  # fmt: skip
