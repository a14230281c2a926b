"""Which new instructions would pay most?

The hottest windows of the code give candidates. Each is measured by selecting with it on the
e-graphs that are there, so that any equal form of the code may use it. They are chosen one at a
time, each by what it adds to those before it.
"""

import math
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count

from tqdm import tqdm

from ..api import Selector, Source, as_modules, rules_for
from ..driver.batches import Run, select_modules
from ..driver.memory import release_memory, without_collection
from ..driver.setup import Setup
from ..driver.stages import Saturated, between, through
from ..emit.llvm_tools import assembly
from ..errors import ToolError, UsageError
from ..frontend.llvm.module import Module
from ..ir.term import OPERATIONS
from ..ir.types import i1
from ..isel.cover import Cover
from ..isel.results import Selected, Selection
from ..machine.costs import CostModel
from ..machine.custom import Custom
from ..machine.target import Target, find
from ..rewrite import Rule, RuleSet
from ..rewrite.egraph.reach import Footprint, Reach
from ..study.execution import can_run, execute
from .candidates import Candidate, Limits, candidate
from .fusions import fusions
from .source import import_lines
from .windows import Cutter, Window

_TRIED = 6
"""Candidates that are measured, for each instruction that is wanted."""
_COLD = 0.005
"""A function with a smaller share of its program's time is left out."""
_LEAST_GAIN = 0.0005
_RUN_SECONDS = 60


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
    """A region of a hot function."""

    program: Module
    saturated: Saturated
    footprint: Footprint
    worth: float
    """The gain that each unit of its cost stands for."""
    cost: float
    """With the instructions that are chosen so far."""


def _shares(selection: Selection) -> Iterator[tuple[Selected, float]]:
    """Each function's share of its program: of a run if there can be one, or else of the code."""
    weights = {each.name: len(each.code.instructions) for each in selection.functions}
    total = sum(weights.values())
    if can_run(selection.target) and "main" in weights and not selection.refused:
        with suppress(ToolError):  # It needs other files, or the tools to run it are missing.
            run = execute(assembly(selection), selection.target, _RUN_SECONDS)
            if run.counts:
                weights, total = {name: run.counts.get(name, 0) for name in weights}, run.total
    least = min(_COLD * total, max(weights.values(), default=0) / 10)
    hot = (each for each in selection.functions if weights[each.name] > least and each.cost)
    return ((each, weights[each.name] / total) for each in hot)


def _merit(gains: Mapping[Module, float]) -> float:
    """A gain that is spread over several programs is likelier to recur in others."""
    return math.fsum(math.sqrt(max(gain, 0)) for gain in gains.values()) ** 2


def _is_long(window: Window) -> bool:
    """A condition is paid with its branch and an extension with its load, which would stay."""
    return window.term.type is not i1 and bool(window.steps) and window.cost > len(window.steps) + 1


class _Search:
    def __init__(self, setup: Setup, limits: Limits, result: Proposals, seconds: float) -> None:
        self._setup, self._limits, self._result = setup, limits, result
        self._deadline = time.monotonic() + seconds
        self._sites: list[_Site] = []
        self._candidates: dict[Hashable, Candidate] = {}

    def has_time(self) -> bool:
        if time.monotonic() > self._deadline:
            self._result.stop = "time"
        return self._result.stop == "done"

    def harvest(self, module: Module) -> None:
        keeping = replace(self._setup, keep=True, footprints=True)
        (selection,) = select_modules([module], (), keeping, Run(contains_faults=True))
        self._result.refused += map(str, selection.refused)
        for function, share in _shares(selection):
            worth = share / function.cost / self._result.programs
            for cover, footprint in zip(function.regions, function.footprints, strict=True):
                saturated = Saturated(cover.choices.region, cover.choices.graph)
                self._sites.append(
                    _Site(module, saturated, footprint, worth, cover.extraction.cost)
                )
                self._collect(cover, module, worth)

    def _collect(self, cover: Cover, program: Module, worth: float) -> None:
        """Windows of the input and of the selected code may be the same, so the larger counts."""
        cutter, gains = Cutter(cover), dict[Candidate, float]()
        cut = ((w, runs) for root, runs in cutter.weights.items() for w in cutter.windows(root))
        for windows in ((each for each in cut if _is_long(each[0])), fusions(cover)):
            own: dict[Candidate, float] = defaultdict(float)
            for window, runs in windows:
                if new := candidate(window, self._limits, self._setup.target):
                    own[self._candidates.setdefault(new.key, new)] += runs * (window.cost - 1)
            gains |= {each: max(gain, gains.get(each, 0)) for each, gain in own.items()}
        for each, gain in gains.items():
            each.estimates[program] += worth * gain

    def choose(self, wanted: int) -> None:
        """A gain shrinks as others are chosen, so only the best is measured again each time."""
        best = sorted(self._candidates.values(), key=lambda each: -_merit(each.estimates))
        bounds = dict.fromkeys(best[: _TRIED * wanted], math.inf)
        fresh: dict[Candidate, list[float]] = {}
        with tqdm(total=wanted, unit="instruction", disable=None, leave=False) as bar:
            while bounds and len(self._result.proposals) < wanted:
                first = max(bounds, key=bounds.__getitem__)
                if first not in fresh and self.has_time():
                    self._result.measured += bounds[first] == math.inf
                    fresh[first] = self._costs(first)
                    release_memory()
                    bounds[first] = _merit(self._gains(fresh[first]))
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
        before = self._setup.rules
        setup = replace(self._setup, rules=before + self._named(new))
        reach, stages = Reach(before, setup.rules, setup.target.legal), between("match", "extract")
        try:
            setup.machine  # noqa: B018
        except UsageError:  # No register holds one of its values.
            return [site.cost for site in self._sites]
        return [
            through(stages, [site.saturated], setup)[0].cost
            if reach.touches([site.footprint])
            else site.cost
            for site in self._sites
        ]

    def _gains(self, costs: Sequence[float]) -> dict[Module, float]:
        gains = dict.fromkeys((site.program for site in self._sites), 0.0)
        for site, cost in zip(self._sites, costs, strict=True):
            gains[site.program] += site.worth * (site.cost - cost)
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
    search = _Search(setup, Limits(operands, depth), result, seconds)
    try:
        with without_collection():
            for module in tqdm(modules, unit="file", disable=None, leave=False):
                search.harvest(module)
                release_memory()
            search.choose(count)
    except KeyboardInterrupt:
        result.stop = "interrupted"
    return result
