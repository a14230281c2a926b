"""Running a study: in worker processes or on a Dask cluster, with a journal to resume from."""

import hashlib
import json
import os
import shlex
from collections import defaultdict
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..api import refuse_wrong
from ..driver.cache_files import program_digest
from ..driver.plugins import file_of
from ..driver.workers import in_workers
from ..emit.llvm_tools import locate, run
from ..errors import InputError, ToolError, UsageError
from ..extract import Strategy
from ..frontend.llvm.module import Module
from ..frontend.names import display_name
from ..machine.costs import CostModel
from ..machine.target import Target, find
from ..rewrite import Rule, RuleSet
from ..rewrite.egraph.engine import Budget
from ..user_files import with_imports
from .cells import AXES, Cell, matrix
from .execution import can_run, emulator
from .journal import read_rows, record
from .limits import LOST
from .results import Study
from .sources import Source, name_of, read_source, suite
from .trial import Row, Setup, Trial, in_worker, run_trials

_BATCH = 32
"""Functions that a worker takes at once."""


def compare(
    files: Sequence[str | Path | Module],
    target: str | Target | Sequence[str | Target],
    strategies: Sequence[str] | Mapping[str, str | Strategy] = ("munch", "greedy", "ilp"),
    *,
    cost: str | CostModel | Sequence[str | CostModel] | None = None,
    budget: str | Budget | Sequence[str | Budget] | None = None,
    scope: str | Sequence[str] = "function",
    rule_sets: Sequence[str] = (),
    rules: Iterable[str | RuleSet | Rule] | str | Rule = (),
    trust_rules: bool = False,
    without: Sequence[str] = (),
    functions: Sequence[str] = (),
    cflags: str = "",
    run: bool = False,
    cycles: bool = False,
    check: bool = False,
    jobs: int | None = None,
    limit: int = 120,
    journal: str | Path | None = None,
    scheduler: str | None = None,
    reference: str | None = None,
) -> Study:
    """Run each cell of a matrix on each function. After Ctrl-C, the study holds what was done.

    `target`, `cost`, `budget` and `scope` each take one value or a list. With no files, the suite
    of the package is used. `rules` and `without` apply to every cell. `limit` is the seconds that
    each function gets for each step. Python objects cannot be sent to workers, so a study with any
    runs in this process, with no limit. `reference` names the cell that ratios are taken to.
    """
    named = (
        dict(strategies) if isinstance(strategies, Mapping) else {s: s for s in _many(strategies)}
    )
    cells = matrix(named, target, cost, budget, scope, rule_sets)
    if reference is not None and reference not in cells:
        raise UsageError(f"no cell is named {reference!r}; the cells are {'; '.join(cells)}")
    added = tuple(RuleSet([x]) if isinstance(x, Rule) else x for x in _many(rules))
    llc = _llc_version()
    varies = len({cell.rule_set for cell in cells.values()}) > 1
    measured = llc is not None, cycles, check, run
    setup = Setup(added, tuple(_many(without)), trust_rules, *measured, varies)
    _validate(setup, list(cells.values()))
    about = _describe(setup, list(cells.values()), llc)
    trials, unread = _trials(_many(files) or suite(), list(cells.values()), shlex.split(cflags))
    shown = [trial for trial in trials if not functions or trial.function in _many(functions)]
    if not shown and not unread:
        raise UsageError(f"the input {'defines no such' if functions else 'has no'} function")
    settings = {cell: _settings(setup, cell, about) for cell in cells.values()}
    keys = {
        t: _digest(settings[t.cell], t.source.name, t.source.digest, t.function) for t in trials
    }
    done = read_rows(Path(journal)) if journal else {}
    waiting = [trial for trial in shown if not _is_final(done.get(keys[trial]))]
    if run:  # A program needs all its functions.
        programs = {(trial.source, trial.cell) for trial in waiting}
        waiting = [trial for trial in trials if (trial.source, trial.cell) in programs]
    is_portable = all(cell.is_portable for cell in cells.values()) and all(
        isinstance(x, str | bytes) for x in (*added, *(trial.source.content for trial in waiting))
    )
    if scheduler and not is_portable:
        raise UsageError(
            "a cluster takes strategies, cost models and rules as names and files only"
        )
    batches = _batches(waiting, whole=run)
    workers = (jobs or os.cpu_count() or 1) if is_portable else 0
    results = _results(setup, batches, workers, limit, scheduler)
    try:
        with closing(results), open(journal or os.devnull, "a", encoding="utf-8") as log:
            bar = tqdm(results, total=len(waiting), disable=None, leave=False)
            for trial, row in zip((t for batch in batches for t in batch), bar, strict=True):
                done[keys[trial]] = row
                record(log, keys[trial], row)
    except KeyboardInterrupt:
        about["interrupted"] = "yes"
    found = [*unread, *((t, done.get(keys[t]) or t.row("not run")) for t in shown)]
    return Study(_labelled(setup, cells, found), about, list(cells), reference)


