"""Neighbouring loads whose values are only put side by side become one load.

Portable code reads a word so, a byte at a time. A rule cannot join them, since the wider access
has another alignment.
"""

from collections.abc import Iterator
from dataclasses import replace

from ..ir import function as ir
from ..ir.analysis.uses import based, uses_of
from ..ir.builder import substituted
from ..ir.core import OR, ZERO_EXTEND
from ..ir.integers import BSWAP, SHL
from ..ir.memory import LOAD
from ..ir.term import Term, leaf
from ..ir.types import integer
from . import Pass

_MOST_PARTS = 8


def _parts(whole: Term) -> Iterator[tuple[int, Term]]:
    """What a chain of `or` joins, each with the bit that it starts at."""
    pending = [whole]
    for term in pending:
        if term.op.operation is OR and len(pending) < 2 * _MOST_PARTS:
            pending += term.args
            continue
        is_shifted = term.op.operation is SHL and term.args[1].value is not None
        shift, part = (term.args[1].data, term.args[0]) if is_shifted else (0, term)
        yield shift, part.args[0] if part.op.operation is ZERO_EXTEND else part


def _joined(whole: Term) -> Term | None:
    """The same value from one load, if its parts are plain bytes of one state of memory."""
    shifts, loads = zip(*sorted(_parts(whole), key=lambda part: part[0]), strict=True)
    if len(loads) not in (2, 4, 8) or shifts != tuple(range(0, 8 * len(loads), 8)):
        return None
    if any(x.op.operation is not LOAD or x.width != 8 for x in loads):
        return None
    state, t = loads[0].args[0], integer(8 * len(loads))
    bases, offsets = zip(*(based(x.args[1]) for x in loads), strict=True)
    if any(x.args[0].data != state.data for x in loads) or not state.data.is_plain:
        return None
    steps = {b - a for a, b in zip(offsets, offsets[1:], strict=False)}
    if len(set(bases)) > 1 or steps not in ({1}, {-1}) or t.width > whole.width:
        return None
    lowest = loads[0 if steps == {1} else -1].args[1]
    value = LOAD(leaf(replace(state.data, align=1), state.type), lowest, t)
    return (value if (steps == {-1}) == state.type.big_endian else BSWAP(value)).zext(whole.type)


def _run(function: ir.Function) -> ir.Function:
    forms: dict[Term, Term] = {}
    for block in function.blocks:
        fresh: set[Term] = set()  # What has been defined since memory last changed.
        for statement in block.body:
            if not isinstance(statement, ir.Define):
                fresh = set()
                continue
            fresh.add(term := statement.term)
            if (
                term.op.operation is OR
                and term.type.is_int
                and (value := _joined(term)) is not None
            ):
                uses = uses_of(function)
                if all(load in fresh and len(uses[load]) == 1 for _, load in _parts(term)):
                    forms[term] = value
    return substituted(function, forms) if forms else function


JOINED_LOADS = Pass("joined-loads", _run)
