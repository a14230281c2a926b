"""Conditions as a condition code and a mask."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import or_

from egraph_backend.ir import core, integers
from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP
from egraph_backend.ir.core import SELECT, SETCC
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const, var
from egraph_backend.ir.types import Type, f32, f64, i1, i8, i16, i32, i64
from egraph_backend.rewrite import I1, I8, I32, Const, Rewrite, T, U, each, rule

from .. import nodes
from ..ccmask import ALL_ONES, ALL_ZEROS, BORROW, CARRY, COMPARISONS, OVERFLOW, SWAPPED, CCMask
from ..instructions.operands import VECTOR_BANKS, memory_type
from ..nodes import BR_CCMASK, CC, ICMP, SELECT_CCMASK, TM

WORDS = (i32, i64)


def holds(state: Term, mask: CCMask) -> Term:
    return BR_CCMASK(state, mask.term)


def _is_on_words(op: Operator) -> bool:
    return op.operands[0] in WORDS


def _comparisons(op: Operator, a: Term, b: Term) -> Iterator[tuple[Term, Term]]:
    """Each way to compare, as the instruction's first operand and the resulting condition."""
    condition = op.attrs[0]
    mask = COMPARISONS[condition[-2:]]
    for sign in "su" if op.commutes else condition[0]:
        yield a, holds(ICMP(a, b, sign), mask)
        if not op.commutes:
            yield b, holds(ICMP(b, a, sign), mask.reversed)


@rule(op=each(SETCC, where=_is_on_words), required=True)
def icmp(op: Operator, a: U, b: U) -> Iterator[Rewrite]:
    """Only the second operand can be an immediate or in memory, so both orders are offered.

    Equality with a small constant needs only the signed instructions.
    """
    for first, condition in _comparisons(op, a, b):
        guards = [first.is_variable()]
        if op.commutes and condition.args[0].op.attrs == ("u",):
            guards.append(b.is_variable() | ~b.fits_unsigned(15))
        yield Rewrite(op(a, b), condition, when=guards)


@rule(op=each(SETCC, where=lambda op: op.operands[0] in (i8, i16)))
def icmp_in_memory(op: Operator, c: Const[U]) -> Iterator[Rewrite]:
    a = _loaded(c.type)
    for x, y in ((a, c), (c, a)):
        yield from (Rewrite(op(x, y), test) for first, test in _comparisons(op, x, y) if first is a)


def _loaded(t: Type) -> Term:
    return LOAD(var("m", memory_type), var("p", i64), t)


@rule(t=(i8, *WORDS))
def test_under_mask(a: T, c: Const[T]) -> Iterator[Rewrite]:
    a = _loaded(i8) if a.type is i8 else a
    halfwords = (c.type.mask & 0xFFFF << n for n in range(0, c.width, 16))
    encodes = reduce(or_, ((c & halfword).eq(c) for halfword in halfwords))
    for value, mask, guard in ((0, ALL_ZEROS, c.ne(0)), (c, ALL_ONES, core.CTPOP(c).ugt(1))):
        yield Rewrite((a & c).eq(value), holds(TM(a, c), mask), when=[guard, encodes])
        yield Rewrite((a & c).ne(value), holds(TM(a, c), mask.inverted), when=[guard, encodes])


