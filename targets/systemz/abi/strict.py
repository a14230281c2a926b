"""Strict comparisons of floats."""

from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import f32, f64, i1, i32, i128
from egraph_backend.machine.code import Copy, Pseudo, Register
from egraph_backend.machine.hosted import HostedBuilder

from ..float_codes import float_mask
from ..instructions.operands import BANKS, CC, FLOAT_BANKS, VECTOR_BANKS
from ..instructions.quads import PAIR
from .steps import Opaque
from .storage import read_code

_LETTERS = {f32: "E", f64: "D", i128: "X"}


def compare(builder: HostedBuilder, a: Term, b: Term, condition: str, *, signals: bool) -> Term:
    t, state = a.type, Register(CC)
    held = [builder.plan.need(x, VECTOR_BANKS.get(t) or BANKS[t]) for x in (a, b)]
    operands = tuple(Register(FLOAT_BANKS.get(t, PAIR)) for _ in held)
    for operand, register in zip(operands, held, strict=True):
        builder.plan.add(Copy((operand,), (register,)))
    opcode, syntax = f"{'K' if signals else 'C'}{_LETTERS[t]}BR", "{0}, {1}, implicit $fpc"
    builder.plan.add(
        Pseudo((state,), operands, opcode=opcode, syntax=syntax, detail=Opaque(opcode))
    )
    number = read_code(builder, state) >> 28
    return (const(float_mask(condition).accepted, i32) << number >> 3).trunc(i1)
