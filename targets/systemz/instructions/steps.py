"""The forms that only the sequences of other instructions use, so that those can be proved."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir import quads
from egraph_backend.ir.core import BUILD_PAIR
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f32, f64, i32, i64, i128, integer
from egraph_backend.machine import Instruction, Operand

from ..float_codes import QUAD_FCMP
from .operands import BANKS, CC, FLOAT_BANKS, GR128, R
from .quads import PAIR

_QUAD = Operand(i128, PAIR)
_BINARY = {"A": quads.QUAD_ADD, "S": quads.QUAD_SUB, "M": quads.QUAD_MUL, "D": quads.QUAD_DIV}


def _rounded(t: Type, a: Term) -> Term:
    return quads.QUAD_ROUND(a, t).bitcast(integer(t.bits)).zext(i128) << 128 - t.bits


def _left_part(t: Type, a: Term) -> Term:
    return (a >> 128 - t.bits).trunc(t.bits).bitcast(t)


def _truncated(convert: Callable[..., Term], t: Type, a: Term) -> Term:
    return convert(a, t)


def _quads() -> Iterator[Instruction]:
    for letter, meaning in _BINARY.items():
        yield Instruction(f"{letter}XBR", meaning, [_QUAD] * 2, PAIR)
    yield Instruction("SQXBR", quads.QUAD_SQRT, [_QUAD], PAIR)
    yield Instruction("CXBR", QUAD_FCMP, [_QUAD] * 2, CC)
    for t, letter in ((f32, "E"), (f64, "D")):
        short, part = FLOAT_BANKS[t], f"{{0}}.subreg_h{t.bits}"
        yield Instruction(f"LX{letter}BR", quads.QUAD_EXTEND, [Operand(t, short)], PAIR)
        yield Instruction(f"L{letter}XBR", partial(_rounded, t), [_QUAD], PAIR)
        yield Instruction("COPY", partial(_left_part, t), [_QUAD], short, syntax=part)
    for t, size in ((i32, "F"), (i64, "G")):
        yield Instruction(f"CX{size}BR", quads.SINT_TO_QUAD, [R[t]], PAIR)
        yield Instruction(f"CXL{size}BR", quads.UINT_TO_QUAD, [R[t]], PAIR, syntax="0, {0}, 0")
        for opcode, convert, syntax in (  # The mode 5 rounds toward zero.
            (f"C{size}XBR", quads.QUAD_TO_SINT, "5, {0}"),
            (f"CL{size}XBR", quads.QUAD_TO_UINT, "5, {0}, 0"),
        ):
            whole = partial(_truncated, convert, t)
            yield Instruction(opcode, whole, [_QUAD], BANKS[t], syntax=syntax, clobbers=[CC])


def forms() -> Iterator[Instruction]:
    yield Instruction("PAIR128", lambda high, low: BUILD_PAIR(low, high), [R[i64]] * 2, GR128)
    yield from _quads()
