"""Where a function computes each value, and who uses it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .. import function as ir
from ..term import Term
from .cfg import Loop


class Use(NamedTuple):
    user: Term | ir.Statement
    """A term, or a statement that only consumes the value, such as a phi or a call."""
    block: ir.Block
    """For a phi, the block that the value comes from."""


class Uses:
    """The users of each value. Dead values are left out, even if phis pass them round a loop."""

    def __init__(self, function: ir.Function) -> None:
        self.home: dict[Term, ir.Block] = {}
        self.phis = {phi.result: phi for block in function.blocks for phi in block.phis}
        self._users: dict[Term, list[Use]] = {}
        home, users, pending = self.home, self._users, list[tuple[Sequence[Term], Use]]()
        for block in function.blocks:
            for phi in block.phis:
                home.setdefault(phi.result, block)
            for statement in (*block.body, block.terminator):
                if not isinstance(statement, ir.Define):
                    for result in ir.results_of(statement):
                        home.setdefault(result, block)
                    pending.append((ir.operands_of(statement), Use(statement, block)))
                elif statement.term.args:
                    home.setdefault(statement.term, block)
        for operands, use in pending:
            for term in operands:
                if term in users:
                    users[term].append(use)
                    continue
                users[term] = [use]
                if term.args:
                    pending.append((term.args, Use(term, home.get(term, use.block))))
                elif term in self.phis:
                    phi = self.phis[term]
                    pending += [([value], Use(phi, block)) for block, value in phi.incoming.items()]

    def __getitem__(self, term: Term) -> list[Use]:
        return self._users.get(term, [])

    def is_fixed_in(self, term: Term, loop: Loop[ir.Block]) -> bool:
        """Whether a value is loop-invariant: computed outside, or by arithmetic that cannot trap on
        such values."""
        pending, seen = [term], {term}
        for each in pending:
            if each in self.home and self.home[each] not in loop.blocks:
                continue
            is_made_inside = each in self.home and not each.args
            if is_made_inside or each.type.is_memory or each.args and each.op.may_trap:
                return False
            pending += [operand for operand in each.args if operand not in seen]
            seen.update(each.args)
        return True


def is_offset(term: Term) -> bool:
    """Whether it is another value, its first operand, plus a constant."""
    return term.op.operation.name == "add" and term.args[1].value is not None


def based(term: Term) -> tuple[Term | None, int]:
    """Split a value into a base and a constant offset. The base of a constant is None."""
    offset = 0
    while is_offset(term):
        term, offset = term.args[0], offset + term.args[1].data
    base = term if term.value is None else None
    return base, offset + (term.value or 0) & term.type.mask


uses_of = lru_cache(maxsize=1)(Uses)
"""The function must not change afterwards: the last result is cached for the next pass."""
