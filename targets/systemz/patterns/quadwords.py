"""i128 in a vector register, beside its halves in general ones."""

from collections.abc import Iterator

from egraph_backend.ir import core, integers
from egraph_backend.ir.core import BUILD_PAIR, SETCC
from egraph_backend.ir.integers import FSHL, FSHR, SHL, SRL
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i8, i32, i64, i128
from egraph_backend.ir.vectors import SPLAT_VECTOR
from egraph_backend.rewrite import I64, I128, Const, Refine, Rewrite, each, rule

from ..ccmask import ALL_LANES, ALL_ZEROS
from ..nodes.vectors import (
    COMPARISONS,
    ELEMENT,
    JOIN_DWORDS,
    SHL_DOUBLE,
    VTM,
    WHOLE_SHIFTS,
    v2i64,
    viewed,
)
from .ccmask import holds


def _takes_quadword(op: Operator) -> bool:
    return op.operands[0] is i128


@rule(op=each(BUILD_PAIR, where=lambda op: op.operands == (i64, i64)), required=True)
def pair_to_vector(lo: I64, hi: I64) -> Rewrite:
    return Rewrite(BUILD_PAIR(lo, hi), viewed(JOIN_DWORDS(hi, lo), i128))


@rule(op=each(core.TRUNCATE, integers.EXTRACT_ELEMENT, where=_takes_quadword), required=True)
def half_from_vector(op: Operator, a: I128) -> Rewrite | None:
    index = int(op.operation is core.TRUNCATE)
    return Rewrite(op(a), ELEMENT(viewed(a, v2i64), index)) if op.type is i64 else None


@rule(op=each(*WHOLE_SHIFTS, where=_takes_quadword), required=True)
def shift_quadword(op: Operator, a: I128, n: I128, c: Const[I128]) -> Iterator[Rewrite]:
    by_bytes, by_bits = WHOLE_SHIFTS[op.operation]
    amounts, fixed = (SPLAT_VECTOR(x.trunc(i8), 16) for x in (n, c))
    yield Refine(op(a, n), by_bits(by_bytes(a, amounts), amounts), when=[n.is_variable()])
    yield Rewrite(op(a, c), by_bits(by_bytes(a, fixed), fixed), when=[c.ult(128)])
    yield Rewrite(op(a, c), by_bytes(a, fixed), when=[(c & ~0x78).eq(0)])
    yield Rewrite(op(a, c), by_bits(a, fixed), when=[c.ult(8)])


@rule(op=each(FSHL, where=_takes_quadword), required=True)
def funnel_quadwords(a: I128, b: I128, c: Const[I128]) -> Iterator[Rewrite]:
    count = (c >> 3 & 15).trunc(32)
    first, second = SHL_DOUBLE(a, b, count), SHL_DOUBLE(b, b, count)
    yield Rewrite(FSHL(a, b, c), first, when=[(c & 7).eq(0)])
    yield Rewrite(FSHL(a, b, c), FSHL(first, second, c & 7), when=[(c & 7).ne(0), count.ne(0)])


@rule(op=each(SETCC, where=_takes_quadword), required=True)
def compare_quadwords(op: Operator, a: I128, b: I128) -> Iterator[Rewrite]:
    condition = op.attrs[0]
    if op.commutes:
        state, is_ne = COMPARISONS["eq"][1](viewed(a, v2i64), viewed(b, v2i64)), condition == "ne"
        yield Rewrite(op(a, b), holds(state, ALL_LANES.inverted if is_ne else ALL_LANES))
        zeros = ALL_ZEROS.inverted if is_ne else ALL_ZEROS
        yield Rewrite(op(a & b, 0), holds(VTM(a, b), zeros))
        yield Rewrite(op(a, 0), holds(VTM(a, a), zeros))
    elif condition[0] == "u":
        # VSCBI gives 1 if there is no borrow, that is, if its first operand is no less.
        at_least = (b.ule(a) if condition == "ult" else a.ule(b)).zext(i128)
        zeros = ALL_ZEROS if condition == "ult" else ALL_ZEROS.inverted
        yield Rewrite(op(a, b), holds(VTM(at_least, at_least), zeros))


@rule(op=each(integers.UADDO, integers.USUBO, where=_takes_quadword), required=True)
def quadword_carry(op: Operator, a: I128, b: I128) -> Rewrite:
    if op.operation is integers.USUBO:
        return Rewrite(op(a, b), a.ult(b))
    carry = op(a, b).zext(i128)
    return Rewrite(op(a, b), holds(VTM(carry, carry), ALL_ZEROS.inverted))


@rule(op=each(integers.CTTZ, where=_takes_quadword))
def trailing_zeros_of_quadword(a: I128) -> Rewrite:
    return Rewrite(integers.CTTZ(a), core.CTPOP(~a & a - 1))


@rule(op=each(FSHL, FSHR, where=_takes_quadword), required=True)
def funnel_by_quadword_shifts(op: Operator, a: I128, b: I128, n: I128) -> Rewrite:
    """A shift by 128 would wrap to 0, so the other operand is shifted by 1, then by `127 - n`."""
    amounts = SPLAT_VECTOR(n.trunc(i8), 16)

    def shifted(shift: Operation, x: Term, by: Term) -> Term:
        by_bytes, by_bits = WHOLE_SHIFTS[shift]
        return by_bits(by_bytes(x, by), by)

    if op.operation is FSHL:
        result = shifted(SHL, a, amounts) | shifted(SRL, b >> 1, ~amounts)
    else:
        result = shifted(SHL, a << 1, ~amounts) | shifted(SRL, b, amounts)
    return Rewrite(op(a, b, n), result, when=[n.is_variable()])


@rule(op=each(integers.UADDO, integers.UADDO_CARRY, where=_takes_quadword), t=(i32, i64))
def carry_as_number(op: Operator, t: Type) -> Rewrite:
    carry = op(*op.parameters)
    return Rewrite(carry.zext(t), ELEMENT(viewed(carry.zext(i128), v2i64), 1).trunc(t))


_CARRIES = (integers.UADDO, integers.UADDO_CARRY)
_BORROWS = (integers.USUBO, integers.USUBO_CARRY)


@rule(op=each(*_CARRIES, *_BORROWS, where=_takes_quadword), required=True)
def carry_in_vector(op: Operator) -> Iterator[Rewrite]:
    """The next step of a chain reads the lowest bit of a vector, which is 0 after a borrow."""
    flag = op(*op.parameters)
    if op.operation in _CARRIES:
        yield Rewrite(flag, flag.zext(i128).trunc(1))
    else:
        yield Rewrite(flag, ~(~flag).zext(i128).trunc(1))
        yield Rewrite(flag.zext(i128), (~flag).zext(i128) ^ 1)
