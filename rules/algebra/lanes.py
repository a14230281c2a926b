"""Lanes and subvectors that are read where they were put."""

from collections.abc import Iterator

from egraph_backend.ir.core import (
    AND,
    BUILD_VECTOR,
    EXTRACT_LANE,
    OR,
    SIGN_EXTEND,
    XOR,
    ZERO_EXTEND,
)
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, var
from egraph_backend.ir.vectors import (
    BITCAST_BE,
    CONCAT_VECTORS,
    EXTRACT_SUBVECTOR,
    EXTRACT_VECTOR_ELT,
    INSERT_LANE,
    INSERT_VECTOR_ELT,
    SPLAT_VECTOR,
    VECREDUCE,
    VECTOR_SHUFFLE,
    WIDEN_VECTOR,
    bitcast,
    halves,
    lanes,
)
from egraph_backend.rewrite import Refine, Rewrite, T, any_lanes, each, rule

_MOVERS = (BUILD_VECTOR, SPLAT_VECTOR, INSERT_LANE, CONCAT_VECTORS, EXTRACT_SUBVECTOR)


def _lane_of(op: Operator, index: int) -> Term | None:
    """Where a lane of the result comes from, unless it is open."""
    if op.operation is VECTOR_SHUFFLE:
        side, lane = divmod(op.attrs[0][index], op.operands[0].lanes)
        return op.parameters[side].lane(lane) if side >= 0 else None
    if op.operation is WIDEN_VECTOR:
        return op.parameters[0].lane(index) if index < op.operands[0].lanes else None
    assert op.operation is BUILD_VECTOR or op.meaning is not None
    return op.meaning.args[index] if op.meaning is not None else op.parameters[index]


@rule(op=each(EXTRACT_LANE), inner=each(*_MOVERS, VECTOR_SHUFFLE, WIDEN_VECTOR), required=True)
def read_lane(op: Operator, inner: Operator) -> Rewrite | None:
    source = _lane_of(inner, op.attrs[0])
    return None if source is None else Rewrite(op(inner(*inner.parameters)), source)


@rule(op=each(EXTRACT_SUBVECTOR), inner=each(BUILD_VECTOR, SPLAT_VECTOR), required=True)
def subvector_of_lanes(op: Operator, inner: Operator) -> Rewrite:
    (start, count), parts = op.attrs, inner.parameters
    is_splat = inner.operation is SPLAT_VECTOR
    result = (
        SPLAT_VECTOR(parts[0], count) if is_splat else BUILD_VECTOR(*parts[start : start + count])
    )
    return Rewrite(op(inner(*parts)), result)


def subvector(vector: Term, start: int, count: int) -> Term:
    return vector if count == vector.type.lanes else EXTRACT_SUBVECTOR(vector, start, count)


@rule(
    op=each(EXTRACT_SUBVECTOR),
    inner=each(CONCAT_VECTORS, EXTRACT_SUBVECTOR, WIDEN_VECTOR),
    required=True,
)
def subvector_of_parts(op: Operator, inner: Operator) -> Rewrite | None:
    (start, count), whole = op.attrs, inner(*inner.parameters)
    start += inner.attrs[0] if inner.operation is EXTRACT_SUBVECTOR else 0
    for part in inner.parameters:
        if start >= 0 and start + count <= part.type.lanes:
            return Rewrite(op(whole), subvector(part, start, count))
        start -= part.type.lanes
    return None


@rule(op=each(CONCAT_VECTORS), required=True)
def join_own_halves(op: Operator, a: T) -> Rewrite | None:
    parts = halves(a)
    return Rewrite(op(*parts), a) if parts[0].type is op.operands[0] else None


@rule(op=each(BUILD_VECTOR), required=True)
def rebuild_vector(op: Operator, a: T) -> Iterator[Rewrite]:
    count, x = a.type.lanes, var("x", a.type.element)
    if count <= 4:  # A longer pattern is slow to join.
        yield Rewrite(op(*lanes(a)), a)
    yield Rewrite(op(*[x] * count), SPLAT_VECTOR(x, count))


@rule(op=each(INSERT_LANE), required=True)
def insert_among_lanes(op: Operator) -> Iterator[Rewrite]:
    (vector, x), (index,) = op.parameters, op.attrs
    old = [var(f"a{i}", x.type) for i in range(op.type.lanes)]
    yield Rewrite(op(BUILD_VECTOR(*old), x), BUILD_VECTOR(*old[:index], x, *old[index + 1 :]))
    yield Rewrite(op(vector, vector.lane(index)), vector)


@rule(op=each(VECTOR_SHUFFLE), required=True)
def simple_shuffle(op: Operator) -> Iterator[Rewrite]:
    (a, b), (mask,), count = op.parameters, op.attrs, op.type.lanes
    relation = Refine if -1 in mask else Rewrite
    starts = {pick - i for i, pick in enumerate(mask) if pick >= 0}
    if len(picks := set(mask) - {-1}) == 1:
        yield relation(op(a, b), SPLAT_VECTOR([*lanes(a), *lanes(b)][picks.pop()], count))
    if len(starts) == 1 and (start := starts.pop()) >= 0:
        side, start = divmod(start, a.type.lanes)
        if start + count <= a.type.lanes:
            yield relation(op(a, b), subvector((a, b)[side], start, count))
        elif (side, start, count) == (0, 0, 2 * a.type.lanes):
            yield relation(op(a, b), CONCAT_VECTORS(a, b))


@rule(op=each(EXTRACT_VECTOR_ELT, INSERT_VECTOR_ELT), required=True)
def constant_index(op: Operator) -> Iterator[Rewrite]:
    vector, *value, _ = op.parameters
    for i in range(vector.type.lanes):
        fixed = INSERT_LANE(vector, *value, i) if value else vector.lane(i)
        yield Rewrite(op(vector, *value, i), fixed)


@rule(op=each(BITCAST_BE), inner=each(BITCAST_BE), required=True)
def big_endian_bitcast_twice(op: Operator, inner: Operator) -> Rewrite:
    (a,) = inner.parameters
    return Rewrite(op(inner(a)), bitcast(a, op.type, big_endian=True))


@rule(
    op=each(*(VECREDUCE[logic] for logic in (AND, OR, XOR))),
    inner=any_lanes(ZERO_EXTEND, SIGN_EXTEND),
)
def reduce_before_extending(op: Operator, inner: Operator) -> Rewrite:
    (vector,) = inner.parameters
    return Rewrite(op(inner(vector)), inner.scalar(op.operation(vector)))


@rule(op=each(INSERT_VECTOR_ELT), required=True)
def read_what_was_inserted(op: Operator) -> Rewrite:
    vector, x, index = op.parameters
    return Refine(EXTRACT_VECTOR_ELT(op(vector, x, index), index), x)
