"""Lanewise operations on illegal vectors: split, widened, or done lane by lane.

A vector whose lanes some legal vector has is cut into, or widened to, that `carrier`. Any other is
a BUILD_VECTOR of scalars, which are then legalized as scalars are.
"""

from collections.abc import Callable, Iterator, Sequence

from egraph_backend.ir import core, floats, integers, vectors
from egraph_backend.ir.core import BUILD_VECTOR, SELECT
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import OPERATIONS, Term
from egraph_backend.ir.types import Type
from egraph_backend.ir.vectors import CONCAT_VECTORS, EXTRACT_SUBVECTOR, WIDEN_VECTOR, halves
from egraph_backend.rewrite import I1, Const, Legality, Refine, Rewrite, T, U, each, rule, var

from .expand import ON_VECTORS

_GENERIC = [op for module in (core, integers, floats, vectors) for op in vars(module).values()]
LANEWISE = tuple(op for op in OPERATIONS.values() if op.lanewise and any(op is g for g in _GENERIC))
CASTS = (core.TRUNCATE, core.ZERO_EXTEND, core.SIGN_EXTEND, integers.ANY_EXTEND)
_MASK_LOGIC = (core.AND, core.OR, core.XOR, vectors.VSELECT)


def is_mask(t: Type) -> bool:
    return t.lanes > 0 and t.width == 1


def has_masks(legal: Legality) -> bool:
    """Whether comparisons of vectors give lanes of all zeros or all ones."""
    return legal.has_on_vectors(core.SETCC)


def apply(op: Operator, operands: Sequence[Term]) -> Term:
    """The operation of `op` at another number of lanes."""
    count = operands[0].type.lanes
    return op.operation(
        *operands, *(a.with_lanes(count) if isinstance(a, Type) else a for a in op.attrs)
    )


def carried(op: Operator, legal: Legality) -> Operator | None:
    """`op` on its carrier (see above), if it is worth doing there."""
    types = [t for t in (*op.operands, op.type) if not is_mask(t)]
    carriers = [legal.carrier(t) for t in types]
    if not carriers or not all(carriers):
        return None
    count = min(carrier.lanes for carrier in carriers if carrier)
    there = apply(op, [var("x", t.with_lanes(count)) for t in op.operands]).op
    if any(map(is_mask, (*op.operands, op.type))) and not has_masks(legal):
        return None
    if op.operation in CASTS:
        return there if legal.has_on_vectors(core.TRUNCATE) else None
    is_expanded = op.operation in ON_VECTORS or op.operation in _MASK_LOGIC
    return there if legal.has(there) or is_expanded else None


def resized(build: Callable[[Sequence[Term]], Term], operands: Sequence[Term], count: int) -> Term:
    """Apply `build` to the operands after splitting or widening them one step toward `count`
    lanes."""
    given = operands[0].type.lanes
    if given > count:
        return CONCAT_VECTORS(*map(build, zip(*map(halves, operands), strict=True)))
    return EXTRACT_SUBVECTOR(build([WIDEN_VECTOR(a, count) for a in operands]), 0, given)


@rule(op=each(*LANEWISE, where=lambda op: op.lanes), required=True)
def split_or_widen(op: Operator, legal: Legality) -> Rewrite | None:
    there = carried(op, legal)
    if not there or there is op or any(map(is_mask, (*op.operands, op.type))):
        return None
    return Rewrite(
        op(*op.parameters), resized(lambda xs: apply(op, xs), op.parameters, there.lanes)
    )


@rule(op=each(*LANEWISE, where=lambda op: op.lanes), required=True)
def scalarize(op: Operator, legal: Legality) -> Rewrite | None:
    """Do the operation lane by lane. For few lanes, this competes with a whole-vector expansion."""
    there = carried(op, legal)
    only_masks = all(map(is_mask, (*op.operands, op.type))) and op.operation in _MASK_LOGIC
    if (
        there
        and (op.lanes > 2 or legal.has(there) and there is op)
        or only_masks
        and has_masks(legal)
    ):
        return None
    lanes = ([a.lane(i) for a in op.parameters] for i in range(op.lanes))
    scalar = SELECT if op.operation is vectors.VSELECT else op.scalar
    return Rewrite(op(*op.parameters), BUILD_VECTOR(*(scalar(*each_lane) for each_lane in lanes)))


@rule(
    op=each(
        integers.UDIV, integers.UREM, integers.SDIV, integers.SREM, where=lambda op: op.lanes > 1
    ),
    required=True,
)
def split_constant_division(op: Operator, legal: Legality, a: T, d: Const[T]) -> Rewrite | None:
    """Split a division by a constant into legal vectors, where it becomes a high product."""
    carrier = legal.carrier(a.type)
    if not carrier or carrier.lanes >= op.lanes or not legal.has(integers.MULHU.at((carrier,) * 2)):
        return None
    return Rewrite(op(a, d), resized(lambda xs: apply(op, xs), (a, d), carrier.lanes))


