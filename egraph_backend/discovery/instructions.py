"""Which new instructions would pay most?

The hottest windows of the code give candidates. Each is measured by selecting with it on the
e-graphs that are there, so that any equal form of the code may use it. They are chosen one at a
time, each by what it adds to those before it.
"""

import math
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from tqdm import tqdm

from ..api import Selector, Source, as_modules, rules_for
from ..driver.batches import Run, select_modules
from ..driver.memory import release_memory, without_collection
from ..driver.setup import Setup
from ..driver.stages import Saturated, extract, match
from ..emit.customs import forms
from ..errors import UsageError
from ..frontend.llvm.module import Module
from ..ir.term import OPERATIONS
from ..ir.types import i1
from ..isel.cover import Cover
from ..isel.matching import Matcher
from ..isel.results import Selection
from ..machine.costs import CostModel
from ..machine.custom import Custom
from ..machine.plan import Plan
from ..machine.target import Target, find
from ..rewrite import Rule, RuleSet
from .candidates import Candidate, Limits, candidate, latencies
from .fusions import fusions
from .profile import profile
from .source import import_lines
from .windows import Cutter, Window

_TRIED = 6
"""Candidates that are measured, for each instruction that is wanted."""
_COLD = 0.005
"""A region with a smaller share of its program's time is left out."""
_LEAST_GAIN = 0.0005
_PARTICULAR = 3 / 4
"""A register serves constants too, so an immediate in its place must pay clearly more."""


@dataclass
class Proposal:
    name: str
    candidate: Candidate
    gain: float
    """The share of a program's cost that it saves beside those before it, as a mean."""
    programs: int
    """In how many it saves anything."""


@dataclass
class Proposals:
    """The outcome of `discover_instructions`."""

    cpu: str
    programs: int
    proposals: list[Proposal] = field(default_factory=list)
    measured: int = 0
    stop: str = "done"
    """Or `time`, or `interrupted`."""
    refused: list[str] = field(default_factory=list)

    @property
    def rules(self) -> RuleSet:
        """The instructions, as `rules=` takes them."""
        return RuleSet(each.candidate.custom(each.name) for each in self.proposals)

    @property
    def summary(self) -> str:
        gain = sum(each.gain for each in self.proposals)
        note = {"time": "; the time ran out", "interrupted": "; interrupted"}.get(self.stop, "")
        found = f"{len(self.proposals)} of {self.measured} measured candidates"
        return f"{found} save {gain:.1%} of the modelled cost on {self.cpu}{note}"

    @property
    def text(self) -> str:
        """A file for `--rules`."""
        texts, imports = list[str](), set()
        for each in self.proposals:
            more = " more" if texts else ""
            paying = f"{each.programs} of {self.programs} programs"
            doc = f"Saves {each.gain:.2%}{more}. It pays in {paying}."
            text, own = each.candidate.source(each.name, [doc])
            texts.append(text)
            imports |= own
        return "\n\n".join([f'"""{self.summary}."""\n\n{import_lines(imports)}', *texts])

    def __repr__(self) -> str:
        return self.text


@dataclass
class _Site:
    """A hot region."""

    program: Module
    saturated: Saturated
    worth: Mapping[Plan, float]
    """For each block, the gain that one instruction less there stands for."""
    cost: float
    """With the instructions that are chosen so far."""


def _cost(cover: Cover, runs: Mapping[Plan, float]) -> float:
    """Selection weighs blocks by a guess, as it will in a real build. This weighs them anew."""
    blocks, weights = cover.choices.blocks, cover.choices.weights
    picks = cover.extraction.picks.items()
    return math.fsum(pick.cost / weights[blocks[g]] * runs[blocks[g]] for g, pick in picks)


