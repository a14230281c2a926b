"""Halves and bytes within a word."""

from collections.abc import Callable, Iterator

from egraph_backend.ir.core import ADD, AND, BUILD_VECTOR, MUL, OR, SELECT, SUB, XOR
from egraph_backend.ir.floats import FADD, FMUL
from egraph_backend.ir.integers import BSWAP, SMAX, SMIN, UMIN
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, i8, i16, i32
from egraph_backend.rewrite import I1, I16, I32, Refine, Rewrite, T, each, rule, var

from ..nodes.integers import CVT_PK_I16_I32, CVT_PK_U16_U32, PERM, SAT_PK_U8_I16
from ..types import PACKED, v2i16

_LOW_HALVES = 0x0504_0100


def _in_word(half: Term) -> Term:
    return half.bitcast(i16).anyext(32)


@rule(t=PACKED, required=True)
def halves_of_word(t: Type, v: T) -> Iterator[Rewrite]:
    for index in range(2):
        yield Rewrite(v.lane(index), v.bitcast(i32).field(16 * index, 16).bitcast(t.element))


@rule(op=each(BUILD_VECTOR, where=lambda op: op.type in PACKED))
def high_half_as_lane(op: Operator, word: I32) -> Rewrite:
    """Read a word's high half as lane 1, which a packed instruction can select for free."""
    high = word.field(16, 16).bitcast(op.type.element)
    lane = word.bitcast(op.type).lane(1)
    return Rewrite(op(high, high), op(lane, lane))


@rule(op=each(ADD, SUB, MUL, FADD, FMUL, where=lambda op: op.type in (i16, f16)))
def on_high_halves(op: Operator) -> Rewrite:
    """Use a packed instruction on two high halves, which leaves the result in the low half."""
    x, y = (var(name, op.type.with_lanes(2)).lane(1) for name in "ab")
    packed = op.operation(BUILD_VECTOR(x, x), BUILD_VECTOR(y, y))
    return (Refine if op.type is f16 else Rewrite)(op(x, y), packed.lane(0))


@rule(t=PACKED, required=True)
def word_of_halves(t: Type) -> Iterator[Rewrite]:
    low, high = var("low", t.element), var("high", t.element)
    pair = BUILD_VECTOR(low, high)
    yield Rewrite(pair, PERM(_in_word(high), _in_word(low), _LOW_HALVES).bitcast(t))
    yield Rewrite(pair, (_in_word(high) << 16 | low.bitcast(i16).zext(32)).bitcast(t))


@rule(t=PACKED)
def word_of_high_halves(t: Type, x: I32, y: I32) -> Iterator[Rewrite]:
    other = var("other", t.element)
    high_of_x, high_of_y = (word.field(16, 16).bitcast(t.element) for word in (x, y))
    yield Rewrite(BUILD_VECTOR(other, high_of_y), PERM(y, _in_word(other), 0x0706_0100).bitcast(t))
    yield Rewrite(BUILD_VECTOR(high_of_x, other), PERM(_in_word(other), x, 0x0504_0302).bitcast(t))
    yield Rewrite(BUILD_VECTOR(high_of_x, high_of_y), PERM(y, x, 0x0706_0302).bitcast(t))


@rule(t=PACKED, required=True)
def select_packed(t: Type, c: I1, a: T, b: T) -> Rewrite:
    return Rewrite(SELECT(c, a, b), SELECT(c, a.bitcast(i32), b.bitcast(i32)).bitcast(t))


@rule(required=True)
def swap_bytes(a: I32, half: I16) -> Iterator[Rewrite]:
    yield Rewrite(BSWAP(a), PERM(0, a, 0x0001_0203))
    yield Rewrite(BSWAP(half), PERM(0, half.anyext(32), 0x0C0C_0001).trunc(16))


@rule
def saturate_pair(a: I32, b: I32) -> Iterator[Rewrite]:
    limits: tuple[tuple[Operation, Callable[[Term], Term]], ...] = (
        (CVT_PK_I16_I32, lambda x: SMIN(SMAX(x, -0x8000), 0x7FFF)),
        (CVT_PK_I16_I32, lambda x: SMAX(SMIN(x, 0x7FFF), -0x8000)),
        (CVT_PK_U16_U32, lambda x: UMIN(x, 0xFFFF)),
    )
    for node, limit in limits:
        yield Rewrite(BUILD_VECTOR(limit(a).trunc(16), limit(b).trunc(16)), node(a, b))


@rule(t=(v2i16,), required=True)
def saturate_to_bytes(a: T) -> Iterator[Rewrite]:
    packed = SAT_PK_U8_I16(a.bitcast(i32)).bitcast(i8.with_lanes(2))
    for held in (SMAX(SMIN(a, 255), 0), SMIN(SMAX(a, 0), 255), UMIN(SMAX(a, 0), 255)):
        yield Rewrite(held.trunc(8), packed)


@rule(op=(AND, OR, XOR), t=(v2i16,), required=True)
def packed_logic(op: Operation, a: T, b: T) -> Rewrite:
    return Rewrite(op(a, b), op(a.bitcast(i32), b.bitcast(i32)).bitcast(v2i16))
