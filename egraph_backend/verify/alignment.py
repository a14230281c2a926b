"""The claim that a rule makes no misaligned access, which only some targets need.

A state of memory says how its accesses are aligned. Where a target picks instructions by that, the
replacement's accesses must be as aligned as the state says if the pattern's are.
"""

from collections.abc import Collection

from ..ir.term import Term, postorder
from ..ir.types import Type
from ..rewrite.equation import Rewrite


class KeepsAlignment(Rewrite):
    """Where every guard holds, the replacement makes no misaligned access. Values do not count."""


def _accesses(root: Term) -> set[tuple[Type, object, tuple[Term, ...]]]:
    found = (term for term in postorder([root]) if term.args and term.args[0].type.is_memory)
    return {(term.args[0].type, term.op, term.args[1:2]) for term in found}


def alignment_claims(rewrite: Rewrite, states: Collection[Type]) -> list[KeepsAlignment]:
    """One, if the rewrite makes a new access to one of these kinds of memory."""
    if not states or rewrite.by_words:
        return []
    new = _accesses(rewrite.rhs) - _accesses(rewrite.lhs)
    if not any(state in states for state, *_ in new):
        return []
    return [KeepsAlignment(rewrite.lhs, rewrite.rhs, rewrite.when)]
