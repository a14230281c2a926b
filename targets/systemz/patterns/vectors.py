"""Vector shifts, sums and comparisons."""

from collections.abc import Iterator

from egraph_backend.ir import core
from egraph_backend.ir.core import AND, BUILD_VECTOR, OR, SETCC, SIGN_EXTEND, ZERO_EXTEND
from egraph_backend.ir.floats import FLOAT_CONDITIONS, FSETCC, IS_FPCLASS, bits_of
from egraph_backend.ir.integers import ROTL
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const, const_bits, var
from egraph_backend.ir.types import Type, f32, f64, i32, i64, i128
from egraph_backend.ir.vectors import BITCAST_BE, SPLAT_VECTOR, VECREDUCE, VECTOR_SHUFFLE
from egraph_backend.rewrite import I32, Const, Legality, Refine, Rewrite, T, U, each, rule

from ..ccmask import ALL_LANES, NO_LANE, class_mask
from ..features import Z14_VECTORS
from ..nodes import vectors as nodes
from ..nodes.vectors import (
    COMPARISONS,
    INTEGER_VECTORS,
    VECTOR_SHIFTS,
    VSUM,
    v2i64,
    v4f32,
    v4i32,
    v16i8,
    viewed,
)
from .ccmask import holds
from .lanes import gives_vector, takes_vector

_BY_SCALAR = dict(VECTOR_SHIFTS.values())


def _takes_integers(op: Operator) -> bool:
    return op.operands[0] in INTEGER_VECTORS


@rule(op=each(*VECTOR_SHIFTS, where=takes_vector), required=True)
def shift_lanes(op: Operator, a: T, n: T) -> Iterator[Rewrite]:
    shifted = VECTOR_SHIFTS[op.operation][0](a, n)
    if op.operation is ROTL:
        yield Rewrite(op(a, n), shifted)
    else:
        yield Rewrite(op(a, n), shifted, when=[n.is_below(a.width)])
        yield Refine(op(a, n), shifted, when=[~n.is_below(a.width)])


@rule(op=each(*_BY_SCALAR, where=_takes_integers), required=True)
def shift_by_scalar(op: Operator, a: T, n: T, c: Const[T]) -> Iterator[Rewrite]:
    by_scalar, x, count = _BY_SCALAR[op.operation], var("x", a.type.element), a.type.lanes
    yield Rewrite(op(a, SPLAT_VECTOR(x, count)), by_scalar(a, x.anyext(i32)))
    amounts = c & a.width - 1
    is_splat = amounts.eq(SPLAT_VECTOR(amounts.lane(0), count)).all()
    yield Rewrite(op(a, c), by_scalar(a, amounts.lane(0).zext(i32)), when=[is_splat])
    yield Rewrite(op(a, n & c), op(a, n), when=[amounts.eq(a.width - 1).all()])


@rule(op=each(*_BY_SCALAR.values(), where=_takes_integers))
def unread_scalar_bits(op: Operator, a: T, n: I32, c: Const[I32]) -> Rewrite:
    return Rewrite(op(a, n & c), op(a, n), when=[(c & a.width - 1).eq(a.width - 1)])


@rule(
    op=each(core.MUL, where=lambda op: op.type in INTEGER_VECTORS[1:]), kind=nodes.WIDENING_PRODUCTS
)
def multiply_alternate_lanes(op: Operator, kind: tuple[Operation, int]) -> Rewrite:
    (extend, start), narrow = kind, nodes.halved(op.type)
    a, b, c, d = (var(name, narrow) for name in "abcd")
    mask = tuple(range(start, narrow.lanes, 2))
    x, y = (extend(VECTOR_SHUFFLE(*pair, mask), op.type) for pair in ((a, c), (b, d)))
    return Rewrite(x * y, nodes.WIDENING_PRODUCTS[kind](a, b))


@rule(op=each(core.TRUNCATE, where=lambda op: op.type in INTEGER_VECTORS[:3]))
def multiply_and_add_high(op: Operator, a: T, b: T, c: T) -> Iterator[Rewrite]:
    for node in (nodes.VMAH, nodes.VMALH) if op.operands[0].width == 2 * a.width else ():
        x, y, z = ((v.sext if node is nodes.VMAH else v.zext)(op.operands[0]) for v in (a, b, c))
        yield Rewrite(op(x * y + z >> a.width), node(a, b, c))


def _summed(a: Term, width: int) -> Term:
    """The sum of the lanes within each lane of this width."""
    while a.width < width:
        to = v4i32 if a.width < 32 else nodes.full(a.type.element.with_width(width))
        a = VSUM(a, const(0, a.type), to)
    return a


