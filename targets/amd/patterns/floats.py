"""CLAMP and FRACT."""

from egraph_backend.ir.floats import FFLOOR, FMAXNUM, FMINNUM, FSUB, fconst
from egraph_backend.ir.term import const
from egraph_backend.rewrite import Refine, Rewrite, T, each, rule

from ..nodes import CLAMP, FRACT, below_one


@rule(op=each(FMINNUM), required=True)
def clamp(a: T) -> Rewrite:
    """The other order gives 1 for a NaN."""
    return Refine(FMINNUM(FMAXNUM(a, fconst(0.0, a.type)), fconst(1.0, a.type)), CLAMP(a))


@rule(op=each(FFLOOR), required=True)
def fract(a: T) -> Rewrite:
    limit = const(below_one(a.type), a.type)
    limited = FMINNUM(FSUB(a, FFLOOR(a)), limit)
    return Refine(limited, FMINNUM(FRACT(a), limit))
