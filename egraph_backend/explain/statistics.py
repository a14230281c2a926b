"""What each rule does over a corpus."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..api import Selector, as_module, rules_for
from ..driver.batches import Run, select_modules
from ..extract import Strategy
from ..machine.costs import CostModel
from ..machine.target import Target, find
from ..rewrite import Rule
from .explanation import recording
from .history import History

if TYPE_CHECKING:
    import pandas as pd

    from ..api import Source

_COLUMNS = ("fired", "chosen", "functions", "growth")
_BATCH = 16
"""Files whose e-graphs are held at once."""


def rule_statistics(
    sources: Sequence[Source],
    target: str | Target,
    *,
    strategy: str | Strategy = "greedy",
    cost: str | CostModel | None = None,
    rules: Iterable[Rule] | Rule | None = None,
    without: Sequence[str] = (),
    trust_rules: bool = False,
    functions: Sequence[str] = (),
) -> pd.DataFrame:
    """A row for each rule. `attrs` has the count of `selected` functions, and those `refused`.

    `fired` counts distinct matches, `chosen` those that the code rests on, `functions` those with
    a chosen one, and `growth` the nodes that the rule was the first to make.
    """
    import pandas as pd

    target, sources = find(target), [sources] if isinstance(sources, str | Path) else sources
    every = rules_for(target, rules, without, trusted=trust_rules)
    setup = recording(Selector(target, strategy=strategy, cost=cost, rules=every))
    counts = {column: Counter[str]() for column in _COLUMNS}
    selected, refused = 0, list[str]()
    for start in range(0, len(sources), _BATCH):
        modules = [as_module(source, target) for source in sources[start : start + _BATCH]]
        for selection in select_modules(modules, functions, setup, Run()):
            selected += len(selection.functions)
            refused += map(str, selection.refused)
            for function in selection.functions:
                histories = [History(cover, setup.catalogs[0]) for cover in function.regions]
                chosen = [firing.rule for history in histories for firing in history.chosen]
                counts["fired"].update(f.rule for history in histories for f in history.firings)
                counts["chosen"].update(chosen)
                counts["functions"].update(set(chosen))
                counts["growth"].update(f.rule for h in histories for f in h.makers.values())
    names = pd.Index(sorted(rule.name for rule in setup.catalogs[0].rules), name="rule")
    frame = pd.DataFrame({key: [own[name] for name in names] for key, own in counts.items()}, names)
    frame = frame.sort_values(["chosen", "fired"], ascending=False, kind="stable")
    frame.attrs = {"selected": selected, "refused": refused}
    return frame
