"""Loads and stores of illegal types."""

from collections.abc import Callable, Iterator

from egraph_backend.ir.core import BUILD_PAIR, BUILD_VECTOR
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, integer
from egraph_backend.ir.vectors import CONCAT_VECTORS, bitcast, halves, lanes, split_point
from egraph_backend.rewrite import Legality, Rewrite, each, rule

from ..algebra.memory import part_address


def accessed(op: Operator) -> Type:
    return op.operands[-1] if op.operation is STORE else op.type


def _cut(op: Operator, legal: Legality) -> list[int]:
    """A rule's domain: the width of the low part, if the access is made in two.

    The larger part comes first in memory, so that both stay aligned.
    """
    t = accessed(op)
    if not t.is_int or t.width.bit_count() == 1 and not legal.halved(t):
        return []
    larger = 1 << (t.width - 1).bit_length() - 1
    return [t.width - larger if op.operands[0].big_endian else larger]


@rule(op=each(LOAD), required=True)
def extending_load(op: Operator, legal: Legality) -> Iterator[Rewrite]:
    wide, value = legal.promoted(op.type), op(*op.parameters)
    if wide and op.type.width.bit_count() == 1:
        yield Rewrite(value, value.zext(wide).trunc(op.type))


@rule(op=each(LOAD), low=_cut, required=True)
def split_load(op: Operator, legal: Legality, low: int) -> Rewrite:
    (m, p), bits = op.parameters, op.type.width
    lo = LOAD(m, part_address(m, p, bits, 0, low), integer(low))
    hi = LOAD(m, part_address(m, p, bits, low, bits - low), integer(bits - low))
    wide = legal.promoted(op.type)
    whole = (hi.anyext(wide) << low | lo.zext(wide)).trunc(bits) if wide else BUILD_PAIR(lo, hi)
    return Rewrite(op(m, p), whole, when=[m.is_plain()] if legal.has(op) else [m.is_divisible()])


@rule(op=each(STORE), low=_cut, required=True)
def split_store(op: Operator, legal: Legality, low: int) -> Rewrite:
    m, p, value = op.parameters
    bits, wide = value.width, legal.promoted(value.type)
    hi = value.anyext(wide).field(low, bits - low) if wide else value.hi
    first = STORE(m, part_address(m, p, bits, 0, low), value.trunc(low))
    both = STORE(first, part_address(m, p, bits, low, bits - low), hi)
    return Rewrite(
        op(m, p, value), both, when=[m.is_plain()] if legal.has(op) else [m.is_divisible()]
    )


def _of_vectors(op: Operator) -> bool:
    return accessed(op).lanes > 0


def _access(op: Operator, t: Type, convert: Callable[[Term], Term]) -> Rewrite:
    """The same bytes as another type. A load converts from that type, and a store to it."""
    m, p, *value = op.parameters
    result = STORE(m, p, convert(*value)) if value else convert(LOAD(m, p, t))
    return Rewrite(op(m, p, *value), result)


def _as_words(t: Type, legal: Legality) -> Type | None:
    width = min(legal.integers[-1], t.bits & -t.bits)
    if t.width % 8 or t.lanes == 1 or t.bits == width:
        return integer(t.bits)
    if t.element is not integer(width) and not legal.carrier(integer(width).with_lanes(2)):
        return integer(width).with_lanes(t.bits // width)
    return None


@rule(op=each(LOAD, STORE, where=_of_vectors), required=True)
def access_vector_as_words(op: Operator, legal: Legality) -> Rewrite | None:
    """Small lanes are moved several at a time, and lanes that are not whole bytes must be."""
    t = accessed(op)
    if not (words := _as_words(t, legal)):
        return None
    to, big_endian = t if op.operation is LOAD else words, op.operands[0].big_endian
    return _access(op, words, lambda a: bitcast(a, to, big_endian=big_endian))


def _is_split(t: Type, space: int, legal: Legality) -> bool:
    carrier, words = legal.carrier(t), _as_words(t, legal)
    if carrier and t.lanes <= carrier.lanes and t.lanes.bit_count() == 1:
        return False
    if t.width % 8 or t.lanes == 1 or t.bits <= legal.integers[0] and t.lanes > 4:
        return False
    # The vector is accessed as words, and those are split instead.
    if words and words.lanes and words.width <= t.width:
        return False
    return t not in legal.whole_accesses.get(space, ())


@rule(op=each(LOAD, STORE, where=_of_vectors), required=True)
def split_vector_access(op: Operator, legal: Legality) -> Rewrite | None:
    t, (m, p, *value) = accessed(op), op.parameters
    if not _is_split(t, m.type.space, legal):
        return None
    cut = split_point(t.lanes)
    q = p + cut * t.width // 8
    if value:
        first, second = lanes(*value) if t.lanes == 2 else halves(*value)
        both = STORE(STORE(m, p, first), q, second)
    elif t.lanes == 2:
        both = BUILD_VECTOR(LOAD(m, p, t.element), LOAD(m, q, t.element))
    else:
        both = CONCAT_VECTORS(
            LOAD(m, p, t.with_lanes(cut)), LOAD(m, q, t.with_lanes(t.lanes - cut))
        )
    return Rewrite(op(m, p, *value), both, when=[m.is_divisible()])


@rule(op=each(LOAD, STORE, where=lambda op: accessed(op).is_float), required=True)
def access_float_as_bits(op: Operator) -> Rewrite:
    t = accessed(op)
    return _access(op, t.as_int, lambda a: a.bitcast(t if op.operation is LOAD else t.as_int))


@rule(op=each(LOAD, STORE, where=lambda op: accessed(op).is_int), required=True)
def split_misaligned_access(op: Operator, legal: Legality) -> Rewrite | None:
    t, (m, p, *value) = accessed(op), op.parameters
    if t.width not in (16, 32, 64) or legal.halved(t) or m.type.space not in legal.aligned_spaces:
        return None
    half, guards = t.width // 2, [m.is_divisible(), m.is_misaligned(t.bytes)]
    low, high = (part_address(m, p, t.width, offset, half) for offset in (0, half))
    if value:
        result = STORE(STORE(m, low, value[0].lo), high, value[0].hi)
    else:
        result = BUILD_PAIR(LOAD(m, low, integer(half)), LOAD(m, high, integer(half)))
    return Rewrite(op(m, p, *value), result, when=guards)