def _worth(selection: Selection, setup: Setup) -> dict[Plan, float]:
    """The share of a program that one instruction in each block has.

    That is of a run if there can be one. Otherwise each function counts by its size.
    """
    covers = [cover for function in selection.functions for cover in function.regions]
    runs: dict[Plan, float] = {}
    if measured := profile(selection, setup):
        runs = {plan: measured.runs[plan] for cover in covers for plan in cover.choices.weights}
    for function in () if measured else selection.functions:
        scale = len(function.code.instructions) / (function.cost or 1)
        runs |= {p: w * scale for each in function.regions for p, w in each.choices.weights.items()}
    total = sum(_cost(cover, runs) for cover in covers) + (measured.elsewhere if measured else 0)
    return {plan: count / (total or 1) for plan, count in runs.items()}


def _merit(new: Candidate, gains: Mapping[Module, float]) -> float:
    """A gain that is spread over several programs is likelier to recur in others."""
    spread = math.fsum(math.sqrt(max(gain, 0)) for gain in gains.values()) ** 2
    return spread * (_PARTICULAR if new.is_particular else 1)


def _promise(new: Candidate) -> float:
    """One hot idiom has many windows that overlap, which must not take all the places."""
    return _merit(new, new.estimates) - max(new.estimates.values(), default=0) * 2 / 3


class _Search:
    def __init__(self, setup: Setup, limits: Limits, result: Proposals, seconds: float) -> None:
        self._setup, self._limits, self._result = setup, limits, result
        self._deadline = time.monotonic() + seconds
        self._native = {op.operation for op in latencies(setup.target)}
        self._sites: list[_Site] = []
        self._candidates: dict[Hashable, Candidate] = {}

    def has_time(self) -> bool:
        if time.monotonic() > self._deadline:
            self._result.stop = "time"
        return self._result.stop == "done"

    def harvest(self, module: Module) -> None:
        (selection,) = select_modules([module], (), self._setup, Run(contains_faults=True))
        self._result.refused += map(str, selection.refused)
        programs = self._result.programs
        worth = {plan: share / programs for plan, share in _worth(selection, self._setup).items()}
        covers = [cover for function in selection.functions for cover in function.regions]
        costs = [_cost(cover, worth) for cover in covers]
        least = min(_COLD / programs, max(costs, default=0) / 10)
        for cover, cost in zip(covers, costs, strict=True):
            if cost > least:
                saturated = Saturated(cover.choices.region, cover.choices.graph)
                own = {plan: worth[plan] for plan in cover.choices.weights}
                self._sites.append(_Site(module, saturated, own, cost))
                self._collect(cover, module, own)

    def _collect(self, cover: Cover, program: Module, worth: Mapping[Plan, float]) -> None:
        """Windows of the input and of the selected code may be the same, so the larger counts."""
        cutter, gains = Cutter(cover, worth), dict[Candidate, float]()
        hot = ((root, heat) for root, heat in cutter.weights.items() if heat)
        cut = ((w, heat) for root, heat in hot for w in cutter.windows(root) if self._is_long(w))
        fused = ((window, worth[plan]) for window, plan in fusions(cover) if worth[plan])
        for windows in (cut, fused):
            own: dict[Candidate, float] = defaultdict(float)
            for window, heat in windows:
                if new := candidate(window, self._limits, self._setup.target):
                    own[self._candidates.setdefault(new.key, new)] += heat * (window.cost - 1)
            gains |= {each: max(gain, gains.get(each, 0)) for each, gain in own.items()}
        for each, gain in gains.items():
            each.estimates[program] += gain

    def _is_long(self, window: Window) -> bool:
        """Whether it has an operation that takes several instructions. `fusions` finds the others.

        A condition is paid with its branch, which would stay.
        """
        is_lacking = any(step.op.operation not in self._native for step in window.steps)
        return is_lacking and window.term.type is not i1 and window.cost > len(window.steps) + 1

    def choose(self, wanted: int) -> None:
        """A gain shrinks as others are chosen, so only the best is measured again each time."""
        best = sorted(self._candidates.values(), key=_promise, reverse=True)
        bounds = dict.fromkeys(best[: _TRIED * wanted], math.inf)
        fresh: dict[Candidate, list[float]] = {}
        with tqdm(total=wanted, unit="instruction", disable=None, leave=False) as bar:
            while bounds and len(self._result.proposals) < wanted:
                first = max(bounds, key=bounds.__getitem__)
                if first not in fresh and self.has_time():
                    self._result.measured += bounds[first] == math.inf
                    fresh[first] = self._costs(first)
                    release_memory()
                    bounds[first] = _merit(first, self._gains(fresh[first]))
                    continue
                first = max(fresh, key=bounds.__getitem__, default=first)
                if first not in fresh or bounds.pop(first) < _LEAST_GAIN:
                    return
                self._take(first, fresh[first])
                fresh.clear()
                bar.update()

    def _named(self, new: Candidate) -> Custom:
        taken = {each.name for each in self._setup.customs} | set(map(str.upper, OPERATIONS))
        names = (f"{new.stem}_{n}" if n else new.stem for n in count())
        return new.custom(next(name for name in names if name not in taken))

    def _costs(self, new: Candidate) -> list[float]:
        """Of each site, with one more instruction."""
        custom = self._named(new)
        setup = replace(self._setup, rules=self._setup.rules + custom)
        try:
            added = forms(setup.target, 0, custom)
        except UsageError:  # No register holds one of its values.
            return [site.cost for site in self._sites]
        matcher, bank = Matcher(added), added[0].banks[0]

        def cost(site: _Site) -> float:
            graph = site.saturated.graph
            if not any(matcher.matches(graph, c, bank) for c in range(len(graph.nodes))):
                return site.cost
            kept = extract(match(site.saturated, setup), setup).kept
            assert kept
            return _cost(kept, site.worth)

        return list(map(cost, self._sites))

    def _gains(self, costs: Sequence[float]) -> dict[Module, float]:
        gains = dict.fromkeys((site.program for site in self._sites), 0.0)
        for site, cost in zip(self._sites, costs, strict=True):
            gains[site.program] += site.cost - cost
        return gains

    def _take(self, new: Candidate, costs: Sequence[float]) -> None:
        custom, gains = self._named(new), self._gains(costs).values()
        paying = sum(gain > 0 for gain in gains)
        self._result.proposals.append(Proposal(custom.name, new, sum(gains), paying))
        self._setup = replace(self._setup, rules=self._setup.rules + custom)
        for site, cost in zip(self._sites, costs, strict=True):
            site.cost = cost


