"""Vectors of i1. Where a target compares vectors, a mask is used through its sign extension."""

from collections.abc import Iterator

from egraph_backend.ir import core, integers
from egraph_backend.ir.core import BUILD_VECTOR, EXTRACT_LANE, SELECT, SETCC, SIGN_EXTEND
from egraph_backend.ir.floats import FSETCC, IS_FPCLASS
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.vectors import BITCAST_BE, SPLAT_VECTOR, VECREDUCE, VSELECT
from egraph_backend.rewrite import Legality, Refine, Rewrite, each, rule

from .vectors import apply, blend, carried, has_masks, is_mask, resized

_OVERFLOWS = (
    integers.UADDO,
    integers.USUBO,
    integers.SADDO,
    integers.SSUBO,
    integers.UMULO,
    integers.SMULO,
)
_TESTS = (SETCC, FSETCC, IS_FPCLASS, *_OVERFLOWS)
"""The operations that make a mask from vectors with wider lanes."""
_SPREAD = each(SIGN_EXTEND, where=lambda op: is_mask(op.operands[0]))


def _gives_mask(op: Operator) -> bool:
    return is_mask(op.type)


@rule(op=each(VSELECT, where=lambda op: op.lanes), required=True)
def select_by_mask(op: Operator, legal: Legality) -> Rewrite | None:
    mask, a, b = op.parameters
    if is_mask(a.type):
        return Rewrite(op(mask, a, b), blend(mask, a, b))
    return Rewrite(op(mask, a, b), blend(mask.sext(a.width), a, b)) if carried(op, legal) else None


@rule(
    op=each(core.ZERO_EXTEND, integers.ANY_EXTEND, where=lambda op: is_mask(op.operands[0])),
    required=True,
)
def extend_mask(op: Operator, legal: Legality) -> Iterator[Rewrite]:
    (mask,) = op.parameters
    if carried(op, legal) and op.operation is core.ZERO_EXTEND:
        yield Rewrite(op(mask), mask.sext(op.type) >> op.type.width - 1)
    elif carried(op, legal):
        yield Refine(op(mask), mask.sext(op.type))


@rule(op=_SPREAD, inner=each(*_TESTS, where=_gives_mask), required=True)
def spread_comparison(op: Operator, inner: Operator, legal: Legality) -> Rewrite | None:
    """A comparison gives lanes as wide as its operands, one legal vector at a time."""
    operands, there = inner.parameters, carried(inner, legal)
    mask, width = inner(*operands), operands[0].width
    if not there or not carried(op, legal) or there is inner and width == op.type.width:
        return None
    if width != op.type.width:
        return Rewrite(op(mask), mask.sext(width).sext(op.type))
    return Rewrite(
        op(mask), resized(lambda xs: apply(inner, xs).sext(width), operands, there.lanes)
    )


@rule(
    op=_SPREAD,
    inner=each(
        core.AND, core.OR, core.XOR, core.TRUNCATE, BUILD_VECTOR, SPLAT_VECTOR, where=_gives_mask
    ),
    required=True,
)
def spread_mask(op: Operator, inner: Operator, legal: Legality) -> Rewrite | None:
    operands, top = inner.parameters, op.type.width - 1
    if not carried(op, legal):
        return None
    if inner.operation is core.TRUNCATE:
        return Rewrite(op(inner(*operands)), (operands[0].anyext(op.type) << top).ashr(top))
    return Rewrite(
        op(inner(*operands)), inner.operation(*(a.sext(top + 1) for a in operands), *inner.attrs)
    )


@rule(
    op=each(EXTRACT_LANE, where=lambda op: is_mask(op.operands[0])),
    inner=each(
        *_TESTS,
        core.AND,
        core.OR,
        core.XOR,
        core.TRUNCATE,
        VSELECT,
        where=_gives_mask,
    ),
    required=True,
)
def lane_of_mask(op: Operator, inner: Operator, legal: Legality) -> Rewrite | None:
    """Compute one lane of a mask as a scalar. Masks are scalarized only on this demand."""
    scalar = SELECT if inner.operation is VSELECT else inner.scalar
    result = scalar(*(a.lane(*op.attrs) for a in inner.parameters))
    return Rewrite(op(inner(*inner.parameters)), result) if has_masks(legal) else None


@rule(
    op=each(SETCC, where=lambda op: op.commutes and not op.lanes),
    inner=each(core.BITCAST, BITCAST_BE, where=lambda op: is_mask(op.operands[0])),
    required=True,
)
def test_whole_mask(op: Operator, inner: Operator) -> Iterator[Rewrite]:
    """A mask as a number is 0 if no lane holds, and all ones if every lane does."""
    (mask,), is_equal = inner.parameters, op.attrs[0] == "eq"
    some, every = VECREDUCE[core.OR](mask), VECREDUCE[core.AND](mask)
    yield Rewrite(op(inner(mask), 0), ~some if is_equal else some)
    yield Rewrite(op(inner(mask), -1), every if is_equal else ~every)