@rule(t=(i8, *WORDS))
def test_one_bit(a: T, c: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite((a & c).eq(c), (a & c).ne(0), when=[integers.is_power_of_two(c)])
    yield Rewrite((a & c).ne(c), (a & c).eq(0), when=[integers.is_power_of_two(c)])


@rule(t=WORDS)
def test_mixed_bits(a: T, c: Const[T], d: Const[T]) -> Iterator[Rewrite]:
    """In a register, the code also tells whether the highest bit under the mask is set."""
    highest = core.SHIFT_RIGHT(a.type.sign_bit, core.CTLZ(c))
    for value, mask in ((c ^ highest, CCMask(15, 4)), (highest, CCMask(15, 2))):
        guards = [core.CTPOP(c).eq(2), d.eq(value)]
        yield Rewrite((a & c).eq(d), holds(TM(a, c), mask), when=guards)
        yield Rewrite((a & c).ne(d), holds(TM(a, c), mask.inverted), when=guards)


@rule(t=WORDS)
def test_high_bits(a: T, c: Const[T], d: Const[T]) -> Iterator[Rewrite]:
    """Comparing masked bits with a bound may just test that some are all clear or all set."""
    lowest = c & -c
    for bound, above, below in (
        (d, (a & c).ugt(d), (a & c).ule(d)),
        (d - 1, (a & c).uge(d), (a & c).ult(d)),
    ):
        high = c & ~core.SHIFT_RIGHT(-1, core.CTLZ(bound))
        some, every = [(c ^ high).ule(bound), bound.ne(-1)], [bound.ult(c), bound.uge(c - lowest)]
        yield Rewrite(above, (a & high).ne(0), when=some)
        yield Rewrite(below, (a & high).eq(0), when=some)
        yield Rewrite(above, (a & c).eq(c), when=every)
        yield Rewrite(below, (a & c).ne(c), when=every)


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
    """Add the negated constant.

    There is no signed subtraction of an immediate, and the unsigned one is long.
    """
    yield Rewrite(integers.SSUBO(a, c), integers.SADDO(a, -c), when=[c.ne(a.type.sign_bit)])
    yield Rewrite(integers.USUBO(a, c), holds(nodes.UADDO_CC(a, -c), BORROW), when=[c.ne(0)])


@rule(t=WORDS, required=True)
def carry_chain(a: T, b: T, state: CC) -> Iterator[Rewrite]:
    carry, borrow = holds(state, CARRY), holds(state, BORROW)
    yield Rewrite(integers.UADDO_CARRY(a, b, carry), holds(nodes.ADDCARRY_CC(a, b, state), CARRY))
    yield Rewrite(integers.USUBO_CARRY(a, b, borrow), holds(nodes.SUBCARRY_CC(a, b, state), BORROW))


@rule(op=each(integers.UADDO_CARRY, integers.USUBO_CARRY, where=_is_on_words), required=True)
def carry_without_code(op: Operator, a: U, b: U) -> Iterator[Rewrite]:
    """The carry comes in as a constant or as a bit of a register, and not in the condition code."""
    adds = op.operation is integers.UADDO_CARRY
    yield Rewrite(op(a, b, 1), (~a).ule(b) if adds else a.ule(b))
    bit = var("x", i32).trunc(1)
    if adds:
        result = holds(nodes.ADDCARRY_CC(a, b, nodes.UADDO_CC(bit.zext(i32), -1)), CARRY)
    else:
        result = holds(nodes.SUBCARRY_CC(a, b, nodes.USUBO_CC(0, bit.zext(i32))), BORROW)
    yield Rewrite(op(a, b, bit), result)


@rule(op=each(core.ZERO_EXTEND, where=lambda op: op.operands == (i1,) and op.type in WORDS))
def add_the_code(op: Operator, a: T, b: T, state: CC) -> Iterator[Rewrite]:
    """Add or subtract a carry straight from the condition code.

    An unsigned comparison gives the code of a carry if its first operand is greater.
    """
    carry, borrow = holds(state, CARRY), holds(state, BORROW)
    yield Rewrite(a + op(carry), integers.ADDCARRY(a, 0, carry))
    yield Rewrite(a + b + op(carry), integers.ADDCARRY(a, b, carry))
    yield Rewrite(a - op(borrow), integers.SUBCARRY(a, 0, borrow))
    yield Rewrite(a - b - op(borrow), integers.SUBCARRY(a, b, borrow))
    for x, y in ((var("x", t), var("y", t)) for t in WORDS):
        yield Rewrite(a + op(x.ult(y)), a + op(holds(ICMP(y, x, "u"), CARRY)))
        yield Rewrite(a - op(x.ult(y)), a - op(holds(nodes.USUBO_CC(x, y), BORROW)))


@rule(op=each(ATOMIC_CMP_SWAP), required=True)
def swap_succeeded(op: Operator) -> Iterator[Rewrite]:
    found, expected = op(*op.parameters), op.parameters[2]
    yield Rewrite(found.eq(expected), holds(nodes.CS_CC(found, expected), SWAPPED))
    yield Rewrite(found.ne(expected), holds(nodes.CS_CC(found, expected), SWAPPED.inverted))


@rule(op=each(SELECT, where=lambda op: op.type in (*WORDS, f32, f64, *VECTOR_BANKS)), required=True)
def select_ccmask(state: CC, mask: Const[I8], a: T, b: T) -> Rewrite:
    return Rewrite(SELECT(BR_CCMASK(state, mask), a, b), SELECT_CCMASK(state, mask, a, b))


@rule(required=True)
def invert_mask(state: CC, mask: Const[I8]) -> Rewrite:
    """Only for masks in which all four codes are valid.

    Comparisons are inverted earlier, before they get a mask.
    """
    inverted = BR_CCMASK(state, mask ^ mask >> 4)
    return Rewrite(~BR_CCMASK(state, mask), inverted, when=[mask.uge(0xF0)])


@rule(t=WORDS, required=True)
def condition_in_register(found: T, expected: T, mask: Const[I8]) -> Rewrite:
    """Offer to keep the outcome of a compare-and-swap in a register.

    Any other condition code can be set again after a clobber, but a swap cannot be repeated.
    """
    condition = BR_CCMASK(nodes.CS_CC(found, expected), mask)
    return Rewrite(condition, condition.zext(i32).trunc(1))


@rule(t=WORDS)
def condition_from_ipm(t: Type, state: CC) -> Iterator[Rewrite]:
    """The conditions that are one bit of the code."""
    for mask, bit in ((CARRY, 29), (CCMask(15, 5), 28)):
        value = SELECT_CCMASK(state, mask.term, const(1, t), 0)
        yield Rewrite(value, (nodes.IPM(state) >> bit & 1).zext(t))


@rule(op=(core.AND, core.OR, core.XOR))
def combine_masks(op: Operation, state: CC, m: Const[I8], n: Const[I8]) -> Rewrite:
    both = BR_CCMASK(state, op(m, n) | 0xF0)
    return Rewrite(op(BR_CCMASK(state, m), BR_CCMASK(state, n)), both, when=[(m & n).uge(0xF0)])


@rule(required=True)
def number_from_ipm(state: CC) -> Rewrite:
    return Rewrite(nodes.CC_NUMBER(state), nodes.IPM(state) >> 28)


@rule(required=True)
def order_from_ipm(state: CC) -> Rewrite:
    return Rewrite(nodes.CC_ORDER(state), (nodes.IPM(state) << 2).ashr(30))


@rule(op=each(nodes.CC_ORDER), condition=core.CONDITIONS, required=True)
def compare_order(condition: str, state: CC, c: Const[I32]) -> Iterator[Rewrite]:
    """A test of what `memcmp` gives is a mask on the code itself."""
    for test in _against(c, condition):
        yield Rewrite(test(nodes.CC_ORDER(state)), _passing(test, state, (0, 1, -2, -1)))


def _against(c: Term, condition: str) -> list[Callable[[Term], Term]]:
    return [lambda x: SETCC(x, c, condition), lambda x: SETCC(c, x, condition)]


def _passing(test: Callable[[Term], Term], state: Term, values: Sequence[int]) -> Term:
    """Whether the code is one whose value passes a test."""
    accepted = (test(const(value, i32)) for value in reversed(values))
    return BR_CCMASK(state, integers.concatenate(*accepted, const(15, 4)))


@rule(op=each(nodes.CC_NUMBER), condition=core.CONDITIONS, required=True)
def compare_code(condition: str, state: CC, c: Const[I32], k: Const[I32]) -> Iterator[Rewrite]:
    """A test of the number that an intrinsic gives is a mask on the code itself."""
    tests = _against(c, condition)
    if condition in ("eq", "ne", "ult"):
        change = core.ADD if condition == "ult" else core.AND
        tests.append(lambda x: SETCC(change(x, k), c, condition))
    for test in tests:
        yield Rewrite(test(nodes.CC_NUMBER(state)), _passing(test, state, range(4)))


@rule(t=WORDS)
def select_in_two_steps(c: I1, d: I1, a: T, b: T) -> Iterator[Rewrite]:
    """Two selects in a row, so that neither condition needs a register."""
    both = [c.is_variable(), d.is_variable()]
    yield Rewrite(SELECT(c & d, a, b), SELECT(c, SELECT(d, a, b), b), when=both)
    yield Rewrite(SELECT(c | d, a, b), SELECT(c, a, SELECT(d, a, b)), when=both)


@rule(t=(i8, i16), extend=(Term.zext, Term.sext))
def select_what_was_loaded(
    t: Type, extend: Callable[[Term, Type], Term], c: I1, a: I32
) -> Iterator[Rewrite]:
    """If the result is stored back, this becomes a store on condition."""
    old = _loaded(t)
    yield Rewrite(SELECT(c, extend(old, i32), a).trunc(t), SELECT(c, old, a.trunc(t)))
    yield Rewrite(SELECT(c, a, extend(old, i32)).trunc(t), SELECT(c, a.trunc(t), old))
