"""Operations that move lanes. Lanewise arithmetic is the scalar operation at a vector type."""

from collections.abc import Iterator, Sequence
from functools import reduce

from . import core, integers
from .core import BUILD_VECTOR, SELECT, UNSPECIFIED, bitcasts, require
from .operation import Operation, Signature, operation
from .term import Term
from .types import Type, i1, i32


def lanes(vector: Term) -> list[Term]:
    require(vector.type.lanes > 0, f"expected a vector, not {vector.type}")
    return [vector.lane(i) for i in range(vector.type.lanes)]


@operation(lanewise=True, signatures=lambda t: [((i1.with_lanes(t.lanes), t, t), ())])
def VSELECT(mask: Term, a: Term, b: Term) -> Term:
    return SELECT(mask, a, b)


@operation(signatures=lambda t: [((t.element,), (t.lanes,))])
def SPLAT_VECTOR(a: Term, count: int) -> Term:
    require(count > 0, "a vector needs a lane")
    return BUILD_VECTOR(*[a] * count)


@operation(signatures=lambda t: [((t, t.element), (i,)) for i in range(t.lanes)])
def INSERT_LANE(vector: Term, a: Term, index: int) -> Term:
    """INSERT_VECTOR_ELT at a constant index."""
    return BUILD_VECTOR(*(a if i == index else old for i, old in enumerate(lanes(vector))))


@operation(signatures=lambda t: [((t, i32), ())])
def EXTRACT_VECTOR_ELT(vector: Term, index: Term) -> Term:
    """Open when the index is past the end."""
    result, *rest = lanes(vector)
    for i, lane in enumerate(rest, 1):
        result = SELECT(index.eq(i), lane, result)
    return UNSPECIFIED(index.uge(vector.type.lanes), result)


@operation(signatures=lambda t: [((t, t.element, i32), ())])
def INSERT_VECTOR_ELT(vector: Term, a: Term, index: Term) -> Term:
    """Open when the index is past the end."""
    result = BUILD_VECTOR(*(SELECT(index.eq(i), a, old) for i, old in enumerate(lanes(vector))))
    return UNSPECIFIED(index.uge(vector.type.lanes), result)


def _shuffles(t: Type) -> Iterator[Signature]:
    n = t.lanes
    for mask in (range(n - 1, -1, -1), range(0, 2 * n, 2), [1] * n, range(1, n + 1), range(2 * n)):
        yield (t, t), (tuple(mask),)
    yield (t, t), ((-1, *range(n, 2 * n - 1)),)


@operation(signatures=_shuffles)
def VECTOR_SHUFFLE(a: Term, b: Term, mask: tuple[int, ...]) -> Term:
    """Lanes of `a` and then `b`, by index. A lane of index -1 is open."""
    both = lanes(a) + lanes(b)
    return BUILD_VECTOR(*(both[i] if i >= 0 else UNSPECIFIED(1, both[0]) for i in mask))


@operation()
def CONCAT_VECTORS(a: Term, b: Term) -> Term:
    return BUILD_VECTOR(*lanes(a), *lanes(b))


def _subvectors(t: Type) -> Iterator[Signature]:
    for count in {1, t.lanes // 2, t.lanes - 1} - {0, -1, t.lanes}:
        yield (t,), (0, count)
        yield (t,), (t.lanes - count, count)


@operation(signatures=_subvectors)
def EXTRACT_SUBVECTOR(vector: Term, start: int, count: int) -> Term:
    return BUILD_VECTOR(*(vector.lane(start + i) for i in range(count)))


@operation(
    signatures=lambda t: [((t.with_lanes(n),), (t.lanes,)) for n in {1, t.lanes // 2, t.lanes - 1}]
)
def WIDEN_VECTOR(vector: Term, count: int) -> Term:
    """More lanes. The new ones are open."""
    given = lanes(vector)
    require(count > len(given), f"cannot widen {vector.type} to {count} lanes")
    repeated = BUILD_VECTOR(*(given * count)[len(given) : count])
    return BUILD_VECTOR(*given, *lanes(UNSPECIFIED(1, repeated)))


def split_point(count: int) -> int:
    """Where a long vector is cut in two: at the largest power of two within it."""
    return 1 << (count - 1).bit_length() - 1


def halves(vector: Term) -> tuple[Term, Term]:
    count = vector.type.lanes
    cut = split_point(count)
    return EXTRACT_SUBVECTOR(vector, 0, cut), EXTRACT_SUBVECTOR(vector, cut, count - cut)


def pieces(vector: Term, count: int) -> list[Term]:
    """The vector in pieces of `count` lanes, a power of two. The last may be widened."""
    if vector.type.lanes > count:
        return [piece for half in halves(vector) for piece in pieces(half, count)]
    return [vector if vector.type.lanes == count else WIDEN_VECTOR(vector, count)]


def assembled(parts: Sequence[Term], count: int) -> Term:
    """The vector of `count` lanes that has these pieces."""
    each = parts[0].type.lanes
    if count <= each:
        return parts[0] if count == each else EXTRACT_SUBVECTOR(parts[0], 0, count)
    cut = split_point(count)
    return CONCAT_VECTORS(assembled(parts, cut), assembled(parts[cut // each :], count - cut))


def _reversed_lanes(a: Term) -> Term:
    return BUILD_VECTOR(*lanes(a)[::-1]) if a.type.lanes else a


@operation(signatures=bitcasts)
def BITCAST_BE(a: Term, to: Type) -> Term:
    """A bitcast where memory is big-endian, so that lane 0 is highest."""
    return _reversed_lanes(_reversed_lanes(a).bitcast(to))


def bitcast(a: Term, to: Type, *, big_endian: bool) -> Term:
    """LLVM's bitcast: a store and a load in this byte order."""
    return BITCAST_BE(a, to) if big_endian and a.width != to.width else a.bitcast(to)


def _reduction(combine: Operation) -> Operation:
    @operation(name=f"vecreduce_{combine.name}")
    def reduction(vector: Term) -> Term:
        return reduce(combine, lanes(vector))

    return reduction


_COMBINERS = (core.ADD, core.MUL, core.AND, core.OR, core.XOR)
_EXTREMES = (integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX)
VECREDUCE = {combine: _reduction(combine) for combine in _COMBINERS + _EXTREMES}
"""Each reduction, by the operation that combines two lanes."""
