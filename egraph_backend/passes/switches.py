"""A `switch` becomes a search among runs of cases, each tested as a range, by a mask or by a table.

A table is a terminator of its own: `table INDEX, BLOCK...` goes to the block at that index.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..ir import function as ir
from ..ir.analysis.frequency import frequencies_of
from ..ir.builder import Builder
from ..ir.core import SETCC
from ..ir.term import Term, const
from ..ir.types import Type, i32
from . import Pass, Writer, expanding

_IN_A_ROW = 3
"""So many runs are tested one after another; more are halved first."""
_LEAST_IN_TABLE = 5
"""Below so many ranges, a search takes fewer instructions than the jump through a table."""
_SPARSEST = 10
"""A table has at most so many entries for each of its ranges."""
_LONGEST_TABLE = 1 << 12
_LEAST_IN_MASKS = {1: 3, 2: 5, 3: 6}
"""By the number of blocks that they lead to, how many comparisons masks must save."""


class _Range(NamedTuple):
    """Neighbouring values that go to one block."""

    low: int
    high: int
    block: ir.Block
    weight: float


class _Run(NamedTuple):
    kind: str
    """`range`, `masks` or `table`."""
    ranges: Sequence[_Range]

    @property
    def weight(self) -> float:
        return sum(each.weight for each in self.ranges)


def switches(word: Type = i32, *, tables: bool = False) -> Pass:
    """`word` holds a mask or an index. With `tables`, the target's lowering must take them."""

    def plan(
        total: set[int],
        weights: Mapping[int, Sequence[float]],
        function: ir.Function,
        end: ir.Statement,
    ) -> Writer | None:
        if not isinstance(end, ir.Terminator) or end.opcode != "switch":
            return None
        may_jump = tables and function.attributes.get("no-jump-tables") != "true"

        def write(builder: Builder) -> list[Term]:
            value, default = end.operands[0], end.successors[0]
            weight, *shares = weights[end.position]
            runs = list(
                _runs(_ranges(end, shares), word, tables=may_jump and value.width <= word.width)
            )
            low = -value.type.sign_bit if _is_signed(end) else 0
            high = low + value.type.mask
            if value.width < 32 and any(run.kind != "range" for run in runs):
                # An index then needs no second extension after its subtraction.
                value = builder.define(value.sext(word) if low else value.zext(word))
            search = _Search(
                builder, value, default, word, weight, end.position in total, "s" if low else "u"
            )
            search.among(runs, low, high, 1.0)
            return []

        return write

    def run(function: ir.Function) -> ir.Function:
        ends = [b for b in function.blocks if b.terminator.opcode == "switch"]
        total = {block.terminator.position for block in ends if _is_total(block)}
        weights = {b.terminator.position: frequencies_of(function).weights(b) for b in ends}
        return expanding("switches", partial(plan, total, weights)).run(function)

    return Pass("switches", run)


def _is_total(block: ir.Block) -> bool:
    """Whether it ends in a switch that promises one of its cases."""
    if block.terminator.opcode != "switch":
        return False
    default = block.terminator.successors[0]
    return not default.body and default.terminator.opcode == "unreachable"


def _is_signed(end: ir.Terminator) -> bool:
    """A byte is mostly loaded without its sign."""
    value, *cases = end.operands
    return value.width > 8 and any(case.data & value.type.sign_bit for case in cases)


def _ranges(end: ir.Terminator, weights: Sequence[float]) -> list[_Range]:
    value, *cases = end.operands
    numbers = [case.data for case in cases]
    if _is_signed(end):
        numbers = list(map(value.type.signed, numbers))
    ranges: list[_Range] = []
    for number, block, weight in sorted(zip(numbers, end.successors[1:], weights, strict=True)):
        if block is end.successors[0]:
            continue
        if ranges and (last := ranges[-1]).block is block and last.high + 1 == number:
            ranges[-1] = last._replace(high=number, weight=last.weight + weight)
        else:
            ranges.append(_Range(number, number, block, weight))
    return ranges


def _runs(ranges: list[_Range], word: Type, *, tables: bool) -> Iterator[_Run]:
    """From the lowest range on, the longest run that pays."""
    start = 0
    while start < len(ranges):
        run, blocks, tests = ("range", 1), set(), 0
        for count in range(1, len(ranges) - start + 1):
            last = ranges[start + count - 1]
            span = last.high - ranges[start].low + 1
            blocks.add(last.block)
            tests += 1 if last.low == last.high else 2
            if span > min(_LONGEST_TABLE, max(word.width, _SPARSEST * (len(ranges) - start))):
                break
            if (
                span <= word.width
                and count > 1
                and tests >= _LEAST_IN_MASKS.get(len(blocks), 2 * span)
            ):
                run = ("masks", count)
            elif tables and count >= _LEAST_IN_TABLE and span <= _SPARSEST * count:
                run = ("table", count)
        yield _Run(run[0], ranges[start : start + run[1]])
        start += run[1]


