"""The search from end to end: select, cut windows, find cheaper terms, prove, and measure."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING

from tqdm import tqdm

from ..api import Selector, as_modules, rules_for
from ..driver.batches import select_modules
from ..emit.listing import instruction_count
from ..errors import UsageError
from ..explain.formulas import formula
from ..frontend.llvm.module import Module
from ..frontend.names import display_name
from ..ir.term import Term
from ..isel.results import Refused, Selected
from ..machine.costs import CostModel
from ..machine.target import Target, find
from ..rewrite import Rewrite, Rule, RuleSet
from ..rewrite.egraph.reach import Footprint, Reach
from .general import essence
from .parts import Parts
from .prices import SAVING, Price, prices
from .proofs import Prover
from .report import Discovery, Find
from .search import Search
from .source import Source, name_for
from .windows import Window, Windows

if TYPE_CHECKING:
    from ..api import Source as Input

_SELECTING, _SEARCHING = 0.4, 0.9
"""The shares of the time after which no more is selected, and no more is searched."""
_STATEMENTS = 1500
"""In one batch of functions, and in those that a rule is measured on."""
_OVERHEAD = 10
"""The statements that a function takes as long as, even if it is empty."""
_WINDOWS = 48
"""In one batch. To price them together costs little more than to price one."""
_PATIENCE = 2
"""How many finds of one skeleton may come to nothing."""


@dataclass
class _Site:
    """A function of the input."""

    module: Module
    symbol: str
    size: int
    cost: float = 0
    instructions: float = 0
    footprints: Sequence[Footprint] = ()


def _outcomes(selector: Selector, sites: Sequence[_Site]) -> list[Selected | Refused]:
    modules = list(dict.fromkeys(site.module for site in sites))
    names = {m: [display_name(s.symbol) for s in sites if s.module is m] for m in modules}
    selections = select_modules(modules, names, selector.setup, selector.run)
    return [selections[modules.index(site.module)].outcomes[site.symbol] for site in sites]


def _size(window: Window) -> tuple[int, int]:
    return len(window.terms), len(window.ranges)


def _cost(selector: Selector, sites: Sequence[_Site]) -> float:
    outcomes = _outcomes(selector, sites)
    return sum(o.cost if isinstance(o, Selected) else math.inf for o in outcomes)


class _Loop:
    def __init__(
        self, target: Target, rules: RuleSet, cost: str | CostModel | None, seconds: float
    ) -> None:
        self._start, self._seconds = time.monotonic(), seconds
        self._target, self._rules, self._cost = target, rules, cost
        self._prepared = replace(target, prepare=lambda module: module)
        self._selector = self._with(())
        """With the rules that are found so far."""
        self._parts = Parts(self._selector)
        self._prover = Prover(target.legal, self._parts.operators, self._has_time)
        self._sites: list[_Site] = []
        self._windows, self._failures = Windows(), Counter[Hashable]()
        self._homes: dict[str, list[_Site]] = {}
        """The functions that each rule was measured on."""
        self._tried: set[str] = set()
        self.result = Discovery(target.name)
        shape = "{desc} |{bar}| {n:.0f} of at most {total:g} s"
        self.bar = tqdm(total=seconds, bar_format=shape, disable=None, leave=False, delay=1)

    def _with(self, found: Iterable[Rule]) -> Selector:
        rules = self._rules + RuleSet(found).trusted()
        selector = Selector(self._prepared, cost=self._cost, rules=rules, keep=True)
        selector.setup = replace(selector.setup, footprints=not found)
        selector.run.contains_faults = True
        return selector

    def _has_time(self, share: float = 1) -> bool:
        spent = time.monotonic() - self._start
        self.bar.set_description_str(self.result.summary, refresh=False)
        self.bar.update(min(spent, self._seconds) - self.bar.n)
        return spent < share * self._seconds

    def _batches(self, modules: Sequence[Module]) -> Iterator[list[_Site]]:
        batch: list[_Site] = []
        for module in modules:
            oversized = module.oversized()
            self.result.refused += [f"{module.name}: {why}" for why in oversized.values()]
            prepared = module.without(oversized).prepared(self._target.prepare)
            for symbol in prepared.functions:
                batch.append(
                    _Site(prepared, symbol, _OVERHEAD + len(prepared.bodies.get(symbol, ())))
                )
                if sum(site.size for site in batch) > _STATEMENTS:
                    yield batch
                    batch = []
        if batch:
            yield batch

    def harvest(self, modules: Sequence[Module]) -> None:
        result = self.result
        result.unread = sum(len(module.functions) for module in modules)
        for batch in self._batches(modules):
            for site, outcome in zip(batch, _outcomes(self._selector, batch), strict=True):
                if isinstance(outcome, Refused):
                    result.refused.append(str(outcome))
                    continue
                site.cost, site.instructions = outcome.cost, instruction_count(outcome)
                site.footprints = outcome.footprints
                for block in outcome.regions:
                    self._windows.add(len(self._sites), block)
                self._sites.append(site)
            result.functions, result.unread = len(self._sites), max(result.unread - len(batch), 0)
            if not self._has_time(_SELECTING) and result.unread:
                result.stop = "time"
                return
        result.unread = 0

    def search(self) -> None:
        ranked = self._windows.ranked()
        self.result.windows = len(ranked)
        for start in range(0, len(ranked), _WINDOWS):
            for window, term, price in self._cheaper(ranked[start : start + _WINDOWS]):
                if self._has_time() and self._failures[window.skeleton] < _PATIENCE:
                    self._consider(window, term, price)
            if not self._has_time(_SEARCHING):
                self.result.stop = "time"
                return

    def prune(self) -> None:
        """Drop each rule for one type that the others have made needless where it was measured."""
        for found in reversed(self.result.finds):
            rest = [other for other in self.result.finds if other is not found]
            if rest and not found.source.family and self._has_time():
                sites, selector = self._homes[found.source.name], self._with(f.rule for f in rest)
                if _cost(selector, sites) < _cost(self._selector, sites) + SAVING / 2:
                    self.result.finds, self._selector = rest, selector

    def _cheaper(self, batch: list[Window]) -> list[tuple[Window, Term, Price]]:
        """Terms that pass the tests and cost less than their windows, for small windows first.

        One of the usual operations alone comes before a cheaper one: it also serves other widths.
        """
        before = dict(zip(batch, prices(self._selector, [(w.term, w) for w in batch]), strict=True))
        searches = {}
        for window in batch:
            if self._has_time(_SEARCHING) and self._failures[window.skeleton] < _PATIENCE:
                search = Search(window, self._parts, self._target.legal.integers)
                searches[window] = search.cheaper(before[window].cost - SAVING)
            self.result.searched += self._has_time(_SEARCHING)
        best = self._best(searches, before)
        usual = {w: Search(w, self._parts).cheaper(before[w].cost + 1) for w, _, _ in best}
        return sorted(self._best(usual, before) + best, key=lambda entry: _size(entry[0]))

    def _best(
        self, terms: Mapping[Window, list[Term]], before: Mapping[Window, Price]
    ) -> list[tuple[Window, Term, Price]]:
        found = [(term, window) for window, own in terms.items() for term in own]
        best: dict[Window, tuple[Window, Term, Price]] = {}
        for (term, window), price in zip(found, prices(self._selector, found), strict=True):
            if price.cost + SAVING <= (best[window][2] if window in best else before[window]).cost:
                best[window] = window, term, price
        return list(best.values())

    def _consider(self, window: Window, term: Term, after: Price) -> None:
        (before,) = prices(self._selector, [(window.term, window)])
        if before.cost < after.cost + SAVING:  # A rule that was just found derives it.
            return
        lhs, rhs, ranges = essence(window.term, term, window.ranges)
        stem, taken = (
            name_for(Rewrite(lhs, rhs)),
            {rule.name for rule in self._selector.setup.rules},
        )
        names = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
        name = next(name for name in names if name not in taken)
        source = self._prover.rule(name, lhs, rhs, ranges)
        if source and (found := self._measured(source, window, before, after)):
            self.result.finds = sorted([*self.result.finds, found], key=lambda f: -f.gain)
            self._selector = self._with(self.result.rules)
        else:
            self._failures[window.skeleton] += 1

    def _measured(self, source: Source, window: Window, before: Price, after: Price) -> Find | None:
        """The rule alone, on functions with such a window. None if it gains nothing."""
        if (text := replace(source, name="rule").text()) in self._tried:
            return None
        self._tried.add(text)
        alike = [self._sites[i] for i in self._windows.sites_like(window)]
        sites = [min(alike[: len(window.sites)], key=lambda site: site.size)]
        for site in alike:
            if site is not sites[0] and site.size + sum(s.size for s in sites) <= _STATEMENTS:
                sites.append(site)
        gains, fewer, selector = [], 0.0, self._with([source.rule()])
        reach = Reach(self._rules, selector.setup.rules, self._target.legal)
        touched = [site for site in sites if reach.touches(site.footprints)]
        for site, outcome in zip(touched, _outcomes(selector, touched), strict=True):
            if isinstance(outcome, Refused):
                return None
            gains.append(site.cost - outcome.cost)
            fewer += site.instructions - instruction_count(outcome)
        if sum(gains) <= 0 or (fewer <= 0 and sum(gains) < SAVING):
            return None
        self._homes[source.name] = sites
        place = f"{display_name(sites[0].symbol)} of {sites[0].module.name}"
        better = sum(gain > 0 for gain in gains)
        example = formula(window.term), before.opcodes, after.opcodes
        return Find(source, sum(gains), fewer, better, len(sites), place, *example)


def discover(
    sources: Sequence[Input] | Input,
    target: str | Target,
    *,
    seconds: float = 60,
    cost: str | CostModel | None = None,
    rules: Iterable[Rule] | Rule | None = None,
    without: Sequence[str] = (),
    trust_rules: bool = False,
) -> Discovery:
    """Proved rules that make this code cheaper, and that the present ones do not derive.

    The options are those of `select`. After `seconds`, or on Ctrl-C, it gives what it has found.
    """
    if not 0 < seconds < math.inf:
        raise UsageError(f"expected a positive number of seconds, not {seconds}")
    target = find(target)
    loop = _Loop(target, rules_for(target, rules, without, trusted=trust_rules), cost, seconds)
    with loop.bar:
        try:
            loop.harvest(as_modules(sources, target))
            loop.search()
            loop.prune()
        except KeyboardInterrupt:
            loop.result.stop = "interrupted"
    return loop.result
