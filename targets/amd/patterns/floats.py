"""CLAMP and FRACT, and the operations that fast-math flags pick."""

from collections.abc import Iterator

from egraph_backend.ir.floats import FFLOOR, FMAXNUM, FMINNUM, FMUL, FNEG, FSUB, fconst
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import const
from egraph_backend.ir.types import f16, f32
from egraph_backend.rewrite import Refine, Rewrite, T, each, rule

from ..nodes import CLAMP, FRACT, RCP, ROUGH_DIV, ROUGH_RCP, ROUGH_SUB, RSQ, SQRT, below_one


def _is_short(op: Operator) -> bool:
    """Doubles are left out, since their estimate has too few correct bits."""
    return op.type in (f16, f32)


@rule(op=each(FMINNUM), required=True)
def clamp(a: T) -> Rewrite:
    """Only `min(max(a, 0), 1)`: the other order gives 1 for a NaN, and CLAMP gives 0."""
    return Refine(FMINNUM(FMAXNUM(a, fconst(0.0, a.type)), fconst(1.0, a.type)), CLAMP(a))


@rule(op=each(FFLOOR), required=True)
def fract(a: T) -> Rewrite:
    limit = const(below_one(a.type), a.type)
    limited = FMINNUM(FSUB(a, FFLOOR(a)), limit)
    return Refine(limited, FMINNUM(FRACT(a), limit))


@rule(op=each(ROUGH_SUB), required=True)
def rough_difference(a: T, b: T) -> Iterator[Rewrite]:
    yield Refine(ROUGH_SUB(a, b), FSUB(a, b))
    yield Refine(ROUGH_SUB(a, FFLOOR(a)), FRACT(a))


@rule(op=each(ROUGH_DIV, where=_is_short), required=True)
def rough_quotient(a: T, b: T) -> Iterator[Rewrite]:
    """Quotients by one divisor share its reciprocal."""
    yield Refine(ROUGH_DIV(a, b), FMUL(a, ROUGH_RCP(b)))
    yield Refine(ROUGH_DIV(fconst(1.0, a.type), b), ROUGH_RCP(b))
    yield Refine(ROUGH_DIV(fconst(-1.0, a.type), b), ROUGH_RCP(FNEG(b)))


@rule(
    op=each(ROUGH_RCP, where=_is_short),
    required=True,
    unproved="the solver gives up on a quotient of a root",
)
def rough_reciprocal(a: T) -> Iterator[Rewrite]:
    yield Refine(ROUGH_RCP(a), RCP(a))
    yield Refine(ROUGH_RCP(SQRT(a)), RSQ(a))
    yield Refine(ROUGH_RCP(FNEG(SQRT(a))), FNEG(RSQ(a)))
