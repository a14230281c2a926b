"""Operations on an i32 that have no W form, and the W forms' liking for the sign."""

from collections.abc import Iterator

from egraph_backend.ir.core import SELECT, SETCC, SIGN_EXTEND, TRUNCATE, ZERO_EXTEND
from egraph_backend.ir.integers import ABS, BSWAP, MULHU, SHL, SMAX, SMIN, SRA, SRL, UMAX, UMIN
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.types import i8, i16, i32, i64, integer
from egraph_backend.rewrite import (
    I16,
    I32,
    I64,
    Const,
    Refine,
    Rewrite,
    T,
    U,
    const,
    each,
    nneg,
    nsw,
    nuw,
    rule,
    var,
)

from ..features import ZBA, ZBB
from ..nodes import ORC_B

_ORDERS = ("ult", "ule", "slt", "sle")
_OPPOSITE = {SMIN: SMAX, SMAX: SMIN, UMIN: UMAX, UMAX: UMIN}


def _on_word(op: Operator) -> bool:
    return op.operands[0] is i32


@rule(op=each(ZERO_EXTEND, where=lambda op: _on_word(op) and op.type is i64))
def extend_sign_instead(a: I32) -> Rewrite:
    return Rewrite(a.zext(i64), a.sext(i64), when=[nneg(a.zext(i64))])


@rule(op=each(SMIN, SMAX, UMIN, UMAX, where=_on_word), needs=ZBB, required=True)
def extreme_of_words(op: Operator, a: I32, b: I32) -> Iterator[Rewrite]:
    """Extending the sign keeps the unsigned order too."""
    wide = op.operation(a.sext(i64), b.sext(i64))
    yield Rewrite(op(a, b), wide.lo)
    yield Rewrite(op(a, b).sext(i64), wide)


@rule(op=each(BSWAP, where=_on_word), needs=ZBB, required=True)
def swap_word(a: I32) -> Iterator[Rewrite]:
    swapped = BSWAP(a.anyext(i64))
    yield Rewrite(BSWAP(a), swapped.ashr(32).lo)
    yield Rewrite(BSWAP(a).zext(i64), swapped >> 32)


@rule(op=each(BSWAP, where=lambda op: op.type is i16))
def swap_halfword(a: I16) -> Iterator[Rewrite]:
    high = a.zext(i64) >> 8
    yield Rewrite(BSWAP(a), (a.anyext(i64) << 8 | high).trunc(i16))
    yield Rewrite(BSWAP(a).zext(i64), a.anyext(i64) << 56 >> 48 | high)
    yield Rewrite(BSWAP(a).sext(i64), (a.anyext(i64) << 56).ashr(48) | high)


@rule(bit=range(8), needs=ZBB)
def fill_bytes(bit: int, a: I64) -> Rewrite:
    """255 times each byte's one bit."""
    spread = (a << 8 - bit) - (a >> bit if bit else a)
    return Rewrite(spread, ORC_B(a), when=[a.is_zero_in(~(0x0101_0101_0101_0101 << bit))])


