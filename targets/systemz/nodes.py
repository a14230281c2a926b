"""SystemZ's target nodes, each with its meaning."""

from collections.abc import Callable, Iterator
from typing import Annotated

from egraph_backend.ir import core, integers
from egraph_backend.ir.core import SELECT, SHIFT_LEFT, SHIFT_RIGHT, UNSPECIFIED
from egraph_backend.ir.integers import ROTL, concatenate
from egraph_backend.ir.operation import Operation, Signature, operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, flags, i8
from egraph_backend.rewrite import I8, I32, I64

from .ccmask import BORROW, CARRY

cc = flags(2)
CC = Annotated[Term, cc]


def code(*cases: tuple[Term, int], otherwise: int) -> Term:
    """The condition code of the first case that holds."""
    result = const(otherwise, 2)
    for condition, number in reversed(cases):
        result = SELECT(condition, const(number, 2), result)
    return result.bitcast(cc)


def _either_sign(t: Type) -> Iterator[Signature]:
    return (((t, t), (sign,)) for sign in "su")


@operation(signatures=_either_sign)
def ICMP(a: Term, b: Term, sign: str) -> Term:
    return code((a.eq(b), 0), (core.SETCC(a, b, f"{sign}lt"), 1), otherwise=2)


@operation()
def TM(a: Term, mask: Term) -> Term:
    """Test under mask. In a register, mixed bits give 2 if the highest of them is set."""
    set_bits = a & mask
    cases = [(set_bits.eq(0), 0), (set_bits.eq(mask), 3)]
    if a.type is not i8:
        cases.append((set_bits.ugt(set_bits ^ mask), 2))
    return code(*cases, otherwise=1)


@operation()
def BR_CCMASK(state: CC, mask: I8) -> Term:
    """Whether a branch on this `CCMask` is taken. It is open for a code that is not valid."""
    bits = SHIFT_LEFT(mask, state.bitcast(cc.as_int).zext(8))
    return UNSPECIFIED(bits.sge(0), bits.field(3, 1))


@operation()
def SELECT_CCMASK(state: CC, mask: I8, a: Term, b: Term) -> Term:
    return SELECT(BR_CCMASK(state, mask), a, b)


@operation()
def IPM(state: CC) -> Term:
    """The code in bits 28 and 29, under two zeros. The bits below are open."""
    return concatenate(UNSPECIFIED(1, const(0, 28)), state.bitcast(cc.as_int), const(0, 2))


def _signed_code(result: Term, overflow: Term) -> Term:
    return code((overflow, 3), (result.eq(0), 0), (result.slt(0), 1), otherwise=2)


def _logical_code(result: Term, carry: Term) -> Term:
    return concatenate(result.ne(0), carry).bitcast(cc)


@operation(commutative=True)
def SADDO_CC(a: Term, b: Term) -> Term:
    return _signed_code(a + b, integers.SADDO(a, b))


@operation()
def SSUBO_CC(a: Term, b: Term) -> Term:
    return _signed_code(a - b, integers.SSUBO(a, b))


@operation(commutative=True)
def SMULO_CC(a: Term, b: Term) -> Term:
    return _signed_code(a * b, integers.SMULO(a, b))


@operation(commutative=True)
def UADDO_CC(a: Term, b: Term) -> Term:
    return _logical_code(a + b, integers.UADDO(a, b))


@operation()
def USUBO_CC(a: Term, b: Term) -> Term:
    return _logical_code(a - b, ~a.ult(b))


@operation(commutative=True)
def ADDCARRY_CC(a: Term, b: Term, state: CC) -> Term:
    carry = BR_CCMASK(state, CARRY.term)
    return _logical_code(integers.ADDCARRY(a, b, carry), integers.UADDO_CARRY(a, b, carry))


@operation()
def SUBCARRY_CC(a: Term, b: Term, state: CC) -> Term:
    borrow = BR_CCMASK(state, BORROW.term)
    return _logical_code(integers.SUBCARRY(a, b, borrow), ~integers.USUBO_CARRY(a, b, borrow))


def _by_six_bits(name: str, shift: Callable[[Term, Term], Term]) -> Operation:
    @operation(name=name)
    def node(a: Term, amount: I32) -> Term:
        """The low six bits of the amount count, at either width."""
        return shift(a, (amount & 63).zext(a.type))

    return node


SHIFTS = {
    integers.SHL: _by_six_bits("shl6", SHIFT_LEFT),
    integers.SRL: _by_six_bits("srl6", SHIFT_RIGHT),
    integers.SRA: _by_six_bits("sra6", core.SHIFT_SIGNED),
    integers.ROTL: _by_six_bits("rotl6", ROTL),
}
"""By the generic operation that each implements."""


@operation()
def ROTATE_AND(a: Term, amount: Term, mask: Term) -> Term:
    """What a chain of constant shifts, rotations and masks comes to. RISBG takes some masks."""
    return ROTL(a, amount) & mask


@operation()
def RISBG(into: I64, a: I64, amount: I64, mask: I64) -> Term:
    return into & ~mask | ROTATE_AND(a, amount, mask)


@operation()
def POPCNT(a: I64) -> Term:
    """The count of each byte, in that byte."""
    return concatenate(*(core.CTPOP(a.field(offset, 8)) for offset in range(0, 64, 8)))


@operation()
def FLOGR(a: I64) -> Term:
    """The leading zeros in the high half, and the operand less its highest bit in the low."""
    count = core.CTLZ(a)
    return core.BUILD_PAIR(a & ~SHIFT_RIGHT(1 << 63, count), count)


def _product(name: str, high: Operation) -> Operation:
    @operation(name=name)
    def node(a: I64, b: I64) -> Term:
        return core.BUILD_PAIR(a * b, high(a, b))

    return node


UMUL_LOHI64, SMUL_LOHI64 = (
    _product("umul_lohi64", integers.MULHU),
    _product("smul_lohi64", integers.MULHS),
)
