"""A product and the sum in its block that alone uses it become one `fmuladd`, if both allow it."""

from collections.abc import Iterator, Mapping

from ..ir import function as ir
from ..ir.analysis.uses import uses_of
from ..ir.builder import Builder, rebuilt
from ..ir.floats import FADD, FMUL, FMULADD, FNEG, FSUB
from ..ir.term import Term
from . import Pass


def allows(statement: ir.Define, flag: str) -> bool:
    """Whether it has a fast-math flag, such as `contract`."""
    return not statement.flags.isdisjoint((flag, "fast"))


def factors_and_addend(total: Term, side: int) -> tuple[Term, Term, Term]:
    """A sum or difference as `a * b + c`. Its operand `side` is a product, or a negated one."""
    operand, c = total.args[side], total.args[1 - side]
    is_negated = operand.op.operation is FNEG
    a, b = (operand.args[0] if is_negated else operand).args
    if total.op.operation is FSUB:
        is_negated, c = (not is_negated, c) if side else (is_negated, FNEG(c))
    return FNEG(a) if is_negated else a, b, c


def products_in(total: Term, defined: Mapping[Term, ir.Define]) -> Iterator[tuple[int, ir.Define]]:
    """Each operand of a sum that is a product or a negated one, with that product's statement.

    Only the statements in `defined` count, which should be those of the sum's own block.
    """
    for side, operand in enumerate(total.args):
        product = operand.args[0] if operand.op.operation is FNEG else operand
        if product.op.operation is FMUL and product in defined:
            yield side, defined[product]


def _contract(function: ir.Function) -> ir.Function:
    sides: dict[int, int] = {}  # By the position of a sum, which of its operands is the product.
    for block in function.blocks:
        own = [s for s in block.body if isinstance(s, ir.Define) and allows(s, "contract")]
        defined = {s.term: s for s in own}
        for total in (s for s in own if s.term.op.operation in (FADD, FSUB)):
            for side, product in products_in(total.term, defined):
                if all(
                    len(uses_of(function)[x]) == 1 for x in (total.term.args[side], product.term)
                ):
                    sides.setdefault(total.position, side)

    def expand(builder: Builder, statement: ir.Statement) -> list[Term] | None:
        if not isinstance(statement, ir.Define) or statement.position not in sides:
            return None
        operands = factors_and_addend(statement.term, sides[statement.position])
        return [builder.define(FMULADD(*operands))]

    return rebuilt(function, expand) if sides else function


CONTRACTION = Pass("contraction", _contract)
