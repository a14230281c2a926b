"""ISD's integer operations, each defined by its meaning.

An operation with several results in LLVM is one operation a result here: `UADDO` is the overflow
bit alone, beside an `ADD`. An instruction may then deliver both.
"""

from collections.abc import Callable
from functools import reduce
from typing import Annotated

from .core import (
    BITREVERSE,
    BUILD_PAIR,
    CTLZ,
    QUOTIENT,
    REMAINDER,
    SELECT,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SHIFT_SIGNED,
    UNSPECIFIED,
    casts,
    require,
    same_int,
)
from .operation import Operation, operation
from .term import Term, const
from .types import Type, i1

_Bit = Annotated[Term, i1]
_lanewise = operation(lanewise=True)
_unary = operation(lanewise=True, result=same_int)
_commutative = operation(lanewise=True, commutative=True)


def concatenate(*parts: Term) -> Term:
    """Integers side by side, the first lowest."""
    return reduce(BUILD_PAIR, parts)


def low_mask(bits: Term) -> Term:
    """That many low bits set. A count past the width sets them all."""
    return ~SHIFT_LEFT(-1, bits)


def is_power_of_two(a: Term) -> Term:
    return a.is_power_of_two()


def in_signed_range(a: Term, bits: int) -> Term:
    return a.trunc(min(bits, a.width)).sext(a.type).eq(a)


def _shift(name: str, total: Operation) -> Operation:
    @operation(name=name, lanewise=True, result=same_int)
    def shift(a: Term, amount: Term) -> Term:
        """Open when the amount is the width or more."""
        return UNSPECIFIED(amount.uge(a.width), total(a, amount))

    return shift


SHL, SRL, SRA = _shift("shl", SHIFT_LEFT), _shift("srl", SHIFT_RIGHT), _shift("sra", SHIFT_SIGNED)


@operation(lanewise=True, signatures=casts)
def ANY_EXTEND(a: Term, to: Type) -> Term:
    """The high bits are open."""
    require(a.type.is_int and to.width > a.width, f"cannot any_extend {a.type} to {to}")
    high = SHIFT_SIGNED(a.sext(to), a.width).trunc(to.width - a.width)
    return BUILD_PAIR(a, UNSPECIFIED(1, high))