@rule(op=each(LOAD, where=lambda op: op.type in (i16, i32, i64)), test=("eq", "ne"))
def compare_misaligned(op: Operator, test: str) -> Rewrite:
    """Two values that are loaded in parts need not be put together."""
    (m, p), n, q = op.parameters, var("n", op.operands[0]), var("q", op.operands[1])
    half = integer(op.type.width // 2)
    low, high = (
        LOAD(m, x, half).zext(i64) ^ LOAD(n, y, half).zext(i64)
        for x, y in ((p, q), (p + half.bytes, q + half.bytes))
    )
    guards = [x.is_plain() & x.is_misaligned(op.type.bytes) for x in (m, n)]
    return Rewrite(SETCC(op(m, p), op(n, q), test), SETCC(low | high, 0, test), when=guards)


@rule(op=each(ABS, where=lambda op: op.type in (i32, i64)), needs=ZBB)
def absolute_by_maximum(a: T) -> Rewrite:
    return Rewrite(ABS(a), SMAX(a, -a))


@rule(op=each(SMIN, SMAX, UMIN, UMAX, where=lambda op: op.type in (i32, i64)), needs=ZBB)
def negate_extreme(op: Operator, a: T) -> Rewrite:
    """Of a value and its negation, the negated one is the other."""
    return Rewrite(-op(a, -a), _OPPOSITE[op.operation](a, -a))


@rule(op=each(MULHU, where=_on_word))
def high_product_on_top(a: I32, b: I32) -> Rewrite:
    """One shift does for an extension, which takes two without Zba."""
    return Rewrite(MULHU(a, b), (MULHU(a.anyext(i64) << 32, b.anyext(i64) << 32) >> 32).lo)


@rule(op=each(SETCC, where=lambda op: op.operands[0] in (i32, i64) and not op.commutes), needs=ZBB)
def compare_with_extreme(op: Operator, a: U, b: U, c: U) -> Iterator[Rewrite]:
    least, most = (UMIN, UMAX) if op.attrs[0][0] == "u" else (SMIN, SMAX)
    yield Rewrite(op(a, c) | op(b, c), op(least(a, b), c))
    yield Rewrite(op(a, c) & op(b, c), op(most(a, b), c))
    yield Rewrite(op(c, a) | op(c, b), op(c, most(a, b)))
    yield Rewrite(op(c, a) & op(c, b), op(c, least(a, b)))


@rule(op=each(SELECT, where=lambda op: op.type in (i32, i64)), test=_ORDERS, needs=ZBB)
def difference_of_extremes(test: str, a: T, b: T) -> Iterator[Rewrite]:
    least, most = (UMIN, UMAX) if test[0] == "u" else (SMIN, SMAX)
    yield Rewrite(SELECT(SETCC(a, b, test), b - a, a - b), most(a, b) - least(a, b))
    yield Rewrite(SELECT(SETCC(a, b, test), a - b, b - a), least(a, b) - most(a, b))


@rule(op=each(TRUNCATE, where=lambda op: _on_word(op) and op.type in (i8, i16)), needs=ZBB)
def saturate_by_extremes(op: Operator, a: I32, n: Const[I32]) -> Iterator[Rewrite]:
    """C code tests the range once, and takes the bound from the sign, perhaps before a shift."""
    most, half, is_plus = op.type.mask, op.type.sign_bit, a.sgt(-1)
    for x, guards in ((a, []), (a.ashr(n), [n.ult(32)])):
        unsigned, signed = op(SMIN(SMAX(x, 0), most)), op(SMIN(SMAX(x, -half), half - 1))
        yield Rewrite(SELECT(x.ugt(most), is_plus.sext(op.type), op(x)), unsigned, when=guards)
        yield Rewrite(op(SELECT(x.ugt(most), is_plus.sext(i32), x)), unsigned, when=guards)
        bound = SELECT(is_plus, const(half - 1, i32), const(half, i32))
        yield Rewrite(op(SELECT((x + -half).ult(~most), bound, x)), signed, when=guards)


@rule(
    op=each(ZERO_EXTEND, SIGN_EXTEND, where=lambda op: _on_word(op) and op.type is i64), needs=ZBA
)
def scale_extended_index(op: Operator, a: I32, n: Const[I32]) -> Rewrite:
    """The shift can then join the sum with a base."""
    promise = nuw if op.operation is ZERO_EXTEND else nsw
    return Rewrite(op(a << n), op(a) << n.zext(i64), when=[promise(a << n), n.ult(4)])


@rule(op=each(SHL, SRL, SRA, where=_on_word))
def word_amount_from_constant(op: Operator, a: I32, n: I32, c: Const[I32]) -> Iterator[Rewrite]:
    """As the generic rule, for a result that is wanted with its sign extended."""
    shifted = op(a, c - n).sext(i64)
    yield Refine(shifted, op(a, ~n & 31).sext(i64), when=[(c & 31).eq(31)])
    yield Refine(shifted, op(a, -n & 31).sext(i64), when=[(c & 31).eq(0), c.ne(0)])