@dataclass
class _Search:
    builder: Builder
    value: Term
    default: ir.Block
    word: Type
    default_weight: float
    always_matches: bool
    sign: str

    def _is_at_most(self, a: Term | int, b: Term | int) -> Term:
        return SETCC(a, b, f"{self.sign}le")

    def _test(self, condition: Term, taken: ir.Block, yes: float, no: float) -> None:
        """Go on in a new block where the condition fails."""
        rest = ir.Block("%case")
        self.builder.branch(condition, taken, rest, ir.weighted((yes, no)))
        self.builder.enter(rest)

    def among(self, runs: Sequence[_Run], low: int, high: int, share: float) -> None:
        """The value lies from `low` to `high`. `share` of the default's weight comes this way."""
        builder, missed = self.builder, self.default_weight * share
        if len(runs) > _IN_A_ROW:
            below, above = runs[: len(runs) // 2], runs[len(runs) // 2 :]
            pivot, lower = above[0].ranges[0].low, ir.Block("%lower")
            halves = (sum(run.weight for run in part) + missed / 2 for part in (below, above))
            self._test(self._is_at_most(self.value, pivot - 1), lower, *halves)
            self.among(above, pivot, high, share / 2)
            builder.enter(lower)
            return self.among(below, low, pivot - 1, share / 2)
        waiting = sorted(runs, key=lambda run: -run.weight)
        while waiting:
            run = waiting.pop(0)
            first, last = self._start(run), run.ranges[-1].high
            first = max(first, low)
            if not waiting and ((first, last) == (low, high) or self.always_matches):
                return self._within(run, self.default)
            inside = run.ranges[0].block if run.kind == "range" else ir.Block(f"%{run.kind}")
            rest = ir.Block("%case") if waiting else self.default
            weights = (run.weight, missed + sum(other.weight for other in waiting))
            builder.branch(self._is_in(first, last, low, high), inside, rest, ir.weighted(weights))
            if run.kind != "range":
                builder.enter(inside)
                self._within(run, rest)
            if not waiting:
                return None
            builder.enter(rest)
        return builder.jump(self.default)

    def _is_in(self, first: int, last: int, low: int, high: int) -> Term:
        if first == last:
            return self.value.eq(first)
        if first == low or last == high:
            return self._is_at_most(*(self.value, last) if first == low else (first, self.value))
        return self._from(first).ule(last - first)

    def _from(self, first: int) -> Term:
        return self.builder.define(self.value + -first) if first else self.value

    def _start(self, run: _Run) -> int:
        """Masks that can start at 0 need no subtraction."""
        first, last = run.ranges[0].low, run.ranges[-1].high
        return 0 if run.kind == "masks" and first >= 0 and last < self.word.width else first

    def _within(self, run: _Run, rest: ir.Block) -> None:
        """The value lies between the first and the last case of the run, or goes on to `rest`."""
        builder, first, last = self.builder, self._start(run), run.ranges[-1].high
        if run.kind == "range":
            return builder.jump(run.ranges[0].block)
        index = builder.define(self._from(first).zext(self.word))
        cases = {n - first: each for each in run.ranges for n in range(each.low, each.high + 1)}
        if run.kind == "table":
            entries = (cases.get(i) for i in range(last - first + 1))
            blocks = tuple(each.block if each else self.default for each in entries)
            gaps = len(blocks) - len(cases)
            shares = (
                cases[i].weight / (cases[i].high - cases[i].low + 1)
                if i in cases
                else self.default_weight / 2 / gaps
                for i in range(len(blocks))
            )
            builder.block.terminator = ir.Terminator(
                builder.position, "table", (index,), blocks, metadata=ir.weighted(shares)
            )
            return None
        # Each mask is turned round, so that shifting it brings the answer to the sign.
        word, blocks = self.word if last - first >= 32 else i32, tuple(r.block for r in run.ranges)
        left = run.weight + self.default_weight
        for block in dict.fromkeys(blocks):
            mask = sum(word.sign_bit >> i for i, each in cases.items() if each.block is block)
            weight = sum(each.weight for each in run.ranges if each.block is block)
            left -= weight
            self._test((const(mask, word) << index.trunc(word)).slt(0), block, weight, left)
        return builder.jump(rest if first < run.ranges[0].low else self.default)
