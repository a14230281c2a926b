"""Running a study: in worker processes or on a Dask cluster, with a journal to resume from."""

import hashlib
import json
import os
import signal
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from tqdm import tqdm

from ..api import refuse_wrong
from ..emit.llvm_tools import locate, run
from ..errors import InputError, ToolError, UsageError
from ..extract import Strategy
from ..frontend.module import Module, display_name
from ..machine.costs import CostModel
from ..machine.target import Target, find
from ..rewrite import RuleSet
from ..workers import in_workers
from .results import Study
from .trial import Row, Setup, Trial, run_trials

JOURNAL_VERSION = 1
_BATCH = 32
_LOST = "its worker died or passed the time limit"


def compare(
    files: Sequence[str | Path | Module],
    target: str | Target,
    strategies: Sequence[str] | Mapping[str, str | Strategy] = ("munch", "greedy", "ilp"),
    *,
    cost: str | CostModel | None = None,
    rules: Sequence[str | RuleSet] = (),
    trust_rules: bool = False,
    without: Sequence[str] = (),
    functions: Sequence[str] = (),
    cycles: bool = False,
    check: bool = False,
    jobs: int | None = None,
    limit: int = 120,
    journal: str | Path | None = None,
    scheduler: str | None = None,
) -> Study:
    """Run each strategy on each function. After Ctrl-C, the study holds what was done.

    `without` switches off rules by name or group. `limit` is the seconds that a worker gets for a
    batch, and at last for one function. Python objects cannot be sent to workers, so a study with
    any runs in this process, with no limit.
    """
    named = dict(strategies) if isinstance(strategies, Mapping) else {s: s for s in strategies}
    llc = _llc_version()
    setup = Setup(
        target, cost, tuple(rules), tuple(without), llc is not None, cycles, check, trust_rules
    )
    _validate(setup, named, trust_rules)
    about = _describe(setup, llc)
    trials, rows = _trials(files, find(target), named, functions)
    done = _read_journal(Path(journal)) if journal else {}
    keys = {trial: _key(about, trial) for trial in trials}
    waiting = [trial for trial in trials if keys[trial] not in done]
    is_portable = all(isinstance(x, str) for x in (target, cost or "", *rules, *named.values()))
    if scheduler and not is_portable:
        raise UsageError(
            "a cluster takes strategies, cost models and rules as names and files only"
        )
    results = _results(
        setup, waiting, (jobs or os.cpu_count() or 1) * is_portable, limit, scheduler
    )
    try:
        with closing(results), open(journal or os.devnull, "a", encoding="utf-8") as log:
            shown = tqdm(results, total=len(waiting), disable=None, leave=False)
            for trial, row in zip(waiting, shown, strict=True):
                done[keys[trial]] = row
                entry = {"version": JOURNAL_VERSION, "key": keys[trial], "row": row}
                print(f"\n{json.dumps(entry)}", end="", file=log, flush=True)
    except KeyboardInterrupt:
        about["interrupted"] = "yes"
    rows += [done.get(keys[trial]) or trial.row("not run") for trial in trials]
    return Study(rows, about, list(named))


def _llc_version() -> str | None:
    try:
        words = run([locate("llc"), "--version"], "").decode().split()
    except ToolError:
        return None
    return words[words.index("version") + 1]


def _validate(setup: Setup, strategies: Mapping[str, str | Strategy], trust_rules: bool) -> None:
    target = find(setup.target)
    for strategy in strategies.values():
        if isinstance(strategy, str) and strategy in target.baselines:
            locate("llc")
        else:
            setup.selector(strategy)
    if not trust_rules:
        refuse_wrong(setup.rule_set(), target, "pass --trust-rules")
    for glob in setup.without:
        if not replace(setup, without=()).rule_set().matching(glob):
            raise UsageError(f"no rule or group is named {glob!r}; `egsel rules` lists them")
    if setup.cycles:
        locate("llvm-mca")


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _source(location: object) -> str:
    """The text of the file in `FILE.py:NAME` or `FILE.py:LINE`."""
    path = Path(str(location).rpartition(":")[0])
    return path.read_text(encoding="utf-8") if path.is_file() else ""


def _describe(setup: Setup, llc: str | None) -> dict[str, str]:
    """All that the figures depend on, besides the input."""
    target, rules = find(setup.target), setup.rule_set()
    sources = sorted(
        {_source(place) for place in {r.location.rpartition(":")[0] + ":" for r in rules}}
    )
    return {
        "cpu": target.name,
        "stage": "final assembly" if llc else "selection, before register allocation",
        "cost_model": str(setup.cost or next(iter(target.costs))),
        "rules_hash": _digest([rule.name for rule in rules], sources),
        "options_hash": _digest(_source(setup.cost), setup.cycles, setup.check),
        **{name: version(name) for name in ("egsel", "egglog", "highspy")},
        "llc": llc or "not installed",
    }


def _key(about: Mapping[str, str], trial: Trial) -> str:
    return _digest(about, trial.row(""), trial.text, str(trial.strategy), _source(trial.strategy))


def _trials(
    files: Sequence[str | Path | Module],
    target: Target,
    strategies: Mapping[str, str | Strategy],
    only: Sequence[str],
) -> tuple[list[Trial], list[Row]]:
    """What is to be run, and rows for the files that cannot be read: failures stay in the count."""
    modules, failed = [], []
    for file in dict.fromkeys(files):
        try:
            modules.append(file if isinstance(file, Module) else Module.read(file, target.dialect))
        except InputError as error:
            failed += [Trial(str(file), "", "", label, "").row(str(error)) for label in strategies]
    trials = [
        Trial(module.name, module.text, name, label, strategy)
        for label, strategy in strategies.items()
        for module in modules
        for name in map(display_name, module.functions)
        if not only or name in only
    ]
    if not trials and not failed:
        raise UsageError(
            "the input defines no such function" if only else "the input has no function"
        )
    return trials, failed


def _read_journal(path: Path) -> dict[str, Row]:
    done = {}
    for line in path.read_text(encoding="utf-8").split("\n") if path.exists() else ():
        try:
            entry = json.loads(line)
        except ValueError:
            if line.strip() and not line.startswith("{"):
                raise UsageError(f"{path} is not a journal of `egsel compare`") from None
            continue  # The run was cut off as it wrote this.
        if not isinstance(entry, dict) or entry.get("version") != JOURNAL_VERSION:
            raise UsageError(f"{path} is not a journal that this release can read")
        done[entry["key"]] = entry["row"]
    return done


def _limited(setup: Setup, limit: int, trials: Sequence[Trial]) -> list[Row]:
    """The alarm ends the process: Python cannot interrupt egglog or HiGHS."""
    signal.alarm(limit)
    try:
        return run_trials(setup, trials)
    finally:
        signal.alarm(0)


def _results(
    setup: Setup, trials: list[Trial], jobs: int, limit: int, scheduler: str | None
) -> Generator[Row, None, None]:
    batches: list[list[Trial]] = []
    for trial in trials:
        if not batches or len(batches[-1]) == _BATCH or batches[-1][0].label != trial.label:
            batches.append([])
        batches[-1].append(trial)
    work = partial(_limited, setup, limit)
    if scheduler:
        yield from _on_cluster(work, batches, scheduler)
    elif jobs:
        yield from in_workers(work, batches, jobs, lambda trial: trial.row(_LOST))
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
                yield from gather([[t] for t in group]) if group[1:] else [group[0].row(_LOST)]

    with client:
        yield from gather(batches)
