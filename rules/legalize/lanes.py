"""Operations that move lanes, on illegal vectors or where the target lacks them."""

from collections.abc import Iterator, Sequence

from egraph_backend.ir import core, vectors
from egraph_backend.ir.core import BITCAST, BUILD_PAIR, BUILD_VECTOR, SELECT
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, integer
from egraph_backend.ir.vectors import (
    BITCAST_BE,
    CONCAT_VECTORS,
    EXTRACT_SUBVECTOR,
    INSERT_LANE,
    SPLAT_VECTOR,
    VECTOR_SHUFFLE,
    WIDEN_VECTOR,
    assembled,
    bitcast,
    halves,
    lanes,
    pieces,
)
from egraph_backend.rewrite import I32, Const, Legality, Refine, Rewrite, each, rule

_Pick = tuple[Term, int] | None


def _shuffles(t: Type, legal: Legality) -> Type | None:
    """The legal vector type in which lanes of this type can be shuffled."""
    carrier = legal.carrier(t)
    return carrier if carrier in legal.native.get(VECTOR_SHUFFLE, ()) else None


def _gathered(picks: Sequence[_Pick], count: int) -> Term:
    """Gather lanes of several vectors into one legal vector, with one shuffle for each source."""
    sources = list(dict.fromkeys(pick[0] for pick in picks if pick))
    spare = [-1] * (count - len(picks))
    result, mask = sources[0], [pick[1] if pick and pick[0] is sources[0] else -1 for pick in picks]
    if len(sources) == 1 and all(lane in (i, -1) for i, lane in enumerate(mask)):
        return result
    for source in sources[1:] or sources:
        mask = [
            count + p[1] if p and p[0] is source is not result else old
            for p, old in zip(picks, mask, strict=True)
        ]
        result = VECTOR_SHUFFLE(result, source, (*mask, *spare))
        mask = [i if lane >= 0 else -1 for i, lane in enumerate(mask)]
    return result


def _picks(op: Operator) -> list[int]:
    """For each lane of the result, its index among the lanes of all operands, or -1."""
    if op.operation is VECTOR_SHUFFLE:
        return list(op.attrs[0])
    start = op.attrs[0] if op.operation is EXTRACT_SUBVECTOR else 0
    return list(range(start, start + op.type.lanes))


def _is_structural(op: Operator, carrier: Type) -> bool:
    """Whether `op` needs no instruction: it takes whole legal pieces, or the first lanes of one."""
    if op.operation is VECTOR_SHUFFLE:
        return op.type is carrier and op.operands[0] is carrier
    if op.operation is CONCAT_VECTORS:
        first = op.operands[0].lanes
        return first >= carrier.lanes and first == vectors.split_point(op.type.lanes)
    start, count = op.attrs
    whole = op.operands[0].lanes
    cut = vectors.split_point(whole) if whole > 1 else 0
    return (
        (start, count) in ((0, cut), (cut, whole - cut))
        if whole > carrier.lanes
        else not start and whole == carrier.lanes
    )


