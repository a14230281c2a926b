"""One strategy or baseline on some functions, with a row of figures for each."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import Any

from ..api import check
from ..emit import assembly, mir
from ..emit.listing import function_listing
from ..emit.llvm_tools import locate, run
from ..errors import EgselError
from ..extract import Strategy
from ..frontend.module import Module, display_name
from ..machine.costs import CostModel
from ..machine.target import Target, find
from ..rewrite import RuleSet
from ..selection import Refused, Selection, Selector
from . import measures

Row = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """What all trials of a study share."""

    target: str | Target
    cost: str | CostModel | None
    rules: tuple[str | RuleSet, ...]
    without: tuple[str, ...]
    assemble: bool
    cycles: bool
    check: bool
    trusted: bool = False

    @cache  # noqa: B019
    def rule_set(self) -> RuleSet:
        added = (RuleSet.read(rules) if isinstance(rules, str) else rules for rules in self.rules)
        every = sum(added, find(self.target).rules).without(*self.without)
        return every.trusted() if self.trusted else every

    @cache  # noqa: B019
    def selector(self, strategy: str | Strategy) -> Selector:
        return Selector(self.target, strategy=strategy, cost=self.cost, rules=self.rule_set())


@dataclass(frozen=True)
class Trial:
    file: str
    text: str
    """The file's IR, so that a worker on another machine needs no shared disk."""
    function: str
    label: str
    strategy: str | Strategy

    def row(self, status: str, **figures: Any) -> Row:
        names = {"file": self.file, "function": self.function, "strategy": self.label}
        return {**names, "status": status, **figures}


def run_trials(setup: Setup, trials: Sequence[Trial]) -> list[Row]:
    """The trials are of one strategy, and those of one file are adjacent."""
    target, strategy = find(setup.target), trials[0].strategy
    groups = [list(group) for _, group in groupby(trials, lambda trial: trial.file)]
    modules = [Module(own[0].text, own[0].file, target.dialect) for own in groups]
    pairs = list(zip(groups, modules, strict=True))
    if isinstance(strategy, str) and strategy in target.baselines:
        return [_guarded(_baseline, setup, t, module) for own, module in pairs for t in own]
    try:
        selector = setup.selector(strategy)
        if not selector.seconds:  # So that no strategy is charged for starting up.
            selector.select(modules[:1], [trials[0].function])
        selections = selector.select(modules, [trial.function for trial in trials])
    except Exception as error:  # A user's strategy or cost model may raise anything.
        if len(trials) == 1:
            return [trials[0].row(f"{type(error).__name__}: {error}")]
        half = len(trials) // 2
        return run_trials(setup, trials[:half]) + run_trials(setup, trials[half:])
    paired = zip(groups, selections, strict=True)
    return [_guarded(_ours, setup, t, selection) for own, selection in paired for t in own]


def _guarded(measure: Any, setup: Setup, trial: Trial, subject: Module | Selection) -> Row:
    try:
        row: Row = measure(setup, trial, subject)
    except EgselError as error:
        return trial.row(str(error).splitlines()[0])
    return row


def _of_assembly(setup: Setup, trial: Trial, text: str, triple: str) -> Row:
    body = measures.assembly_bodies(text)[trial.function]
    figures = measures.of_assembly(body, find(setup.target), triple, cycles=setup.cycles)
    return {**figures, "code": body.strip("\n")}


def _ours(setup: Setup, trial: Trial, whole: Selection) -> Row:
    symbol, function = next(
        item for item in whole.outcomes.items() if item[1].name == trial.function
    )
    if isinstance(function, Refused):
        return trial.row(function.reason)
    alone = replace(whole, outcomes={symbol: function})
    figures: Row = {**measures.of_mir(measures.mir_bodies(mir(alone))[0])}
    figures |= {"instructions": figures["selected"], "code": function_listing(function)}
    figures |= {key: getattr(function, key) for key in ("cost", "optimal", "nodes", "stop")}
    figures |= {f"seconds_{phase}": seconds for phase, seconds in function.seconds.items()}
    if function.bound is not None:
        figures["gap"] = 1 - function.bound / function.cost if function.cost else 0.0
    if setup.assemble:
        figures |= _of_assembly(setup, trial, assembly(alone), whole.module.triple)
    if setup.check:
        figures["check"] = check(alone)[0].verdict
    return trial.row("ok", seconds=sum(function.seconds.values()), **figures)


def _baseline(setup: Setup, trial: Trial, module: Module) -> Row:
    """Its time is that of llc's whole back end, less the time that llc needs to start."""
    target = find(setup.target)
    command = [locate("llc"), "-O2", f"-mcpu={target.name}", *target.baselines[trial.label]]
    (symbol,) = (s for s in module.functions if display_name(s) == trial.function)
    text = module.with_only(symbol)
    start = time.perf_counter()
    final = run(command, text).decode()
    seconds = max(time.perf_counter() - start - _start_up(module.triple, *command), 0)
    selected = run([*command, "-stop-after=finalize-isel"], text).decode()
    figures: Row = {**measures.of_mir(measures.mir_bodies(selected)[0])}
    return trial.row(
        "ok", seconds=seconds, **figures, **_of_assembly(setup, trial, final, module.triple)
    )


@cache
def _start_up(triple: str, *command: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        run([*command, f"-mtriple={triple}"], "")
        return time.perf_counter() - start

    return min(once() for _ in range(3))