@rule(op=each(VECREDUCE[core.ADD], where=takes_vector), required=True)
def sum_across(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(a), viewed(_summed(a, 128), a.type).lane(a.type.lanes - 1))


@rule(op=each(core.CTPOP, where=lambda op: op.type in (*INTEGER_VECTORS[1:], i128)), required=True)
def population_of_parts(a: T) -> Iterator[Rewrite]:
    counts = core.CTPOP(viewed(a, v16i8))
    pairs = viewed(counts, a.type)
    yield Rewrite(
        core.CTPOP(a), pairs + (pairs << 8) >> 8 if a.width == 16 else _summed(counts, a.width)
    )
    if a.type is i128:
        yield Rewrite(core.CTPOP(a), _summed(core.CTPOP(viewed(a, v2i64)), 128))


def _direct(op: Operator) -> tuple[str, int, bool] | None:
    """A comparison that the hardware has, the order of its operands, and whether to invert it."""
    condition = op.attrs[0]
    if op.operation is SETCC:
        if op.commutes:
            return "eq", 1, condition == "ne"
        return (
            (f"{condition[0]}gt", -1, False)
            if condition[1:] == "lt"
            else (f"{condition[0]}gt", 1, True)
        )
    outcomes = FLOAT_CONDITIONS[condition]
    ordered = outcomes ^ 15 if outcomes & 8 else outcomes
    found = {1: ("oeq", 1), 2: ("ogt", 1), 3: ("oge", 1), 4: ("ogt", -1), 5: ("oge", -1)}.get(
        ordered
    )
    return found and (*found, bool(outcomes & 8))


def _is_native(op: Operator, legal: Legality) -> bool:
    return legal.has(op)


@rule(op=each(SETCC, FSETCC, where=takes_vector), only_if=_is_native, required=True)
def compare_lanes(op: Operator, a: U, b: U) -> Rewrite:
    if direct := _direct(op):
        condition, order, inverts = direct
        mask = COMPARISONS[condition][0](*(a, b)[::order])
    else:
        inverts, second = op.attrs[0][0] == "u", "ogt" if op.attrs[0] in ("one", "ueq") else "oge"
        mask = COMPARISONS["ogt"][0](b, a) | COMPARISONS[second][0](a, b)
    return Rewrite(op(a, b).sext(a.width), ~mask if inverts else mask)


@rule(op=each(FSETCC, where=lambda op: op.operands[0] in (f32, f64)))
def select_float_by_mask(op: Operator, a: U, b: U, x: U, y: U) -> Rewrite | None:
    """Select with a bit mask.

    That needs no branch, and unlike the condition code, the mask can be computed before a loop.
    """
    if not (direct := _direct(op)):
        return None
    condition, order, inverts = direct
    mask = nodes.SCALAR_MASKS[condition](*(a, b)[::order])
    return Rewrite(
        core.SELECT(op(a, b), x, y), nodes.CHOOSE_BITS(*(y, x) if inverts else (x, y), mask)
    )


@rule(op=each(FSETCC, where=lambda op: op.operands[0] is v4f32), required=True)
def compare_as_doubles(op: Operator, legal: Legality, a: U, b: U) -> Rewrite | None:
    """z13 has no comparison of f32 vectors, so each half is extended and compared as doubles."""

    def half(merge: Operation) -> Term:
        x, y = (nodes.VEXTEND(merge(bits_of(v), bits_of(v)).bitcast(v4f32)) for v in (a, b))
        return FSETCC(x, y, *op.attrs).sext(64)

    both = nodes.PACK(half(nodes.MERGE_HIGH), half(nodes.MERGE_LOW))
    return None if legal.has(op) else Rewrite(op(a, b).sext(32), both)


@rule(op=each(SETCC, FSETCC, where=takes_vector), only_if=_is_native, required=True)
def all_or_any_lane(op: Operator, a: U, b: U) -> Iterator[Rewrite]:
    if direct := _direct(op):
        condition, order, inverts = direct
        state = COMPARISONS[condition][1](*(a, b)[::order])
        every, none = (NO_LANE, ALL_LANES) if inverts else (ALL_LANES, NO_LANE)
        yield Rewrite(VECREDUCE[AND](op(a, b)), holds(state, every))
        yield Rewrite(VECREDUCE[OR](op(a, b)), holds(state, none.inverted))


@rule(op=each(IS_FPCLASS, where=takes_vector), only_if=_is_native, required=True)
def class_of_lanes(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(a).sext(a.width), nodes.VFTCI(a, class_mask(op.attrs[0])))


@rule(op=each(core.XOR, where=gives_vector), required=True)
def complement_lanes_twice(a: T) -> Rewrite:
    return Rewrite(~~a, a)


