"""Shifts, fields and counts."""

from collections.abc import Iterator

from egraph_backend.ir.core import BUILD_PAIR, CTLZ, SELECT
from egraph_backend.ir.integers import (
    CTLZ_ZERO_UNDEF,
    CTTZ,
    CTTZ_ZERO_UNDEF,
    FSHR,
    SRL,
    UMIN,
)
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.types import i32, i64
from egraph_backend.rewrite import I1, I32, I64, Const, Refine, Rewrite, T, each, rule

from ...amd.nodes import BFE_I32, BFE_U32
from ..nodes.integers import FFBH_U32, FFBL_B32, S_BFE_I32, S_BFE_U32, WIDE_SHIFTS

_FIRST_BITS = {CTLZ: FFBH_U32, CTLZ_ZERO_UNDEF: FFBH_U32, CTTZ: FFBL_B32, CTTZ_ZERO_UNDEF: FFBL_B32}


def _is_on_registers(op: Operator) -> bool:
    return op.type in (i32, i64)


@rule(required=True)
def scalar_field(a: I32, offset: Const[I32], width: Const[I32]) -> Iterator[Rewrite]:
    field = offset & 31 | (width & 31) << 16
    yield Rewrite(BFE_U32(a, offset, width), S_BFE_U32(a, field))
    yield Rewrite(BFE_I32(a, offset, width), S_BFE_I32(a, field))


@rule(op=each(*WIDE_SHIFTS, where=lambda op: op.type is i64), required=True)
def wide_shift(op: Operator, a: I64, n: I64) -> Iterator[Rewrite]:
    shifted = WIDE_SHIFTS[op.operation](a, n.lo)
    yield Rewrite(op(a, n), shifted, when=[n.is_below(64)])
    yield Refine(op(a, n), shifted, when=[~n.is_below(64)])


@rule(node=WIDE_SHIFTS.values(), required=True)
def unread_wide_amount(node: Operation, a: I64, n: I32, c: Const[I32]) -> Rewrite:
    return Rewrite(node(a, n & c), node(a, n), when=[(c & 63).eq(63)])


@rule
def shift_within_a_word(a: I64, n: I64) -> Iterator[Rewrite]:
    """A 64-bit shift by 32 or more is a 32-bit shift of one word into the other."""
    amount, is_far = n.lo & 31, (n.ones & 32).ne(0)
    for shifted, words in (
        (a << n, BUILD_PAIR(0, a.lo << amount)),
        (a >> n, BUILD_PAIR(a.hi >> amount, 0)),
        (a.ashr(n), BUILD_PAIR(a.hi.ashr(amount), a.hi.ashr(31))),
    ):
        yield Rewrite(shifted, words, when=[is_far, n.is_below(64)])
        yield Refine(shifted, words, when=[is_far, ~n.is_below(64)])


@rule
def funnel_in_pair(a: I32, b: I32, n: I32, c: Const[I32]) -> Iterator[Rewrite]:
    """Shift the pair as 64 bits, since the scalar unit has no funnel shift."""
    yield Rewrite(FSHR(a, b, c), WIDE_SHIFTS[SRL](BUILD_PAIR(b, a), c & 31).lo)
    yield Rewrite(FSHR(a, b, n & c), FSHR(a, b, n), when=[(c & 31).eq(31)])


@rule(required=True)
def low_word_by_funnel(a: I64, n: I32) -> Rewrite:
    near = [n.is_below(32), n.is_variable()]
    return Rewrite(WIDE_SHIFTS[SRL](a, n).lo, FSHR(a.hi, a.lo, n), when=near)


@rule(op=each(CTLZ, CTTZ, where=_is_on_registers), required=True)
def count_from_first_bit(op: Operator, a: T) -> Iterator[Rewrite]:
    first = _FIRST_BITS[op.operation](a)
    yield Rewrite(op(a), UMIN(first, a.width).zext(a.type))
    yield Rewrite(op(a), first.zext(a.type), when=[a.ones.ne(0)])


@rule(op=each(CTLZ_ZERO_UNDEF, CTTZ_ZERO_UNDEF, where=_is_on_registers), required=True)
def first_bit_of_nonzero(op: Operator, a: T) -> Rewrite:
    return Refine(op(a), _FIRST_BITS[op.operation](a).zext(a.type))


@rule(op=each(*_FIRST_BITS, where=lambda op: op.type is i32))
def first_bit_or_none(op: Operator, a: I32) -> Iterator[Rewrite]:
    first = _FIRST_BITS[op.operation](a)
    yield Rewrite(SELECT(a.eq(0), -1, op(a)), first)
    yield Rewrite(SELECT(a.ne(0), op(a), -1), first)


@rule(required=True)
def first_bit_of_pair(a: I64) -> Iterator[Rewrite]:
    yield Rewrite(FFBH_U32(a), UMIN(FFBH_U32(a.hi), FFBH_U32(a.lo) | 32))
    yield Rewrite(FFBL_B32(a), UMIN(FFBL_B32(a.lo), FFBL_B32(a.hi) | 32))


@rule(required=True)
def logic_on_masks(c: I1, a: I1, b: I1) -> Iterator[Rewrite]:
    yield Rewrite(SELECT(c, a, b), c & a | b & ~c)
    yield Rewrite(a + b, a ^ b)
    yield Rewrite(a - b, a ^ b)
    yield Rewrite(a * b, a & b)
