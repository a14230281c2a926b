"""The whole way from modules to machine functions."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from .errors import Unsupported, UsageError
from .extract import STRATEGIES, Extraction, Strategy
from .frontend.module import Module, display_name
from .ir.function import Function
from .machine.choices import Choices
from .machine.code import MachineFunction, Register
from .machine.costs import CostModel
from .machine.cover import cover
from .machine.finish import finish
from .machine.lowering import Linking, Lowering
from .machine.schedule import Schedule
from .machine.target import Target, find
from .rewrite import RuleSet
from .rewrite.catalog import Catalog
from .rewrite.engine import Budget, Dag, saturate
from .rewrite.graph import Graph

_Part = TypeVar("_Part")

_BATCH = 12_000
"""Terms in one run of egglog. Each run declares its rules anew, and a large one is slow to scan."""


@dataclass(frozen=True)
class BlockSelection:
    """How one block was selected."""

    choices: Choices
    extraction: Extraction
    schedule: Schedule


@dataclass
class Selected:
    name: str
    code: MachineFunction
    cost: float
    optimal: bool
    """Whether no cheaper selection exists in the e-graph."""
    nodes: int
    stop: str
    """Why rewriting ended: `saturated`, or the first limit of `Budget` that struck in a block."""
    blocks: list[BlockSelection] = field(default_factory=list, repr=False)
    """Kept only if the `Selector` was asked to."""


@dataclass
class Refused:
    name: str
    reason: str
    file: str
    line: int | None = None
    text: str | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        source = f"\n    {self.text}" if self.text else ""
        return f"{place}: cannot select {self.name}: {self.reason}{source}"


@dataclass
class Selection:
    """The outcome for one module."""

    source: Module
    module: Module
    """As the target has prepared it."""
    target: Target
    linking: Linking
    outcomes: dict[str, Selected | Refused] = field(default_factory=dict)
    """By symbol, in the module's order."""

    @property
    def functions(self) -> list[Selected]:
        return [o for o in self.outcomes.values() if isinstance(o, Selected)]

    @property
    def refused(self) -> list[Refused]:
        return [o for o in self.outcomes.values() if isinstance(o, Refused)]

    def __getitem__(self, name: str) -> Selected:
        """The function of this name. Raises `Unsupported` if it was refused."""
        outcome = {outcome.name: outcome for outcome in self.outcomes.values()}[name]
        if isinstance(outcome, Refused):
            raise Unsupported(str(outcome))
        return outcome


@dataclass
class _Job:
    selection: Selection
    symbol: str
    lowering: Lowering
    dags: list[Dag]


class Selector:
    """A target with rules, a strategy and a cost model. Reusing one saves building its rules."""

    def __init__(
        self,
        target: str | Target,
        *,
        strategy: str | Strategy = "greedy",
        cost: str | CostModel | None = None,
        rules: RuleSet | None = None,
        budget: Budget | None = None,
        pic: bool = False,
        keep: bool = False,
    ) -> None:
        """`rules` replaces the target's rules. With `keep`, each result holds its e-graphs."""
        self.target = find(target)
        costs = self.target.costs
        self.strategy: Strategy = _named("strategy", strategy, STRATEGIES)
        self.cost: CostModel = _named("cost model", cost or next(iter(costs)), costs)
        self.rules = self.target.rules if rules is None else rules
        self.budget, self.linking, self.keep = budget or Budget(), Linking(pic), keep
        self.seconds: dict[str, float] = defaultdict(float)
        """The time spent so far in each phase."""

    @cached_property
    def _catalog(self) -> Catalog:
        enabled = RuleSet(rule for rule in self.rules if self.target.has(rule.needs))
        return Catalog(enabled, self.target.legal)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - start

    def select(self, modules: Sequence[Module], only: Sequence[str] = ()) -> list[Selection]:
        """Select each function of each module, or those named in `only`."""
        selections, batch, size = [], [], 0
        for module in modules:
            with self.phase("read"):
                prepared = self.target.prepare(module.with_control_flow(self.target.legal.divides))
            selection = Selection(module, prepared, self.target, self.linking)
            selections.append(selection)
            for symbol in selection.module.functions:
                if (not only or display_name(symbol) in only) and (
                    job := self._plan(selection, symbol)
                ):
                    batch.append(job)
                    size += sum(map(len, job.dags))
                if size > _BATCH:
                    self._run(batch)
                    batch, size = [], 0
        self._run(batch)
        for selection in selections:
            order = (s for s in selection.module.functions if s in selection.outcomes)
            selection.outcomes = {symbol: selection.outcomes[symbol] for symbol in order}
        return selections

    def select_function(self, function: Function) -> Selected:
        """Select a function that belongs to no module. Raises `Unsupported`."""
        lowering = self._lower(function)
        graphs = saturate([plan.dag() for plan in lowering.plans], self._catalog, self.budget)
        return self._cover(lowering, graphs)

    def _lower(self, function: Function) -> Lowering:
        with self.phase("lower"):
            lowering = self.target.lowering(function, self.target, self.linking)
            lowering.run()
        return lowering

    def _plan(self, selection: Selection, symbol: str) -> _Job | None:
        with _refusal(selection, symbol):
            with self.phase("read"):
                function = selection.module.function(symbol)
            lowering = self._lower(function)
            with self.phase("lower"):
                return _Job(selection, symbol, lowering, [plan.dag() for plan in lowering.plans])
        return None

    def _run(self, batch: list[_Job]) -> None:
        dags = [dag for job in batch for dag in job.dags]
        with self.phase("rewrite"):
            graphs = saturate(dags, self._catalog, self.budget)[::-1] if dags else []
        for job in batch:
            own = [graphs.pop() for _ in job.dags]
            with _refusal(job.selection, job.symbol):
                job.selection.outcomes[job.symbol] = self._cover(job.lowering, own)

    def _cover(self, lowering: Lowering, graphs: list[Graph]) -> Selected:
        blocks = []
        registers: dict[Register, Register] = {}
        for plan, graph in zip(lowering.plans, graphs, strict=True):
            with self.phase("match"):
                choices = Choices(plan, graph, self.target, self.cost)
            with self.phase("extract"):
                extraction, schedule = cover(choices, self.strategy)
            plan.block.lines = schedule.lines
            registers.update(schedule.registers)
            blocks.append(BlockSelection(choices, extraction, schedule))
        finish(lowering.code, registers)
        lowering.finish()
        return Selected(
            display_name(lowering.function.symbol.name),
            lowering.code,
            cost=sum(block.extraction.cost for block in blocks),
            optimal=all(block.extraction.optimal for block in blocks),
            nodes=sum(graph.size for graph in graphs),
            stop=stop_reason(graphs),
            blocks=blocks if self.keep else [],
        )


def stop_reason(graphs: Sequence[Graph]) -> str:
    return next((graph.stop for graph in graphs if graph.stop != "saturated"), "saturated")


@contextmanager
def _refusal(selection: Selection, symbol: str) -> Iterator[None]:
    try:
        yield
    except Unsupported as error:
        line, text = selection.module.locate(symbol, error.position)
        name, file = display_name(symbol), selection.source.name
        selection.outcomes[symbol] = Refused(name, str(error), file, line, text)


def _named(what: str, given: str | _Part, known: Mapping[str, _Part]) -> _Part:
    if not isinstance(given, str):
        return given
    if given not in known:
        raise UsageError(f"unknown {what} {given!r}; the known ones are {', '.join(known)}")
    return known[given]
