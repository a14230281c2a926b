"""A branch on several comparisons is a branch on each, so that no condition goes to a register."""

from functools import partial

from ..ir import function as ir
from ..ir.builder import Builder
from ..ir.core import AND, OR, SELECT, SETCC, TRUNCATE
from ..ir.floats import FSETCC
from ..ir.term import Term
from . import Writer, expanding

_DEEPEST = 4
_TESTS = (SETCC, FSETCC, TRUNCATE)
"""A truncation tests the lowest bit, as of a `bool` in memory."""


def _junction(condition: Term, depth: int = _DEEPEST) -> tuple[bool, Term, Term] | None:
    """Whether both parts must hold, and the parts, if each is a comparison or such a junction."""
    operation, parts = condition.op.operation, condition.args
    if operation is SELECT and parts[2].value == 0:
        operation, parts = AND, parts[:2]
    elif operation is SELECT and parts[1].value == 1:
        operation, parts = OR, parts[::2]
    if not depth or operation not in (AND, OR):
        return None
    if all(x.op.operation in _TESTS or _junction(x, depth - 1) for x in parts):
        return operation is AND, parts[0], parts[1]
    return None


def _branch(
    condition: Term, ways: tuple[ir.Block, ...], weights: tuple[float, ...], builder: Builder
) -> list[Term]:
    """Each part is taken to decide half of the runs that the first alone could."""
    taken, otherwise = ways
    if not (parts := _junction(condition)):
        builder.branch(condition, taken, otherwise, ir.weighted(weights))
        return []
    (needs_both, first, second), rest = parts, ir.Block(builder.block.name)
    before = after = weights
    if weights:
        yes, no = weights
        before = (yes + no / 2, no / 2) if needs_both else (yes / 2, no + yes / 2)
        after = (yes, no / 2) if needs_both else (yes / 2, no)
    _branch(first, (rest, otherwise) if needs_both else (taken, rest), before, builder)
    builder.enter(rest)
    return _branch(second, ways, after, builder)


def _plan(_: ir.Function, end: ir.Statement) -> Writer | None:
    if isinstance(end, ir.Terminator) and end.opcode == "br" and len(set(end.successors)) == 2:
        (condition,) = end.operands
        if _junction(condition):
            return partial(_branch, condition, end.successors, end.weights)
    return None


SPLIT_CONDITIONS = expanding("split-conditions", _plan)
