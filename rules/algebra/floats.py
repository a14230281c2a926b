"""Float identities that hold without fast-math flags."""

from collections.abc import Iterator

from egraph_backend.ir import ieee
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import (
    FABS,
    FADD,
    FCOPYSIGN,
    FDIV,
    FLOAT_CONDITIONS,
    FMUL,
    FNEG,
    FP_EXTEND,
    FSETCC,
    FSUB,
    SINT_TO_FP,
    UINT_TO_FP,
    bits_of,
    fconst,
)
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.types import i1
from egraph_backend.rewrite import I1, Const, Refine, Rewrite, T, U, any_lanes, each, rule

_BY_OUTCOMES = {outcomes: name for name, outcomes in FLOAT_CONDITIONS.items()}


@rule(op=any_lanes(FNEG))
def float_signs(a: T, b: T) -> Iterator[Rewrite]:
    yield Rewrite(FNEG(FNEG(a)), a)
    yield Rewrite(FABS(FNEG(a)), FABS(a))
    yield Rewrite(FCOPYSIGN(FNEG(a), b), FCOPYSIGN(a, b))
    yield Rewrite(FADD(a, FNEG(b)), FSUB(a, b))
    yield Rewrite(FSUB(a, FNEG(b)), FADD(a, b))


@rule(op=any_lanes(FABS))
def float_sizes(a: T, b: T) -> Iterator[Rewrite]:
    yield Rewrite(FABS(FABS(a)), FABS(a))
    yield Rewrite(FCOPYSIGN(FABS(a), b), FCOPYSIGN(a, b))
    yield Rewrite(FCOPYSIGN(a, FABS(b)), FABS(a))


@rule(op=each(FCOPYSIGN))
def copy_constant_sign(a: T, c: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite(FCOPYSIGN(a, c), FABS(a), when=[bits_of(c).sge(0)])
    yield Rewrite(FCOPYSIGN(a, c), FNEG(FABS(a)), when=[bits_of(c).slt(0)])


@rule(op=any_lanes(FMUL))
def double_by_sum(a: T) -> Rewrite:
    return Refine(FMUL(a, fconst(2, a.type)), FADD(a, a))


@rule(op=each(FDIV))
def divide_by_exact_reciprocal(a: T, c: Const[T]) -> Rewrite:
    """A power of two whose reciprocal is normal too."""
    t, bits = a.type, bits_of(c)
    unit, size = 1 << ieee.FRACTION_BITS[t.width], bits & t.sign_bit - 1
    reciprocal = (2 * ieee.to_bits(1, t) - size | bits & t.sign_bit).bitcast(t)
    guards = [(bits & unit - 1).eq(0), size.ne(0), size.ult(2 * ieee.to_bits(1, t))]
    return Refine(FDIV(a, c), FMUL(a, reciprocal), when=guards)


@rule(op=any_lanes(FSETCC), required=True)
def invert_float_comparison(op: Operator, a: U, b: U) -> Rewrite:
    return Rewrite(~op(a, b), FSETCC(a, b, _BY_OUTCOMES[15 ^ FLOAT_CONDITIONS[op.attrs[0]]]))


@rule(op=any_lanes(FSETCC))
def swap_float_comparison(op: Operator, a: U, b: U) -> Rewrite:
    outcomes = FLOAT_CONDITIONS[op.attrs[0]]
    swapped = outcomes & 9 | (outcomes & 2) << 1 | (outcomes & 4) >> 1
    return Rewrite(op(a, b), FSETCC(b, a, _BY_OUTCOMES[swapped]))


@rule(op=each(FSETCC, where=lambda op: not op.lanes and op.attrs[0] in ("ord", "uno")))
def order_with_a_number(op: Operator, a: U, c: Const[U]) -> Rewrite:
    return Rewrite(op(a, c), op(a, a), when=[FSETCC(c, c, "ord")])


@rule(op=each(FP_EXTEND))
def extend_sign_first(op: Operator, a: U) -> Iterator[Rewrite]:
    yield Refine(op(FNEG(a)), FNEG(op(a)))
    yield Refine(op(FABS(a)), FABS(op(a)))


@rule(op=each(UINT_TO_FP, SINT_TO_FP, where=lambda op: op.operands == (i1,)))
def condition_to_float(op: Operator, c: I1) -> Rewrite:
    one = fconst(1 if op.operation is UINT_TO_FP else -1, op.type)
    return Rewrite(op(c), SELECT(c, one, fconst(0, op.type)))