@rule(op=each(VECTOR_SHUFFLE, CONCAT_VECTORS, EXTRACT_SUBVECTOR), required=True)
def move_lanes(op: Operator, legal: Legality) -> Iterator[Rewrite]:
    picks, whole = _picks(op), op(*op.parameters)
    relation = Refine if -1 in picks else Rewrite
    carrier = legal.carrier(op.type)
    if op.operation is CONCAT_VECTORS and all(map(legal.is_legal, (op.type, *op.operands))):
        return  # A target with vectors of two sizes has its own instruction to join them.
    if carrier and op.operation is not VECTOR_SHUFFLE and _is_structural(op, carrier):
        return
    if _shuffles(op.type, legal) and carrier and all(t.lanes > 1 for t in op.operands):
        count = carrier.lanes
        if _is_structural(op, carrier):
            return
        places = [
            (parts[i // count], i % count)
            for a, parts in ((a, pieces(a, count)) for a in op.parameters)
            for i in range(a.type.lanes)
        ]
        wanted = [places[pick] if pick >= 0 else None for pick in picks]
        groups = [wanted[i : i + count] for i in range(0, len(wanted), count)]
        parts = [_gathered(group, count) if any(group) else places[0][0] for group in groups]
        yield relation(whole, assembled(parts, len(picks)))
        return
    every = [lane for a in op.parameters for lane in lanes(a)]
    filler = every[max(picks)] if carrier else const(0, op.type.element)
    yield relation(whole, BUILD_VECTOR(*(every[i] if i >= 0 else filler for i in picks)))


@rule(
    op=each(WIDEN_VECTOR),
    inner=each(EXTRACT_SUBVECTOR, WIDEN_VECTOR, BUILD_VECTOR, SPLAT_VECTOR),
    required=True,
)
def fill_new_lanes(op: Operator, inner: Operator) -> Rewrite | None:
    parts, count = inner.parameters, op.type.lanes
    if inner.operation is SPLAT_VECTOR:
        filled = SPLAT_VECTOR(parts[0], count)
    elif inner.operation is BUILD_VECTOR:
        filled = BUILD_VECTOR(*(parts * count)[:count])
    elif (inner.operation is WIDEN_VECTOR or inner.attrs[0] == 0) and count.bit_count() == 1:
        filled = pieces(parts[0], count)[0]
    else:
        return None
    return Refine(op(inner(*parts)), filled)


@rule(op=each(SPLAT_VECTOR, INSERT_LANE), required=True)
def build_illegal_vector(op: Operator, legal: Legality) -> Rewrite | None:
    whole, carrier, count = op(*op.parameters), legal.carrier(op.type), op.type.lanes
    if not carrier or carrier is op.type and not legal.has_on_vectors(VECTOR_SHUFFLE):
        assert op.meaning is not None
        return Rewrite(whole, op.meaning)
    if op.operation is SPLAT_VECTOR or carrier is op.type:
        return None
    (vector, x), (piece, index) = op.parameters, divmod(op.attrs[0], carrier.lanes)
    parts = pieces(vector, carrier.lanes)
    parts[piece] = INSERT_LANE(parts[piece], x, index)
    return Rewrite(whole, assembled(parts, count))


@rule(op=each(INSERT_LANE), required=True)
def insert_into_constant(op: Operator) -> Rewrite:
    """Turn an insertion into a constant into a BUILD_VECTOR, which later insertions fold into."""
    (vector, x), (index,) = op.parameters, op.attrs
    parts = [x if i == index else lane for i, lane in enumerate(lanes(vector))]
    return Rewrite(op(vector, x), BUILD_VECTOR(*parts), when=[~vector.is_variable()])


@rule(op=each(core.EXTRACT_LANE), required=True)
def lane_of_piece(op: Operator, legal: Legality) -> Rewrite | None:
    (vector,), carrier = op.parameters, legal.carrier(op.operands[0])
    if not carrier or vector.type.lanes <= carrier.lanes:
        return None
    piece, index = divmod(op.attrs[0], carrier.lanes)
    return Rewrite(op(vector), pieces(vector, carrier.lanes)[piece].lane(index))


@rule(op=each(vectors.EXTRACT_VECTOR_ELT, vectors.INSERT_VECTOR_ELT), required=True)
def index_by_selects(op: Operator, legal: Legality) -> Rewrite | None:
    vector, *value, index = op.parameters
    if legal.has(op):
        return None
    if value:
        result = BUILD_VECTOR(
            *(SELECT(index.eq(i), value[0], x) for i, x in enumerate(lanes(vector)))
        )
        return Refine(op(*op.parameters), result)
    level, bit = lanes(vector), 1
    while len(level) > 1:
        chosen = [
            SELECT((index & bit).ne(0), y, x) for x, y in zip(level[::2], level[1::2], strict=False)
        ]
        level, bit = chosen + level[2 * len(chosen) :], 2 * bit
    return Refine(op(vector, index), level[0])


@rule(op=each(vectors.EXTRACT_VECTOR_ELT, vectors.INSERT_VECTOR_ELT), required=True)
def index_past_the_end(op: Operator, index: Const[I32]) -> Refine:
    """An index can become a constant during rewriting, and may then be out of range."""
    vector, *value, _ = op.parameters
    anything = vector if value else vector.lane(0)
    return Refine(op(vector, *value, index), anything, when=[index.uge(vector.type.lanes)])


def _tree(combine: Operation, parts: Sequence[Term]) -> Term:
    if len(parts) == 1:
        return parts[0]
    cut = vectors.split_point(len(parts))
    return combine(_tree(combine, parts[:cut]), _tree(combine, parts[cut:]))


_COMBINERS = {reduction: combine for combine, reduction in vectors.VECREDUCE.items()}


@rule(op=each(*_COMBINERS), required=True)
def reduce_lanes(op: Operator, legal: Legality) -> Iterator[Rewrite]:
    (vector,), combine = op.parameters, _COMBINERS[op.operation]
    count, carrier = vector.type.lanes, legal.carrier(vector.type)
    on_vectors = carrier in legal.native.get(combine, ()) and count.bit_count() == 1
    if carrier and on_vectors and count > carrier.lanes:
        yield Rewrite(op(vector), op.operation(combine(*halves(vector))))
        return
    if carrier and on_vectors and _shuffles(carrier, legal):
        (whole,) = pieces(vector, carrier.lanes)
        for step in (count >> i for i in range(1, count.bit_length())):
            turned = tuple((i + step) % carrier.lanes for i in range(carrier.lanes))
            whole = combine(whole, VECTOR_SHUFFLE(whole, whole, turned))
        yield Rewrite(op(vector), whole.lane(0))
        if count > 4:
            return
    yield Rewrite(op(vector), _tree(combine, lanes(vector)))


def _recast_lanes(a: Term, to: Type, *, big_endian: bool) -> Term:
    """A bitcast by way of integers that hold a whole number of lanes of both types."""
    order = -1 if big_endian else 1
    given = [x.bitcast(x.type.as_int) for x in (lanes(a) if a.type.lanes else [a])]
    group = next(n for n in range(1, len(given) + 1) if n * a.width % to.width == 0)
    made: list[Term] = []
    for start in range(0, len(given), group):
        whole = _tree(BUILD_PAIR, given[start : start + group][::order])
        made += [whole.field(n, to.width) for n in range(0, whole.width, to.width)][::order]
    parts = [x.bitcast(to.element) for x in made]
    return BUILD_VECTOR(*parts) if to.lanes else parts[0]


def _changes_lanes(op: Operator) -> bool:
    return bool(op.type.lanes or op.operands[0].lanes)


@rule(op=each(BITCAST, BITCAST_BE, where=_changes_lanes), required=True)
def bitcast_vector(op: Operator, legal: Legality) -> Iterator[Rewrite]:
    (a,), to = op.parameters, op.type
    big_endian = op.operation is BITCAST_BE
    source, target = legal.carrier(a.type), legal.carrier(to)
    if source and target and source.bits == target.bits:
        if source is not a.type:
            parts = [
                bitcast(piece, target, big_endian=big_endian) for piece in pieces(a, source.lanes)
            ]
            yield Rewrite(op(a), assembled(parts, to.lanes))
        return
    carrier = source or target
    if carrier and not (a.type.lanes and to.lanes and a.width == to.width):
        # Between a scalar and a vector, go by the widest lanes, or by the register as one integer.
        width = min(legal.integers[-1], to.bits & -to.bits)
        wide = integer(width).with_lanes(carrier.bits // width)
        scalar = to if source else a.type
        if (
            carrier.width < width
            and scalar.width % width == 0
            and (wide.lanes == 1 or wide in legal.vectors)
        ):
            unit = wide if wide.lanes > 1 else wide.element
            if source:
                units = [
                    bitcast(piece, unit, big_endian=big_endian)
                    for piece in pieces(a, carrier.lanes)
                ]
                words = [w for u in units for w in (lanes(u) if u.type.lanes else [u])][
                    : to.bits // width
                ]
                result = _recast_lanes(BUILD_VECTOR(*words), to, big_endian=big_endian)
            else:
                words = list(
                    _recast_lanes(a, wide.with_lanes(to.bits // width), big_endian=big_endian).args
                )
                groups = [words[i : i + wide.lanes] for i in range(0, len(words), wide.lanes)]
                units = [
                    BUILD_VECTOR(*(g * wide.lanes)[: wide.lanes]) if unit.lanes else g[0]
                    for g in groups
                ]
                result = assembled(
                    [bitcast(u, carrier, big_endian=big_endian) for u in units], to.lanes
                )
            yield Rewrite(op(a), result)
            if unit.lanes or to.bits > carrier.bits:
                return
    yield Rewrite(op(a), _recast_lanes(a, to, big_endian=big_endian))
