"""Exponentials, logarithms, powers and sines, from the hardware's estimates."""

import math

from egraph_backend.ir import ieee
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import (
    FABS,
    FCOPYSIGN,
    FLDEXP,
    FMA,
    FMUL,
    FNEG,
    FP_EXTEND,
    FP_ROUND,
    FP_TO_SINT_SAT,
    FROUNDEVEN,
    FSETCC,
    FSUB,
    FTRUNC,
    SINT_TO_FP,
    fconst,
)
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import f16, f32, i32
from egraph_backend.rewrite import F32, Refine, Rewrite, T, each, rule

from ...amd.nodes import FRACT
from ..nodes.powers import EXP, FEXP, FLOG, FMUL_LEGACY, LOG, LOG2_OF, POWER_STEPS, WAVES

_BASE = {node: base for nodes in (FEXP, FLOG) for base, node in nodes.items()}
_TRANSCENDENTAL = "no solver knows exponentials or logarithms"


def _in_two_parts(value: float) -> tuple[Term, Term]:
    """A constant as the sum of two f32. Both are positive, so an infinite factor gives no NaN."""
    bits = ieee.to_bits(value, f32)
    bits -= ieee.to_float(bits, f32) > value
    return const(bits, f32), fconst(value - ieee.to_float(bits, f32), f32)


@rule(
    op=each(*FEXP.values(), where=lambda op: op.type in (f16, f32)),
    required=True,
    unproved=_TRANSCENDENTAL,
)
def power_by_estimate(op: Operator, a: T) -> Rewrite:
    """The whole part of the exponent is applied last. It saturates, so infinity stays itself."""
    base = _BASE[op.operation]
    if a.type is f16:
        wide = FMUL(FP_EXTEND(a, f32), fconst(LOG2_OF[base], f32))
        return Refine(op(a), EXP(a) if base == "2" else FP_ROUND(EXP(wide), f16))
    if base == "2":
        whole = FP_TO_SINT_SAT(a, i32)
        rest = FSUB(a, SINT_TO_FP(whole, f32))
    else:
        high, low = _in_two_parts(LOG2_OF[base])
        whole = FP_TO_SINT_SAT(FROUNDEVEN(FMUL(a, high)), i32)
        rest = FMA(a, low, FMA(a, high, FNEG(SINT_TO_FP(whole, f32))))
    return Refine(op(a), FLDEXP(EXP(rest), whole))


@rule(
    op=each(*FLOG.values(), where=lambda op: op.type in (f16, f32)),
    required=True,
    unproved=_TRANSCENDENTAL,
)
def logarithm_by_estimate(op: Operator, a: T) -> Rewrite:
    """A denormal is scaled up first."""
    base = _BASE[op.operation]
    if a.type is f16:
        scaled = FMUL(LOG(a), fconst(1 / LOG2_OF[base], f16))
        return Refine(op(a), LOG(a) if base == "2" else scaled)
    is_small = FSETCC(a, fconst(2.0**-126, f32), "olt")
    raised = LOG(FLDEXP(a, SELECT(is_small, const(32, i32), 0)))
    binary = FSUB(raised, SELECT(is_small, fconst(32.0, f32), fconst(0.0, f32)))
    if base == "2":
        return Refine(op(a), binary)
    high, low = _in_two_parts(1 / LOG2_OF[base])
    return Refine(op(a), FMA(binary, high, FMUL(binary, low)))


@rule(op=each(*POWER_STEPS), required=True)
def power_by_logarithm(op: Operator, a: F32, b: F32) -> Rewrite:
    """`exp2(b * log2|a|)`, negated for a negative `a` and an odd `b`.

    `b` is odd if `b / 2` is not whole.
    """
    exp2, log2 = POWER_STEPS[op.operation]
    size, half = exp2(FMUL_LEGACY(b, log2(FABS(a)))), FMUL(b, fconst(0.5, f32))
    is_whole = FSETCC(FTRUNC(b), b, "oeq")
    is_odd = is_whole & FSETCC(FTRUNC(half), half, "one")
    is_negative = FSETCC(a, fconst(0, f32), "olt") & FSETCC(a, fconst(-math.inf, f32), "ogt")
    signed = SELECT(is_odd, FCOPYSIGN(size, a), size)
    return Refine(op(a, b), SELECT(is_negative & ~is_whole, fconst(math.nan, f32), signed))


_LIMITED = dict(WAVES.values())


@rule(op=each(*_LIMITED), needs="trig-reduced-range", required=True)
def drop_whole_turns(op: Operator, turns: F32) -> Rewrite:
    """Before RDNA, the sine and cosine instructions take at most 256 turns."""
    return Refine(op(turns), _LIMITED[op.operation](FRACT(turns)))
