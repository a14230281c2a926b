"""The form in which a phi keeps its value, chosen by how often each form costs an instruction.

Extraction cannot choose it, since the edge back to a loop's header would be a cycle in its problem.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from ..ir import function as ir
from ..ir.analysis import known
from ..ir.analysis.facts import phi_facts
from ..ir.analysis.frequency import Frequencies, frequencies_of
from ..ir.analysis.uses import Use, Uses, based, uses_of
from ..ir.builder import substituted
from ..ir.core import ADD, SELECT, SETCC, SIGN_EXTEND, TRUNCATE, ZERO_EXTEND
from ..ir.integers import SRA, SRL
from ..ir.memory import LOAD
from ..ir.operation import Operation
from ..ir.term import Term, leaf
from ..ir.types import Type, i1, integer
from . import Pass

if TYPE_CHECKING:
    from ..rewrite import Legality

_EXTENSIONS = (ZERO_EXTEND, SIGN_EXTEND)
_RIVALS = 16
"""How many other phis of its block each is compared with."""


def is_address(term: Term, use: Use) -> bool:
    user = use.user
    return isinstance(user, Term) and user.args[0].type.is_memory and term not in user.args[2:]


def _derive(function: ir.Function) -> ir.Function:
    """A phi that is another one truncated, or plus a constant, needs no register of its own."""
    if not any(len(block.phis) > 1 for block in function.blocks):
        return function
    uses, runs, forms = uses_of(function), frequencies_of(function), dict[Term, Term]()
    for block in function.blocks:
        kept: list[ir.Phi] = []
        live = (phi for phi in block.phis if phi.result.type.is_int and uses[phi.result])
        for phi in sorted(live, key=lambda phi: (-phi.result.width, _least_offset(phi))):
            found = (_form(phi, other, uses, runs) for other in kept[-_RIVALS:])
            if (form := next((form for form in found if form is not None), None)) is None:
                kept.append(phi)
            else:
                forms[phi.result] = form
    return substituted(function, forms) if forms else function


def _least_offset(phi: ir.Phi) -> int:
    return min(abs(phi.result.type.signed(based(term)[1])) for term in phi.incoming.values())


def _form(phi: ir.Phi, other: ir.Phi, uses: Uses, runs: Frequencies) -> Term | None:
    pairs = [(term, other.incoming[block]) for block, term in phi.incoming.items()]
    t = phi.result.type
    if t is not other.result.type:
        return other.result.trunc(t) if all(_is_low_part(a, b) for a, b in pairs) else None
    sums = [(based(a), based(b)) for a, b in pairs]
    gaps = {x - y & t.mask for (_, x), (_, y) in sums}
    if len(gaps) > 1 or any(a is not b for (a, _), (b, _) in sums):
        return None
    (gap,) = gaps
    only_for_it = (b for b, term in phi.incoming.items() if len(uses[term]) == 1 and term.args)
    saved = sum(runs.weight(block) for block in only_for_it) + runs.weight(uses.home[phi.result])
    adding = {use.block for use in uses[phi.result] if not _takes_offset(phi.result, use)}
    if gap and sum(map(runs.weight, adding)) >= saved:
        return None
    return other.result + gap if gap else other.result


def _takes_offset(term: Term, use: Use) -> bool:
    return is_address(term, use) or isinstance(use.user, Term) and based(use.user)[0] is term


def _is_low_part(narrow: Term, wide: Term) -> bool:
    if narrow.value is not None and wide.value is not None:
        return narrow.value == wide.value & narrow.type.mask
    if wide.op.operation in _EXTENSIONS and wide.args[0] is narrow:
        return True
    return narrow.op.operation is TRUNCATE and narrow.args[0] is wide


DERIVED_PHIS = Pass("derived-phis", _derive)


def widened_phis(legal: Legality, *, adds_in_place: bool = False) -> Pass:
    """Phis that feed each other are extended at their inputs, if their uses would do so more.

    With `adds_in_place`, a narrow addition leaves the high bits of its register as they were.
    """
    return Pass("widened-phis", partial(_widen, legal, adds_in_place))


def _widen(legal: Legality, adds_in_place: bool, function: ir.Function) -> ir.Function:
    every = (phi.result.type for block in function.blocks for phi in block.phis)
    if not any(t.is_int and t.width < legal.integers[-1] for t in every):
        return function
    scales = _Scales(legal, adds_in_place, function)
    forms: dict[Term, Term] = {}
    added: dict[ir.Block, list[ir.Phi]] = defaultdict(list)
    for web in _webs(scales.uses):
        t = web[0].result.type
        wider = [integer(width) for width in legal.integers if t.is_int and width > t.width]
        if not legal.has_flags:  # Only a whole register can be compared, and a bit is 0 or 1.
            wider = [] if t is i1 else wider[-1:]
        gains = {(e, to): scales.gain(web, e, to) for to in wider for e in _EXTENSIONS}
        if max(gains.values(), default=0) <= 0:
            continue
        extension, to = max(gains, key=gains.__getitem__)
        wide = {phi.result: leaf(ir.Named(str(phi.result.data)), to) for phi in web}
        for phi in web:
            forms[phi.result] = wide[phi.result].trunc(t)
            incoming = {
                block: wide[term] if term in wide else extension(term, to)
                for block, term in phi.incoming.items()
            }
            home = scales.uses.home[phi.result]
            added[home].append(ir.Phi(phi.position, wide[phi.result], incoming))
    return substituted(function, forms, added) if forms else function


def _webs(uses: Uses) -> Iterator[list[ir.Phi]]:
    seen: set[ir.Phi] = set()
    for first in uses.phis.values():
        if first in seen or not uses[first.result]:
            continue
        web = [first]
        seen.add(first)
        for phi in web:
            inputs = (uses.phis.get(term) for term in phi.incoming.values())
            for other in (*inputs, *(use.user for use in uses[phi.result])):
                if isinstance(other, ir.Phi) and other not in seen:
                    seen.add(other)
                    web.append(other)
        yield web


class _Scales:
    """Weighs the extensions that a wide phi would save against those that it would cost."""

    def __init__(self, legal: Legality, adds_in_place: bool, function: ir.Function) -> None:
        self.legal, self.adds_in_place, self.function = legal, adds_in_place, function
        self.uses, self.runs = uses_of(function), frequencies_of(function)

    def gain(self, web: Sequence[ir.Phi], extension: Operation, to: Type) -> float:
        """An extension is paid for once in each block that wants it."""
        uses, weight = self.uses, self.runs.weight
        members, gain = {phi.result for phi in web}, 0.0

        def wanting(term: Term) -> dict[ir.Block, None]:
            return {use.block: None for use in uses[term] if self._wants(term, use, extension, to)}

        for phi in web:
            gain += min(sum(map(weight, wanting(phi.result))), weight(uses.home[phi.result]))
            for block, term in phi.incoming.items():
                if not (term in members or self._comes(term, extension) or wanting(term)):
                    gain -= min(weight(block), weight(uses.home.get(term, block)))
        return gain

    def _wants(self, term: Term, use: Use, extension: Operation, to: Type) -> bool:
        user, needs_it = use.user, self.legal.promoted(term.type) is not None
        is_compared = isinstance(user, Term) and user.op.operation is SETCC
        if self._is_signed_word(term) and (
            is_compared or isinstance(user, ir.Call | ir.Terminator)
        ):
            return extension is SIGN_EXTEND
        if not isinstance(user, Term):
            return isinstance(user, ir.Terminator) and term.type is i1 and extension is ZERO_EXTEND
        operation = user.op.operation
        if operation in _EXTENSIONS:
            return operation is extension and user.width <= to.width
        if operation is SETCC:
            return needs_it and (user.op.attrs[0][0] != "s" or extension is SIGN_EXTEND)
        if operation is ADD and self.adds_in_place and extension is ZERO_EXTEND and not needs_it:
            later = (use.user for use in self.uses[user])
            return any(isinstance(x, Term) and x.op.operation is ZERO_EXTEND for x in later)
        implied = {SRL: ZERO_EXTEND, SRA: SIGN_EXTEND, SELECT: ZERO_EXTEND}.get(operation)
        return needs_it and user.args[0] is term and implied is extension

    def _comes(self, term: Term, extension: Operation) -> bool:
        """Whether it is extended at no cost, as a load is, or a condition that becomes a number."""
        if term.op.operation is TRUNCATE and (whole := term.args[0]) in self.uses.phis:
            masks = known.unpack(self._facts.get(whole, 0), whole.type)
            if extension is ZERO_EXTEND:
                return masks[0] | term.type.mask == whole.type.mask
            return masks[2] | term.type.mask >> 1 == whole.type.mask
        if self._is_signed_word(term) and extension is SIGN_EXTEND:
            return term.op.operation is not TRUNCATE
        is_constant = term.value is not None or isinstance(term.data, ir.Undefined)
        return is_constant or term.op.operation in (LOAD, SETCC, ZERO_EXTEND, extension)

    def _is_signed_word(self, term: Term) -> bool:
        """A machine without flags computes, compares and passes a word with its sign extended."""
        return not self.legal.has_flags and term.width in self.legal.integers[:-1]

    @cached_property
    def _facts(self) -> dict[Term, int]:
        return phi_facts(self.function)
