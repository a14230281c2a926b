"""A short `memcmp` or `bcmp` that only asks for equality compares whole words."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce

from ..ir import function as ir
from ..ir.analysis.uses import uses_of
from ..ir.builder import Builder
from ..ir.core import OR, SETCC
from ..ir.term import Term, const, leaf
from ..ir.types import i32, i64, integer
from . import Pass, Writer, expanding
from .library import is_builtin

_MOST_BYTES = 32
"""Four words of each side take about as many instructions as the call and the routine's start."""
SIZES = (8, 4)
"""Two pieces of such a size cover any length up to twice that: one at each end."""


def _is_equality(function: ir.Function, call: ir.Call) -> bool:
    if call.name not in ("@memcmp", "@bcmp"):
        return False
    terms = [*call.results, *(term for argument in call.arguments for term in argument)]
    if [term.type for term in terms] != [i32, i64, i64, i64] or not is_builtin(function, call):
        return False
    return all(_tests_for_zero(use.user) for use in uses_of(function)[terms[0]])


def _tests_for_zero(user: Term | ir.Statement) -> bool:
    is_test = isinstance(user, Term) and user.op.operation is SETCC and user.op.commutes
    return isinstance(user, Term) and is_test and any(a.value == 0 for a in user.args)


def is_short_comparison(function: ir.Function, call: ir.Call) -> bool:
    return _is_equality(function, call) and 0 < (call.arguments[2][0].value or 0) <= _MOST_BYTES


def may_be_short_comparison(function: ir.Function, call: ir.Call) -> bool:
    """Its length is not a constant, and the function may grow."""
    is_small = function.attributes.keys() & {"optsize", "minsize", "optnone", "cold"}
    return _is_equality(function, call) and call.arguments[2][0].value is None and not is_small


def _difference(
    function: ir.Function, call: ir.Call, builder: Builder, size: int, offsets: Iterable[Term]
) -> Term:
    """Zero if the two sides have the same pieces of `size` bytes at these offsets."""
    (p,), (q,), _ = call.arguments
    memory = function.module.state_type(0)

    def piece(start: Term, offset: Term) -> Term:
        address = start if offset.value == 0 else builder.define(start + offset)
        return builder.load(memory, address, integer(8 * size), ir.State(0, align=1))

    return reduce(OR, (piece(p, at).zext(i64) ^ piece(q, at).zext(i64) for at in offsets))


def _compare(function: ir.Function, call: ir.Call, builder: Builder) -> list[Term]:
    """The last piece may overlap the one before it."""
    length = call.arguments[2][0].data
    size = min(1 << length.bit_length() - 1, 8)
    offsets = (const(min(offset, length - size), i64) for offset in range(0, length, size))
    return [builder.define(_difference(function, call, builder, size, offsets).ne(0).zext(i32))]


def _by_length(function: ir.Function, call: ir.Call, builder: Builder) -> list[Term]:
    """Keys and names are mostly short. Other lengths still go to the library."""
    (length,), after, differences = call.arguments[2], ir.Block("%compared"), {}
    for size in SIZES:
        inside, other = ir.Block("%short"), ir.Block("%other")
        last = builder.define(length - size)
        builder.branch(builder.define(last.ule(size)), inside, other)
        builder.enter(inside)
        ends = const(0, i64), last
        differences[inside] = builder.define(_difference(function, call, builder, size, ends))
        builder.jump(after)
        builder.enter(other)
    builder.add(replace(call, tail=None, results=(result := leaf(ir.Named("%order"), i32),)))
    differences[builder.block] = builder.define(result.sext(i64))
    builder.jump(after)
    builder.enter(after)
    return [builder.define(builder.phi(differences).result.ne(0).zext(i32))]


def _pass(
    name: str,
    applies: Callable[[ir.Function, ir.Call], bool],
    write: Callable[[ir.Function, ir.Call, Builder], list[Term]],
) -> Pass:
    def plan(function: ir.Function, call: ir.Statement) -> Writer | None:
        if isinstance(call, ir.Call) and applies(function, call):
            return partial(write, function, call)
        return None

    return expanding(name, plan)


SHORT_COMPARISONS = _pass("short-comparisons", is_short_comparison, _compare)
"""For a machine with misaligned loads."""
COMPARISONS_BY_LENGTH = _pass("comparisons-by-length", may_be_short_comparison, _by_length)
"""For such a machine without vectors, whose library compares short blocks a byte at a time."""
