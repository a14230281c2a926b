"""Passes: each takes an `ir.Function` and gives one that does the same.

They reshape control flow and memory, which a rule cannot. A target lists those that it wants.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ..errors import Unsupported
from ..ir import function as ir
from ..ir.builder import Builder, rebuilt
from ..ir.term import Term


@dataclass(frozen=True)
class Pass:
    name: str
    """As `select --stop-after` takes it."""
    run: Callable[[ir.Function], ir.Function]
    """It changes nothing, and gives its input back if it has nothing to do."""


Writer = Callable[[Builder], "list[Term]"]
"""Writes what stands for a statement, and gives the statement's results."""


def expanding(name: str, plan: Callable[[ir.Function, ir.Statement], Writer | None]) -> Pass:
    """A pass that replaces each statement for which `plan` has a writer."""

    def run(function: ir.Function) -> ir.Function:
        def planned(statement: ir.Statement) -> Writer | None:
            try:
                return plan(function, statement)
            except Unsupported as error:
                raise Unsupported(str(error), statement.position) from None

        def expand(builder: Builder, statement: ir.Statement) -> list[Term] | None:
            write = planned(statement)
            return write(builder) if write else None

        return rebuilt(function, expand) if any(map(planned, function.statements)) else function

    return Pass(name, run)
