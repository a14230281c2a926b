"""The forms that only the sequences of other instructions use, so that those can be proved."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir.core import SELECT
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i64
from egraph_backend.machine import Bank, Instruction

from .operands import R

_CONDITIONS = (Term.eq, Term.ne, Term.slt, Term.sge, Term.ult, Term.uge)
"""By LLVM's number."""


def _moved(test: Callable[[Term, Term], Term], a: Term, *rest: Term) -> Term:
    """Without a second operand to compare, that is `$x0`."""
    *other, old, new = rest
    return SELECT(test(a, other[0] if other else const(0, i64)), new, old)


def forms() -> Iterator[Instruction]:
    form = partial(Instruction, "PseudoCCMOVGPRNoX0", results=Bank("gprnox0", i64))
    for number, test in enumerate(_CONDITIONS):
        meaning = partial(_moved, test)
        yield form(meaning, [R[i64]] * 4, syntax=f"{{0}}, {{1}}, {number}, {{2}}, {{3}}")
        yield form(meaning, [R[i64]] * 3, syntax=f"{{0}}, $x0, {number}, {{1}}, {{2}}")
