"""Some cells on some functions, with a row of figures for each pair."""

import gc
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import groupby
from typing import Any

from ..api import Selector, check
from ..driver.batches import Run, select_modules
from ..driver.setup import Setup as Selecting
from ..emit import assembly, mir
from ..emit.customs import PREFIX
from ..emit.listing import function_listing
from ..emit.llvm_tools import cpu_flags, locate, run
from ..errors import EgselError, ToolError, describe_fault
from ..extract.phased import Phased
from ..frontend.llvm.module import Module
from ..frontend.names import display_name
from ..isel.results import Selected, Selection
from ..machine.target import Target, find
from ..rewrite import RuleSet
from ..rewrite.egraph.catalog import Catalog
from ..rewrite.egraph.database import bindings
from ..rewrite.egraph.engine import Budget, Dag, saturate, shape
from ..rewrite.egraph.graph import Graph
from ..rewrite.egraph.reach import Reach
from . import measures
from .cells import Cell, changes, rules_of
from .clock import CLOCK_COLUMNS, can_time, timed
from .execution import Execution, can_run, execute
from .limits import LOST, StageLimit, watched
from .sources import Source

Row = dict[str, Any]
Graphs = dict[Hashable, Graph]
"""By the shape of their input."""


@dataclass(frozen=True)
class Setup:
    """What all cells of a study share."""

    rules: tuple[str | RuleSet, ...]
    without: tuple[str, ...]
    trusted: bool
    assemble: bool
    cycles: bool
    check: bool
    run: bool
    varies_rules: bool
    limit: int | None = None

    @cache  # noqa: B019
    def rule_set(self, target: str | Target, name: str) -> RuleSet:
        added, dropped = changes(name)
        every = rules_of(find(target), (*self.rules, *added), (*self.without, *dropped))
        own = RuleSet(rule for rule in every if not rule.is_installed)
        return every + own.trusted() if self.trusted else every

    def selector(self, cell: Cell) -> Selector:
        return Selector(
            cell.target,
            strategy=cell.strategy,
            cost=cell.cost,
            rules=self.rule_set(cell.target, cell.rule_set),
            budget=cell.budget,
            scope=cell.scope,
        )


@dataclass(frozen=True)
class Trial:
    source: Source
    function: str
    cell: Cell

    def row(self, status: str, **figures: Any) -> Row:
        names = {"file": self.source.name, "function": self.function, **self.cell.axes}
        return {**names, "status": LOST if LOST in status else status, **figures}


def in_worker(setup: Setup, trials: Sequence[Trial]) -> list[Row]:
    gc.set_threshold(1_000_000, 50, 100)  # Graphs are many small objects, and few become garbage.
    return list(run_trials(setup, trials))


class _Group:
    """What the cells of one batch have in common."""

    def __init__(self) -> None:
        self.graphs: dict[str, Graphs] = defaultdict(dict)
        """By rule set."""
        self.module = cache(Source.module)
        self._first: dict[Cell, tuple[RuleSet, dict[Module, Selection]]] = {}
        """For the cells that differ only in their rules, the rules and results of the first."""

    def select(
        self, cell: Cell, names: dict[Module, list[str]], setup: Selecting, run: Run
    ) -> list[Selection]:
        """A function keeps the first cell's code if no rule that differs can fire in it."""
        rules, earlier = self._first.setdefault(replace(cell, rule_set=""), (setup.rules, {}))
        reach, found = Reach(rules, setup.rules, setup.target.legal), {}
        for module in names.keys() & earlier.keys():
            outcomes = earlier[module].outcomes.items()
            kept = {
                symbol: replace(function, is_reused=True)
                for symbol, function in outcomes
                if isinstance(function, Selected) and not function.limit
                if function.name in names[module] and not reach.touches(function.footprints)
            }
            found[module] = replace(earlier[module], outcomes=dict(kept))
        left = {
            module: rest
            for module, own in names.items()
            if (rest := [n for n in own if module not in found or n not in _names(found[module])])
        }
        for new in select_modules(list(left), left, setup, run):
            both = (found[new.source].outcomes if new.source in found else {}) | new.outcomes
            order = (*new.source.functions, *both)
            found[new.source] = replace(new, outcomes={s: both[s] for s in order if s in both})
        if rules is setup.rules:
            earlier.update(found)
        return [found[module] for module in names]


def _names(selection: Selection) -> set[str]:
    return {function.name for function in selection.functions}


def run_trials(setup: Setup, trials: Sequence[Trial]) -> Iterator[Row]:
    """The trials are of one group. Those of a cell are adjacent, and among them those of a file."""
    import networkx  # noqa: F401  So that no strategy is charged for starting up.

    bindings()
    shared = _Group()
    for cell, of_cell in groupby(trials, lambda trial: trial.cell):
        files = [list(own) for _, own in groupby(of_cell, lambda trial: trial.source)]
        yield from _of_cell(setup, cell, files, shared)


