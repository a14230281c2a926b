"""The vector string nodes: each searches the lanes of its first operand, perhaps up to a zero."""

from collections.abc import Callable, Sequence
from functools import reduce

from egraph_backend.ir.core import BUILD_VECTOR, OR, SELECT
from egraph_backend.ir.integers import UMIN
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i64
from egraph_backend.ir.vectors import lanes

from . import code
from .vectors import coded, node, viewed

_NONE = 16
_INVERT, _AS_MASK = 3, 2
"""Bits of the flags operand."""


def _first(conditions: Sequence[Term]) -> Term:
    """The byte index of the first lane whose condition holds, or 16."""
    index, step = const(_NONE, i64), _NONE // len(conditions)
    for i in reversed(range(len(conditions))):
        index = SELECT(conditions[i], i * step, index)
    return index


def _unequal(a: Term, b: Term) -> list[Term]:
    return lanes(a.ne(b))


def _any_equal(a: Term, b: Term, flags: Term) -> list[Term]:
    return [reduce(OR, map(x.eq, lanes(b))) ^ flags.field(_INVERT, 1) for x in lanes(a)]


def _in_range(a: Term, bounds: Term, controls: Term, flags: Term) -> list[Term]:
    """The top three bits of a control accept equal, lower and higher. Bounds come in pairs."""

    def inside(x: Term) -> Term:
        accepted = [
            SELECT(x.eq(y), c, SELECT(x.ult(y), c << 1, c << 2)).slt(0)
            for y, c in zip(lanes(bounds), lanes(controls), strict=True)
        ]
        return reduce(OR, map(Term.__and__, accepted[::2], accepted[1::2]))

    return [inside(x) ^ flags.field(_INVERT, 1) for x in lanes(a)]


def _search(name: str, find: Callable[..., list[Term]], *, to_zero: bool) -> tuple[Operation, ...]:
    def end(a: Term) -> Term:
        return _first(lanes(a.eq(0))) if to_zero else const(_NONE, i64)

    @node(name)
    def value(*operands: Term) -> Term:
        a, last, found = operands[0], operands[-1], find(*operands)
        index = viewed(BUILD_VECTOR(UMIN(_first(found), end(a)), const(0, i64)), a.type)
        mask = BUILD_VECTOR(*found).sext(a.width)
        return index if last.type.lanes else SELECT(last.field(_AS_MASK, 1), mask, index)

    @coded(f"{name}_cc")
    def state(*operands: Term) -> Term:
        (a, b), index, zero = operands[:2], _first(find(*operands)), end(operands[0])
        nothing = (UMIN(index, zero).eq(_NONE), 3)
        if find is _unequal:
            is_lower = _first(lanes(a.ult(b))).eq(index)
            return code(nothing, (zero.ult(index), 0), (is_lower, 1), otherwise=2)
        return code(nothing, (zero.eq(_NONE), 1), (index.ult(zero), 2), otherwise=0)

    return value, state


_FINDERS: dict[str, Callable[..., list[Term]]] = {
    "vfee": lambda a, b: lanes(a.eq(b)),
    "vfene": _unequal,
    "vfae": _any_equal,
    "vstrc": _in_range,
}
SEARCHES = {
    (stem, z): _search(stem + z, find, to_zero=bool(z))
    for stem, find in _FINDERS.items()
    for z in ("", "z")
}
"""The value and the code of each. An index is in byte 7, and is 16 if nothing was found."""


@node()
def VISTR(a: Term) -> Term:
    """Isolate a string: the lanes from the first zero on become zeros."""
    end, step = _first(lanes(a.eq(0))), a.width // 8
    return BUILD_VECTOR(*(SELECT(end.ugt(i * step), x, 0) for i, x in enumerate(lanes(a))))


@coded()
def VISTR_CC(a: Term) -> Term:
    return code((a.ne(0).all(), 3), otherwise=0)
