"""A loop that divides words by a value that it does not change multiplies by a reciprocal instead.

For any `a` and `d` below 2**32, `a // d` is the high half of `(a + 1) * m`, where `m` is
`(2**64 - 1) // d`. For `m` falls short of `2**64 / d` by more than 0 and at most 1, and so the
product over `2**64` falls short of `(a + 1) / d` by more than 0 and less than `1 / d`.
"""

from collections import defaultdict

from ..ir import function as ir
from ..ir.analysis.frequency import frequencies_of
from ..ir.analysis.uses import uses_of
from ..ir.builder import substituted
from ..ir.integers import ABS, MULHU, SDIV, SREM, UDIV, UMAX, UREM
from ..ir.term import Term, const, leaf
from ..ir.types import i32, i64
from . import Pass

_WORTHWHILE = 8
"""How often a division must run for each reciprocal. That takes about as long as two divisions."""


def _divides_by_variable(statement: ir.Statement) -> bool:
    if not isinstance(statement, ir.Define) or statement.term.type is not i32:
        return False
    term = statement.term
    return term.op.operation in (UDIV, UREM, SDIV, SREM) and term.args[1].value is None


def _by_product(division: Term, reciprocal: Term) -> Term:
    (a, d), operation = division.args, division.op.operation
    is_signed = operation in (SDIV, SREM)
    quotient = MULHU((ABS(a) if is_signed else a).zext(i64) + 1, reciprocal).trunc(i32)
    if is_signed:
        sign = (a ^ d).ashr(31)
        quotient = (quotient ^ sign) - sign
    return quotient if operation in (UDIV, SDIV) else a - quotient * d


def _run(function: ir.Function) -> ir.Function:
    found = [(b, s) for b in function.blocks for s in b.body if _divides_by_variable(s)]
    if not found or function.attributes.keys() & {"optsize", "minsize"}:
        return function
    uses, runs = uses_of(function), frequencies_of(function)
    forms, reciprocals = dict[Term, Term](), dict[tuple[ir.Block, Term, bool], Term]()
    added: dict[ir.Block, list[ir.Statement]] = defaultdict(list)
    for block, statement in found:
        (division,), before, loop = ir.results_of(statement), block, runs.cfg.loop_of.get(block)
        d, is_signed = division.args[1], division.op.operation in (SDIV, SREM)
        while loop and loop.header is not runs.cfg.entry and uses.is_fixed_in(d, loop):
            before, loop = runs.cfg.dominator[loop.header], loop.parent
        if before is block or runs[block] < _WORTHWHILE * runs[before]:
            continue
        if before.terminator.opcode != "br":  # An `invoke` may give the divisor only on its edge.
            continue
        if (key := (before, d, is_signed)) not in reciprocals:
            # The loop may never divide, so neither 0 nor poison may make this one trap.
            frozen, reciprocals[key] = leaf(ir.Named("%divisor"), i32), leaf(ir.Named("%m"), i64)
            size = UMAX(ABS(frozen) if is_signed else frozen, 1).zext(i64)
            position = before.terminator.position
            added[before].append(ir.Freeze(position, frozen, d))
            added[before].append(ir.Freeze(position, reciprocals[key], UDIV(const(-1, i64), size)))
        forms[division] = _by_product(division, reciprocals[key])
    return substituted(function, forms, added) if forms else function


RECIPROCALS = Pass("reciprocals", _run)
"""For a machine with a high product of 64 bits."""
