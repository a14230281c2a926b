"""The counters of loops: phis that each turn changes by a constant.

Strength reduction leaves one for each array, and often one more that only ends the loop. Each costs
an addition a turn, though one can be had from another that moves in step with it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from ..ir import function as ir
from ..ir.analysis import known
from ..ir.analysis.cfg import Loop
from ..ir.analysis.facts import facts_of
from ..ir.analysis.frequency import frequencies_of
from ..ir.analysis.uses import Use, based, uses_of
from ..ir.builder import substituted
from ..ir.core import ADD, SETCC, SUB
from ..ir.memory import LOAD, STORE
from ..ir.term import Term, const, leaf
from ..ir.types import Type
from . import Pass
from .phis import is_address

_SETUP = 4
"""The instructions before a loop that may be needed to count its turns."""
_LONGEST_SUM = 16


@dataclass(frozen=True)
class Counting:
    """What a machine offers to loops."""

    index: Type | None = None
    """The type of an index that an address adds to its base at no cost."""
    counts_down: tuple[Type, ...] = ()
    """The types at which one instruction subtracts 1, and branches unless the result is 0."""


@dataclass(eq=False)
class _Counter:
    phi: ir.Phi
    start: Term
    step: int
    following: Term
    tests: list[Term]
    """Comparisons for equality of `_sums` with a value that the loop does not change."""
    addresses: list[tuple[Term, Use]]
    others: float
    """The weight of its other uses, each of which would need it computed again."""


@dataclass(frozen=True)
class _Sum:
    """A counter plus a constant, and perhaps plus values that the loop does not change."""

    fixed: tuple[Term, ...] = ()
    offset: int = 0

    def on(self, counter: Term) -> Term:
        return _gathered(sum(self.fixed, counter) + self.offset)


def counters(counting: Counting) -> Pass:
    return Pass("counters", partial(_run, counting))


def _run(counting: Counting, function: ir.Function) -> ir.Function:
    if not any(block.phis for block in function.blocks):
        return function
    work = _Work(counting, function)
    for loop in dict.fromkeys(work.cfg.loop_of.values()):
        work.improve(loop)
    return substituted(function, work.forms, work.added) if work.forms else function


class _Work:
    def __init__(self, counting: Counting, function: ir.Function) -> None:
        self.uses, self.runs = uses_of(function), frequencies_of(function)
        self.counting, self.cfg = counting, self.runs.cfg
        self.forms: dict[Term, Term] = {}
        self.added: dict[ir.Block, list[ir.Statement]] = defaultdict(list)
        self._sums: dict[Term, _Sum] = {}

    def improve(self, loop: Loop[ir.Block]) -> None:
        self._sums = {}
        found = sorted(self._counters(loop), key=lambda counter: -self._price(counter))
        kept: list[_Counter] = []
        for counter in found:
            leader = next((other for other in kept if self._follows(counter, other, loop)), None)
            if self._count_down(counter, loop):
                continue
            if leader:
                self._merge(counter, leader, loop)
            elif not self._to_pointer(counter, loop):
                kept.append(counter)
                self._test_new_value(counter)

    # Finding them.

    def _counters(self, loop: Loop[ir.Block]) -> Iterator[_Counter]:
        for phi in loop.header.phis:
            inside = {term for block, term in phi.incoming.items() if block in loop.blocks}
            outside = {term for block, term in phi.incoming.items() if block not in loop.blocks}
            if (
                len(inside) == len(outside) == 1
                and phi.result.type.is_int
                and self.uses[phi.result]
            ):
                (start,), (following,) = outside, inside
                base, step = based(following)
                if base is phi.result and step and not isinstance(start.data, ir.Undefined):
                    counter = _Counter(phi, start, base.type.signed(step), following, [], [], 0)
                    self._sort_uses(counter, loop)
                    yield counter

    def _sort_uses(self, counter: _Counter, loop: Loop[ir.Block]) -> None:
        self._sums[counter.phi.result] = _Sum()
        terms = [counter.phi.result]
        for term in terms:
            own, needing = self._sums[term], dict[ir.Block, None]()
            for use in self.uses[term]:
                user, other = use.user, self._fixed_operand(term, use, loop)
                if user is counter.phi:
                    continue
                if is_address(term, use):
                    counter.addresses.append((term, use))
                elif isinstance(user, Term) and other is not None and user.op.operation is ADD:
                    fixed = own.fixed if other.value is not None else (*own.fixed, other)
                    self._sums[user] = _Sum(fixed, own.offset + (other.value or 0))
                    terms.append(user)
                elif isinstance(user, Term) and other is not None and _is_equality(user):
                    counter.tests.append(user)
                else:
                    needing[use.block] = None
            counter.others += sum(map(self.runs.weight, needing))

    def _fixed_operand(self, term: Term, use: Use, loop: Loop[ir.Block]) -> Term | None:
        if (
            not isinstance(use.user, Term)
            or len(use.user.args) != 2
            or use.block not in loop.blocks
        ):
            return None
        other = use.user.args[use.user.args[0] is term]
        return other if other is not term and self.uses.is_fixed_in(other, loop) else None

    def _sides(self, test: Term) -> tuple[Term, Term]:
        a, b = test.args
        return (a, b) if a in self._sums else (b, a)

    # What it would cost to do without one.

    def _price(self, counter: _Counter) -> float:
        """An address that gains an index loses the instructions that take none."""
        if counter.addresses and counter.phi.result.type is not self.counting.index:
            return counter.others + sum(self.runs.weight(use.block) for _, use in counter.addresses)
        plain = (use for term, use in counter.addresses if not self._sums[term].fixed)
        return counter.others + sum(self.runs.weight(u.block) for u in plain if self._folds(u.user))

    def _folds(self, access: Term | ir.Statement) -> bool:
        """Whether an access is likely to need no register: it stores a constant, or copies."""
        assert isinstance(access, Term)
        if access.op.operation is STORE:
            return access.args[2].value is not None
        users = [use.user for use in self.uses[access]]
        is_copied = (
            len(users) == 1 and isinstance(users[0], Term) and users[0].op.operation is STORE
        )
        return is_copied and not access.args[0].data.align or access.op.operation is not LOAD

    def _follows(self, counter: _Counter, leader: _Counter, loop: Loop[ir.Block]) -> bool:
        before = self.cfg.dominator[loop.header]
        if (
            counter.phi.result.type is not leader.phi.result.type
            or before not in counter.phi.incoming
        ):
            return False
        is_mirrored = counter.step == -leader.step and not counter.addresses
        setup = self.runs.weight(before)
        is_cheaper = self._price(counter) + setup < self.runs.weight(loop.header)
        return is_cheaper and (counter.step == leader.step or is_mirrored)

    # The changes.

    def _left(self, counter: _Counter, test: Term) -> Term:
        """How far the counter must move from its start for the sides of a test to be equal."""
        moving, limit = self._sides(test)
        return limit - self._sums[moving].on(counter.start)

    def _merge(self, counter: _Counter, leader: _Counter, loop: Loop[ir.Block]) -> None:
        if counter.step == leader.step:
            gap = _gathered(counter.start - leader.start)
            self.forms[counter.phi.result] = leader.phi.result + gap
            bases: dict[tuple[Term, ...], Term] = {}
            for term, _ in counter.addresses:
                own = self._sums[term]
                if own.fixed not in bases:
                    bases[own.fixed] = self._before(loop, _gathered(sum(own.fixed, gap)))
                self.forms[term] = bases[own.fixed] + leader.phi.result + own.offset
        else:
            self.forms[counter.phi.result] = (
                _gathered(counter.start + leader.start) - leader.phi.result
            )
        for test in counter.tests:
            left = self._left(counter, test)
            end = leader.start + (left if counter.step == leader.step else -left)
            self.forms[test] = self._comparing(leader, test, _gathered(end))

    def _to_pointer(self, counter: _Counter, loop: Loop[ir.Block]) -> bool:
        """Where addresses take no index, a counter that serves only one base takes that in."""
        bases = {self._sums[term].fixed for term, _ in counter.addresses}
        before, result = self.cfg.dominator[loop.header], counter.phi.result
        if (
            self.counting.index
            or counter.others
            or len(bases) != 1
            or before not in counter.phi.incoming
        ):
            return False
        (fixed,), saved = bases, max(self.runs.weight(use.block) for _, use in counter.addresses)
        if not fixed or saved < _SETUP * self.runs.weight(before):
            return False
        base, pointer = sum(fixed[1:], fixed[0]), leaf(ir.Named(f"{result.data}.at"), result.type)
        start, following = _gathered(base + counter.start), pointer + counter.step
        incoming = {b: following if b in loop.blocks else start for b in counter.phi.incoming}
        self.added[loop.header].append(phi := ir.Phi(counter.phi.position, pointer, incoming))
        self.forms[result] = pointer - base
        self.forms.update({t: pointer + self._sums[t].offset for t, _ in counter.addresses})
        for test in counter.tests:
            end = _gathered(start + self._left(counter, test))
            self.forms[test] = self._comparing(replace(counter, phi=phi), test, end)
        return True

    def _before(self, loop: Loop[ir.Block], value: Term) -> Term:
        """A base takes the register of the counter that it replaces, so it is made only once."""
        base, offset = based(value)
        if base is None or not base.args:
            return value
        block, held = self.cfg.dominator[loop.header], leaf(ir.Named("%base"), value.type)
        self.added[block].append(ir.Freeze(block.terminator.position, held, base))
        return held + offset

    def _comparing(self, counter: _Counter, test: Term, end: Term) -> Term:
        """Once the next value is made, a test of the old one would need a copy of that."""
        made, asked = (self.uses.home.get(term) for term in (counter.following, test))
        if made and asked and self.cfg.dominates(made, asked):
            return test.op(counter.phi.result + counter.step, _gathered(end + counter.step))
        return test.op(counter.phi.result, end)

    def _test_new_value(self, counter: _Counter) -> None:
        for test in counter.tests:
            moving, limit = self._sides(test)
            if moving is counter.phi.result:
                self.forms[test] = self._comparing(counter, test, limit)

    def _count_down(self, counter: _Counter, loop: Loop[ir.Block]) -> bool:
        """A counter that only ends its loop, at the latch, becomes the turns that are left."""
        t, size = counter.phi.result.type, abs(counter.step)
        if counter.addresses or counter.others or len(counter.tests) != 1:
            return False
        (test,), (latch, *more) = (
            counter.tests,
            [b for b in counter.phi.incoming if b in loop.blocks],
        )
        end, ends_if_so = latch.terminator, test.op.attrs == ("eq",)
        if more or end.opcode != "br" or end.operands != (test,) or len(self.uses[test]) > 1:
            return False
        if t not in self.counting.counts_down or end.successors[not ends_if_so] in loop.blocks:
            return False
        if self.runs.weight(loop.header) < _SETUP * self.runs.weight(
            self.cfg.dominator[loop.header]
        ):
            return False
        left = self._left(counter, test) + counter.step
        left = _gathered(left if counter.step > 0 else -left)
        if left is counter.start and counter.step == -1:
            return False  # It counts down already.
        if size.bit_count() > 1 or ~known.unpack(facts_of(left), t)[0] & size - 1:
            return False
        if size > 1:  # No way left is the whole way round, which now takes fewer turns than 0 does.
            left = (_gathered(left - size) >> size.bit_length() - 1) + 1
        turns = leaf(ir.Named(f"{counter.phi.result.data}.left"), t)
        fewer = turns + -1
        incoming = {block: fewer if block is latch else left for block in counter.phi.incoming}
        self.added[loop.header].append(ir.Phi(counter.phi.position, turns, incoming))
        self.forms[test] = test.op(fewer, 0)
        return True


def _is_equality(term: Term) -> bool:
    return term.op.operation is SETCC and term.op.commutes


def _gathered(total: Term) -> Term:
    """A sum with its constants added up, and without the parts that cancel."""
    pending, signs, offset = [(total, 1)], Counter[Term](), 0
    for term, sign in pending:
        if term.value is not None:
            offset += sign * term.value
        elif term.op.operation in (ADD, SUB) and len(pending) < _LONGEST_SUM:
            pending += zip(
                term.args, (sign, sign if term.op.operation is ADD else -sign), strict=True
            )
        else:
            signs[term] += sign
    parts = sorted(signs.items(), key=lambda part: -part[1])
    result = const(0, total.type)
    for term, count in parts:
        for _ in range(abs(count)):
            if count < 0:
                result -= term
            else:
                result = term if result.value == 0 else result + term
    if result.value == 0:
        return const(offset, total.type)
    return result + offset if offset & total.type.mask else result