def _of_cell(setup: Setup, cell: Cell, files: list[list[Trial]], group: _Group) -> Iterator[Row]:
    target = find(cell.target)
    modules = [group.module(own[0].source, target) for own in files]
    if cell.is_baseline:
        for own, module in zip(files, modules, strict=True):
            yield from _isolated(_baseline, setup, own, module)
        return
    selecting, shared = _selector(setup, cell)
    shared.graphs, run = (
        group.graphs[cell.rule_set],
        Run(contains_faults=True, guard=StageLimit(setup.limit)),
    )
    names = {m: [trial.function for trial in own] for m, own in zip(modules, files, strict=True)}
    try:
        selections = group.select(cell, names, selecting, run)
    except Exception as error:
        trials = [trial for own in files for trial in own]
        if len(trials) == 1:
            yield trials[0].row(_cause(error))
        for trial in trials if len(trials) > 1 else ():
            yield from _of_cell(setup, cell, [[trial]], group)
        return
    finally:
        shared.graphs = {}
    for own, selection in zip(files, selections, strict=True):
        yield from _isolated(_ours, setup, own, selection)


class _Shared:
    """Saturation that takes the e-graphs of other cells. Each keeps the seconds that it took."""

    def __init__(self) -> None:
        self.graphs: Graphs = {}

    def __call__(self, dags: Sequence[Dag], catalog: Catalog, budget: Budget) -> list[Graph]:
        shapes = list(map(shape, dags))
        new = {key: dag for key, dag in zip(shapes, dags, strict=True) if key not in self.graphs}
        if new:
            self.graphs |= zip(new, saturate(list(new.values()), catalog, budget), strict=True)
        return [self.graphs[key].copy_for(dag) for key, dag in zip(shapes, dags, strict=True)]


@lru_cache(maxsize=32)
def _selector(setup: Setup, cell: Cell) -> tuple[Selecting, _Shared]:
    selecting = replace(setup.selector(cell).setup, footprints=setup.varies_rules)
    shared = _Shared()
    if not isinstance(selecting.strategy, Phased):  # Its phases have other rules.
        selecting = replace(selecting, saturate=shared)
    selecting.operand_table, selecting.catalogs  # noqa: B018
    return selecting, shared


def _cause(error: Exception) -> str:
    return (str(error) if isinstance(error, EgselError) else describe_fault(error)).split("\n")[0]


