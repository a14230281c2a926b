"""Arithmetic on the four bytes of a word at once: SAD, DOT4 and LERP."""

from collections.abc import Iterator
from functools import reduce

from egraph_backend.ir.core import ADD, AND, SUB, ZERO_EXTEND
from egraph_backend.ir.integers import ABS
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i8, i32
from egraph_backend.ir.vectors import VECREDUCE, VECTOR_SHUFFLE
from egraph_backend.rewrite import I32, Const, Refine, Rewrite, T, each, rule

from ...amd.nodes import BFE_I32, BFI
from ..nodes.integers import (
    BYTE_DISTANCES,
    BYTE_PRODUCTS,
    DOTS,
    LERP_U8,
    PERM,
    PICK_BYTES,
    SAD_U8,
    SIGNED_BYTE_PRODUCTS,
    UDOT4,
    ZERO_BYTE,
    bytes_of,
    distance,
)
from ..types import v2i16

v4i8 = i8.with_lanes(4)
_SDOT4 = DOTS[8, True, True]
_LOW_BITS, _SEVEN_BITS = 0x0101_0101, 0x7F7F_7F7F


def _byte(a: Term, index: int) -> Term:
    return PICK_BYTES(a, ZERO_BYTE * 0x0101_0100 + index)


def _signed_byte(a: Term, index: int) -> Term:
    return a.ashr(24) if index == 3 else BFE_I32(a, 8 * index, 8)


def _only(index: int) -> Term:
    return const(0xFF << 8 * index, i32)


def _is_whole_bytes(mask: Term) -> Term:
    return reduce(AND, (byte.eq(0) | byte.eq(-1) for byte in bytes_of(mask)))


@rule(index=range(4), required=True)
def distance_of_bytes(index: int, a: I32, b: I32) -> Iterator[Rewrite]:
    x, y, one = _byte(a, index), _byte(b, index), BYTE_DISTANCES(a, b, _only(index))
    yield Rewrite(ABS(x - y), one)
    yield Rewrite(distance(x, y), one)


@rule(index=range(4), needs="dot", required=True)
def product_of_bytes(index: int, a: I32, b: I32, c: Const[I32]) -> Iterator[Rewrite]:
    x, y = _byte(a, index), _byte(b, index)
    yield Rewrite(x * y, BYTE_PRODUCTS(a, b, _only(index)))
    yield Rewrite(x * c, BYTE_PRODUCTS(a, c << 8 * index, _only(index)), when=[c.ult(256)])
    power = BYTE_PRODUCTS(a, 1 << c + 8 * index, _only(index))
    yield Rewrite(x << c, power, when=[c.ult(8)])


@rule(index=range(4), needs="dot", required=True)
def product_of_signed_bytes(index: int, a: I32, b: I32) -> Rewrite:
    product = _signed_byte(a, index) * _signed_byte(b, index)
    return Rewrite(product, SIGNED_BYTE_PRODUCTS(a, b, _only(index)))


@rule(node=(BYTE_PRODUCTS, SIGNED_BYTE_PRODUCTS), other=range(4), needs="dot", required=True)
def product_of_gathered_bytes(
    node: Operation, other: int, a: I32, b: I32, c: I32, rest: I32
) -> Iterator[Rewrite]:
    """The bytes of `a` in turn, each times a byte of another word, as with a transposed matrix.

    The other bytes are gathered in one word, which all rows then share.
    """
    byte = _byte if node is BYTE_PRODUCTS else _signed_byte
    first, second = byte(a, 0) * byte(b, other), byte(a, 1) * byte(c, other)
    gathered = node(a, PERM(b, c, 4 + other | other << 8), 0xFFFF)
    yield Rewrite(first + second, gathered)
    yield Rewrite(rest + first + second, rest + gathered)
    for index in (2, 3):
        some, more = node(a, b, (1 << 8 * index) - 1), byte(a, index) * byte(c, other)
        selectors = 0x06_0504 & (1 << 8 * index) - 1 | other << 8 * index
        gathered = node(a, PERM(b, c, selectors), (1 << 8 * index + 8) - 1)
        yield Rewrite(some + more, gathered)
        yield Rewrite(rest + some + more, rest + gathered)


@rule(node=(BYTE_DISTANCES, BYTE_PRODUCTS, SIGNED_BYTE_PRODUCTS), required=True)
def add_more_bytes(
    node: Operation, a: I32, b: I32, rest: I32, m: Const[I32], n: Const[I32]
) -> Iterator[Rewrite]:
    some, more, both, apart = node(a, b, m), node(a, b, n), node(a, b, m | n), [(m & n).eq(0)]
    yield Rewrite(some + more, both, when=apart)
    yield Rewrite(rest + some + more, rest + both, when=apart)


