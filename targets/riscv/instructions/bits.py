"""Bit manipulation: Zba makes addresses, Zbb has the basic operations, and Zbs takes one bit."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir import core, integers
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i8, i16, i32, i64
from egraph_backend.machine import Immediate, Instruction

from ..features import ZBA, ZBB, ZBS
from ..nodes import ORC_B
from .operands import AMOUNT, GPR, R, operand, same, sized

_BACKWARDS = Immediate("backwards", AMOUNT.fits, lambda n, t: -n % t.width)
_SET = Immediate("bit", lambda c, t: c.bit_count() == 1, lambda c, t: c.bit_length() - 1)
_CLEAR = Immediate(
    "hole", lambda c, t: _SET.fits(c ^ t.mask, t), lambda c, t: _SET.encode(c ^ t.mask, t)
)
_INVERTING: dict[str, Callable[[Term, Term], Term]] = {
    "ANDN": lambda a, b: a & ~b,
    "ORN": lambda a, b: a | ~b,
    "XNOR": lambda a, b: ~(a ^ b),
}
_EXTREMES = {
    "MIN": integers.SMIN,
    "MAX": integers.SMAX,
    "MINU": integers.UMIN,
    "MAXU": integers.UMAX,
}
_ON_ONE_BIT: dict[str, Callable[[Term, Term], Term]] = {
    "BSET": lambda a, n: a | 1 << n,
    "BCLR": lambda a, n: a & ~(1 << n),
    "BINV": lambda a, n: a ^ 1 << n,
    "BEXT": lambda a, n: a >> n & 1,
}


def _scaled_sum(shift: int, a: Term, b: Term) -> Term:
    return (a.zext(b.type) << shift if shift else a.zext(b.type)) + b


def _multiple(shift: int, a: Term) -> Term:
    return a * ((1 << shift) + 1)


def _zba() -> Iterator[Instruction]:
    form = partial(Instruction, results=GPR, needs=ZBA)
    for n in (1, 2, 3):
        yield from (form(f"SH{n}ADD", partial(_scaled_sum, n), [R[t], R[t]]) for t in (i64, i32))
        for t in (i64, i32):
            yield form(f"SH{n}ADD", partial(_multiple, n), [R[t]], syntax="{0}, {0}")
        yield form(f"SH{n}ADD_UW", partial(_scaled_sum, n), [R[i32], R[i64]])
    yield form("ADD_UW", partial(_scaled_sum, 0), [R[i32], R[i64]])
    yield form("ADD_UW", lambda a: a.zext(i64), [R[i32]], syntax="{0}, $x0")
    yield form("SLLI_UW", lambda a, n: a.zext(i64) << n, [R[i32], operand(i64, AMOUNT)])


def _zbb() -> Iterator[Instruction]:
    form = partial(Instruction, results=GPR, needs=ZBB)
    for t in (i64, i32):
        yield from (form(opcode, meaning, [R[t], R[t]]) for opcode, meaning in _INVERTING.items())
        for stem, count in (("CLZ", core.CTLZ), ("CTZ", integers.CTTZ), ("CPOP", core.CTPOP)):
            yield from sized(stem, t, count, [R[t]], needs=ZBB)
        for stem, turn, kind in (
            ("ROL", integers.ROTL, _BACKWARDS),
            ("ROR", integers.ROTR, AMOUNT),
        ):
            yield from sized("RORI", t, turn, [R[t], operand(t, kind)], needs=ZBB)
            yield from sized(stem, t, turn, [R[t], R[t]], needs=ZBB)
        yield form("ZEXT_H_RV64", lambda a: a.low(16), [R[t]])
    yield from (form(opcode, meaning, [R[i64], R[i64]]) for opcode, meaning in _EXTREMES.items())
    yield form("SEXT_B", lambda a: a.sext(i64), [R[i8]])
    yield form("SEXT_H", lambda a: a.sext(i64), [R[i16]])
    yield form("REV8_RV64", integers.BSWAP, [R[i64]])
    yield form("ORC_B", ORC_B, [R[i64]])


def _in_register(meaning: Callable[[Term, Term], Term], a: Term, n: Term) -> Term:
    """On a word, a bit past the 32nd is one of the arbitrary ones."""
    return meaning(a.anyext(i64), n.zext(i64) & 63).trunc(a.type)


def _at_amount(meaning: Callable[[Term, Term], Term], a: Term, n: Term) -> Term:
    return meaning(a, n.zext(a.type))


def _zbs(t: Type) -> Iterator[Instruction]:
    form = partial(Instruction, results=GPR, needs=ZBS)
    for amount in dict.fromkeys((t, i32)):
        for opcode, meaning in _ON_ONE_BIT.items():
            exact, loose = partial(_in_register, meaning), partial(_at_amount, meaning)
            yield form(opcode, exact, [R[t], R[amount]], covers=[loose])
        yield form(
            "BSET", lambda n: (const(1, i64) << (n.zext(i64) & 63)).trunc(t), [R[amount]],
            covers=[lambda n: 1 << n.zext(t)], syntax="$x0, {0}",
        )  # fmt: skip
    yield form("BSETI", core.OR, [R[t], operand(t, _SET)])
    yield form("BINVI", core.XOR, [R[t], operand(t, _SET)])
    yield form("BCLRI", core.AND, [R[t], operand(t, _CLEAR)])
    yield form("BEXTI", _ON_ONE_BIT["BEXT"], [R[t], operand(t, AMOUNT)])


def instructions() -> Iterator[Instruction]:
    yield from _zba()
    yield from _zbb()
    yield from _zbs(i64)
    yield from _zbs(i32)
    yield Instruction("BSETI", same, [operand(i64, _SET)], GPR, syntax="$x0, {0}", needs=ZBS)
