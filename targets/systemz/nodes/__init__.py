"""SystemZ's target nodes, each with its meaning."""

from collections.abc import Callable, Iterator
from typing import Annotated

from egraph_backend.ir import core, floats, ieee, integers
from egraph_backend.ir.core import SELECT, SHIFT_LEFT, SHIFT_RIGHT, UNSPECIFIED
from egraph_backend.ir.integers import ROTL, concatenate
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.operation import Operation, Signature, gives, operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f32, f64, flags, i8, i32, i128, integer
from egraph_backend.rewrite import I8, I32, I64, I128

from ..ccmask import BORROW, CARRY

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


@operation()
def CC_NUMBER(state: CC) -> Term:
    """The condition code as a number from 0 to 3, as an intrinsic returns it."""
    return state.bitcast(cc.as_int).zext(32)


@operation()
def CC_ORDER(state: CC) -> Term:
    """The condition code sign-extended, as a result of `memcmp`: 0, 1 or -2."""
    return state.bitcast(cc.as_int).sext(32)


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
        """Only the low six bits of the amount count, at 32 bits as at 64."""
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
    """A rotation and a mask: the normal form of a chain of constant shifts and masks.

    RISBG computes it if the mask is one run of ones.
    """
    return ROTL(a, amount) & mask


@operation()
def RISBG(into: Term, a: I64, amount: I64, mask: I64) -> Term:
    return into & ~mask.trunc(into.type) | ROTATE_AND(a, amount, mask).trunc(into.type)


@operation(result=lambda state, base, offset, selectors: selectors)
def GATHER_BYTES(state: Term, base: I64, offset: I64, selectors: Term) -> Term:
    """The normal form of byte loads that are shifted and joined.

    Each byte of `selectors` gives one byte of the result: 0 for a zero, or `n` for the byte at
    `base + offset + n - 1`.
    """
    chosen = (selectors.field(start, 8) for start in range(0, selectors.width, 8))
    return concatenate(
        *(SELECT(n.eq(0), 0, LOAD(state, base + (offset + (n - 1).zext(64)), i8)) for n in chosen)
    )


@operation()
def POPCNT(a: I64) -> Term:
    """The count of each byte, in that byte."""
    return concatenate(*(core.CTPOP(a.field(offset, 8)) for offset in range(0, 64, 8)))


@operation()
def FLOGR(a: I64) -> Term:
    """The leading zeros in the high half, and the operand less its highest bit in the low."""
    count = core.CTLZ(a)
    return core.BUILD_PAIR(a & ~SHIFT_RIGHT(1 << 63, count), count)


@operation()
def ODD(pair: I128) -> Term:
    """The low half of a register pair.

    This node and the next three mean what the generic operations on i128 do, but the rules for i128
    do not rewrite them.
    """
    return pair.lo


@operation()
def EVEN(pair: I128) -> Term:
    return pair.hi


@operation()
def IN_ODD(a: I64) -> Term:
    return a.anyext(128)


@operation()
def REGISTER_PAIR(odd: I64, even: I64) -> Term:
    return core.BUILD_PAIR(odd, even)


def _product(name: str, high: Operation) -> Operation:
    @operation(name=name)
    def node(a: I64, b: I64) -> Term:
        return core.BUILD_PAIR(a * b, high(a, b))

    return node


UMUL_LOHI64, SMUL_LOHI64 = (
    _product("umul_lohi64", integers.MULHU),
    _product("smul_lohi64", integers.MULHS),
)


@operation(result=gives(i128))
def SDIVREM64(pair: I128, b: I64) -> Term:
    """In all four division nodes, the quotient is the pair's low half and the remainder its high
    half."""
    return core.BUILD_PAIR(integers.SDIV(pair.lo, b), integers.SREM(pair.lo, b))


@operation(result=gives(i128))
def SDIVREM32(pair: I128, b: I32) -> Term:
    return SDIVREM64(pair, b.sext(64))


def _long_division(high: Term, low: Term, b: Term) -> list[Term]:
    """The quotient and remainder of a double-width dividend.

    They are open if the quotient does not fit. The case of a zero high half is there to spare the
    prover a wide division.
    """
    whole, wide = core.BUILD_PAIR(low, high), b.zext(2 * b.width)
    return [
        UNSPECIFIED(high.uge(b), SELECT(high.eq(0), divide(low, b), divide(whole, wide).lo))
        for divide in (core.QUOTIENT, core.REMAINDER)
    ]


@operation(result=gives(i128))
def UDIVREM64(pair: I128, b: I64) -> Term:
    return concatenate(*_long_division(pair.hi, pair.lo, b))


@operation(result=gives(i128))
def UDIVREM32(pair: I128, b: I32) -> Term:
    """Only the low word of each register takes part."""
    quotient, remainder = _long_division(pair.hi.lo, pair.lo.lo, b)
    return concatenate(quotient, pair.lo.hi, remainder, pair.hi.hi)


@operation()
def CS_CC(found: Term, expected: Term) -> Term:
    """The code that compare-and-swap sets."""
    return code((found.eq(expected), 0), otherwise=1)


COMPARED_LENGTHS = range(1, 33)


@operation(result=gives(cc))
def COMPARE_BYTES(state: Term, p: I64, q: I64, length: int) -> Term:
    """Compares two blocks of memory by their first differing byte.

    CLC does so for `COMPARED_LENGTHS`.
    """
    t = integer(8 * length)
    return ICMP(LOAD(state, p, t), LOAD(state, q, t), "u")


@operation()
def FCMP(a: Term, b: Term) -> Term:
    less, greater = ieee.IEEE_LESS(a, b), ieee.IEEE_LESS(b, a)
    return code((ieee.IEEE_EQUAL(a, b), 0), (less, 1), (greater, 2), otherwise=3)


def data_class(a: Term) -> Term:
    """The class of a float, as one bit of 12.

    From the highest: zero, normal, subnormal, infinity, quiet NaN and signalling NaN, each first
    positive and then negative.
    """
    t, bits = a.type, floats.bits_of(a)
    size, infinity = bits & t.sign_bit - 1, ieee.infinity(t)
    result = const(8, i32)
    for limit, bit in (
        (ieee.quiet_nan(t), 2),
        (infinity + 1, 32),
        (infinity, 512),
        (1 << ieee.FRACTION_BITS[t.width], 128),
        (1, 2048),
    ):
        result = SELECT(size.ult(limit), bit, result)
    return SELECT(bits.slt(0), result >> 1, result)


@operation(result=gives(cc))
def TDC(a: Term, mask: I64) -> Term:
    """Test data class."""
    return code(((data_class(a) & mask.lo).ne(0), 1), otherwise=0)


@operation(
    lanewise=True,
    result=lambda _, to: to,
    signatures=lambda t: [((f.with_lanes(t.lanes),), (t,)) for f in (f32, f64)],
)
def TO_FIXED(a: Term, to: Type) -> Term:
    """The signed conversion saturates, and takes a NaN to the least value."""
    return SELECT(floats.is_nan(a), to.sign_bit, floats.FP_TO_SINT_SAT(a, to))


@operation()
def WITH_LOW(a: I64, low: I32) -> Term:
    """An instruction on words leaves the high half of its register as it was."""
    return concatenate(low, a.hi)
