"""Division of words by a variable, from an estimate of the reciprocal."""

from collections.abc import Iterator

from egraph_backend.ir import floats
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.integers import ABS, MULHU, SDIV, SREM, UDIV, UMIN, UREM
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f32, i32, i64
from egraph_backend.rewrite import I32, Refine, Rewrite, T, each, rule

from ..nodes import RCP_IFLAG, URECIP

_SMALL = 20
"""A quotient computed in floats is exact for dividends of up to this many bits."""


def _small_quotient(a: Term, b: Term, *, signed: bool) -> Term:
    """The quotient by a float reciprocal.

    Multiply by 1 + 2^-21, so that rounding leaves the estimate neither below the quotient nor at
    the next integer.
    """
    to_float = floats.SINT_TO_FP if signed else floats.UINT_TO_FP
    near = floats.FMUL(to_float(a, f32), RCP_IFLAG(to_float(b, f32)))
    above = floats.FMUL(near, floats.fconst(1 + 2.0 ** -(_SMALL + 1), f32))
    return floats.FP_TO_SINT_SAT(above, i32)


def improved(reciprocal: Term, b: Term) -> Term:
    """One step of Newton's method on an integer reciprocal.

    The result stays below the true value.
    """
    return reciprocal + MULHU(reciprocal, -b * reciprocal)


def divided(a: Term, b: Term, reciprocal: Term) -> dict[object, Term]:
    """The quotient and remainder, from a reciprocal whose first quotient is at most 2 too small."""
    quotient = MULHU(a, reciprocal)
    remainder = a - quotient * b
    for _ in range(2):
        is_short = remainder.uge(b)
        quotient += is_short.zext(a.type)
        if a.type is i32:
            remainder = UMIN(remainder, remainder - b)
        else:
            remainder = SELECT(is_short, remainder - b, remainder)
    return {UDIV: quotient, UREM: remainder}


@rule(
    op=each(UDIV, UREM, SDIV, SREM, where=lambda op: op.type is i32),
    required=True,
    unproved="it rests on the error of a float estimate, through two products",
)
def divide_by_reciprocal(op: Operator, a: I32, b: I32) -> Iterator[Rewrite]:
    is_signed = op.operation in (SDIV, SREM)
    quotient = _small_quotient(a, b, signed=is_signed)
    result = quotient if op.operation in (UDIV, SDIV) else a - quotient * b
    is_small = a.fits_signed(_SMALL + 1) if is_signed else a.fits_unsigned(_SMALL)
    yield Refine(op(a, b), result, when=[b.is_variable(), is_small])
    if not is_signed:
        result = divided(a, b, improved(URECIP(b), b))[op.operation]
        yield Refine(op(a, b), result, when=[b.is_variable()])


@rule(op=each(SDIV, SREM, where=lambda op: op.type in (i32, i64)), required=True)
def divide_magnitudes(op: Operator, a: T, b: T) -> Rewrite:
    is_quotient = op.operation is SDIV
    sign = (a ^ b if is_quotient else a).ashr(a.width - 1)
    size = (UDIV if is_quotient else UREM)(ABS(a), ABS(b))
    return Refine(op(a, b), (size ^ sign) - sign, when=[b.is_variable()])
