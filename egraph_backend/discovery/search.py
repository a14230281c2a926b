"""Cheaper terms that agree with a window on test inputs.

Terms are enumerated by depth: a part applied to the window's own values and to likely constants,
and then to one or two terms of the first depth. Each is tried on one input, and the few that pass
on more.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

from ..ir.core import SIGN_EXTEND, TRUNCATE, ZERO_EXTEND
from ..ir.integers import ANY_EXTEND
from ..ir.term import Term, const_bits, postorder, shared
from ..ir.types import Type, i1, integer
from .arrays import WIDEST, Array, Run, drawn, extended, words
from .constants import formulas
from .parts import Part, Parts, Signature
from .windows import Window

_INPUTS, _RANDOM_INPUTS = 1500, 100
_STAGES = (slice(0, 1), slice(1, 3), slice(3, 8), slice(8, 32))
_COMBINATIONS, _INNER_COMBINATIONS = 12_000, 120
"""For one choice of which operands are values, constants or built terms."""
_MOST_BUILT, _MOST_TRIED, _MOST_KEPT = 1500, 40, 4
VALUE, CONSTANT, BUILT = range(3)
_FREE = (TRUNCATE, ANY_EXTEND, ZERO_EXTEND, SIGN_EXTEND)
"""These often cost nothing. Selection gives the true price of what is found."""


class _Table:
    """The terms of one type, no two with the same results. A term is built only if it is wanted."""

    def __init__(self) -> None:
        self.makers: list[Callable[[], Term]] = []
        self.kinds: tuple[list[int], ...] = ([], [], [])
        self._rows: dict[bytes, Array] = {}
        self._costs: list[float] = []

    def add(self, kind: int, row: Array, cost: float, make: Callable[[], Term]) -> None:
        if (key := row.tobytes()) not in self._rows:
            self.kinds[kind].append(len(self.makers))
            self._rows[key] = row
            self.makers.append(make)
            self._costs.append(cost)

    def close(self) -> None:
        self.rows = words(list(self._rows.values())).reshape(-1, _STAGES[-1].stop)
        self.costs = np.array(self._costs)


def _itself(term: Term) -> Term:
    return term


class Search:
    def __init__(self, window: Window, parts: Parts, widths: Sequence[int] = ()) -> None:
        """`widths` are those of the target's registers. Without them no instruction is tried."""
        self._window, self._type = window, window.term.type
        self._own = {t.type for t in window.terms}
        others = [integer(width) for width in widths if 32 <= width <= WIDEST]
        types = self._own.union(others if self._type is not i1 else ())
        self._tables = {t: _Table() for t in sorted(types, key=lambda t: t.width)}
        self._parts = parts.among(tuple(self._tables), is_uniform=window.is_uniform)
        self._parts = [part for part in self._parts if widths or not part.is_instruction]
        self._has_instructions = bool(widths)
        self._inputs = self._draw()
        self._found: list[tuple[float, Callable[[], Term]]] = []

    def _draw(self) -> dict[Term, Array]:
        """Inputs on which the window is not open, so ordered that the first ones differ most."""
        window, rng = self._window, np.random.default_rng(0)
        near = [words(value) for t in self._own for value in self._likely(t)[:12]]
        inputs: dict[Term, Array] = {}
        for v in window.variables:
            column = drawn(rng, v.type, (_INPUTS,), [*near, *list(inputs.values()) * 4])
            column[:_RANDOM_INPUTS] = rng.integers(0, 1 << v.width, _RANDOM_INPUTS, np.uint64)
            bits, is_signed = window.ranges.get(v, (v.width, False))
            inputs[v] = extended(column, words(bits), v.type, is_signed=is_signed)
        run, seen = Run(inputs), Counter[int]()
        results, ranks = run(window.term).tolist(), {}
        for i in np.flatnonzero(~np.broadcast_to(run.open, _INPUTS)).tolist():
            ranks[i] = seen[results[i]]
            seen[results[i]] += 1
        order = sorted(ranks, key=ranks.__getitem__)
        order = order[:8] + order[8:200:16] + order[-12:] + order
        return {v: column[order] for v, column in inputs.items()}

    def _likely(self, t: Type) -> list[int]:
        given = {c: c.data for c in self._window.constants}
        return list(dict.fromkeys(formulas(given, t).values()))

    def _observed(self) -> list[int]:
        """The bits that the result may have and that it always has, and where those lie."""
        some, every = (int(f.reduce(self._wanted)) for f in (np.bitwise_or, np.bitwise_and))
        return [some, some.bit_count(), max((some & -some).bit_length() - 1, 0), every]

    def cheaper(self, bound: float) -> list[Term]:
        """A few terms whose parts cost no more than `bound` together, the cheapest first."""
        if len(next(iter(self._inputs.values()))) < 2 * _STAGES[-1].stop:
            return []
        self._wanted, self._bound = Run(self._inputs)(self._window.term), bound
        self._fill()
        self._match(0)
        if bound >= 1:
            self._deepen()
            self._match(1)
        if bound >= 3:
            self._match(2)
        kept: dict[str, Term] = {}
        least = sorted(self._found, key=lambda pair: pair[0])[:_MOST_TRIED]
        made = [(cost, make()) for cost, make in least]
        for _, term in sorted(made, key=lambda pair: (pair[0], len(postorder(shared(pair[1:]))))):
            if len(kept) < _MOST_KEPT and self._agrees(term):
                kept[str(term)] = term
        return list(kept.values())

    def _agrees(self, term: Term) -> bool:
        run, (old, new) = Run(self._inputs), shared([self._window.term, term])
        return old is not new and bool((run(term) == self._wanted).all() and not run.open.any())

    def _views(self, t: Type) -> Iterator[Term]:
        """The window's values as this type, its variables first."""
        variables, inner = self._window.variables, [x for x in self._window.terms[:-1] if x.args]
        yield from (v for v in variables if v.type is t)
        others = [v for v in variables if v.type is not i1 and t not in (v.type, i1)]
        for widen in (Term.zext, Term.sext) if t in self._own else ():
            yield from (widen(v, t) for v in others)
        yield from (x for x in inner if x.type is t)
        if self._has_instructions:
            others += [x for x in inner if x.type is not i1 and t not in self._own]
            yield from (x.anyext(t) for x in others)

    def _fill(self) -> None:
        count = _STAGES[-1].stop
        run = Run({v: column[:count] for v, column in self._inputs.items()})
        costs = {p.term.op: p.cost for p in reversed(self._parts) if not p.is_instruction}
        for t, table in self._tables.items():
            likely, own = self._likely(t), len(self._window.constants)
            usual = [0, t.mask, 1, *self._observed(), t.width - 1]
            for value in (*likely[:own], *usual, *likely[own:]):
                row = np.full(count, value & t.mask, np.uint64)
                table.add(CONSTANT, row, 0, partial(const_bits, value, t))
            for view in self._views(t):
                inner = [x.op for x in postorder([view]) if x.args and x.op.operation not in _FREE]
                cost = sum(costs.get(op, 1) for op in inner)
                table.add(VALUE, np.resize(run(view), count), cost, partial(_itself, view))
            table.close()
        table = self._tables[self._type]
        for i in np.flatnonzero((table.rows == self._wanted[:count]).all(axis=1)):
            self._found.append((table.costs[i], table.makers[i]))

    def _operands(self, signature: Signature, built: int, limit: int) -> tuple[list[Array], Array]:
        """The rows of each operand in every combination that is tried, and the cost of each."""
        tables, columns = [self._tables[t] for t, _ in signature], []
        options = ([CONSTANT] if fixed else [VALUE, CONSTANT, BUILT] for _, fixed in signature)
        for kinds in product(*options):
            if kinds.count(BUILT) == built and kinds.count(CONSTANT) < len(kinds):
                rows = [table.kinds[kind] for table, kind in zip(tables, kinds, strict=True)]
                sizes = list(map(len, rows))
                while math.prod(sizes) > limit:
                    shares = [
                        n / (40 if k == BUILT else 1) for n, k in zip(sizes, kinds, strict=True)
                    ]
                    longest = shares.index(max(shares))
                    sizes[longest] = sizes[longest] * 7 // 8
                axes = (np.array(own[:n], int) for own, n in zip(rows, sizes, strict=True))
                columns.append([grid.ravel() for grid in np.meshgrid(*axes, indexing="ij")])
        if not columns:
            return [], np.zeros(0)
        picks = [np.concatenate(column) for column in zip(*columns, strict=True)]
        return picks, np.sum([t.costs[p] for t, p in zip(tables, picks, strict=True)], axis=0)

    def _combinations(
        self, parts: list[Part], built: int, limit: int, bound: float
    ) -> Iterator[tuple[Part, list[Array], Array]]:
        groups: dict[Signature, list[Part]] = defaultdict(list)
        for part in parts:
            if part.cost <= bound:
                groups[part.signature].append(part)
        for signature, own in groups.items():
            picks, costs = self._operands(signature, built, limit)
            for part in own:
                if len(within := np.flatnonzero(costs <= bound - part.cost)):
                    yield part, [p[within] for p in picks], costs[within] + part.cost

    def _run(self, part: Part, picks: list[Array], tests: slice) -> tuple[Array, Array]:
        pairs = zip(part.parameters, picks, strict=True)
        run = Run({p: self._tables[p.type].rows[rows, tests] for p, rows in pairs})
        return run(part.term), run.open

    def _term(self, part: Part, picks: list[Array], i: int) -> Term:
        pairs = zip(part.parameters, picks, strict=True)
        return part(*(self._tables[p.type].makers[rows[i]]() for p, rows in pairs))

    def _result(self, part: Part, picks: list[Array], i: int) -> Term:
        return self._term(part, picks, i).trunc(self._type)

    def _is_within(self, part: Part) -> bool:
        return all(t.type in self._own for t in (part.term, *part.parameters))

    def _deepen(self) -> None:
        parts = [p for p in self._parts if len(p.parameters) < 4 and self._is_within(p)]
        made: list[tuple[Part, list[Array], Array]] = []
        ranks: list[tuple[float, int, int, int]] = []
        for part, picks, costs in self._combinations(
            parts, 0, _INNER_COMBINATIONS, self._bound - 1
        ):
            rows, is_open = self._run(part, picks, slice(None))
            is_closed = ~np.broadcast_to(is_open, rows.shape).any(axis=1)
            is_useful = is_closed & (rows != rows[:, :1]).any(axis=1)
            useful = np.flatnonzero(is_useful)
            useful = useful[np.argsort(costs[useful], kind="stable")]
            step = 1 if len(picks) < 3 else 4
            for place, i in enumerate(useful[: _INNER_COMBINATIONS // step].tolist()):
                ranks.append((float(costs[i]), place * step, len(made), i))
            made.append((part, picks, rows))
        for cost, _, number, i in sorted(ranks)[:_MOST_BUILT]:
            part, picks, rows = made[number]
            make = partial(self._term, part, picks, i)
            self._tables[part.term.type].add(BUILT, rows[i], cost, make)
        for table in self._tables.values():
            table.close()

    def _match(self, built: int) -> None:
        """A wider instruction may also give the result, in its low bits."""
        t = self._type
        parts = [p for p in self._parts if p.term.type is t and self._is_within(p)]
        if not built:
            others = (p for p in self._parts if p.is_instruction and not self._is_within(p))
            parts += [p for p in others if p.term.width >= t.width]
        parts = [p for p in parts if built < 2 or len(p.parameters) == 2]
        for part, picks, costs in self._combinations(parts, built, _COMBINATIONS, self._bound):
            for tests in _STAGES:
                results, is_open = self._run(part, picks, tests)
                is_right = ((results & t.mask) == self._wanted[tests]) & ~is_open
                passed = np.flatnonzero(is_right.all(axis=1))
                picks, costs = [p[passed] for p in picks], costs[passed]
                if not len(passed):
                    break
            for i in np.argsort(costs, kind="stable")[:2].tolist():
                self._found.append((costs[i], partial(self._result, part, picks, i)))