def discover_instructions(
    sources: Sequence[Source] | Source,
    target: str | Target,
    count: int,
    *,
    operands: int = Limits.operands,
    depth: int = Limits.depth,
    seconds: float = 600,
    cost: str | CostModel | None = None,
    rules: Iterable[Rule] | Rule | None = None,
    without: Sequence[str] = (),
    trust_rules: bool = False,
) -> Proposals:
    """Up to `count` new instructions that together make these programs cheapest.

    Each reads at most `operands` registers, and has at most `depth` operations in a row. A program
    with a `main` is run, to find where its time goes. The other options are those of `select`.
    """
    if min(count, operands, depth) < 1 or not seconds > 0:
        raise UsageError("expected positive numbers of instructions, operands, depth and seconds")
    if not (target := find(target)).stand_in:
        raise UsageError(f"{target.name} cannot run custom instructions")
    every = rules_for(target, rules, without, trusted=trust_rules)
    modules = as_modules(sources, target)
    result = Proposals(target.name, len(modules))
    setup = Selector(target, cost=cost, rules=every).setup
    search = _Search(replace(setup, keep=True), Limits(operands, depth), result, seconds)
    try:
        with without_collection():
            for module in tqdm(modules, unit="file", disable=None, leave=False):
                search.harvest(module)
                release_memory()
            search.choose(count)
    except KeyboardInterrupt:
        result.stop = "interrupted"
    return result
