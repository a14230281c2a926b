"""Running the stages on whole modules: in batches, with timing, and with faults contained."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple

from ..emit.llvm_tools import assembly
from ..emit.stand_ins import with_stubs
from ..errors import EgselError, ToolError, Unsupported, describe_fault
from ..extract import greedy
from ..frontend.builder.dag import Dag
from ..frontend.builder.module import DagModule
from ..frontend.llvm.module import Module
from ..frontend.names import display_name
from ..isel.results import Selected, Selection
from ..lower.region import Planned, Region
from ..machine.target import Target
from ..rewrite.egraph.engine import saturate
from .memory import release_memory, without_collection
from .processes import in_processes
from .setup import Setup
from .stages import Stage, Unit, between

_BATCH, _OF_ONE_MODULE = 24_000, 6_000
"""Terms in one run of egglog. Each run declares its rules anew, and takes some 10 kB for a term.

The functions of one module need much the same few rules, so small batches cost them little time.
"""
_SELECTION = between("prepare", "machine-passes")


@dataclass
class Run:
    """How the stages are run. None of this changes the code."""

    jobs: int = 1
    """Processes that share the regions. With several, this one must not have run egglog."""
    contains_faults: bool = False
    """Whether a fault in egsel or a plug-in only refuses the function that met it."""
    on_function: Callable[[], object] = lambda: None
    """Called when a function is done, as for a progress bar."""
    guard: Callable[[Planned | None], AbstractContextManager[object]] = nullcontext
    """Surrounds each stage, as a time limit does. For a stage of a region, it gets the function."""
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """The time spent so far in each stage."""

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - start

    def refusal(self, error: Exception) -> Unsupported:
        """Raises the error again unless it only refuses a function."""
        if isinstance(error, Unsupported):
            return error
        if isinstance(error, EgselError) or not self.contains_faults:
            raise error
        return Unsupported(describe_fault(error))


class _Done(NamedTuple):
    """What the stages of a region made of it, and the seconds that each took."""

    value: Any
    seconds: dict[str, float]


@dataclass
class _Waiting:
    """A function whose regions are in the batch, or have been."""

    selection: Selection
    symbol: str
    regions: int
    done: list[_Done | Unsupported] = field(default_factory=list)


def select_modules(
    modules: Sequence[Module],
    only: Sequence[str] | Mapping[Module, Sequence[str]],
    setup: Setup,
    run: Run,
    stages: Sequence[Stage] = _SELECTION,
) -> list[Selection]:
    """Select each function, or those that `only` names: in all modules, or in each.

    The last stage must give a `Selected`, or text.
    """
    batches = _Batches(setup, run, stages)
    with without_collection():
        selections = [
            batches.add(m, only[m] if isinstance(only, Mapping) else only) for m in modules
        ]
        batches.flush()
    for selection in selections:
        order, outcomes = (*selection.source.functions, *selection.outcomes), selection.outcomes
        selection.outcomes = {symbol: outcomes[symbol] for symbol in order if symbol in outcomes}
    return selections


def _running(setup: Setup) -> Target:
    """The target whose assembly also holds the code that stands for its custom instructions."""
    if not setup.customs:
        return setup.target

    def build(dags: Mapping[str, Dag]) -> str:
        module = DagModule(dags, "<custom instructions>", setup.target.dialect)
        plain = replace(setup, rules=setup.target.rules, strategy=greedy, saturate=saturate)
        (selection,) = select_modules([module], (), plain, Run())
        for refused in selection.refused:
            raise ToolError(f"the meaning of a custom instruction cannot run: {refused.reason}")
        return assembly(selection)

    def fix_assembly(text: str) -> str:
        return with_stubs(setup.target, setup.customs, build, setup.target.fix_assembly(text))

    return replace(setup.machine, fix_assembly=fix_assembly)


class _Batches:
    def __init__(self, setup: Setup, run: Run, stages: Sequence[Stage]) -> None:
        self._setup, self._run, self._prepare = setup, run, stages[0]
        self._front = list(takewhile(lambda stage: stage.unit is Unit.FUNCTION, stages[1:]))
        self._middle = [stage for stage in stages if stage.unit in (Unit.BATCH, Unit.REGION)]
        self._back = stages[1 + len(self._front) + len(self._middle) :]
        self._batch: dict[Region, _Waiting] = {}
        self._size = self._done = 0
        """Terms in the batch, and in all earlier ones."""

    def add(self, module: Module, only: Sequence[str]) -> Selection:
        oversized, own = module.oversized(), 0
        with self._run.timed(self._prepare.name):
            prepared = self._prepare.run(module.without(oversized), self._setup)
        selection = Selection(module, prepared, _running(self._setup), self._setup.linking)
        for symbol in [*oversized, *prepared.functions]:
            if only and display_name(symbol) not in only:
                continue
            try:
                if symbol in oversized:
                    raise oversized[symbol]
                value = self._through(self._front, (prepared, symbol))
                with self._run.timed(self._front[-1].name):
                    sizes = {region: len(region.dag) for region in value} if self._middle else {}
            except Exception as error:
                selection.refuse(symbol, self._run.refusal(error))
                continue
            if not self._middle:
                selection.printed[display_name(symbol)] = value
            function = _Waiting(selection, symbol, len(sizes))
            for region, size in sizes.items():
                fullness = max((self._size + size) / _BATCH, (own + size) / _OF_ONE_MODULE)
                if fullness > self._run.jobs:
                    self._done += self._size
                    self.flush()
                    own = 0
                    if self._done > _OF_ONE_MODULE:  # Before that, there is little garbage.
                        release_memory()
                self._batch[region] = function
                self._size, own = self._size + size, own + size
        return selection

    def flush(self) -> None:
        if not self._batch:
            return
        batch, regions = self._batch, list(self._batch)
        self._batch, self._size = {}, 0
        if self._run.jobs > 1:
            outcomes = in_processes(self._decide, regions, self._setup.machine, self._run.jobs)
        else:
            outcomes = self._decide(regions)
        for function, outcome in zip(batch.values(), outcomes, strict=True):
            function.done.append(outcome)
            if len(function.done) == function.regions:
                self._finish(function)
                self._run.on_function()

    def _through(self, stages: Sequence[Stage], value: Any, function: Planned | None = None) -> Any:
        for stage in stages:
            with self._run.timed(stage.name), self._run.guard(function):
                value = stage.run(value, self._setup)
        return value

    def _decide(self, regions: Sequence[Region]) -> Iterator[_Done | Unsupported]:
        """After a fault in the batch's stage, the batch is halved to find the region."""
        shared, *own = self._middle
        try:
            saturated = self._through([shared], regions)[::-1]
        except Exception as error:
            refusal, half = self._run.refusal(error), len(regions) // 2
            if half:
                yield from self._decide(regions[:half])
                yield from self._decide(regions[half:])
            else:
                yield refusal
            return
        for region in regions:
            before, seconds = defaultdict(float, self._run.seconds), saturated[-1].graph.seconds
            try:
                value = self._through(own, saturated.pop(), region.function)
            except Exception as error:
                yield self._run.refusal(error)
                continue
            spent = {s.name: self._run.seconds[s.name] - before[s.name] for s in own}
            yield _Done(value, {shared.name: seconds, **spent})

    def _finish(self, function: _Waiting) -> None:
        selection, symbol, parts = function.selection, function.symbol, list[_Done]()
        try:
            for outcome in function.done:
                if isinstance(outcome, Unsupported):
                    raise outcome
                parts.append(outcome)
            result = self._through(self._back, [part.value for part in parts])
        except Exception as error:
            selection.refuse(symbol, self._run.refusal(error))
            return
        finally:
            function.done.clear()
        if isinstance(result, Selected):
            seconds = {name: sum(p.seconds[name] for p in parts) for name in parts[0].seconds}
            selection.outcomes[symbol] = replace(result, seconds=seconds)
        else:
            selection.printed[display_name(symbol)] = result