@operation()
def EXTRACT_ELEMENT(a: Term) -> Term:
    """The high half. The low half is a truncation."""
    require(same_int(a.type).width % 2 == 0, f"{a.type} has no halves")
    return SHIFT_RIGHT(a, a.width // 2).trunc(a.width // 2)


def _modulo_width(amount: Term) -> Term:
    width = amount.width
    return REMAINDER(amount, width) if width & width - 1 else amount & width - 1


@_unary
def FSHL(high: Term, low: Term, amount: Term) -> Term:
    n = _modulo_width(amount)
    return SHIFT_LEFT(high, n) | SHIFT_RIGHT(low, high.width - n)


@_unary
def FSHR(high: Term, low: Term, amount: Term) -> Term:
    n = _modulo_width(amount)
    return SHIFT_LEFT(high, high.width - n) | SHIFT_RIGHT(low, n)


@_unary
def ROTL(a: Term, amount: Term) -> Term:
    return FSHL(a, a, amount)


@_unary
def ROTR(a: Term, amount: Term) -> Term:
    return FSHR(a, a, amount)


@_commutative
def SMIN(a: Term, b: Term) -> Term:
    return SELECT(a.slt(b), a, b)


@_commutative
def SMAX(a: Term, b: Term) -> Term:
    return SELECT(a.slt(b), b, a)


@_commutative
def UMIN(a: Term, b: Term) -> Term:
    return SELECT(a.ult(b), a, b)


@_commutative
def UMAX(a: Term, b: Term) -> Term:
    return SELECT(a.ult(b), b, a)


@_lanewise
def ABS(a: Term) -> Term:
    return SELECT(a.slt(0), -a, a)


@_unary
def UDIV(a: Term, b: Term) -> Term:
    return UNSPECIFIED(b.eq(0), QUOTIENT(a, b))


@_unary
def UREM(a: Term, b: Term) -> Term:
    return UNSPECIFIED(b.eq(0), REMAINDER(a, b))


def _signed_division_is_open(a: Term, b: Term) -> Term:
    return b.eq(0) | a.eq(a.type.sign_bit) & b.eq(-1)


@_unary
def SDIV(a: Term, b: Term) -> Term:
    size = QUOTIENT(ABS(a), ABS(b))
    return UNSPECIFIED(_signed_division_is_open(a, b), SELECT((a ^ b).slt(0), -size, size))


@_unary
def SREM(a: Term, b: Term) -> Term:
    size = REMAINDER(ABS(a), ABS(b))
    return UNSPECIFIED(_signed_division_is_open(a, b), SELECT(a.slt(0), -size, size))


@_commutative
def MULHU(a: Term, b: Term) -> Term:
    return (a.zext(2 * a.width) * b.zext(2 * a.width)).hi


@_commutative
def MULHS(a: Term, b: Term) -> Term:
    return (a.sext(2 * a.width) * b.sext(2 * a.width)).hi


@_lanewise
def BSWAP(a: Term) -> Term:
    require(same_int(a.type).width % 16 == 0, f"cannot swap the bytes of {a.type}")
    return concatenate(*(SHIFT_RIGHT(a, n).trunc(8) for n in range(a.width - 8, -1, -8)))


@_unary
def CTTZ(a: Term) -> Term:
    return CTLZ(BITREVERSE(a))


@_unary
def CTLZ_ZERO_UNDEF(a: Term) -> Term:
    return UNSPECIFIED(a.eq(0), CTLZ(a))


@_unary
def CTTZ_ZERO_UNDEF(a: Term) -> Term:
    return UNSPECIFIED(a.eq(0), CTTZ(a))


@_commutative
def UADDO(a: Term, b: Term) -> Term:
    return (a + b).ult(a)


@_lanewise
def USUBO(a: Term, b: Term) -> Term:
    return a.ult(b)


@_commutative
def SADDO(a: Term, b: Term) -> Term:
    total = a + b
    return ((total ^ a) & (total ^ b)).slt(0)


@_lanewise
def SSUBO(a: Term, b: Term) -> Term:
    return ((a ^ b) & (a - b ^ a)).slt(0)


@_commutative
def UMULO(a: Term, b: Term) -> Term:
    return MULHU(a, b).ne(0)


@_commutative
def SMULO(a: Term, b: Term) -> Term:
    return MULHS(a, b).ne(SHIFT_SIGNED(a * b, a.width - 1))


@operation(commutative=True)
def ADDCARRY(a: Term, b: Term, carry: _Bit) -> Term:
    return a + b + carry.zext(a.type)


@operation(commutative=True)
def UADDO_CARRY(a: Term, b: Term, carry: _Bit) -> Term:
    """The carry out of ADDCARRY."""
    same_int(a.type, b.type)
    return SELECT(carry, ADDCARRY(a, b, carry).ule(a), UADDO(a, b))


@operation()
def SUBCARRY(a: Term, b: Term, borrow: _Bit) -> Term:
    return a - b - borrow.zext(a.type)


@operation()
def USUBO_CARRY(a: Term, b: Term, borrow: _Bit) -> Term:
    """The borrow out of SUBCARRY."""
    same_int(a.type, b.type)
    return SELECT(borrow, a.ule(b), a.ult(b))


def signed_limit(a: Term) -> Term:
    """The least signed value if `a` is negative, and else the greatest."""
    return SELECT(a.slt(0), const(a.type.sign_bit, a.type), a.type.sign_bit - 1)


@_commutative
def UADDSAT(a: Term, b: Term) -> Term:
    return SELECT(UADDO(a, b), -1, a + b)


@_lanewise
def USUBSAT(a: Term, b: Term) -> Term:
    return SELECT(USUBO(a, b), 0, a - b)


@_commutative
def SADDSAT(a: Term, b: Term) -> Term:
    return SELECT(SADDO(a, b), signed_limit(a), a + b)


@_lanewise
def SSUBSAT(a: Term, b: Term) -> Term:
    return SELECT(SSUBO(a, b), signed_limit(a), a - b)


@_unary
def USHLSAT(a: Term, amount: Term) -> Term:
    shifted = SHIFT_LEFT(a, amount)
    return UNSPECIFIED(amount.uge(a.width), SELECT(SHIFT_RIGHT(shifted, amount).eq(a), shifted, -1))


@_unary
def SSHLSAT(a: Term, amount: Term) -> Term:
    shifted = SHIFT_LEFT(a, amount)
    exact = SHIFT_SIGNED(shifted, amount).eq(a)
    return UNSPECIFIED(amount.uge(a.width), SELECT(exact, shifted, signed_limit(a)))


def _fixed_point(name: str, extend: Callable[[Term, int], Term], *, saturate: bool) -> Operation:
    signed = extend is Term.sext

    @operation(
        name=name,
        lanewise=True,
        commutative=True,
        signatures=lambda t: [((t, t), (s,)) for s in sorted({0, 1, t.width // 2, t.width})],
    )
    def multiply(a: Term, b: Term, scale: int) -> Term:
        """The product shifted down by `scale`. LLVM lets it round either way; this rounds down."""
        product = extend(a, 2 * a.width) * extend(b, 2 * a.width)
        exact = (SHIFT_SIGNED if signed else SHIFT_RIGHT)(product, scale)
        if not saturate:
            return exact.lo
        limit = signed_limit(exact.hi) if signed else -1
        return SELECT(extend(exact.lo, 2 * a.width).eq(exact), exact.lo, limit)

    return multiply


SMULFIX = _fixed_point("smulfix", Term.sext, saturate=False)
UMULFIX = _fixed_point("umulfix", Term.zext, saturate=False)
SMULFIXSAT = _fixed_point("smulfixsat", Term.sext, saturate=True)
UMULFIXSAT = _fixed_point("umulfixsat", Term.zext, saturate=True)