def _isolated(
    measure: Callable[[Setup, list[Trial], Any], list[Row]],
    setup: Setup,
    trials: list[Trial],
    subject: Module | Selection,
) -> list[Row]:
    """The tools take a file's functions together. If that fails, each half is tried by itself."""
    try:
        return measure(setup, trials, subject)
    except Exception as error:
        if len(trials) == 1:
            return [trials[0].row(_cause(error))]
    halves = trials[: len(trials) // 2], trials[len(trials) // 2 :]
    return [row for half in halves for row in _isolated(measure, setup, half, subject)]


def _ours(setup: Setup, trials: list[Trial], whole: Selection) -> list[Row]:
    wanted = {trial.function for trial in trials}
    selection = replace(
        whole, outcomes={s: o for s, o in whole.outcomes.items() if o.name in wanted}
    )
    figures: dict[str, Row] = {}
    for function, body in zip(
        selection.functions, measures.mir_bodies(mir(selection)), strict=True
    ):
        figures[function.name] = own = {**measures.of_mir(body), **_of_selected(function)}
        if not setup.assemble:
            own |= {"instructions": own["selected"], "weighted": measures.weighted_mir(body)}
    if setup.assemble and figures:
        try:
            with watched(setup.limit and setup.limit * len(trials)):
                text = assembly(selection, *measures.frequency_flags(whole.target))
        except ToolError as error:
            if len(trials) > 1 or "unknown machine instruction name" not in str(error):
                raise
            figures[trials[0].function]["note"] = "no final code: llc lacks an instruction"
        else:
            _add_final(setup, trials[0], whole.source, text, figures)
    for symbol, outcome in selection.outcomes.items() if setup.check else ():
        if outcome.name in figures:
            with watched(setup.limit):
                verdict = check(replace(whole, outcomes={symbol: outcome}))[0].verdict
            figures[outcome.name]["check"] = verdict
    causes = {refused.name: refused.reason for refused in selection.refused}
    return [
        t.row("ok", **figures[t.function]) if t.function in figures else t.row(causes[t.function])
        for t in trials
    ]


def _of_selected(function: Selected) -> Row:
    figures = {key: getattr(function, key) for key in ("cost", "optimal", "nodes", "stop", "limit")}
    figures |= {f"seconds_{phase}": seconds for phase, seconds in function.seconds.items()}
    figures |= {"seconds": sum(function.seconds.values()), "code": function_listing(function)}
    if function.is_reused:
        figures["reused"] = True
    if function.bound is not None:
        figures["gap"] = 1 - function.bound / function.cost if function.cost else 0.0
    return figures


def _add_final(
    setup: Setup, trial: Trial, module: Module, text: str, figures: dict[str, Row]
) -> None:
    """Add what the final assembly tells of each function."""
    target, bodies = find(trial.cell.target), measures.assembly_bodies(text)
    for name, own in figures.items():
        plain = name.removeprefix("\x01")
        body = bodies.get(plain) or bodies.get(f".L{plain}")
        if not body and (len(figures) > 1 or not bodies):
            raise ToolError("llc writes no code for it")
        body = body or next(iter(bodies.values()))
        own |= measures.of_assembly(body, target, module.triple, cycles=setup.cycles)
        own["code"] = body.text.strip("\n")
    if setup.run:
        verdict, execution = _ran(setup, trial, module, text, len(figures))
        is_timed = execution and can_time(target) and PREFIX not in text  # Stubs would be timed.
        clock = _clock(text, target, setup.limit) if is_timed else {}
        for name, own in figures.items():
            own |= {"run": verdict, **clock}
            if execution and execution.counts is not None:
                own["executed"] = execution.counts.get(name.removeprefix("\x01"))
                own["program_executed"] = execution.total
                own |= {"program_cycles": execution.cycles} if execution.cycles else {}


def _clock(text: str, target: Target, limit: int | None) -> Row:
    try:
        return dict(zip(CLOCK_COLUMNS, timed(text, target, limit), strict=True))
    except ToolError as error:
        return {"note": f"no time: {str(error).splitlines()[0]}"}


def _ran(
    setup: Setup, trial: Trial, module: Module, text: str, count: int
) -> tuple[str, Execution | None]:
    """The verdict on a program, and its counts if it is right."""
    target = find(trial.cell.target)
    if not can_run(target) or "@main" not in module.functions:
        return "no main" if can_run(target) else "no emulator", None
    if count < len(module.functions):
        return "failed: not every function has code", None
    try:
        wanted = _reference(target, module.text, _is_pic(module), setup.limit, setup.cycles)
        if wanted.counts is None:
            return f"failed: the build of llc ended with {wanted.ending}", None
        is_reference = trial.cell.is_baseline and not target.baselines[str(trial.cell.strategy)]
        found = wanted if is_reference else execute(text, target, setup.limit, cycles=setup.cycles)
    except ToolError as error:
        return f"failed: {' '.join(str(error).split())}", None
    if found.ending != wanted.ending:
        return f"wrong: it ended with {found.ending}, and llc's with {wanted.ending}", None
    return ("right", found) if found.output == wanted.output else ("wrong: other output", None)


def _is_pic(module: Module) -> bool:
    return "PIC Level" in module.flags


@lru_cache(maxsize=64)
def _reference(
    target: Target, text: str, is_pic: bool, limit: int | None, cycles: bool
) -> Execution:
    return execute(run(_llc(target, is_pic), text).decode(), target, limit, cycles=cycles)


def _llc(target: Target, is_pic: bool) -> list[str]:
    model = ["-relocation-model=pic"] if is_pic else []
    return [locate("llc"), "-O2", *cpu_flags(target), *model]


def _baseline(setup: Setup, trials: list[Trial], module: Module) -> list[Row]:
    """Its time is that of llc's whole back end less its start-up, shared out by size."""
    cell, wanted = trials[0].cell, {trial.function for trial in trials}
    target = find(cell.target)
    command = [*_llc(target, _is_pic(module)), *target.baselines[str(cell.strategy)]]
    symbols = [s for s in module.functions if display_name(s) in wanted]
    text = module.text  # A module of DAGs has none, and says so.
    if others := set(module.functions) - set(symbols):
        text = module.without(others).text
    with watched(setup.limit and setup.limit * len(trials)):
        start = time.perf_counter()
        final = run([*command, *measures.frequency_flags(target)], text).decode()
        seconds = max(time.perf_counter() - start - _start_up(module.triple, *command), 0)
        selected = run([*command, "-stop-after=finalize-isel"], text).decode()
    bodies = measures.named_mir_bodies(selected)
    figures: dict[str, Row] = {}
    for name in map(display_name, symbols):
        if name not in bodies and (len(symbols) > 1 or not bodies):
            raise ToolError("llc writes no code for it")
        figures[name] = {**measures.of_mir(bodies.get(name) or next(iter(bodies.values())))}
    size = sum(own["selected"] for own in figures.values()) or 1
    _add_final(setup, trials[0], module, final, figures)
    owns = [figures[trial.function] for trial in trials]
    pairs = zip(trials, owns, strict=True)
    return [t.row("ok", seconds=seconds * own["selected"] / size, **own) for t, own in pairs]


@cache
def _start_up(triple: str, *command: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        run([*command, f"-mtriple={triple}"], "")
        return time.perf_counter() - start

    return min(once() for _ in range(3))