@rule(required=True)
def add_more_weights(
    a: I32, rest: I32, c: Const[I32], d: Const[I32], m: Const[I32], n: Const[I32]
) -> Iterator[Rewrite]:
    some, more = BYTE_PRODUCTS(a, c, m), BYTE_PRODUCTS(a, d, n)
    both = BYTE_PRODUCTS(a, c & m | d & n, m | n)
    guards = [(m & n).eq(0), _is_whole_bytes(m), _is_whole_bytes(n)]
    yield Rewrite(some + more, both, when=guards)
    yield Rewrite(rest + some + more, rest + both, when=guards)


@rule(m=(0xFFFF, 0xFF_FFFF, 0xFFFF_FF00, 0xFFFF_FFFF), required=True)
def sum_of_bytes(m: int, a: I32, b: I32) -> Iterator[Rewrite]:
    """Use SAD or DOT4 on the two to four bytes that `m` selects. For one byte they gain nothing."""
    yield Rewrite(BYTE_DISTANCES(a, b, m), SAD_U8(a & m, b & m, 0))
    yield Rewrite(BYTE_PRODUCTS(a, b, m), UDOT4(a, b & m, 0))
    yield Rewrite(SIGNED_BYTE_PRODUCTS(a, b, m), _SDOT4(a, b & m, 0))


@rule(node=(SAD_U8, UDOT4, _SDOT4), required=True)
def accumulate_bytes(node: Operation, a: I32, b: I32, c: I32) -> Rewrite:
    return Rewrite(node(a, b, 0) + c, node(a, b, c))


@rule(op=each(ZERO_EXTEND, where=lambda op: op.operands == (v4i8,) and op.type.width >= 16))
def sum_across_bytes(op: Operator) -> Rewrite:
    (a,) = op.parameters
    return Rewrite(VECREDUCE[ADD](op(a)), SAD_U8(a.bitcast(i32), 0, 0).zext(op.type.element))


@rule
def mean_of_bytes(a: I32, b: I32) -> Iterator[Rewrite]:
    half = (a ^ b) >> 1 & _SEVEN_BITS
    yield Rewrite((a & b) + half, LERP_U8(a, b, 0))
    yield Rewrite((a | b) - half, LERP_U8(a, b, _LOW_BITS))


@rule(t=(v4i8,), required=True)
def mean_of_byte_lanes(a: T, b: T) -> Iterator[Rewrite]:
    half, words = (a ^ b) >> 1, (a.bitcast(i32), b.bitcast(i32))
    yield Rewrite((a & b) + half, LERP_U8(*words, 0).bitcast(v4i8))
    yield Rewrite((a | b) - half, LERP_U8(*words, _LOW_BITS).bitcast(v4i8))


@rule(op=each(ADD, SUB, where=lambda op: op.type is v4i8))
def add_byte_lanes(op: Operator, a: T, b: T) -> Rewrite:
    """With the low bytes of one operand cleared, nothing carries into the high ones."""
    x, y = a.bitcast(v2i16), b.bitcast(i32)
    low, high = (op.operation(x, z.bitcast(v2i16)).bitcast(i32) for z in (y, y & 0xFF00_FF00))
    return Rewrite(op(a, b), BFI(0x00FF_00FF, low, high).bitcast(v4i8))


def _picks_bytes(op: Operator) -> bool:
    return op.type is v4i8 and not op.operands[0].lanes % 4


@rule(op=each(VECTOR_SHUFFLE, where=_picks_bytes))
def shuffle_byte_lanes(op: Operator) -> Rewrite | None:
    """One instruction picks any four bytes of two words."""
    (mask,), (a, b), count = op.attrs, op.parameters, op.operands[0].lanes // 4
    used = sorted({pick // 4 for pick in mask if pick >= 0})
    if len(used) not in (1, 2):
        return None

    def word(index: int) -> Term:
        source = (a, b)[index // count]
        return (
            source.bitcast(i32.with_lanes(count)).lane(index % count)
            if count > 1
            else source.bitcast(i32)
        )

    places = (4 * used.index(pick // 4) + pick % 4 if pick >= 0 else 0 for pick in mask)
    selectors = sum(place << 8 * i for i, place in enumerate(places))
    picked = PERM(word(used[-1]), word(used[0]), selectors).bitcast(v4i8)
    return (Refine if -1 in mask else Rewrite)(op(a, b), picked)