def _many(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Path | Module | Rule | RuleSet) else list(given)


def _is_final(row: Row | None) -> bool:
    """What ran out of time is tried again."""
    return row is not None and row["status"] != LOST and "time limit" not in row.get("run", "")


def _labelled(setup: Setup, cells: Mapping[str, Cell], found: list[tuple[Trial, Row]]) -> list[Row]:
    """A cell's name depends on the other cells, so the journal does not have it."""
    varying = [a for a in AXES[2:] if len({cell.axes[a] for cell in cells.values()}) > 1]
    labels = {
        cell: {**cell.axes, "cell": name, "rules_hash": _rules_hash(setup, cell)}
        | dict.fromkeys(varying if cell.is_baseline else (), "")
        for name, cell in cells.items()
    }
    return [row | labels[trial.cell] for trial, row in found]


def _llc_version() -> str | None:
    try:
        words = run([locate("llc"), "--version"], "").decode().split()
    except ToolError:
        return None
    return words[words.index("version") + 1]


def _validate(setup: Setup, cells: Sequence[Cell]) -> None:
    for cell in cells:
        if cell.is_baseline:
            locate("llc")
        else:
            setup.selector(cell).setup.machine  # noqa: B018
    for cpu, name in dict.fromkeys((cell.target, cell.rule_set) for cell in cells):
        rules = setup.rule_set(cpu, name)
        if not setup.trusted:
            refuse_wrong(rules, find(cpu), "pass --trust-rules")
    if setup.cycles:
        locate("llvm-mca")
        locate("llvm-objdump")
    if setup.run:
        if not list(map(emulator, filter(can_run, {find(cell.target) for cell in cells}))):
            raise UsageError("--run needs a CPU whose programs run under Linux")
        for tool in ("llc", "clang", "llvm-nm"):
            locate(tool)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _text(location: object) -> str:
    """That of the file in `FILE.py:NAME` or `FILE.py:LINE`, and of those that it imports."""
    path = file_of(location)
    files = with_imports(path) if path else []
    return "".join(file.read_bytes().decode(errors="replace") for file in files)


def _rules_hash(setup: Setup, cell: Cell) -> str:
    rules = setup.rule_set(cell.target, cell.rule_set)
    files = {rule.location.rpartition(":")[0] + ":" for rule in rules if not rule.is_installed}
    return _digest([rule.name for rule in rules], sorted(map(_text, files)), program_digest())


def _describe(setup: Setup, cells: Sequence[Cell], llc: str | None) -> dict[str, str]:
    def joined(values: Iterable[str]) -> str:
        return "; ".join(dict.fromkeys(values))

    return {
        **{axis: joined(cell.axes[axis] for cell in cells) for axis in AXES[1:]},
        "stage": "final assembly" if llc else "selection, before register allocation",
        "rules_hash": joined(_rules_hash(setup, cell) for cell in cells),
        "options_hash": _digest(
            sorted({_text(cell.cost) for cell in cells}), setup.cycles, setup.check, setup.run
        ),
        **{name: version(name) for name in ("egsel", "egglog", "highspy")},
        "llc": llc or "not installed",
    }


