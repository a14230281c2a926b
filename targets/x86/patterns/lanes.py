"""Building, shuffling, narrowing and reducing vectors."""

from collections.abc import Iterator

from egraph_backend.ir.core import (
    AND,
    BITCAST,
    BUILD_VECTOR,
    CTPOP,
    EXTRACT_LANE,
    OR,
    SIGN_EXTEND,
    TRUNCATE,
    XOR,
)
from egraph_backend.ir.integers import SSUBO, USUBO
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import const_bits, var
from egraph_backend.ir.types import Type, integer
from egraph_backend.ir.vectors import (
    CONCAT_VECTORS,
    EXTRACT_SUBVECTOR,
    INSERT_LANE,
    SPLAT_VECTOR,
    VECREDUCE,
    VECTOR_SHUFFLE,
    halves,
)
from egraph_backend.rewrite import Const, Refine, Rewrite, T, U, each, rule

from ..nodes.vectors import IN_LANE_0, INTEGER_VECTORS, MOVMSK, PINSR, VECTORS, viewed
from ..shuffles import shuffle_lanes


def _gives_vector(op: Operator) -> bool:
    return op.type in VECTORS


def _keeps_type(op: Operator) -> bool:
    return op.type in VECTORS and op.operands[0] is op.type


def _narrows_vector(op: Operator) -> bool:
    return op.operands[0] in INTEGER_VECTORS and op.type.width in (8, 16, 32)


def _takes_ymm(op: Operator) -> bool:
    return op.operands[0] in VECTORS and op.operands[0].bits == 256


@rule(op=each(VECTOR_SHUFFLE, where=_keeps_type), required=True)
def shuffle_in_steps(op: Operator, a: T, b: T) -> Rewrite:
    (mask,) = op.attrs
    return (Refine if -1 in mask else Rewrite)(op(a, b), shuffle_lanes(a, b, mask))


