"""Float comparisons and classes as condition codes, and conversions."""

from collections.abc import Iterator

from egraph_backend.ir import ieee
from egraph_backend.ir.core import BITCAST, BUILD_VECTOR, SELECT
from egraph_backend.ir.floats import (
    FABS,
    FLOAT_CONDITIONS,
    FP_TO_SINT,
    FP_TO_SINT_SAT,
    FP_TO_UINT,
    FSETCC,
    IS_FPCLASS,
    SINT_TO_FP,
    UINT_TO_FP,
    bits_of,
)
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.quads import QUAD_SETCC
from egraph_backend.ir.term import const
from egraph_backend.ir.types import f16, f32, f64, i32, i64
from egraph_backend.ir.vectors import lanes
from egraph_backend.rewrite import Rewrite, U, each, rule

from ..ccmask import IN_CLASS, class_mask
from ..float_codes import QUAD_FCMP, float_mask
from ..nodes import FCMP, TDC, TO_FIXED
from ..nodes.vectors import v2i64
from .ccmask import holds


def _is_on_floats(op: Operator) -> bool:
    return op.operands[0] in (f32, f64)


@rule(op=each(FSETCC, where=_is_on_floats), required=True)
def fcmp(op: Operator, a: U, b: U) -> Iterator[Rewrite]:
    mask = float_mask(op.attrs[0])
    yield Rewrite(op(a, b), holds(FCMP(a, b), mask))
    yield Rewrite(op(a, b), holds(FCMP(b, a), mask.reversed))


@rule(op=each(QUAD_SETCC), required=True)
def quad_fcmp(op: Operator, a: U, b: U) -> Rewrite:
    return Rewrite(op(a, b), holds(QUAD_FCMP(a, b), float_mask(op.attrs[0])))


@rule(op=each(IS_FPCLASS, where=_is_on_floats), required=True)
def test_data_class(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(a), holds(TDC(a, class_mask(op.attrs[0])), IN_CLASS))


@rule(
    op=each(BITCAST, where=lambda op: op.operands[0] in (f16, f32) and op.type.is_int),
    required=True,
)
def short_float_bits(a: U) -> Rewrite:
    """The bits of a half or a float arrive zero-extended in a wider general register."""
    return Rewrite(bits_of(a), bits_of(a).zext(2 * a.width).lo)


@rule(
    op=each(FP_TO_SINT_SAT, where=lambda op: _is_on_floats(op) and op.type in (i32, i64)),
    required=True,
)
def convert_to_fixed(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(a), SELECT(FSETCC(a, a, "uno"), 0, TO_FIXED(a, op.type)))


@rule(op=each(FCMP))
def compare_with_negative_zero(a: U) -> Rewrite:
    return Rewrite(FCMP(a, const(a.type.sign_bit, a.type)), FCMP(a, const(0, a.type)))


@rule(op=each(FSETCC, where=_is_on_floats))
def size_against_limit(op: Operator, a: U) -> Iterator[Rewrite]:
    """Comparing the magnitude with infinity or the least normal number is a test of the class."""
    outcomes, t = FLOAT_CONDITIONS[op.attrs[0]], a.type
    equal, greater, less, unordered = (outcomes >> i & 1 for i in range(4))
    nans = 0xF * unordered
    classes = 0xFC0 * less | 0x30 * equal | nans
    yield Rewrite(op(FABS(a), const(ieee.infinity(t), t)), holds(TDC(a, classes), IN_CLASS))
    if equal == greater:
        classes, least = 0xCC0 * less | 0x330 * equal | nans, 1 << ieee.FRACTION_BITS[t.width]
        yield Rewrite(op(FABS(a), const(least, t)), holds(TDC(a, classes), IN_CLASS))


def _changes_lane_width(op: Operator) -> bool:
    return {op.type, *op.operands} == {v2i64, f32.with_lanes(2)}


@rule(
    op=each(FP_TO_SINT, FP_TO_UINT, SINT_TO_FP, UINT_TO_FP, where=_changes_lane_width),
    required=True,
)
def convert_each_lane(op: Operator, a: U) -> Rewrite:
    """The vector conversions keep the width, and going by a double would round twice."""
    return Rewrite(op(a), BUILD_VECTOR(*map(op.scalar, lanes(a))))
