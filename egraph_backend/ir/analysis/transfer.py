"""How known bits and sign bits pass through each primitive.

The functions build terms, so the same text is run by the analysis and proved by `egsel verify`.
An operation with no entry here is analysed through its meaning.
"""

from collections.abc import Callable
from typing import NamedTuple

from .. import core, integers
from ..core import CTLZ, SELECT, SHIFT_LEFT, SHIFT_RIGHT, SHIFT_SIGNED
from ..integers import CTTZ, UMAX, UMIN, low_mask
from ..operation import Operation, Operator
from ..term import Term, const


class Bits(NamedTuple):
    """Masks of the bits known to be 0, to be 1, and to be copies of the sign (from the top)."""

    zeros: Term
    ones: Term
    signs: Term

    @property
    def is_constant(self) -> Term:
        return (self.zeros | self.ones).eq(-1)

    @property
    def most(self) -> Term:
        return ~self.zeros

    @property
    def inverted(self) -> "Bits":
        return Bits(self.ones, self.zeros, self.signs)


Transfer = Callable[..., Bits]
TRANSFERS: dict[Operation, Transfer] = {}
"""Each takes the operator, then the `Bits` of its operands."""


def _transfer(*operations: Operation) -> Callable[[Transfer], Transfer]:
    def register(function: Transfer) -> Transfer:
        TRANSFERS.update(dict.fromkeys(operations, function))
        return function

    return register


def _top(count: Term) -> Term:
    return ~SHIFT_RIGHT(-1, count)


def _only_zeros(zeros: Term) -> Bits:
    return Bits(zeros, const(0, zeros.type), const(0, zeros.type))


def _at_most(bound: Term) -> Bits:
    return _only_zeros(_top(CTLZ(bound)))


def _common(a: Bits, b: Bits) -> Bits:
    return Bits(a.zeros & b.zeros, a.ones & b.ones, a.signs & b.signs)


def _choose(condition: Term, a: Bits, b: Bits) -> Bits:
    return Bits(*(SELECT(condition, x, y) for x, y in zip(a, b, strict=True)))


def tighten(a: Bits) -> Bits:
    """Derive sign bits from known bits, and known bits from sign bits."""
    signs = a.signs | _top(CTLZ(~a.zeros)) | _top(CTLZ(~a.ones)) | a.signs.type.sign_bit
    zeros = SELECT((a.zeros & signs).ne(0), a.zeros | signs, a.zeros)
    return Bits(zeros, SELECT((a.ones & signs).ne(0), a.ones | signs, a.ones), signs)


@_transfer(core.AND)
def _and(_: Operator, a: Bits, b: Bits) -> Bits:
    return Bits(a.zeros | b.zeros, a.ones & b.ones, a.signs & b.signs)


@_transfer(core.OR)
def _or(_: Operator, a: Bits, b: Bits) -> Bits:
    return Bits(a.zeros & b.zeros, a.ones | b.ones, a.signs & b.signs)


@_transfer(core.XOR)
def _xor(_: Operator, a: Bits, b: Bits) -> Bits:
    same, differ = a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros
    return Bits(same, differ, a.signs & b.signs)


@_transfer(core.ADD, core.SUB)
def _add(op: Operator, a: Bits, b: Bits) -> Bits:
    """The carry into a bit is known if it is the same in the least and the greatest possible
    sum."""
    carry = int(op.operation is core.SUB)
    b = b.inverted if carry else b
    least, most = a.ones + b.ones + carry, a.most + b.most + carry
    carries = ~(most ^ a.most ^ b.most) | least ^ a.ones ^ b.ones
    known = (a.zeros | a.ones) & (b.zeros | b.ones) & carries
    return Bits(~least & known, least & known, SHIFT_LEFT(a.signs & b.signs, 1))


@_transfer(core.MUL)
def _mul(op: Operator, a: Bits, b: Bits) -> Bits:
    def leading(x: Term, y: Term) -> Term:
        return _at_most(SELECT(integers.UMULO(x, y), -1, x * y)).zeros

    trailing = ~SHIFT_LEFT(SHIFT_LEFT(-1, CTTZ(a.most)), CTTZ(b.most))
    signs = leading(*(-(x.signs | op.type.sign_bit) for x in (a, b)))
    return Bits(trailing | leading(a.most, b.most), a.ones & b.ones & 1, signs)


@_transfer(SHIFT_LEFT)
def _shift_left(_: Operator, a: Bits, n: Bits) -> Bits:
    exact = Bits(~SHIFT_LEFT(a.most, n.ones), *(SHIFT_LEFT(x, n.ones) for x in a[1:]))
    low = ~SHIFT_LEFT(~low_mask(CTTZ(a.most)), n.ones)
    vague = _only_zeros(low | SHIFT_LEFT(_top(CTLZ(a.most)), n.most))
    return _choose(n.is_constant, exact, vague)


