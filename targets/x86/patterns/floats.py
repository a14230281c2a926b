"""Selects of floats, and the conversions without a sign, which AVX2 lacks."""

from egraph_backend.ir import floats
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import FADD, FP_TO_SINT, FSETCC, FSUB, SINT_TO_FP, UINT_TO_FP, fconst
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.types import f32, f64, i32, i64
from egraph_backend.rewrite import Refine, Rewrite, U, each, rule

from ..nodes import CVTTP2SI
from ..nodes.vectors import BLENDV, FLOAT_VECTORS, X86_FMAX, X86_FMIN

_FLOATS = (f32, f64)


def _between_word_and_float(op: Operator) -> bool:
    types = {op.type, op.operands[0]}
    return len(types & {i32, i64}) == len(types & {f32, f64}) == 1


@rule(op=each(FSETCC, where=lambda op: op.operands[0] in _FLOATS))
def select_by_blend(op: Operator, a: U, b: U, x: U, y: U) -> Rewrite:
    """Select floats with a blend, which needs no branch."""
    return Rewrite(SELECT(op(a, b), x, y), BLENDV(y, x, op(a, b).sext(a.width)))


@rule(op=each(UINT_TO_FP, where=_between_word_and_float), required=True)
def unsigned_to_float(op: Operator, a: U) -> Rewrite:
    """A number past the signed range is halved, with a sticky bit, and doubled as a float."""
    if a.type is i32:
        return Rewrite(op(a), SINT_TO_FP(a.zext(i64), op.type))
    half = SINT_TO_FP(a >> 1 | a & 1, op.type)
    return Rewrite(op(a), SELECT(a.slt(0), FADD(half, half), SINT_TO_FP(a, op.type)))


@rule(op=each(UINT_TO_FP, where=_between_word_and_float))
def convert_non_negative(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(a), SINT_TO_FP(a, op.type), when=[a.fits_unsigned(a.width - 1)])


@rule(op=each(floats.FP_TO_UINT, where=_between_word_and_float), required=True)
def float_to_unsigned(op: Operator, a: U) -> Refine:
    """Past the signed range the conversion gives the top bit, and a second one the others."""
    if op.type is i32:
        return Refine(op(a), FP_TO_SINT(a, i64).lo)
    low, rest = CVTTP2SI(a, i64), CVTTP2SI(FSUB(a, fconst(2.0**63, a.type)), i64)
    return Refine(op(a), low | rest & low.ashr(63))


@rule(
    op=each(
        UINT_TO_FP,
        where=lambda op: op.lanes > 1 and op.operands[0].width in (8, 16) and op.type.width > 16,
    ),
    required=True,
)
def narrow_lanes_to_float(op: Operator, a: U) -> Rewrite:
    return Rewrite(op(a), SINT_TO_FP(a.zext(32), op.type))


def _is_exact_range(op: Operator) -> bool:
    """Whether the float holds both limits, and a conversion has a bit to spare for a NaN."""
    t = op.operands[0].element
    return t in _FLOATS and bool(op.lanes) < op.type.width <= (24 if t is f32 or op.lanes else 53)


@rule(op=each(floats.FP_TO_SINT_SAT, floats.FP_TO_UINT_SAT, where=_is_exact_range), required=True)
def saturate_before_converting(op: Operator, a: U) -> Rewrite | None:
    """A NaN passes both bounds, and converts to a number whose low bits are 0."""
    t = op.type.element
    if op.lanes and a.type not in FLOAT_VECTORS:
        return None
    low, high = (
        (-t.sign_bit, t.sign_bit - 1) if op.operation is floats.FP_TO_SINT_SAT else (0, t.mask)
    )
    clamped = X86_FMIN(fconst(high, a.type), X86_FMAX(fconst(low, a.type), a))
    return Rewrite(
        op(a), CVTTP2SI(clamped, op.type.with_width(32 if t.width < 32 else 64)).trunc(op.type)
    )


@rule(
    op=each(floats.FMINNUM, floats.FMAXNUM, where=lambda op: op.type in (*_FLOATS, *FLOAT_VECTORS)),
    required=True,
)
def pass_over_nan(op: Operator, a: U, b: U) -> Refine:
    """`minss` gives its second operand for any NaN, so blend in `b`, quieted by adding -0."""
    extreme = (X86_FMIN if op.operation is floats.FMINNUM else X86_FMAX)(b, a)
    is_nan = FSETCC(a, a, "uno").sext(a.width)
    parts = (extreme, FADD(b, fconst(-0.0, a.type)))
    if not op.lanes:
        return Refine(op(a, b), BLENDV(*parts, is_nan))
    return Refine(op(a, b), BLENDV(*map(floats.bits_of, parts), is_nan).bitcast(a.type))
