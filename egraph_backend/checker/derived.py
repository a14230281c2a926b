"""Guesses at the phis of the source that have no register, since they follow from others."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from ..ir import core
from ..ir import function as ir
from ..ir.analysis.uses import based
from ..ir.term import Term
from ..smt.circuit import Circuit
from ..smt.gates import Gate

ATTEMPTS = 3
_CASTS = (core.TRUNCATE, core.ZERO_EXTEND, core.SIGN_EXTEND)


@dataclass(frozen=True)
class Derived:
    """A phi moves `factor` times as far as its leader, which is another phi or a register."""

    term: Term
    leader: object
    factor: int = 1
    gap: int | None = None
    """If it is simply the leader's low bits plus this. Otherwise both count from their starts."""

    def value(
        self, c: Circuit, now: Callable[[object], Gate], start: Callable[[object], Gate]
    ) -> Gate:
        width = self.term.width
        leader = c.slice(now(self.leader), 0, width)
        if self.gap is not None:
            return c.gate("add", leader, c.const(self.gap, width))
        moved = c.gate("sub", leader, c.slice(start(self.leader), 0, width))
        way = c.gate("mul", moved, c.const(abs(self.factor), width))
        return c.gate("add" if self.factor > 0 else "sub", start(self.term), way)


def _step(phi: ir.Phi) -> int | None:
    """What each turn of its loop adds, if that is a constant."""
    sums = {based(term) for term in phi.incoming.values()}
    steps = [offset for base, offset in sums if base is phi.result]
    return phi.result.type.signed(steps[0]) if len(steps) == 1 and len(sums) == 2 else None


def _gap(a: Term, b: Term) -> int | None:
    """How far `a` lies above the low bits of `b`."""
    for outer, inner in ((a, b), (b, a)):
        if outer.op.operation in _CASTS and outer.args[0] is inner:
            return 0
    (x, i), (y, j) = based(a), based(b)
    return i - j & a.type.mask if x is y else None


def _guesses(
    phi: ir.Phi, others: Collection[ir.Phi], unnamed: Mapping[str, object]
) -> Iterator[Derived]:
    term, step = phi.result, _step(phi)
    for other in (o for o in others if o.result.width >= term.width):
        gaps = {_gap(a, other.incoming[block]) for block, a in phi.incoming.items()}
        if len(gaps) == 1 and None not in gaps:
            yield Derived(term, other.result, gap=gaps.pop())
    if step and (turns := unnamed.get(f"{term.data}.left")):
        yield Derived(term, turns, -step)
    if pointer := unnamed.get(f"{term.data}.at"):
        yield Derived(term, pointer)
    for other in others if step else ():
        if other.result.type is term.type and (its := _step(other)) and step in (its, -its):
            yield Derived(term, other.result, 1 if step == its else -1)


def derived(
    block: ir.Block, held: Collection[Term], unnamed: Mapping[str, object], attempt: int
) -> list[Derived]:
    """Leaders first. `unnamed` are the registers of the phis that the pass `counters` has made.

    Of several possible leaders, attempt 0 takes the first, 1 the first with the same step, and 2
    the last with the same step.
    """
    phis = [phi for phi in block.phis if phi.result.type.is_int]
    leaders, found = [phi for phi in phis if phi.result in held][:: -1 if attempt > 1 else 1], []
    for _ in range(2):
        for phi in sorted(phis, key=lambda phi: -phi.result.width):
            if phi in leaders:
                continue
            alike = [other for other in leaders if attempt and _step(other) == _step(phi)]
            if guess := next(_guesses(phi, [*alike, *leaders], unnamed), None):
                leaders.append(phi)
                found.append(guess)
    return found