def _settings(setup: Setup, cell: Cell, about: Mapping[str, str]) -> str:
    """All that a cell's figures depend on, besides the input. Other cells are no part of it."""
    given = [(str(part), _text(part)) for part in (cell.strategy, cell.cost, cell.target)]
    versions = [about[name] for name in ("egsel", "egglog", "highspy", "llc")]
    options = setup.cycles, setup.check, setup.run, setup.trusted
    return _digest(cell.axes, given, versions, options, _rules_hash(setup, cell))


def _trials(
    files: Sequence[str | Path | Module], cells: Sequence[Cell], cflags: Sequence[str]
) -> tuple[list[Trial], list[tuple[Trial, Row]]]:
    """What is to be run, and rows for the files that cannot be read: failures stay in the count."""
    sources: dict[Hashable, list[tuple[Source, list[str] | InputError]]] = defaultdict(list)
    for cpu in dict.fromkeys(cell.target for cell in cells):
        names: list[str] = []
        for file in dict.fromkeys(
            file if isinstance(file, Module) else str(file) for file in files
        ):
            try:
                source = read_source(file, find(cpu), cflags)
                functions = list(map(display_name, source.module(find(cpu)).functions))
                if count := names.count(source.name):  # Modules from strings have one name.
                    names.append(source.name)
                    source = replace(source, name=f"{source.name} ({count + 1})")
                names.append(source.name)
                sources[cpu].append((source, functions))
            except InputError as error:
                sources[cpu].append((Source(name_of(file), ""), error))
    trials, unread = [], []
    for cell in cells:
        for source, found in sources[cell.target]:
            if isinstance(found, InputError):
                unread.append((trial := Trial(source, "", cell), trial.row(str(found))))
            else:
                trials += [Trial(source, name, cell) for name in found]
    return trials, unread


def _batches(trials: Sequence[Trial], *, whole: bool) -> list[list[Trial]]:
    """Each has some functions in all the cells of one group. With `whole`, no file is cut."""
    groups = {cell: cell.group for cell in {trial.cell for trial in trials}}
    places: dict[Hashable, dict[tuple[Source, str], int]] = defaultdict(dict)
    batches: dict[Hashable, list[Trial]] = defaultdict(list)
    sizes: dict[Hashable, int] = defaultdict(int)
    for trial in trials:
        own = places[group := groups[trial.cell]]
        if (trial.source, trial.function) not in own:
            (source, _), number = next(reversed(own.items()), ((None, ""), 0))
            is_full = sizes[group, number] >= (1 if whole else _BATCH)
            may_cut = source is not trial.source or not (whole or trial.cell.is_baseline)
            number += is_full and may_cut
            own[trial.source, trial.function] = number
            sizes[group, number] += 1
        batches[group, own[trial.source, trial.function]].append(trial)
    return list(batches.values())


def _results(
    setup: Setup, batches: list[list[Trial]], jobs: int, limit: int, scheduler: str | None
) -> Generator[Row, None, None]:
    work = partial(in_worker, replace(setup, limit=limit))
    if scheduler:
        yield from _on_cluster(work, batches, scheduler)
    elif jobs:
        yield from in_workers(work, batches, jobs, lambda trial: trial.row(LOST))
    else:
        yield from (row for batch in batches for row in run_trials(setup, batch))


def _on_cluster(
    work: partial[list[Row]], batches: list[list[Trial]], address: str
) -> Iterator[Row]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ToolError(
            '--scheduler needs Dask: in the checkout, run `pip install ".[dask]"`'
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ToolError(f"no Dask scheduler answers at {address}: {error}") from None

    def gather(groups: list[list[Trial]]) -> Iterator[Row]:
        for group, future in zip(groups, client.map(work, groups, pure=False), strict=True):
            try:
                yield from future.result()
            except KilledWorker:
                yield from gather([[t] for t in group]) if group[1:] else [group[0].row(LOST)]

    with client:
        yield from gather(batches)