@rule(
    op=each(
        SIGN_EXTEND, ZERO_EXTEND, where=lambda op: gives_vector(op) and op.operands[0].width > 1
    )
)
def extend_within_lanes(op: Operator) -> Rewrite | None:
    """Extend in place, where each lane to extend is already the low part of a wide lane."""
    narrow = nodes.full(op.operands[0].element)
    if narrow not in INTEGER_VECTORS:
        return None
    step = narrow.lanes // op.lanes
    a, b = var("a", narrow), var("b", narrow)
    low = VECTOR_SHUFFLE(a, b, tuple(range(step - 1, narrow.lanes, step)))
    return Rewrite(op(low), _extended_in_place(op.operation, viewed(a, op.type), narrow.width))


def _extended_in_place(extend: Operation, a: Term, bits: int) -> Term:
    gap = a.width - bits
    return (a << gap).ashr(gap) if extend is SIGN_EXTEND else a.low(bits)


@rule(
    op=each(BUILD_VECTOR, where=lambda op: op.type is v2i64),
    extend=(SIGN_EXTEND, ZERO_EXTEND),
    narrow=INTEGER_VECTORS[:3],
)
def extend_last_lanes(op: Operator, extend: Operation, narrow: Type) -> Rewrite:
    a, step = var("a", narrow), narrow.lanes // 2
    ends = (extend(a.lane(i), i64) for i in (step - 1, 2 * step - 1))
    return Rewrite(op(*ends), _extended_in_place(extend, viewed(a, v2i64), narrow.width))


@rule(
    op=each(nodes.MERGE_HIGH, nodes.MERGE_LOW, where=lambda op: op.type in INTEGER_VECTORS[:3]),
    required=True,
)
def merge_with_zeros(op: Operator, a: T) -> Rewrite:
    unpack = nodes.UNPACKS[ZERO_EXTEND, op.operation is nodes.MERGE_LOW]
    return Rewrite(op(0, a), viewed(unpack(a), a.type))


_FILLS = (nodes.UNPACKS[ZERO_EXTEND, 0], nodes.UNPACKS[ZERO_EXTEND, 1])


@rule(
    op=each(*_FILLS, where=lambda op: op.operands[0] in INTEGER_VECTORS[1:3]),
    first=(0, 1),
    required=True,
)
def unpack_twice_by_permuting(op: Operator, first: int) -> Rewrite:
    """Two zero extensions as one permute.

    The first index is 0, so the index vector also supplies the zeros. It pays in a loop, where the
    indices are loaded once.
    """
    a, size = var("a", nodes.halved(op.operands[0])), op.type.width // 32
    start = 16 + 8 * first + 4 * _FILLS.index(op.operation)
    lanes = ([0] * 3 * size + [start + i + j for j in range(size)] for i in range(0, 4, size))
    indices = const_bits(int.from_bytes([b for lane in lanes for b in lane], "little"), v16i8)
    permuted = nodes.PERMUTE(indices, viewed(a, v16i8), indices)
    return Rewrite(op(_FILLS[first](a)), viewed(permuted, op.type))


def _among_zeros(outer: Term, inner: Term) -> Term:
    """Compose two permutes.

    `outer` and the result are in the form that `unpack_twice_by_permuting` makes.
    """
    picked = nodes.PERMUTE(inner, inner, outer) & 15 | 16
    return picked & outer.uge(16).sext(8)


@rule(op=each(nodes.PERMUTE, where=lambda op: op.type is v16i8), required=True)
def permute_then_fill(op: Operator, a: T, c: Const[T], d: Const[T]) -> Rewrite:
    both, is_zero = _among_zeros(d, c), d.eq(0)
    guards = [d.lane(0).eq(0), (is_zero | (d & 0xF0).eq(16)).all()]
    return Rewrite(op(d, op(a, a, c), d), op(both, a, both), when=guards)


@rule(
    op=each(
        BITCAST_BE,
        where=lambda op: (
            op.operands[0].width == 1 and op.operands[0].lanes in (2, 4, 8, 16) and op.type.is_int
        ),
    ),
    needs=Z14_VECTORS,
    required=True,
)
def mask_to_number(op: Operator, a: U) -> Rewrite:
    """One bit of each lane is gathered. An index past the register gives a 0."""
    count = a.type.lanes
    picks = [128] * (16 - count) + list(range(0, 128, 128 // count))
    indices = const_bits(int.from_bytes(picks, "little"), v16i8)
    gathered = nodes.GATHER_BITS(viewed(a.sext(128 // count), v16i8), indices)
    return Rewrite(op(a), nodes.ELEMENT(gathered, 3).zext(i64).trunc(count))
