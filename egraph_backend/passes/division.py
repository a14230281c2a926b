"""A division that is wider than any rule can expand becomes a loop."""

from collections.abc import Callable
from functools import partial

from ..ir import function as ir
from ..ir.builder import Builder, Turn
from ..ir.core import BUILD_VECTOR, SELECT
from ..ir.integers import SDIV, SREM, UDIV, UREM
from ..ir.operation import Operation
from ..ir.term import Term, const
from ..ir.types import i32
from ..ir.vectors import lanes
from . import Pass, Writer, expanding


def wide_division(can_divide: Callable[[str, int], bool]) -> Pass:
    def plan(_: ir.Function, statement: ir.Statement) -> Writer | None:
        if not isinstance(statement, ir.Define):
            return None
        term, operation = statement.term, statement.term.op.operation
        if operation not in (UDIV, UREM, SDIV, SREM) or can_divide(operation.name, term.width):
            return None
        return partial(_in_each_lane, term) if term.args[1].value is None else None

    return expanding("wide-division", plan)


def _in_each_lane(term: Term, builder: Builder) -> list[Term]:
    divide = partial(_divide, builder, term.op.operation)
    if not term.type.lanes:
        return [divide(*term.args)]
    return [builder.define(BUILD_VECTOR(*map(divide, *map(lanes, term.args))))]


def _divide(builder: Builder, operation: Operation, a: Term, b: Term) -> Term:
    if operation in (UDIV, UREM):
        quotient, remainder = _unsigned(builder, a, b)
        return quotient if operation is UDIV else remainder
    a_sign, b_sign = (builder.define(x.ashr(x.width - 1)) for x in (a, b))
    sizes = (builder.define((x ^ sign) - sign) for x, sign in ((a, a_sign), (b, b_sign)))
    quotient, remainder = _unsigned(builder, *sizes)
    size, sign = (quotient, a_sign ^ b_sign) if operation is SDIV else (remainder, a_sign)
    return builder.define((size ^ sign) - sign)


def _unsigned(builder: Builder, a: Term, b: Term) -> list[Term]:
    """Restoring division, a bit a turn. The quotient shifts in where the dividend shifts out."""

    def turn(count: Term, bits: Term, rest: Term) -> Turn:
        trial = builder.define(rest << 1 | bits >> a.width - 1)
        fits = builder.define(trial.uge(b))
        remainder = builder.define(SELECT(fits, trial - b, trial))
        quotient = builder.define(bits << 1 | fits.zext(a.type))
        left = builder.define(count + -1)
        return Turn(left.ne(0), (left, quotient, remainder), (quotient, remainder))

    return builder.loop((const(a.width, i32), a, const(0, a.type)), turn)
