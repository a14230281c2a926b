"""RISC-V's target nodes, each with its meaning."""

from collections.abc import Iterator

from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import (
    FCEIL,
    FFLOOR,
    FMAXIMUM,
    FMINIMUM,
    FP_TO_SINT_SAT,
    FP_TO_UINT_SAT,
    FROUND,
    FROUNDEVEN,
    FTRUNC,
    is_nan,
)
from egraph_backend.ir.ieee import IEEE_ROUND, quiet_nan, same_float
from egraph_backend.ir.integers import concatenate
from egraph_backend.ir.operation import Operation, Signature, operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f32, f64, i32, i64
from egraph_backend.rewrite import I64

MODES = {"even": FROUNDEVEN, "trunc": FTRUNC, "floor": FFLOOR, "ceil": FCEIL, "away": FROUND}
"""The rounding modes in the order of their numbers, each with the operation that rounds so."""


def _conversions(_: Type) -> Iterator[Signature]:
    return (((t,), (to, mode)) for t in (f32, f64) for to in (i32, i64) for mode in MODES)


@operation(signatures=_conversions)
def FCVT_X(a: Term, to: Type, mode: str) -> Term:
    """To a signed integer. It saturates, and a NaN gives the greatest."""
    return SELECT(is_nan(a), to.sign_bit - 1, FP_TO_SINT_SAT(_rounded(a, mode), to))


@operation(signatures=_conversions)
def FCVT_XU(a: Term, to: Type, mode: str) -> Term:
    """The same, to an unsigned integer."""
    return SELECT(is_nan(a), -1, FP_TO_UINT_SAT(_rounded(a, mode), to))


def _extreme(name: str, of_numbers: Operation) -> Operation:
    @operation(name=name, commutative=True, result=same_float)
    def node(a: Term, b: Term) -> Term:
        """It passes over any one NaN, and takes -0 to be less than +0."""
        other = SELECT(is_nan(b), quiet_nan(a.type), b)
        return SELECT(is_nan(a), other, SELECT(is_nan(b), a, of_numbers(a, b)))

    return node


FMIN, FMAX = _extreme("fmin_number", FMINIMUM), _extreme("fmax_number", FMAXIMUM)


@operation()
def ORC_B(a: I64) -> Term:
    """Each byte becomes all ones, unless it is zero."""
    return concatenate(*(a.field(offset, 8).ne(0).sext(8) for offset in range(0, 64, 8)))


def _rounded(a: Term, mode: str) -> Term:
    return a if mode == "trunc" else IEEE_ROUND(a, mode)