@rule(
    op=each(
        floats.SINT_TO_FP,
        floats.UINT_TO_FP,
        floats.FP_TO_SINT,
        floats.FP_TO_UINT,
        where=lambda op: op.lanes > 1,
    ),
    required=True,
)
def convert_at_one_width(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    """Vector conversions keep the lane width, so resize the integers to the width of the floats."""
    is_inward = a.type is a.type.as_int
    whole, narrow = (op.type, a.type) if is_inward else (a.type, op.type)
    if not 1 < narrow.width < whole.width:
        return None
    if is_inward:
        result = op.operation(
            (a.sext if op.operation is floats.SINT_TO_FP else a.zext)(whole.width), op.type
        )
        return Rewrite(op(a), result) if carried(result.op, legal) else None
    result = op.operation(a, whole.as_int)
    return Refine(op(a), result.trunc(op.type)) if carried(result.op, legal) else None


@rule(op=each(SELECT, where=lambda op: op.type.lanes), required=True)
def select_vectors(op: Operator, legal: Legality, c: I1, a: T, b: T) -> Rewrite | None:
    carrier = legal.carrier(a.type)
    if carrier and carrier is not a.type:
        return Rewrite(op(c, a, b), resized(lambda xs: SELECT(c, *xs), (a, b), carrier.lanes))
    if legal.has(op):
        return None
    if carrier and legal.has(core.AND.at((a.type.as_int,) * 2)):
        return Rewrite(
            op(c, a, b), blend(vectors.SPLAT_VECTOR(c.sext(a.width), a.type.lanes), a, b)
        )
    pairs = zip(vectors.lanes(a), vectors.lanes(b), strict=True)
    return Rewrite(op(c, a, b), BUILD_VECTOR(*(SELECT(c, x, y) for x, y in pairs)))


def blend(mask: Term, a: Term, b: Term) -> Term:
    return (a.bitcast(mask.type) & mask | b.bitcast(mask.type) & ~mask).bitcast(a.type)


def _is_plain_cast(op: Operator) -> bool:
    return op.lanes > 0 and not is_mask(op.type) and not is_mask(op.operands[0])


@rule(op=each(*CASTS, where=_is_plain_cast), required=True)
def cast_vector_in_steps(op: Operator, legal: Legality) -> Iterator[Rewrite]:
    """Each step halves or doubles the lanes, between a legal vector and half of one."""
    (a,), to = op.parameters, op.type
    if carried(op, legal) is not op:
        return
    if op.operation is integers.ANY_EXTEND:
        yield Refine(op(a), a.zext(to))
    elif to.width > 2 * a.width:
        yield Rewrite(op(a), op.operation(op.operation(a, to.with_width(to.width // 2)), to))
    elif to.width > a.width:
        yield Rewrite(op(a), op(EXTRACT_SUBVECTOR(WIDEN_VECTOR(a, 2 * to.lanes), 0, to.lanes)))
    elif 2 * to.width == a.width:
        yield Rewrite(op(a), EXTRACT_SUBVECTOR(CONCAT_VECTORS(op(a), op(a)), 0, to.lanes))


@rule(op=each(core.TRUNCATE, where=_is_plain_cast), required=True)
def truncate_vector_in_steps(op: Operator, legal: Legality) -> Rewrite | None:
    (a,) = op.parameters
    is_far = carried(op, legal) and 2 * op.type.width < a.width
    return Rewrite(op(a), a.trunc(a.width // 2).trunc(op.type)) if is_far else None


@rule(op=each(core.ADD, core.SUB, core.MUL, core.AND, core.OR, core.XOR, where=lambda op: op.lanes))
def promote_lanes(op: Operator, legal: Legality) -> Iterator[Rewrite]:
    """Operate on lanes of an illegal width within the wider legal vector that they came from."""
    for wide in sorted(legal.vectors, key=str):
        if wide.lanes == op.lanes and wide.element.is_int and wide.width > op.type.width > 1:
            a, b = var("a", wide), var("b", wide)
            yield Rewrite(op(a.trunc(op.type), b.trunc(op.type)), op.operation(a, b).trunc(op.type))


@rule(op=each(*CASTS[1:], where=lambda op: op.lanes), required=True)
def extend_lanes_in_register(op: Operator, legal: Legality) -> Rewrite | None:
    if not legal.carrier(op.type):
        return None
    wide, narrow = var("a", op.type), op.operands[0]
    gap = wide.width - narrow.width
    if op.operation is integers.ANY_EXTEND:
        return Refine(op(wide.trunc(narrow)), wide)
    is_signed = op.operation is core.SIGN_EXTEND
    return Rewrite(
        op(wide.trunc(narrow)), (wide << gap).ashr(gap) if is_signed else wide.low(narrow.width)
    )
