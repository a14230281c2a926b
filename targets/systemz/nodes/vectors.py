"""SystemZ's vector nodes, each with its meaning. Lane 0 is the hardware's leftmost element.

Most are built only when they are proved or folded, so each states its result type.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from egraph_backend.ir import core, floats, integers
from egraph_backend.ir.core import BUILD_VECTOR, SELECT, SHIFT_LEFT, SHIFT_RIGHT, UNSPECIFIED
from egraph_backend.ir.integers import SMAX, SMIN, UMIN, concatenate
from egraph_backend.ir.operation import Operation, like_first, operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f32, f64, i8, i16, i32, i64, i128, integer
from egraph_backend.ir.vectors import (
    CONCAT_VECTORS,
    EXTRACT_SUBVECTOR,
    EXTRACT_VECTOR_ELT,
    INSERT_VECTOR_ELT,
    SPLAT_VECTOR,
    WIDEN_VECTOR,
    bitcast,
    lanes,
)
from egraph_backend.rewrite import I32, I64, I128

from . import cc, code, data_class


def full(element: Type) -> Type:
    """The type that fills a register with these elements."""
    return element.with_lanes(128 // element.width if element.width < 128 else 0)


INTEGER_VECTORS = v16i8, v8i16, v4i32, v2i64 = full(i8), full(i16), full(i32), full(i64)
FLOAT_VECTORS = v4f32, v2f64 = full(f32), full(f64)


def viewed(a: Term, t: Type) -> Term:
    """The same register as another type."""
    return bitcast(a, t, big_endian=True)


def doubled(t: Type, *_: object) -> Type:
    return full(integer(2 * t.width))


def halved(t: Type, *_: object) -> Type:
    return full(integer(t.width // 2))


def node(
    name: str | None = None, result: Callable[..., Type] = like_first
) -> Callable[[Callable[..., Term]], Operation]:
    return operation(name=name, result=result)


def coded(name: str | None = None) -> Callable[[Callable[..., Term]], Operation]:
    return node(name, lambda *_: cc)


def all_some_none(conditions: Sequence[Term], order: tuple[int, int] = (0, 3)) -> Term:
    every, some = reduce(core.AND, conditions), reduce(core.OR, conditions)
    return code((every, order[0]), (some, 1), otherwise=order[1])


# Lanes.


@node(result=lambda t, _: t.element)
def ELEMENT(a: Term, index: I32) -> Term:
    return EXTRACT_VECTOR_ELT(a, index)


@node()
def WITH_ELEMENT(a: Term, x: Term, index: I32) -> Term:
    return INSERT_VECTOR_ELT(a, x, index)


@node(result=full)
def SCALAR_TO_VECTOR(x: Term) -> Term:
    """A vector with `x` in lane 0. The other lanes are open."""
    return WIDEN_VECTOR(BUILD_VECTOR(x), full(x.type).lanes)


@node(result=lambda *_: v2i64)
def JOIN_DWORDS(a: I64, b: I64) -> Term:
    return BUILD_VECTOR(a, b)


@node()
def SPLAT(a: Term, index: I32) -> Term:
    return SPLAT_VECTOR(ELEMENT(a, index), a.type.lanes)


@node()
def REVERSE(a: Term) -> Term:
    return BUILD_VECTOR(*lanes(a)[::-1])


def _merge(name: str, half: int) -> Operation:
    @node(name)
    def merge(a: Term, b: Term) -> Term:
        count = a.type.lanes // 2
        return BUILD_VECTOR(*(x.lane(half * count + i) for i in range(count) for x in (a, b)))

    return merge


MERGE_HIGH, MERGE_LOW = _merge("merge_high", 0), _merge("merge_low", 1)


@node()
def PERMUTE_DWORDS(a: Term, b: Term, mask: I32) -> Term:
    return BUILD_VECTOR(
        *(SELECT(mask.field(n, 1), x.lane(1), x.lane(0)) for x, n in ((a, 2), (b, 0)))
    )


@node()
def SHL_DOUBLE(a: I128, b: I128, count: I32) -> Term:
    """A funnel shift left by `count` bytes."""
    return integers.FSHL(a, b, count.zext(128) << 3)


@node()
def PERMUTE(a: Term, b: Term, indices: Term) -> Term:
    both = concatenate(a.bitcast(i128), b.bitcast(i128))
    return BUILD_VECTOR(*(SHIFT_RIGHT(both, (i << 3).zext(256)).trunc(8) for i in lanes(indices)))


@node(result=lambda *_: v8i16)
def GATHER_BITS(a: Term, indices: Term) -> Term:
    """Gathers the bits that `indices` name into lane 3.

    Bits are counted from the left, and an index past the register gives 0.
    """
    bits = [SHIFT_LEFT(viewed(a, i128), i.zext(128)).slt(0) for i in lanes(indices)]
    zero = const(0, i16)
    return BUILD_VECTOR(*(concatenate(*bits[::-1]) if i == 3 else zero for i in range(8)))


@node(result=halved)
def PACK(a: Term, b: Term) -> Term:
    return CONCAT_VECTORS(a.trunc(a.width // 2), b.trunc(a.width // 2))


def _saturating_pack(name: str, clamp: Callable[[Term, Type], Term]) -> tuple[Operation, Operation]:
    @node(name, halved)
    def value(a: Term, b: Term) -> Term:
        return PACK(clamp(a, halved(a.type)), clamp(b, halved(a.type)))

    @coded(f"{name}_cc")
    def state(a: Term, b: Term) -> Term:
        return all_some_none([clamp(x, halved(a.type)).ne(x) for x in lanes(a) + lanes(b)], (3, 0))

    return value, state


SATURATING_PACKS = {
    "S": _saturating_pack("packs", lambda a, t: SMAX(SMIN(a, t.sign_bit - 1), -t.sign_bit)),
    "LS": _saturating_pack("packls", lambda a, t: UMIN(a, t.element.mask)),
}
"""PACKS and PACKLS, each with its code: 0 if no lane saturates, 1 if some, 3 if all."""


def _unpack(name: str, extend: Operation, half: int) -> Operation:
    @node(name, doubled)
    def unpack(a: Term) -> Term:
        count = a.type.lanes // 2
        return extend(EXTRACT_SUBVECTOR(a, half * count, count), doubled(a.type))

    return unpack


UNPACKS = {
    (extend, half): _unpack(f"unpack{logical}_{side}", extend, half)
    for extend, logical in ((core.SIGN_EXTEND, ""), (core.ZERO_EXTEND, "l"))
    for half, side in enumerate(("high", "low"))
}
"""UNPACK_HIGH, UNPACKL_LOW and so on, by the extension and the half that it takes."""

# Arithmetic.


def _shifts(name: str, shift: Operation) -> tuple[Operation, Operation]:
    @node(name)
    def by_vector(a: Term, amounts: Term) -> Term:
        """Each amount is taken modulo the width."""
        return shift(a, amounts & a.width - 1)

    @node(f"{name}_by_scalar")
    def by_scalar(a: Term, amount: I32) -> Term:
        return by_vector(a, SPLAT_VECTOR(amount.zext(a.width), a.type.lanes))

    return by_vector, by_scalar


VECTOR_SHIFTS = {
    integers.SHL: _shifts("vshl", SHIFT_LEFT),
    integers.SRL: _shifts("vsrl", SHIFT_RIGHT),
    integers.SRA: _shifts("vsra", core.SHIFT_SIGNED),
    integers.ROTL: _shifts("vrotl", integers.ROTL),
}


def _whole_shifts(name: str, shift: Operation) -> tuple[Operation, Operation]:
    @node(f"{name}_bytes")
    def by_bytes(a: I128, amounts: Term) -> Term:
        return shift(a, (amounts.lane(7) & 0x78).zext(128))

    @node(f"{name}_bits")
    def by_bits(a: I128, amounts: Term) -> Term:
        """Each byte has its own amount. Before z15 they must all agree."""
        shifted = (viewed(shift(a, (n & 7).zext(128)), v16i8) for n in lanes(amounts))
        return viewed(BUILD_VECTOR(*(x.lane(i) for i, x in enumerate(shifted))), i128)

    return by_bytes, by_bits


WHOLE_SHIFTS = {
    integers.SHL: _whole_shifts("vsl", SHIFT_LEFT),
    integers.SRL: _whole_shifts("vsrl", SHIFT_RIGHT),
    integers.SRA: _whole_shifts("vsra", core.SHIFT_SIGNED),
}


@node(result=lambda a, b, to: to)
def VSUM(a: Term, b: Term, to: Type) -> Term:
    """Each wide lane is the sum of the lanes of `a` within it, and the last of `b`."""
    size, x, y = to.width // a.width, lanes(a.zext(to.width)), lanes(b.zext(to.width))
    sums = [reduce(core.ADD, x[i : i + size], y[i + size - 1]) for i in range(0, len(x), size)]
    return BUILD_VECTOR(*sums) if to.lanes else sums[0]


def _high_sum(name: str, extend: Callable[[Term, int], Term]) -> Operation:
    @node(name)
    def high(a: Term, b: Term, c: Term) -> Term:
        x, y, z = (extend(v, 2 * a.width) for v in (a, b, c))
        return (x * y + z).field(a.width, a.width)

    return high


VMAH, VMALH = _high_sum("vmah", Term.sext), _high_sum("vmalh", Term.zext)


def _widening_product(name: str, extend: Operation, start: int) -> Operation:
    @operation(name=name, result=doubled, commutative=True, signatures=_on_narrow_lanes)
    def product(a: Term, b: Term) -> Term:
        x, y = (extend(BUILD_VECTOR(*lanes(v)[start::2]), doubled(a.type)) for v in (a, b))
        return x * y

    return product


def _on_narrow_lanes(t: Type) -> list[tuple[tuple[Type, ...], tuple[()]]]:
    return [((t, t), ())] if t in INTEGER_VECTORS[:3] else []


WIDENING_PRODUCTS = {
    (extend, start): _widening_product(f"vm{logical}{parity}", extend, start)
    for extend, logical in ((core.SIGN_EXTEND, ""), (core.ZERO_EXTEND, "l"))
    for start, parity in enumerate("eo")
}
"""The widening products of the even or the odd lanes, by extension and first lane."""


@node(result=lambda _: v2f64)
def VEXTEND(a: Term) -> Term:
    """Extends the even lanes to doubles."""
    return BUILD_VECTOR(*(floats.FP_EXTEND(x, f64) for x in lanes(a)[::2]))


@node(result=lambda _: v4f32)
def VROUND(a: Term) -> Term:
    """Rounds two doubles into the even lanes. The odd lanes are open."""
    rounded = [floats.FP_ROUND(x, f32) for x in lanes(a)]
    return BUILD_VECTOR(*(y for x in rounded for y in (x, UNSPECIFIED(1, const(0, f32)))))


# Conditions.


def _comparison(name: str, compare: Callable[[Term, Term], Term]) -> tuple[Operation, Operation]:
    @node(name, lambda t, _: t.as_int)
    def mask(a: Term, b: Term) -> Term:
        return compare(a, b).sext(a.width)

    @coded(f"{name}s")
    def state(a: Term, b: Term) -> Term:
        return all_some_none(lanes(compare(a, b)))

    return mask, state


COMPARISONS = {
    "eq": _comparison("vicmpe", Term.eq),
    "sgt": _comparison("vicmph", Term.sgt),
    "ugt": _comparison("vicmphl", Term.ugt),
    "oeq": _comparison("vfcmpe", lambda a, b: floats.FSETCC(a, b, "oeq")),
    "ogt": _comparison("vfcmph", lambda a, b: floats.FSETCC(a, b, "ogt")),
    "oge": _comparison("vfcmphe", lambda a, b: floats.FSETCC(a, b, "oge")),
}
"""The node for the mask, and that for the code: 0 if all lanes hold, 1 if some, 3 if none."""


def _in_classes(a: Term, mask: Term) -> list[Term]:
    return [(data_class(x) & mask).ne(0) for x in lanes(a)]


@node(result=lambda t, _: t.as_int)
def VFTCI(a: Term, mask: I32) -> Term:
    return BUILD_VECTOR(*_in_classes(a, mask)).sext(a.width)


@coded()
def VFTCI_CC(a: Term, mask: I32) -> Term:
    return all_some_none(_in_classes(a, mask))


@coded()
def VTM(a: I128, mask: I128) -> Term:
    return code(((a & mask).eq(0), 0), ((a & mask).eq(mask), 3), otherwise=1)


# Scalar floats, which are lane 0 of a vector register.


def _scalar_mask(condition: str) -> Operation:
    @node(f"wfcmp_{condition}")
    def mask(a: Term, b: Term) -> Term:
        return floats.FSETCC(a, b, condition).sext(a.width).bitcast(a.type)

    return mask


SCALAR_MASKS = {condition: _scalar_mask(condition) for condition in ("oeq", "ogt", "oge")}


@node()
def CHOOSE_BITS(a: Term, b: Term, mask: Term) -> Term:
    x, y, m = map(floats.bits_of, (a, b, mask))
    return (x & m | y & ~m).bitcast(a.type)
