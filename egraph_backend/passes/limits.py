"""Refusing at once what would keep the e-graph busy for minutes and then fail."""

from ..errors import Unsupported
from ..ir import function as ir
from . import Pass, expanding

_MOST_WORDS = 32
"""A product takes the square of its words in partial products."""
_PRODUCTS = ("mul", "mulhu", "mulhs", "umulo", "smulo")


def widest_products(word: int) -> Pass:
    """`word` is the width of the target's widest integer."""

    def refuse(_: ir.Function, statement: ir.Statement) -> None:
        if isinstance(statement, ir.Define) and statement.term.op.operation.name in _PRODUCTS:
            a, b = statement.term.args
            is_shift = any(x.value is not None and x.value.bit_count() <= 1 for x in (a, b))
            if a.width > (limit := _MOST_WORDS * word) and not is_shift:
                raise Unsupported(f"a multiply of {a.type}; the limit is {limit:,} bits")

    return expanding("limits", refuse)
