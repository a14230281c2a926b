"""Where a function computes each value, and who uses it."""

from collections import defaultdict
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
    """What nothing depends on is left out, even if phis pass it round a loop."""

    def __init__(self, function: ir.Function) -> None:
        self.home: dict[Term, ir.Block] = {}
        self.phis = {phi.result: phi for block in function.blocks for phi in block.phis}
        self._users: dict[Term, list[Use]] = defaultdict(list)
        pending: list[tuple[Term, Use]] = []
        for block in function.blocks:
            for statement in (*block.phis, *block.body, block.terminator):
                for result in ir.results_of(statement):
                    if result.args or not isinstance(statement, ir.Define):
                        self.home.setdefault(result, block)
                if not isinstance(statement, ir.Define | ir.Phi):
                    pending += [(term, Use(statement, block)) for term in ir.operands_of(statement)]
        for term, use in pending:
            if term not in self._users:
                if phi := self.phis.get(term):
                    pending += [(value, Use(phi, block)) for block, value in phi.incoming.items()]
                pending += [(a, Use(term, self.home.get(term, use.block))) for a in term.args]
            self._users[term].append(use)

    def __getitem__(self, term: Term) -> list[Use]:
        return self._users.get(term, [])

    def is_fixed_in(self, term: Term, loop: Loop[ir.Block]) -> bool:
        """Whether a value is there before a loop, or is plain arithmetic on such values."""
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


def based(term: Term) -> tuple[Term | None, int]:
    """A value as another, or as none, plus a constant."""
    offset = 0
    while term.op.operation.name == "add" and (step := term.args[1].value) is not None:
        term, offset = term.args[0], offset + step
    base = term if term.value is None else None
    return base, offset + (term.value or 0) & term.type.mask


uses_of = lru_cache(maxsize=1)(Uses)
"""For a function that is finished. Most passes leave most functions alone."""
