"""What a change of rules buys: the same code selected with and without it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from markupsafe import Markup
from tqdm import tqdm

from ..api import Selector, as_modules, rules_for
from ..driver.batches import Run
from ..driver.memory import without_collection
from ..driver.setup import Setup
from ..driver.workers import can_fork
from ..errors import UsageError
from ..extract import Strategy
from ..frontend.llvm.module import Module
from ..frontend.names import display_name
from ..machine.costs import CostModel
from ..machine.target import Target, find
from ..rewrite import Rule
from ..rewrite.egraph.reach import Reach
from .baseline import Side, baseline, entries

if TYPE_CHECKING:
    import pandas as pd

    from ..api import Source

_CONTEXT, _COLUMN = 3, 64
_NOISE = 1e-6
_BATCH = 16
"""Files that are selected together."""


def _opcode(line: str) -> str:
    """A line's opcode. Diffs compare only that, since one change renumbers all later registers."""
    return (line.partition(" = ")[2] or line).split()[0]


@dataclass(frozen=True)
class Change:
    file: str
    function: str
    before: Side
    after: Side

    @property
    def gain(self) -> float:
        """The cost that was saved. A function that was refused before gains more than any other."""
        old, new = (float("inf") if s.cost is None else s.cost for s in (self.before, self.after))
        return 0 if old == new or abs(old - new) < _NOISE else old - new

    @property
    def record(self) -> dict[str, Any]:
        row = {"file": self.file, "function": self.function}
        for prefix, figure in (("", "instructions"), ("cost_", "cost"), ("nodes_", "nodes")):
            row |= {prefix + s: getattr(getattr(self, s), figure) for s in ("before", "after")}
        return row

    @property
    def title(self) -> str:
        old, new = (
            "refused" if s.cost is None else f"{s.instructions:g} (cost {s.cost:.2f})"
            for s in (self.before, self.after)
        )
        return f"{self.function} in {self.file}: instructions {old} -> {new}"

    def rows(self) -> Iterator[tuple[str, str, str]]:
        """The rows of a side-by-side diff: before, a mark, after.

        Rows far from a change are left out.
        """
        old, new = self.before.code, self.after.code
        matcher = SequenceMatcher(None, list(map(_opcode, old)), list(map(_opcode, new)), False)
        groups: list[Any] = [*matcher.get_grouped_opcodes(_CONTEXT)] or [matcher.get_opcodes()]
        for number, group in enumerate(groups):
            if number:
                yield "  ...", " ", "  ..."
            for tag, i, j, k, m in group:
                for a, b in zip_longest(old[i:j], new[k:m], fillvalue=""):
                    yield a, " " if tag == "equal" else "|" if a and b else "<" if a else ">", b

    def __repr__(self) -> str:
        rows = list(self.rows())
        width = min(max(len(a) for a, _, _ in rows), _COLUMN)
        return "\n".join([self.title, *(f"{a:{width}} {m}{b}".rstrip() for a, m, b in rows)])


