"""A branch on several comparisons is a branch on each, so that no condition goes to a register."""

from egraph_backend.ir.core import AND, OR, SELECT, SETCC
from egraph_backend.ir.floats import FSETCC
from egraph_backend.ir.term import Term

_DEEPEST = 4


def junction(condition: Term, depth: int = _DEEPEST) -> tuple[bool, Term, Term] | None:
    """Whether both parts must hold, and the parts, if each is a comparison or such a junction."""
    operation, parts = condition.op.operation, condition.args
    if operation is SELECT and parts[2].value == 0:
        operation, parts = AND, parts[:2]
    elif operation is SELECT and parts[1].value == 1:
        operation, parts = OR, parts[::2]
    if not depth or operation not in (AND, OR):
        return None
    if all(x.op.operation in (SETCC, FSETCC) or junction(x, depth - 1) for x in parts):
        return operation is AND, parts[0], parts[1]
    return None
