"""Reading, writing and moving the lanes of a vector register."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from egraph_backend.ir import core, floats
from egraph_backend.ir.core import BITCAST, BUILD_VECTOR, EXTRACT_LANE
from egraph_backend.ir.floats import bits_of
from egraph_backend.ir.integers import BSWAP, SMAX, SMIN, UMIN
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, const, var
from egraph_backend.ir.types import Type, i64, i128, integer
from egraph_backend.ir.vectors import (
    BITCAST_BE,
    CONCAT_VECTORS,
    EXTRACT_SUBVECTOR,
    EXTRACT_VECTOR_ELT,
    INSERT_LANE,
    INSERT_VECTOR_ELT,
    SPLAT_VECTOR,
    VECTOR_SHUFFLE,
    WIDEN_VECTOR,
    lanes,
)
from egraph_backend.rewrite import I32, Const, Refine, Rewrite, T, U, computed, each, rule

from ..instructions.constants import cheapest_constant
from ..instructions.operands import memory_type
from ..nodes import vectors as nodes
from ..nodes.vectors import (
    ELEMENT,
    FLOAT_VECTORS,
    INTEGER_VECTORS,
    JOIN_DWORDS,
    MERGE_HIGH,
    SCALAR_TO_VECTOR,
    SPLAT,
    WITH_ELEMENT,
    v2f64,
    v2i64,
    v4f32,
    v16i8,
    viewed,
)
from ..shuffles import implementations

VECTORS = (*INTEGER_VECTORS, *FLOAT_VECTORS)


def takes_vector(op: Operator) -> bool:
    return op.operands[0] in VECTORS


def gives_vector(op: Operator) -> bool:
    return op.type in VECTORS


def _read(a: Term, index: Term | int) -> Term:
    """An integer lane arrives zero-extended in a general register."""
    return ELEMENT(bits_of(a), index).zext(i64).trunc(a.width).bitcast(a.type.element)


@rule(op=each(EXTRACT_LANE, where=takes_vector), required=True)
def element_at_constant(op: Operator, a: U) -> Iterator[Rewrite]:
    (index,) = op.attrs
    yield Rewrite(op(a), _read(a, index))
    if op.type.is_float:
        yield Rewrite(op(a), ELEMENT(a, index))
    if op.type.is_float and index:
        yield Rewrite(op(a), SPLAT(bits_of(a), index).bitcast(a.type).lane(0))
    if not index:
        x = var("x", op.type)
        yield Rewrite(op(SCALAR_TO_VECTOR(x)), x)


@rule(op=each(EXTRACT_VECTOR_ELT, where=takes_vector), required=True)
def element_at_variable(op: Operator, a: U, index: I32) -> Rewrite:
    return Refine(op(a, index), _read(a, index), when=[index.is_variable()])


@rule(op=each(core.TRUNCATE), inner=each(EXTRACT_LANE, where=takes_vector))
def end_of_element(op: Operator, inner: Operator) -> Rewrite | None:
    (a,), narrow = inner.parameters, nodes.full(op.type)
    if narrow not in INTEGER_VECTORS or op.type.width not in (8, 16, 32):
        return None
    last = (inner.attrs[0] + 1) * a.width // narrow.width - 1
    return Rewrite(op(inner(a)), ELEMENT(viewed(a, narrow), last))


def _is_view(op: Operator) -> bool:
    is_free = op.operation is BITCAST_BE or op.type.width == op.operands[0].width
    return is_free and all(t in (*VECTORS, i128) for t in (op.type, *op.operands))


@rule(op=each(BITCAST, BITCAST_BE, where=_is_view))
def access_as_viewed(op: Operator, a: U) -> Iterator[Rewrite]:
    m, p = var("m", memory_type), var("p", i64)
    yield Rewrite(op(LOAD(m, p, a.type)), LOAD(m, p, op.type), when=[m.is_plain()])
    yield Rewrite(STORE(m, p, op(a)), STORE(m, p, a))


def _written(a: Term, x: Term, index: Term | int) -> Term:
    return WITH_ELEMENT(bits_of(a), bits_of(x), index).bitcast(a.type)


@rule(op=each(INSERT_LANE, where=takes_vector), required=True)
def insert_at_constant(op: Operator) -> Iterator[Rewrite]:
    (a, x), (index,) = op.parameters, op.attrs
    yield Rewrite(op(a, x), _written(a, x, index))
    if x.type.is_float:
        yield Rewrite(op(a, x), WITH_ELEMENT(a, x, index))
    if a.type is v2f64:
        old, new = bits_of(a), bits_of(SCALAR_TO_VECTOR(x))
        both = MERGE_HIGH(old, new) if index else nodes.PERMUTE_DWORDS(new, old, 1)
        yield Rewrite(op(a, x), both.bitcast(a.type))


@rule(op=each(INSERT_VECTOR_ELT, where=takes_vector), required=True)
def insert_at_variable(op: Operator) -> Rewrite:
    a, x, index = op.parameters
    return Refine(op(a, x, index), _written(a, x, index), when=[index.is_variable()])


def _chain(start: Term, scalars: Sequence[Term], *skipped: int) -> Term:
    for index, x in enumerate(scalars):
        start = start if index in skipped else WITH_ELEMENT(start, x, index)
    return start


def _merged(scalars: Sequence[Term]) -> Term:
    """A vector of integers that starts with the bits of these floats.

    Each float is already in lane 0 of a register, so merges join them.
    """
    if len(scalars) == 1:
        return bits_of(SCALAR_TO_VECTOR(scalars[0]))
    t, count = nodes.full(scalars[0].type).as_int, (len(scalars) + 1) // 2
    wide = nodes.full(t.element.with_width(t.width * count))
    return viewed(
        MERGE_HIGH(*(viewed(_merged(x), wide) for x in (scalars[:count], scalars[count:]))), t
    )


def _builds(scalars: Sequence[Term]) -> Iterator[Term]:
    """Vectors that start with these lanes."""
    t, bits = nodes.full(scalars[0].type), [bits_of(x) for x in scalars]
    yield _chain(SCALAR_TO_VECTOR(scalars[0]), scalars, 0)
    if t.element.is_float:
        yield _merged(scalars).bitcast(t)
        yield _chain(SCALAR_TO_VECTOR(bits[0]), bits, 0).bitcast(t)


@rule(op=each(BUILD_VECTOR, where=gives_vector), required=True)
def build_by_insertion(op: Operator) -> Iterator[Rewrite]:
    scalars, t = op.parameters, op.type
    yield from (Rewrite(op(*scalars), built) for built in _builds(scalars))
    if t.element.is_int:
        ends = (t.lanes // 2 - 1, t.lanes - 1)
        joined = viewed(JOIN_DWORDS(*(scalars[i].anyext(i64) for i in ends)), t)
        yield Rewrite(op(*scalars), _chain(joined, scalars, *ends))


_CHEAPEST = {t: partial(cheapest_constant, t) for t in VECTORS}


@rule(op=each(BUILD_VECTOR, where=lambda op: gives_vector(op) and op.type.lanes > 2), required=True)
def build_from_constant(op: Operator) -> Iterator[Rewrite]:
    """With two or more constant lanes, start from a constant vector and insert the others.

    Each step takes out the last variable lane. The constant may hold anything in its place.
    """
    scalars, t = op.parameters, op.type
    whole, is_known = op(*scalars), BUILD_VECTOR(*(~x.is_variable() for x in scalars))
    fill = computed(_CHEAPEST[t], t, whole.ones, is_known.sext(t.width))
    known = is_known.bitcast(integer(t.lanes))
    for i, x in enumerate(scalars):
        rest = op(*scalars[:i], fill.lane(i), *scalars[i + 1 :])
        guards = [(~known >> i).eq(1), core.CTPOP(known).ugt(1)]
        yield Rewrite(whole, INSERT_LANE(rest, x, i), when=guards)


@rule(op=each(WIDEN_VECTOR, where=gives_vector), inner=each(BUILD_VECTOR), required=True)
def build_first_lanes(op: Operator, inner: Operator) -> Iterator[Rewrite]:
    return (Refine(op(inner(*inner.parameters)), built) for built in _builds(inner.parameters))


@rule(op=each(WIDEN_VECTOR, where=gives_vector), required=True)
def widen_scalar(op: Operator) -> Iterator[Rewrite]:
    """A short vector that was a scalar is the first lane of a register."""
    short = op.operands[0]
    if short.bits in (16, 32, 64) and short.lanes > 1:
        x = var("x", integer(short.bits))
        yield Refine(op(viewed(x, short)), viewed(SCALAR_TO_VECTOR(x), op.type))


@rule(op=each(SPLAT_VECTOR, where=gives_vector), required=True)
def replicate(op: Operator, a: T, index: Const[I32]) -> Iterator[Rewrite]:
    (x,), t = op.parameters, op.type
    yield Rewrite(op(x), SPLAT(bits_of(SCALAR_TO_VECTOR(x)), 0).bitcast(t))
    yield Rewrite(
        op(ELEMENT(a, index)), SPLAT(bits_of(a), index).bitcast(t), when=[index.ult(t.lanes)]
    )
    if t is v2i64:
        yield Rewrite(op(x), JOIN_DWORDS(x, x))


@rule(op=each(VECTOR_SHUFFLE, where=takes_vector), required=True)
def shuffle(op: Operator, a: U, b: U) -> Iterator[Rewrite]:
    (mask,), t = op.attrs, a.type
    if op.type is t:
        relation = Refine if -1 in mask else Rewrite
        yield from (relation(op(a, b), x) for x in implementations(a, b, mask))
        for pair in ((const(0, t), b), (a, const(0, t))) if t.element.is_int else ():
            yield from (relation(op(*pair), x) for x in implementations(*pair, mask))
        folded = [pick % t.lanes if pick >= 0 else pick for pick in mask]
        if folded != list(mask):
            yield from (relation(op(a, a), x) for x in implementations(a, a, folded))


@rule(op=each(WIDEN_VECTOR, where=gives_vector), inner=each(VECTOR_SHUFFLE), required=True)
def shuffle_first_lanes(op: Operator, inner: Operator) -> Rewrite | None:
    """Shuffle at the full width. The added lanes are open, so any fitting instruction will do."""
    count, given = op.type.lanes, inner.operands[0].lanes
    if not 1 < given <= count:
        return None
    a, b = (x if given == count else WIDEN_VECTOR(x, count) for x in inner.parameters)
    mask = [pick + (count - given) * (pick >= given) for pick in inner.attrs[0]]
    wide = VECTOR_SHUFFLE(a, b, (*mask, *[-1] * (count - len(mask))))
    return Refine(op(inner(*inner.parameters)), wide)


@rule(op=each(BSWAP, where=lambda op: op.type in (*VECTORS, i128)), required=True)
def swap_bytes_by_shuffle(a: T) -> Rewrite:
    parts, last = viewed(a, v16i8), a.width // 8 - 1
    swapped = VECTOR_SHUFFLE(parts, parts, tuple(i ^ last for i in range(16)))
    return Rewrite(BSWAP(a), viewed(swapped, a.type))


@rule(op=each(CONCAT_VECTORS, where=lambda op: op.type in INTEGER_VECTORS[:3]), required=True)
def pack(op: Operator) -> Rewrite | None:
    wide, half = nodes.doubled(op.type), op.operands[0]
    a, b = var("a", wide), var("b", wide)
    is_even = half.lanes == wide.lanes
    return Rewrite(op(a.trunc(half), b.trunc(half)), nodes.PACK(a, b)) if is_even else None


@rule(t=INTEGER_VECTORS[1:], required=True)
def saturating_pack(t: Type) -> Iterator[Rewrite]:
    a, b, half = var("a", t), var("b", t), nodes.halved(t).element
    least, most = -half.sign_bit, half.sign_bit - 1
    limits: tuple[tuple[str, Callable[[Term], Term]], ...] = (
        ("S", lambda x: SMAX(SMIN(x, most), least)),
        ("S", lambda x: SMIN(SMAX(x, least), most)),
        ("LS", lambda x: UMIN(x, half.mask)),
    )
    for kind, limit in limits:
        yield Rewrite(nodes.PACK(limit(a), limit(b)), nodes.SATURATING_PACKS[kind][0](a, b))


@rule(op=each(core.SIGN_EXTEND, core.ZERO_EXTEND, where=gives_vector), half=(0, 1), required=True)
def unpack(op: Operator, half: int) -> Rewrite | None:
    if op.operands[0].bits != 64 or op.type is v16i8:
        return None
    a, count = var("a", nodes.halved(op.type)), op.lanes
    return Rewrite(
        op(EXTRACT_SUBVECTOR(a, half * count, count)), nodes.UNPACKS[op.operation, half](a)
    )


@rule(
    op=each(floats.FP_EXTEND, where=lambda op: op.type is v2f64 and op.operands[0].width == 32),
    required=True,
)
def extend_even_lanes(op: Operator, a: U) -> Iterator[Rewrite]:
    wide, other = WIDEN_VECTOR(a, 4), var("b", v4f32)
    yield Refine(op(a), nodes.VEXTEND(VECTOR_SHUFFLE(wide, wide, (0, 0, 1, 1))))
    whole = var("a", v4f32)
    yield Refine(op(VECTOR_SHUFFLE(whole, other, (0, 2))), nodes.VEXTEND(whole))
    low = VECTOR_SHUFFLE(whole, whole, (2, 2, 3, 3))
    yield Refine(op(EXTRACT_SUBVECTOR(whole, 2, 2)), nodes.VEXTEND(low))


@rule(
    op=each(floats.FP_ROUND, where=lambda op: op.operands == (v2f64,) and op.type.width == 32),
    required=True,
)
def round_to_even_lanes(op: Operator, a: U) -> Iterator[Rewrite]:
    rounded = nodes.VROUND(a)
    yield Refine(op(a), EXTRACT_SUBVECTOR(VECTOR_SHUFFLE(rounded, rounded, (0, 2, 0, 2)), 0, 2))
    yield Refine(VECTOR_SHUFFLE(op(a), var("b", op.type), (0, -1, 1, -1)), rounded)


def _is_little_endian(op: Operator) -> bool:
    types: list[Type] = [op.type, *op.operands]
    return all(t in (*VECTORS, i128) for t in types) and op.type.width != op.operands[0].width


@rule(op=each(BITCAST, where=_is_little_endian), required=True)
def bitcast_by_reversal(op: Operator, a: U) -> Rewrite:
    def reverse(x: Term) -> Term:
        return VECTOR_SHUFFLE(x, x, tuple(range(len(lanes(x))))[::-1]) if x.type.lanes else x

    return Rewrite(op(a), reverse(viewed(reverse(a), op.type)))
