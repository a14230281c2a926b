"""The base integer instructions, and those that multiply and divide."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from egraph_backend.ir import core, integers
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i8, i32, i64
from egraph_backend.machine import Instruction

from .operands import AMOUNT, GPR, IMMEDIATE, SLOT, R, chained, operand, sized

LOGIC = {"AND": core.AND, "OR": core.OR, "XOR": core.XOR}
_SHIFTS = {"SLL": integers.SHL, "SRL": integers.SRL, "SRA": integers.SRA}
_DIVISIONS = {
    "DIV": integers.SDIV,
    "DIVU": integers.UDIV,
    "REM": integers.SREM,
    "REMU": integers.UREM,
}


def _shifts(stem: str, shift: Operation, t: Type) -> Iterator[Instruction]:
    """Only the low bits of the amount are read, so a narrower one needs no extension."""
    yield from sized(f"{stem}I", t, shift, [R[t], operand(t, AMOUNT)], size=2 if t is i64 else 4)
    for narrow in dict.fromkeys((t, i32, i8)):
        yield from sized(
            stem, t, lambda a, n: shift(a, n.zext(t) & t.width - 1), [R[t], R[narrow]],
            covers=[lambda a, n: shift(a, n.zext(t))],
        )  # fmt: skip


def _at(t: Type) -> Iterator[Instruction]:
    def binary(stem: str, meaning: Callable[..., Term], **options: Any) -> Iterator[Instruction]:
        return sized(stem, t, meaning, [R[t], R[t]], **options)

    base = operand(t, GPR, SLOT) if t is i64 else operand(t, GPR)
    yield from sized("ADDI", t, core.ADD, [base, IMMEDIATE[t]], size=2)
    yield from binary("ADD", core.ADD, size=2)
    yield from binary("SUB", core.SUB, size=2)
    yield from binary("MUL", core.MUL)
    for stem, meaning in _DIVISIONS.items():
        yield from binary(stem, meaning)
    for stem, meaning in LOGIC.items():
        size = 2 if stem == "AND" else 4
        yield Instruction(f"{stem}I", meaning, [R[t], IMMEDIATE[t]], GPR, size=size)
        yield Instruction(stem, meaning, [R[t], R[t]], GPR, size=2)
    for stem, shift in _SHIFTS.items():
        yield from _shifts(stem, shift, t)


def instructions() -> Iterator[Instruction]:
    yield from _at(i64)
    yield from _at(i32)
    for opcode, high in (("MULH", integers.MULHS), ("MULHU", integers.MULHU)):
        yield Instruction(opcode, high, [R[i64], R[i64]], GPR)
    yield Instruction("ADDIW", partial(Term.sext, to=i64), [R[i32]], GPR, syntax="{0}, 0", size=2)
    yield chained(
        partial(Term.zext, to=i64), operand(i32, GPR), GPR, "SLLI {0}, 32", "SRLI {0}, 32"
    )
