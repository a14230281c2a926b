"""Comparisons, conversions and rounding of floats, from the few that the hardware has."""

from collections.abc import Iterator
from fractions import Fraction

from egraph_backend.ir import floats, ieee
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import FLOAT_CONDITIONS, FSETCC, fconst
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.quads import QUAD_ADD, QUAD_FMULADD, QUAD_MUL, QUAD_SETCC
from egraph_backend.ir.types import f16, f32, f64, i32, i64
from egraph_backend.rewrite import Const, Refine, Rewrite, T, U, each, rule

from ..nodes import FCVT_X, FCVT_XU, FMAX, FMIN, MODES

_BY_OUTCOMES = {outcomes: name for name, outcomes in FLOAT_CONDITIONS.items()}


def _is_derived(op: Operator) -> bool:
    return not op.lanes and op.operands[0] is not f16 and op.attrs[0] not in ("oeq", "olt", "ole")


def _is_native(op: Operator) -> bool:
    return op.operands[0] in (f32, f64) and op.type in (f32, f64, i32, i64)


@rule(op=each(FSETCC, QUAD_SETCC, where=_is_derived), required=True)
def by_three_comparisons(op: Operator, a: U, b: U) -> Rewrite:
    compare, condition = op.operation, op.attrs[0]
    ordered = {
        "ogt": compare(b, a, "olt"),
        "oge": compare(b, a, "ole"),
        "one": compare(a, b, "olt") | compare(b, a, "olt"),
        "ord": compare(a, a, "oeq") & compare(b, b, "oeq"),
    }
    if condition in ordered:
        return Rewrite(op(a, b), ordered[condition])
    return Rewrite(op(a, b), ~compare(a, b, _BY_OUTCOMES[15 ^ FLOAT_CONDITIONS[condition]]))


@rule(op=each(floats.FP_TO_SINT_SAT, floats.FP_TO_UINT_SAT, where=_is_native), required=True)
def saturate_but_for_nan(op: Operator, a: U) -> Iterator[Rewrite]:
    convert = FCVT_X if op.operation is floats.FP_TO_SINT_SAT else FCVT_XU
    is_number = FSETCC(a, a, "oeq").sext(op.type)
    yield Rewrite(op(a), convert(a, op.type, "trunc") & is_number)
    for mode, rounded in MODES.items():
        yield Rewrite(op(rounded(a)), convert(a, op.type, mode) & is_number)


@rule(op=each(*MODES.values(), where=_is_native), required=True)
def round_through_integer(op: Operator, a: T) -> Refine:
    """The conversion rounds in any mode. A large float is whole already, and a NaN is quieted."""
    mode = next(mode for mode in MODES if MODES[mode] is op.operation)
    t = a.type
    whole = floats.FCOPYSIGN(floats.SINT_TO_FP(FCVT_X(a, t.as_int, mode), t), a)
    limit = fconst(Fraction(1 << ieee.FRACTION_BITS[t.width]), t)
    return Refine(op(a), SELECT(FSETCC(floats.FABS(a), limit, "olt"), whole, floats.FMINNUM(a, a)))


@rule(
    op=each(floats.FMULADD, where=_is_native),
)
def subtract_product(a: T, b: T, c: T, d: T) -> Refine:
    """The negation moves out of the addend's product, to where `fmsub` does it."""
    negated = floats.FMUL(floats.FNEG(c), d)
    return Refine(floats.FMULADD(a, b, negated), floats.FMA(a, b, floats.FNEG(floats.FMUL(c, d))))


@rule(t=(f32, f64), condition=("olt", "ole"))
def clamp_to_constant(condition: str, a: T, c: Const[T]) -> Iterator[Rewrite]:
    """A NaN gives the bound either way. Of two zeros, the select may take the other."""
    zeros = (0, c.type.sign_bit)[:: 1 if condition == "olt" else -1]
    for node, (low, high), zero in zip((FMIN, FMAX), ((a, c), (c, a)), zeros, strict=True):
        guards = [~floats.is_nan(c), floats.bits_of(c).ne(zero)]
        yield Rewrite(SELECT(FSETCC(low, high, condition), a, c), node(a, c), when=guards)


@rule(op=each(floats.FMINIMUM, floats.FMAXIMUM, where=_is_native))
def spread_nan(op: Operator, a: T, b: T) -> Refine:
    """The instruction gives a NaN only for two."""
    node = FMIN if op.operation is floats.FMINIMUM else FMAX
    return Refine(op(a, b), node(*(SELECT(FSETCC(y, y, "oeq"), x, y) for x, y in ((a, b), (b, a)))))


@rule(op=each(QUAD_FMULADD), required=True)
def quads_unfused(a: T, b: T, c: T) -> Refine:
    """`fmal` would need the mathematical library, and takes longer than both steps."""
    return Refine(QUAD_FMULADD(a, b, c), QUAD_ADD(QUAD_MUL(a, b), c))
