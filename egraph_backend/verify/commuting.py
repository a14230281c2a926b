"""Claims of commutativity, on which the e-graph and the prover both rely."""

from functools import cache

from ..ir.operation import Operator
from ..ir.term import Term, postorder
from ..rewrite.equation import Refine, Rewrite


class Commutes(Refine):
    """An operation allows what it gives with its operands swapped."""


@cache
def swapped(op: Operator) -> Commutes:
    a, b, *rest = op.parameters
    return Commutes(op(a, b, *rest), op(b, a, *rest))


@cache
def _behind(op: Operator) -> tuple[Operator, ...]:
    if op.lanes:
        return _behind(op.scalar)
    inner = _in_terms([term for term in (op.meaning, op.written) if term is not None])
    return (*inner, op) if op.commutes and op.meaning is not None else inner


def _in_terms(roots: list[Term]) -> tuple[Operator, ...]:
    return tuple({op: None for term in postorder(roots) if term.args for op in _behind(term.op)})


def relied_on(rewrite: Rewrite) -> tuple[Operator, ...]:
    """The operators of a rewrite and of its meanings that claim to commute, but the primitives."""
    return _in_terms([rewrite.lhs, rewrite.rhs, *rewrite.when])
