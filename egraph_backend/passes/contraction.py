"""A product and the sum in its block that alone uses it become one `fmuladd`, if both allow it."""

from collections import Counter
from typing import TypeGuard

from ..ir import function as ir
from ..ir.builder import Builder, rebuilt
from ..ir.floats import FADD, FMUL, FMULADD, FNEG, FSUB
from ..ir.term import Term, postorder
from . import Pass

_ALLOWING = frozenset(("contract", "fast"))


def _allows(statement: ir.Statement) -> TypeGuard[ir.Define]:
    return isinstance(statement, ir.Define) and not _ALLOWING.isdisjoint(statement.flags)


def _sides(function: ir.Function) -> dict[int, int]:
    """By the position of a sum, which of its operands is the product."""
    defines = {block: list(filter(_allows, block.body)) for block in function.blocks}
    if not any(defines.values()):
        return {}
    statements, sides = list(function.statements), dict[int, int]()
    uses = Counter(t for s in statements if not isinstance(s, ir.Define) for t in ir.operands_of(s))
    for term in postorder(t for s in statements for t in ir.operands_of(s)):
        uses.update(term.args)
    for own in defines.values():
        products = {s.term for s in own if s.term.op.operation is FMUL and uses[s.term] == 1}
        sums = (s for s in own if s.term.op.operation in (FADD, FSUB))
        sides |= {
            s.position: side for s in sums for side in (1, 0) if s.term.args[side] in products
        }
    return sides


def _contract(function: ir.Function) -> ir.Function:
    sides = _sides(function)

    def expand(builder: Builder, statement: ir.Statement) -> list[Term] | None:
        if not isinstance(statement, ir.Define) or statement.position not in sides:
            return None
        term, side = statement.term, sides[statement.position]
        (a, b), c = term.args[side].args, term.args[1 - side]
        if term.op.operation is FSUB:
            a, c = (FNEG(a), c) if side else (a, FNEG(c))
        return [builder.define(FMULADD(a, b, c))]

    return rebuilt(function, expand) if sides else function


CONTRACTION = Pass("contraction", _contract)
