"""Strict comparisons of floats."""

from __future__ import annotations

from typing import TYPE_CHECKING

from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import f32, f64, i1, i32, i128
from egraph_backend.machine.code import Copy, Pseudo, Register

from ..float_codes import float_mask
from ..instructions.operands import BANKS, CC, FLOAT_BANKS, VECTOR_BANKS
from ..instructions.quads import PAIR
from .steps import Opaque
from .storage import read_code

if TYPE_CHECKING:
    from .lowering import SystemZLowering

_LETTERS = {f32: "E", f64: "D", i128: "X"}


def compare(code: SystemZLowering, a: Term, b: Term, condition: str, *, signals: bool) -> Term:
    t, state = a.type, Register(CC)
    held = [code.plan.need(x, VECTOR_BANKS.get(t) or BANKS[t]) for x in (a, b)]
    operands = tuple(Register(FLOAT_BANKS.get(t, PAIR)) for _ in held)
    for operand, register in zip(operands, held, strict=True):
        code.plan.line(Copy((operand,), (register,)))
    opcode, syntax = f"{'K' if signals else 'C'}{_LETTERS[t]}BR", "{0}, {1}, implicit $fpc"
    code.plan.line(Pseudo((state,), operands, opcode=opcode, syntax=syntax, detail=Opaque(opcode)))
    number = read_code(code, state) >> 28
    return (const(float_mask(condition).accepted, i32) << number >> 3).trunc(i1)
