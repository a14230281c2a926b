"""What a change of rules buys: the same code selected with and without it."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

from markupsafe import Markup
from tqdm import tqdm

from ..api import Selector, as_modules, rules_for
from ..emit.listing import function_listing, instruction_count
from ..errors import UsageError
from ..extract import Strategy
from ..frontend.names import display_name
from ..isel.results import Refused, Selected
from ..machine.costs import CostModel
from ..machine.target import Target, find
from ..rewrite import Rule

if TYPE_CHECKING:
    import pandas as pd

    from ..api import Source

_CONTEXT, _COLUMN = 3, 64
_NOISE = 1e-6
_BATCH = 16
"""Files that are selected together."""


class Side(NamedTuple):
    """A function under one set of rules. A refused one has no figures, and its reason as code."""

    instructions: float | None
    cost: float | None
    nodes: int | None
    code: list[str]

    @classmethod
    def of(cls, outcome: Selected | Refused) -> Side:
        if isinstance(outcome, Refused):
            return cls(None, None, None, [f"refused: {outcome.reason}"])
        code = function_listing(outcome).splitlines()[1:]
        return cls(instruction_count(outcome), outcome.cost, outcome.nodes, code)


def _step(line: str) -> str:
    """Its opcode. One instruction less gives every later register another number."""
    return (line.partition(" = ")[2] or line).split()[0]


@dataclass(frozen=True)
class Change:
    file: str
    function: str
    before: Side
    after: Side

    @property
    def gain(self) -> float:
        """By the cost model. To be selected at all is worth more than any cost."""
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
        """Each line before, a mark, and the line after. Code far from a change is left out."""
        old, new = self.before.code, self.after.code
        matcher = SequenceMatcher(None, list(map(_step, old)), list(map(_step, new)), False)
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
    """Print it, show it in a notebook, or take its `frame`."""

    changes: list[Change] = field(default_factory=list)
    """One for each function, changed or not."""
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])
    """Of processor time in selection, before and after."""
    refused: list[str] = field(default_factory=list)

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
        } | {"seconds": self.seconds}

    def _table(self) -> list[list[str]]:
        rows = [["", "before", "after", "change"]]
        for figure, (old, new) in self.totals.items():
            change = f"{new / old - 1:+.2%}" if old else ""
            rows.append([figure, *(f"{round(x, 2):.12g}" for x in (old, new)), change])
        return rows

    def _counts(self) -> str:
        better, worse = len(self.better), len(self.worse)
        return f"{better} better, {worse} worse, {len(self.changes) - better - worse} the same"

    def text(self, shown: int = 10) -> str:
        """With the code of the `shown` functions that gained most, and of those that lost most."""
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
) -> Difference:
    """Before is the target as it comes. After, it has `rules`, and lacks those in `without`."""
    if rules is None and not without:
        raise UsageError("nothing to compare: add rules, or name some to go without")
    target, result = find(target), Difference()
    sets = target.rules, rules_for(target, rules, without, trusted=trust_rules)
    selectors = [Selector(target, strategy=strategy, cost=cost, rules=own) for own in sets]
    modules = as_modules(sources, target)
    names = [display_name(symbol) for module in modules for symbol in module.functions]
    if missing := [name for name in functions if name not in names]:
        raise UsageError(f"no function is named {missing[0]!r}")
    for selector in selectors:  # So that the first is not charged for what both must load.
        selector.select(modules[:1], names[:1])
    total = 2 * sum(name in (functions or [name]) for name in names)
    with tqdm(total=total, unit="function", delay=1, disable=None, leave=False) as bar:
        for start in range(0, len(modules), _BATCH):
            sides = []
            for i, selector in enumerate(selectors):
                selector.run.on_function, since = bar.update, time.process_time()
                sides.append(selector.select(modules[start : start + _BATCH], functions))
                result.seconds[i] += time.process_time() - since
            for old, new in zip(*sides, strict=True):
                result.refused += dict.fromkeys(map(str, old.refused + new.refused))
                result.changes += [
                    Change(old.source.name, o.name, Side.of(o), Side.of(new.outcomes[symbol]))
                    for symbol, o in old.outcomes.items()
                ]
    return result