@dataclass
class Difference:
    """The result of `diff`. Print it, show it in a notebook, or take its `frame`."""

    changes: list[Change] = field(default_factory=list)
    """One for each function, changed or not."""
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])
    """The processor time that this run has spent on each side."""
    refused: list[str] = field(default_factory=list)
    skipped: int = 0
    """The functions in which no changed rule can fire, and that were not selected again."""

    @property
    def better(self) -> list[Change]:
        return sorted((c for c in self.changes if c.gain > 0), key=lambda c: -c.gain)

    @property
    def worse(self) -> list[Change]:
        return sorted((c for c in self.changes if c.gain < 0), key=lambda c: c.gain)

    @property
    def frame(self) -> pd.DataFrame:
        """A row for each function. `before` and `after` count its instructions."""
        import pandas as pd

        return pd.DataFrame([change.record for change in self.changes])

    @property
    def totals(self) -> dict[str, list[float]]:
        """Before and after, over the functions that both sides select."""
        pairs = [(c.before, c.after) for c in self.changes]
        both = [pair for pair in pairs if all(side.cost is not None for side in pair)]
        return {
            figure: [sum(getattr(pair[i], figure) for pair in both) for i in (0, 1)]
            for figure in ("instructions", "cost", "nodes")
        }

    def _table(self) -> list[list[str]]:
        rows = [["", "before", "after", "change"]]
        for figure, (old, new) in self.totals.items():
            change = f"{new / old - 1:+.2%}" if old else ""
            rows.append([figure, *(f"{round(x, 2):.12g}" for x in (old, new)), change])
        return rows

    def _counts(self) -> str:
        better, worse = len(self.better), len(self.worse)
        same = f"{len(self.changes) - better - worse} the same"
        skipped = (
            f" ({self.skipped} skipped: no changed rule can fire there)" if self.skipped else ""
        )
        return f"{better} better, {worse} worse, {same}{skipped}"

    def text(self, shown: int = 10) -> str:
        """The report, with the code of the `shown` functions that gained most and that lost
        most."""
        lines = [f"{a:12}{b:>14}{c:>14}{d:>10}" for a, b, c, d in self._table()]
        lines += ["", f"Functions: {self._counts()}"]
        for word, changes in (("Better", self.better), ("Worse", self.worse)):
            lines += [f"\n{word}: {change}" for change in changes[:shown]]
            lines += [f"{word}: {change.title}" for change in changes[shown:]]
        return "\n".join(lines)

    __repr__ = text

    def _repr_html_(self) -> str:
        def table(rows: Iterable[Sequence[str]]) -> Markup:
            cell = Markup('<td style="text-align:left"><pre style="margin:0">{}</pre></td>')
            cells = (Markup().join(map(cell.format, row)) for row in rows)
            body = Markup().join(map(Markup("<tr>{}</tr>").format, cells))
            return Markup("<table>{}</table>").format(body)

        entry = Markup("<details{}><summary>{}: {}</summary>{}</details>")
        entries = (
            entry.format(" open" if i < 3 else "", word, change.title, table(change.rows()))
            for word, changes in (("Better", self.better), ("Worse", self.worse))
            for i, change in enumerate(changes)
        )
        counts = Markup("<p>Functions: {}</p>").format(self._counts())
        return str(table(self._table()) + counts + Markup().join(entries))


def diff(
    sources: Sequence[Source] | Source,
    target: str | Target,
    *,
    rules: Iterable[Rule] | Rule | None = None,
    without: Sequence[str] = (),
    strategy: str | Strategy = "greedy",
    cost: str | CostModel | None = None,
    trust_rules: bool = False,
    functions: Sequence[str] = (),
    jobs: int = 1,
) -> Difference:
    """Select code with the target's own rules, and again with `rules` added and `without` removed.

    The first result is cached. The second run selects only the functions in which a changed rule
    can fire. `jobs` processes share the work, unless this process has selected code before.
    """
    if rules is None and not without:
        raise UsageError("nothing to compare: add rules, or name some to go without")
    target, result = find(target), Difference()
    changed = rules_for(target, rules, without, trusted=trust_rules)
    before = Selector(target, strategy=strategy, cost=cost).setup
    after, reach = replace(before, rules=changed), Reach(target.rules, changed, target.legal)
    modules = as_modules(sources, target)
    names = [display_name(symbol) for module in modules for symbol in module.functions]
    if missing := [name for name in functions if name not in names]:
        raise UsageError(f"no function is named {missing[0]!r}")
    chosen = set(functions or names)
    total = sum(name in chosen for name in names)
    with tqdm(total=total, unit="function", delay=1, disable=None, leave=False) as bar:
        run = Run(jobs=jobs if can_fork() else 1, on_function=bar.update)
        for start in range(0, len(modules), _BATCH):
            wanted = {
                module: [s for s in module.functions if display_name(s) in chosen]
                for module in modules[start : start + _BATCH]
            }
            with without_collection():
                _add_changes(result, wanted, (before, after), reach, run)
    return result


def _add_changes(
    result: Difference,
    wanted: dict[Module, list[str]],
    setups: tuple[Setup, Setup],
    reach: Reach,
    run: Run,
) -> None:
    start = _processor_time()
    old, middle = baseline(wanted, setups[0], run), _processor_time()
    touched = {
        module: [symbol for symbol in symbols if reach.touches(old[module, symbol].footprints)]
        for module, symbols in wanted.items()
    }
    new = entries(touched, setups[1], run)
    result.seconds[0] += middle - start
    result.seconds[1] += _processor_time() - middle
    result.skipped += len(old) - len(new)
    for module, symbol in ((module, s) for module, symbols in wanted.items() for s in symbols):
        first = old[module, symbol]
        second = new.get((module, symbol), first)
        result.refused += dict.fromkeys(filter(None, (first.refusal, second.refusal)))
        result.changes.append(Change(module.name, display_name(symbol), first.side, second.side))


def _processor_time() -> float:
    """The processor time of this process and of its workers."""
    return sum(os.times()[:4])