@rule(op=each(TRUNCATE, where=_narrows_vector), required=True)
def truncate_by_shuffle(op: Operator, a: U) -> Rewrite:
    parts = viewed(a, op.type.element)
    packed = shuffle_lanes(parts, parts, range(0, parts.type.lanes, a.width // op.type.width))
    return Rewrite(op(a), EXTRACT_SUBVECTOR(packed, 0, op.lanes))


@rule(
    op=each(
        TRUNCATE, where=lambda op: _takes_ymm(op) and 2 * op.type.width == op.operands[0].width
    ),
    required=True,
)
def truncate_two_by_shuffle(op: Operator, a: U, b: U) -> Rewrite:
    x, y = viewed(a, op.type.element), viewed(b, op.type.element)
    return Rewrite(CONCAT_VECTORS(op(a), op(b)), shuffle_lanes(x, y, range(0, 4 * op.lanes, 2)))


@rule(op=each(BUILD_VECTOR, where=_gives_vector), required=True)
def build_lane_by_lane(op: Operator) -> Rewrite:
    parts, count = op.parameters, 128 // op.type.width
    built = []
    for start in range(0, len(parts), count):
        built.append(IN_LANE_0(parts[start]))
        for i in range(1, count):
            built[-1] = PINSR(built[-1], parts[start + i], i)
    return Rewrite(op(*parts), CONCAT_VECTORS(*built) if built[1:] else built[0])


@rule(op=each(INSERT_LANE, where=_gives_vector), required=True)
def insert_into_half(op: Operator) -> Rewrite:
    (a, x), (side, index) = op.parameters, divmod(op.attrs[0], 128 // op.type.width)
    parts = list(halves(a)) if _takes_ymm(op) else [a]
    parts[side] = PINSR(parts[side], x, index)
    return Rewrite(op(a, x), CONCAT_VECTORS(*parts) if parts[1:] else parts[0])


@rule(op=each(EXTRACT_LANE, where=_takes_ymm), required=True)
def lane_of_half(op: Operator, a: U) -> Rewrite:
    side, index = divmod(op.attrs[0], a.type.lanes // 2)
    return Rewrite(op(a), halves(a)[side].lane(index))


_COMBINERS = {reduction: combine for combine, reduction in VECREDUCE.items()}


@rule(op=each(*_COMBINERS, where=_takes_ymm), required=True)
def reduce_halves(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(a), op.operation(_COMBINERS[op.operation](*halves(a))))


def _takes_mask(op: Operator) -> bool:
    return op.operands[0].width == 1 and op.operands[0].lanes in (2, 4, 8, 16, 32)


@rule(op=each(BITCAST, where=lambda op: _takes_mask(op) and op.type.is_int), required=True)
def mask_by_signs(op: Operator, a: U) -> Iterator[Rewrite]:
    count = a.type.lanes
    for width in _mask_widths(count):
        yield Rewrite(op(a), MOVMSK(a.sext(width)).trunc(count))
        wide = var("x", integer(width).with_lanes(count))
        yield Rewrite(op(wide.slt(0)), MOVMSK(wide).trunc(count))


@rule(op=each(VECREDUCE[AND], VECREDUCE[OR], VECREDUCE[XOR], where=_takes_mask), required=True)
def reduce_mask_as_number(op: Operator, a: U) -> Rewrite:
    number = a.bitcast(integer(a.type.lanes))
    if op.operation is VECREDUCE[XOR]:
        return Rewrite(op(a), CTPOP(number.zext(32)).trunc(1))
    return Rewrite(op(a), number.ne(0) if op.operation is VECREDUCE[OR] else number.eq(-1))


@rule(
    op=each(
        EXTRACT_SUBVECTOR, where=lambda op: op.type.bits in (32, 64, 128) and op.type.lanes > 1
    ),
    inner=each(LOAD, where=_gives_vector),
)
def load_fewer_lanes(op: Operator, inner: Operator) -> Rewrite:
    (m, p), offset = inner.parameters, op.attrs[0] * op.type.width // 8
    return Rewrite(
        op(inner(m, p)), LOAD(m, p + offset if offset else p, op.type), when=[m.is_plain()]
    )


@rule(op=each(VECTOR_SHUFFLE, where=lambda op: _keeps_type(op) and op.type.element.is_int))
def mask_after_shuffle(op: Operator, a: T, b: T, c: Const[T]) -> Rewrite | None:
    """Move a constant mask after a shuffle, where the shuffle's user may make it needless."""
    if not all(0 <= pick < a.type.lanes for pick in op.attrs[0]):
        return None
    return Rewrite(op(a & c, b), op(a, b) & op(c, c))


def _mask_widths(count: int) -> list[int]:
    """The lane widths at which `movmsk` can gather the signs of `count` lanes."""
    return [width for width in (8, 32, 64) if width * count in (128, 256)]


@rule(
    op=each(EXTRACT_LANE, where=lambda op: _takes_mask(op) and op.operands[0].lanes > 2),
    required=True,
)
def lane_from_signs(op: Operator, a: U) -> Rewrite:
    """One `movmsk` serves all lanes."""
    signs = MOVMSK(a.sext(_mask_widths(a.type.lanes)[0]))
    return Rewrite(op(a), (signs & 1 << op.attrs[0]).ne(0))


@rule(
    op=each(SIGN_EXTEND, where=lambda op: _takes_mask(op) and op.type.width in (8, 16, 32, 64)),
    required=True,
)
def mask_from_number(op: Operator) -> Rewrite:
    """Turn a number into a mask: broadcast it, and test one bit of it in each lane."""
    count = op.type.lanes
    number, t = var("x", integer(count)), op.type.with_width(max(count, op.type.width))
    bits = const_bits(sum(1 << i + i * t.width for i in range(count)), t)
    is_set = (SPLAT_VECTOR(number.anyext(t.width), count) & bits).eq(bits)
    return Rewrite(op(number.bitcast(op.operands[0])), is_set.sext(t.width).trunc(op.type))


@rule(op=each(AND, OR, XOR, where=_takes_mask), wide=INTEGER_VECTORS, required=True)
def logic_on_held_masks(op: Operator, wide: Type, c: Const[T]) -> Iterator[Rewrite]:
    """Do logic on the wide lanes, whose lowest bits hold a mask between blocks and across calls."""
    if wide.lanes == op.lanes:
        a, b = var("a", wide), var("b", wide)
        yield Rewrite(op(a.trunc(1), b.trunc(1)), op.operation(a, b).trunc(1))
        yield Rewrite(op(a.trunc(1), c), op.operation(a, c.sext(wide)).trunc(1))


@rule(op=each(USUBO, SSUBO, where=_takes_mask), required=True)
def borrow_of_bits(op: Operator, a: U, b: U) -> Rewrite:
    return Rewrite(op(a, b), ~a & b)
