"""Conditions as a condition code and a mask."""

from collections.abc import Iterator

from egraph_backend.ir import integers
from egraph_backend.ir.core import SELECT, SETCC
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i8, i16, i32, i64
from egraph_backend.rewrite import I8, Const, Rewrite, T, U, each, rule

from .. import nodes
from ..ccmask import ALL_ONES, ALL_ZEROS, BORROW, CARRY, COMPARISONS, OVERFLOW, CCMask
from ..nodes import BR_CCMASK, CC, ICMP, SELECT_CCMASK, TM

WORDS = (i32, i64)


def holds(state: Term, mask: CCMask) -> Term:
    return BR_CCMASK(state, mask.term)


def _is_on_words(op: Operator) -> bool:
    return op.operands[0] in WORDS


@rule(op=each(SETCC, where=lambda op: op.operands[0] in (i8, i16, *WORDS)), required=True)
def icmp(op: Operator, a: U, b: U) -> Iterator[Rewrite]:
    """Either operand may be the one that can be an immediate or in memory."""
    condition = op.attrs[0]
    mask = COMPARISONS[condition[-2:]]
    for sign in "su" if op.commutes else condition[0]:
        yield Rewrite(op(a, b), holds(ICMP(a, b, sign), mask))
        if not op.commutes:
            yield Rewrite(op(a, b), holds(ICMP(b, a, sign), mask.reversed))


@rule(t=(i8, *WORDS))
def test_under_mask(a: T, c: Const[T]) -> Iterator[Rewrite]:
    for value, mask in ((0, ALL_ZEROS), (c, ALL_ONES)):
        yield Rewrite((a & c).eq(value), holds(TM(a, c), mask), when=[c.ne(0)])
        yield Rewrite((a & c).ne(value), holds(TM(a, c), mask.inverted), when=[c.ne(0)])


_FLAGS: dict[Operation, tuple[Operation, CCMask]] = {
    integers.SADDO: (nodes.SADDO_CC, OVERFLOW),
    integers.SSUBO: (nodes.SSUBO_CC, OVERFLOW),
    integers.SMULO: (nodes.SMULO_CC, OVERFLOW),
    integers.UADDO: (nodes.UADDO_CC, CARRY),
    integers.USUBO: (nodes.USUBO_CC, BORROW),
}


@rule(op=each(*_FLAGS, where=_is_on_words), required=True)
def overflow(op: Operator, a: U, b: U) -> Rewrite:
    node, mask = _FLAGS[op.operation]
    return Rewrite(op(a, b), holds(node(a, b), mask))


@rule(t=WORDS, required=True)
def subtract_constant_with_overflow(a: T, c: Const[T]) -> Iterator[Rewrite]:
    """There is no signed subtraction of an immediate, and only a long unsigned one."""
    yield Rewrite(integers.SSUBO(a, c), integers.SADDO(a, -c), when=[c.ne(a.type.sign_bit)])
    yield Rewrite(integers.USUBO(a, c), holds(nodes.UADDO_CC(a, -c), BORROW), when=[c.ne(0)])


@rule(t=WORDS, required=True)
def carry_chain(a: T, b: T, state: CC) -> Iterator[Rewrite]:
    carry, borrow = holds(state, CARRY), holds(state, BORROW)
    yield Rewrite(integers.UADDO_CARRY(a, b, carry), holds(nodes.ADDCARRY_CC(a, b, state), CARRY))
    yield Rewrite(integers.USUBO_CARRY(a, b, borrow), holds(nodes.SUBCARRY_CC(a, b, state), BORROW))


@rule(t=WORDS, required=True)
def select_ccmask(state: CC, mask: Const[I8], a: T, b: T) -> Rewrite:
    return Rewrite(SELECT(BR_CCMASK(state, mask), a, b), SELECT_CCMASK(state, mask, a, b))


@rule(required=True)
def invert_mask(state: CC, mask: Const[I8]) -> Rewrite:
    """Comparisons are inverted before they get a mask, and other codes have all four valid."""
    inverted = BR_CCMASK(state, mask ^ mask >> 4)
    return Rewrite(~BR_CCMASK(state, mask), inverted, when=[mask.uge(0xF0)])


@rule(required=True)
def condition_in_register(state: CC, mask: Const[I8]) -> Rewrite:
    condition = BR_CCMASK(state, mask)
    return Rewrite(condition, condition.zext(i32).trunc(1))


@rule(t=WORDS)
def condition_from_ipm(t: Type, state: CC) -> Iterator[Rewrite]:
    """The conditions that are one bit of the code."""
    for mask, bit in ((CARRY, 29), (CCMask(15, 5), 28)):
        value = SELECT_CCMASK(state, mask.term, const(1, t), 0)
        yield Rewrite(value, (nodes.IPM(state) >> bit & 1).zext(t))
