"""The input files of a command: read once, then handled in batches by worker processes."""

import gc
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..api import read_module
from ..driver.batches import Run
from ..driver.inputs import read_input
from ..driver.workers import can_fork, in_workers
from ..errors import EgselError, InputError, describe_fault
from ..frontend.llvm.module import Module
from ..isel.results import Selection
from .options import Settings

_RARELY = 5_000_000
"""New objects between two collections, so that none runs over the code that was just selected."""


@dataclass(frozen=True)
class Input:
    name: str
    data: bytes | InputError


@dataclass
class Outcome:
    name: str
    value: Any = None
    """What the command made of the file's selection. None if the whole file failed."""
    errors: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)


def _read(path: str, settings: Settings) -> Input:
    try:
        data = read_input(path, settings.selector().target, shlex.split(settings.cflags))
        return Input("<stdin>" if path == "-" else path, data)
    except InputError as error:
        return Input(path, error)


def each_selection(
    paths: Sequence[str],
    settings: Settings,
    use: Callable[[Selection], Any],
    *,
    functions: Sequence[str] = (),
    jobs: int = 1,
    batch_bytes: int = 2_000_000,
) -> Iterator[Outcome]:
    """Select each file and call `use` on the result, in a worker. Outcomes come in order."""
    settings.selector()  # Bad settings are reported before any work starts.
    inputs = [_read(path, settings) for path in paths]
    sizes = [len(i.data) if isinstance(i.data, bytes) else 0 for i in inputs]
    limit, size = min(sum(sizes) / jobs, batch_bytes), 0
    batches: list[list[Input]] = [[]]
    for item, more in zip(inputs, sizes, strict=True):
        if size > limit:
            batches, size = [*batches, []], 0
        batches[-1].append(item)
        size += more
    alone = jobs if len(inputs) == 1 else 0
    outcomes = in_workers(partial(_work, settings, use, functions, alone), batches, jobs, _crashed)
    return (
        outcomes if alone or not sys.stderr.isatty() else iter(_bar("file", len(inputs), outcomes))
    )


def _bar(unit: str, total: int, items: Iterable[Outcome] | None = None) -> Any:
    from tqdm import tqdm

    return tqdm(items, total=total, unit=unit, delay=1, leave=False)


def _crashed(item: Input) -> Outcome:
    cause = "LLVM or egglog aborted on this file, or memory ran out"
    return Outcome(item.name, errors=[f"{item.name}: {cause}"])


def _work(
    settings: Settings,
    use: Callable[[Selection], Any],
    only: Sequence[str],
    jobs: int,
    batch: Sequence[Input],
) -> list[Outcome]:
    """`jobs` is how many processes the only input may use, or 0 if there are other inputs."""
    if not jobs:
        gc.collect()  # What the worker's last batch has left.
    gc.set_threshold(_RARELY)
    target = settings.selector().target
    run = Run(jobs=max(jobs, 1) if can_fork() else 1, contains_faults=True)
    outcomes = [Outcome(item.name) for item in batch]
    modules: list[tuple[Outcome, Module]] = []
    for outcome, item in zip(outcomes, batch, strict=True):
        try:
            if isinstance(item.data, InputError):
                raise item.data
            modules.append((outcome, read_module(item.data, item.name, target)))
        except InputError as error:
            outcome.errors.append(str(error))
    with ExitStack() as stack:
        if jobs and modules and sys.stderr.isatty():
            bar = stack.enter_context(_bar("function", len(only or modules[0][1].functions)))
            run.on_function = bar.update
        selections = settings.select([module for _, module in modules], only, run)
    for (outcome, _), selection in zip(modules, selections, strict=True):
        outcome.functions = [
            *(each.name for each in selection.outcomes.values()),
            *selection.printed,
        ]
        try:
            outcome.value = use(selection)
        except EgselError as error:
            outcome.errors.append(f"{outcome.name}: {error}")
        except Exception as error:
            outcome.errors.append(f"{outcome.name}: {describe_fault(error)}")
        outcome.refusals = list(map(str, selection.refused))  # `use` may have added some.
    return outcomes
