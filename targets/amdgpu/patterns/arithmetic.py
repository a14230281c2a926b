"""Wide products, carries, and medians."""

from collections.abc import Iterator

from egraph_backend.ir.core import BUILD_PAIR, SELECT, SETCC
from egraph_backend.ir.integers import (
    ABS,
    ADDCARRY,
    MULHS,
    MULHU,
    SADDO,
    SADDSAT,
    SMAX,
    SMIN,
    SSUBO,
    SSUBSAT,
    SUBCARRY,
    UMAX,
    UMIN,
)
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import const
from egraph_backend.ir.types import i16, i32, i64
from egraph_backend.rewrite import I1, I32, I64, Const, Rewrite, T, each, rule

from ...amd.nodes import BFI
from ..nodes.integers import MAD_I64_I32, MAD_U64_U32, SMED3, UMED3, distance, median
from ..types import v2i16


@rule(required=True)
def wide_product(a: I64, b: I64) -> Iterator[Rewrite]:
    low = MAD_U64_U32(a.lo, b.lo, 0)
    unsigned, signed = (
        [a.fits_unsigned(32), b.fits_unsigned(32)],
        [a.fits_signed(32), b.fits_signed(32)],
    )
    yield Rewrite(a * b, BUILD_PAIR(low.lo, low.hi + a.lo * b.hi + a.hi * b.lo))
    yield Rewrite(a * b, low, when=unsigned)
    yield Rewrite(a * b, MAD_I64_I32(a.lo, b.lo, 0), when=signed)


@rule
def wide_product_and_sum(a: I64, b: I64, c: I64) -> Rewrite:
    low = MAD_U64_U32(a.lo, b.lo, c)
    return Rewrite(a * b + c, BUILD_PAIR(low.lo, low.hi + a.lo * b.hi + a.hi * b.lo))


@rule(required=True)
def add_to_wide_product(a: I32, b: I32, c: I64) -> Iterator[Rewrite]:
    for node in (MAD_U64_U32, MAD_I64_I32):
        yield Rewrite(node(a, b, 0) + c, node(a, b, c))


@rule
def product_and_sum(a: I32, b: I32, c: I32) -> Iterator[Rewrite]:
    """Use the 64-bit multiply-add, since there is none for 32-bit operands and result."""
    yield Rewrite(a * b + c, MAD_U64_U32(a, b, c.anyext(64)).lo)
    yield Rewrite(BUILD_PAIR(a * b, MULHU(a, b)), MAD_U64_U32(a, b, 0))
    yield Rewrite(BUILD_PAIR(a * b, MULHS(a, b)), MAD_I64_I32(a, b, 0))


@rule(t=(i16, i32, i64))
def distribute_one(a: T, b: T) -> Rewrite:
    return Rewrite(a * (b + 1), a * b + a, when=[a.is_variable()])


@rule
def condition_as_carry(a: I32, c: I1) -> Iterator[Rewrite]:
    one, ones = SELECT(c, const(1, i32), 0), SELECT(c, const(-1, i32), 0)
    yield Rewrite(a + one, ADDCARRY(a, 0, c))
    yield Rewrite(a - ones, ADDCARRY(a, 0, c))
    yield Rewrite(a - one, SUBCARRY(a, 0, c))
    yield Rewrite(a + ones, SUBCARRY(a, 0, c))


@rule(t=(i16, i32, v2i16), required=True)
def absolute_value_by_maximum(a: T) -> Rewrite:
    return Rewrite(ABS(a), SMAX(a, -a))


@rule(t=(i16, i32), required=True)
def overflow_by_saturation(a: T, b: T) -> Iterator[Rewrite]:
    yield Rewrite(SADDO(a, b), SADDSAT(a, b).ne(a + b))
    yield Rewrite(SSUBO(a, b), SSUBSAT(a, b).ne(a - b))


@rule(op=each(SMIN, UMIN, where=lambda op: op.type in (i16, i32)))
def median_of_three(
    op: Operator, a: T, b: T, c: T, low: Const[T], high: Const[T]
) -> Iterator[Rewrite]:
    least = op.operation
    most, node, ordered = (
        (SMAX, SMED3, low.sle(high)) if least is SMIN else (UMAX, UMED3, low.ule(high))
    )
    yield Rewrite(median(least, most, a, b, c), node(a, b, c))
    yield Rewrite(median(most, least, a, b, c), node(a, b, c))
    yield Rewrite(least(most(a, low), high), node(a, low, high), when=[ordered])
    yield Rewrite(most(least(a, high), low), node(a, low, high), when=[ordered])


@rule
def distance_by_select(a: I32, b: I32) -> Iterator[Rewrite]:
    for is_less in (a.ult(b), a.ule(b)):
        yield Rewrite(SELECT(is_less, b - a, a - b), distance(a, b))


@rule(op=each(SETCC, where=lambda op: op.operands[0] is i32 and not op.commutes))
def compare_extreme(op: Operator, a: I32, b: I32, c: I32) -> Iterator[Rewrite]:
    """Compare the minimum or maximum with a shared bound: two instructions in place of three."""
    least, most = (SMIN, SMAX) if op.attrs[0][0] == "s" else (UMIN, UMAX)
    yield Rewrite(op(a, c) | op(b, c), op(least(a, b), c))
    yield Rewrite(op(a, c) & op(b, c), op(most(a, b), c))
    yield Rewrite(op(c, a) | op(c, b), op(c, most(a, b)))
    yield Rewrite(op(c, a) & op(c, b), op(c, least(a, b)))


@rule
def select_by_sign_mask(a: I32, x: I32, y: I32) -> Iterator[Rewrite]:
    yield Rewrite(SELECT(a.slt(0), x, y), BFI(a.ashr(31), x, y))
    yield Rewrite(SELECT(a.sge(0), y, x), BFI(a.ashr(31), x, y))


@rule
def insert_complement(mask: I32, c: Const[I32], d: Const[I32]) -> Rewrite:
    return Rewrite(BFI(mask, c, d), mask & (c ^ d) ^ d)


@rule
def compare_three_ways(a: I32, b: I32) -> Iterator[Rewrite]:
    """A three-way comparison is the sign of the difference, if that cannot wrap."""
    sign = SMED3(SSUBSAT(a, b), -1, 1)
    yield Rewrite(SELECT(a.slt(b), -1, b.slt(a).zext(32)), sign)
    yield Rewrite(b.slt(a).zext(32) - a.slt(b).zext(32), sign)


@rule(required=True)
def wide_overflow(a: I64, b: I64) -> Iterator[Rewrite]:
    """A signed sum has overflowed if `sum < a` differs from `b < 0`."""
    yield Rewrite(SADDO(a, b), (a + b).slt(a) ^ b.slt(0))
    yield Rewrite(SSUBO(a, b), (a - b).slt(a) ^ b.sgt(0))