@_transfer(SHIFT_RIGHT)
def _shift_right(_: Operator, a: Bits, n: Bits) -> Bits:
    most = SHIFT_RIGHT(a.most, n.ones)
    exact = Bits(~most, SHIFT_RIGHT(a.ones, n.ones), const(0, most.type))
    return _choose(n.is_constant, exact, _at_most(most))


@_transfer(SHIFT_SIGNED)
def _shift_signed(op: Operator, a: Bits, n: Bits) -> Bits:
    signs = SHIFT_SIGNED(a.signs | op.type.sign_bit, n.ones)
    zeros, ones = (
        SELECT(n.is_constant, SHIFT_SIGNED(x, n.ones), x & op.type.sign_bit) for x in a[:2]
    )
    return Bits(zeros, ones, signs)


@_transfer(core.QUOTIENT)
def _quotient(_: Operator, a: Bits, b: Bits) -> Bits:
    return _at_most(SELECT(b.ones.eq(0), -1, SHIFT_RIGHT(a.most, a.most.width - 1 - CTLZ(b.ones))))


@_transfer(integers.UREM)
def _urem(_: Operator, a: Bits, b: Bits) -> Bits:
    return _at_most(SELECT(b.ones.eq(0), -1, UMIN(a.most, b.most - 1)))


@_transfer(CTLZ, core.CTPOP)
def _count(op: Operator, a: Bits) -> Bits:
    return _at_most(CTLZ(a.ones) if op.operation is CTLZ else op.type.width - CTLZ(a.most))


@_transfer(core.BITREVERSE)
def _bitreverse(op: Operator, a: Bits) -> Bits:
    return Bits(op(a.zeros), op(a.ones), const(0, op.type))


@_transfer(UMIN)
def _umin(_: Operator, a: Bits, b: Bits) -> Bits:
    both = _common(a, b)
    return both._replace(zeros=both.zeros | _top(CTLZ(UMIN(a.most, b.most))))


@_transfer(UMAX)
def _umax(_: Operator, a: Bits, b: Bits) -> Bits:
    both = _common(a, b)
    return both._replace(ones=both.ones | _top(CTLZ(~UMAX(a.ones, b.ones))))


@_transfer(integers.SMAX, integers.SMIN)
def _signed_extreme(op: Operator, a: Bits, b: Bits) -> Bits:
    both, sign = _common(a, b), op.type.sign_bit
    if op.operation is integers.SMAX:
        return both._replace(zeros=both.zeros | (a.zeros | b.zeros) & sign)
    return both._replace(ones=both.ones | (a.ones | b.ones) & sign)


@_transfer(core.SETCC)
def _setcc(op: Operator, a: Bits, b: Bits) -> Bits:
    condition, sign = op.attrs[0], op.operands[0].sign_bit
    if condition in ("eq", "ne"):
        never = (a.zeros & b.ones | a.ones & b.zeros).ne(0)
        result = _only_zeros(never)
        return result if condition == "eq" else result.inverted

    def limits(x: Bits) -> tuple[Term, Term]:
        if condition[0] == "u":
            return x.ones, x.most
        return x.ones | x.most & sign, x.most & (x.ones | sign - 1)

    (a_least, a_most), (b_least, b_most) = limits(a), limits(b)
    return Bits(~op(a_least, b_most), op(a_most, b_least), const(0, op.type))


@_transfer(SELECT)
def _select(_: Operator, condition: Bits, a: Bits, b: Bits) -> Bits:
    return _choose(condition.ones, a, _choose(condition.zeros, b, _common(a, b)))


@_transfer(core.UNSPECIFIED)
def _unspecified(op: Operator, when: Bits, default: Bits) -> Bits:
    return _choose(when.zeros, default, _only_zeros(const(0, op.type)))


@_transfer(core.TRUNCATE)
def _truncate(op: Operator, a: Bits) -> Bits:
    return Bits(*map(op, a))


@_transfer(core.ZERO_EXTEND)
def _zero_extend(op: Operator, a: Bits) -> Bits:
    return Bits(~op(a.most), op(a.ones), const(0, op.type))


@_transfer(core.SIGN_EXTEND)
def _sign_extend(op: Operator, a: Bits) -> Bits:
    return Bits(op(a.zeros), op(a.ones), op(a.signs | op.operands[0].sign_bit))


@_transfer(core.BUILD_PAIR)
def _build_pair(op: Operator, lo: Bits, hi: Bits) -> Bits:
    return Bits(op(lo.zeros, hi.zeros), op(lo.ones, hi.ones), op(0, hi.signs))


@_transfer(integers.EXTRACT_ELEMENT)
def _extract_element(op: Operator, a: Bits) -> Bits:
    return Bits(*map(op, a))
