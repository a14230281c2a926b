"""A short `memcmp` or `bcmp` that only asks for equality compares whole words."""

from functools import partial, reduce

from ..ir import function as ir
from ..ir.analysis.uses import uses_of
from ..ir.builder import Builder
from ..ir.core import OR, SETCC
from ..ir.term import Term
from ..ir.types import i32, i64, integer
from . import Writer, expanding
from .library import is_builtin

_MOST_BYTES = 32
"""Four words of each side take about as many instructions as the call and the routine's start."""


def is_short_comparison(function: ir.Function, call: ir.Statement) -> bool:
    if not isinstance(call, ir.Call) or call.name not in ("@memcmp", "@bcmp"):
        return False
    terms = [*call.results, *(term for argument in call.arguments for term in argument)]
    if [term.type for term in terms] != [i32, i64, i64, i64] or not is_builtin(function, call):
        return False
    users = (use.user for use in uses_of(function)[terms[0]])
    return 0 < (terms[-1].value or 0) <= _MOST_BYTES and all(map(_tests_for_zero, users))


def _tests_for_zero(user: Term | ir.Statement) -> bool:
    is_test = isinstance(user, Term) and user.op.operation is SETCC and user.op.commutes
    return isinstance(user, Term) and is_test and any(a.value == 0 for a in user.args)


def _compare(function: ir.Function, call: ir.Call, builder: Builder) -> list[Term]:
    """The last piece may overlap the one before it."""
    (p,), (q,), (length,) = call.arguments
    size, memory = min(1 << length.data.bit_length() - 1, 8), function.module.state_type(0)

    def piece(start: Term, offset: int) -> Term:
        address = builder.define(start + offset) if offset else start
        return builder.load(memory, address, integer(8 * size), ir.State(0, align=1)).zext(i64)

    offsets = (min(offset, length.data - size) for offset in range(0, length.data, size))
    different = reduce(OR, (piece(p, offset) ^ piece(q, offset) for offset in offsets))
    return [builder.define(different.ne(0).zext(i32))]


def _plan(function: ir.Function, call: ir.Statement) -> Writer | None:
    if isinstance(call, ir.Call) and is_short_comparison(function, call):
        return partial(_compare, function, call)
    return None


SHORT_COMPARISONS = expanding("short-comparisons", _plan)
"""For a machine with misaligned loads."""
