"""The whole way from modules to machine functions."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property

from .decided import BlockSelection, Decided, figures
from .errors import EgselError, Unsupported, UsageError, describe_fault
from .extract import STRATEGIES, Strategy
from .extract.greedy import greedy
from .extract.macro import macro
from .extract.phased import Phased, RuleFilter
from .frontend.module import Module, display_name
from .ir.function import Function
from .machine.choices import Choices
from .machine.code import MachineFunction, Register
from .machine.costs import CostModel, weight
from .machine.cover import cover
from .machine.finish import finish
from .machine.legal_dag import legal_dag
from .machine.lowering import Linking, Lowering
from .machine.places import Placed
from .machine.region import Region
from .machine.supply import Supplier
from .machine.target import Target, find
from .plugins import named
from .rewrite import RuleSet
from .rewrite.catalog import Catalog
from .rewrite.engine import Budget, saturate
from .rewrite.graph import Graph
from .rewrite.rule import Instance
from .services import rendered

_BATCH = 10_000
"""Terms in one run of egglog. A run declares its rules anew, but a large one takes more memory."""
SCOPES = ("function", "block")


@dataclass
class Selected:
    name: str
    code: MachineFunction
    cost: float
    optimal: bool
    """Whether no cheaper selection exists in the e-graph."""
    nodes: int
    stop: str
    """Why rewriting ended: `saturated`, or the first limit of `Budget` that struck."""
    blocks: list[BlockSelection] = field(default_factory=list, repr=False)
    """Kept only if the `Selector` was asked to."""
    bound: float | None = None
    """A lower bound on the cost, if the strategy proves one."""
    seconds: dict[str, float] = field(default_factory=dict, repr=False)
    """By phase. A batch's time in rewriting is shared out by the size of each e-graph."""

    promised: list[tuple[int, Instance]] = field(default_factory=list, repr=False)
    """The rules that used a promise of the IR, each with the position of that instruction."""
    limit: str | None = None
    """The limit of the strategy that ended its search, if one did."""

    def __repr__(self) -> str:
        return rendered("function_listing", self).rstrip()

    def _repr_html_(self) -> str:
        return rendered("function_html", self)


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

    def refuse(self, symbol: str, error: Unsupported) -> None:
        module = self.module if symbol in self.module.functions else self.source
        line, text = module.locate(symbol, error.position)
        name, file = display_name(symbol), self.source.name
        self.outcomes[symbol] = Refused(name, str(error), file, line, text)

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.outcomes.values()))

    def _repr_html_(self) -> str:
        return rendered("selection_html", self)


@dataclass(eq=False)
class Planned:
    """A function that waits for its regions."""

    selection: Selection
    symbol: str
    lowering: Lowering
    outcomes: list[Decided | Unsupported] = field(default_factory=list)


@dataclass(eq=False)
class Job:
    """A region that waits for its batch."""

    function: Planned
    region: Region

    @property
    def size(self) -> int:
        return len(self.region.dag)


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
        scope: str = "function",
    ) -> None:
        """`rules` replaces the target's rules. With `keep`, each result holds its e-graphs.

        `scope` says what shares an e-graph: a `function`, or only a `block`.
        """
        if scope not in SCOPES:
            raise UsageError(f"unknown scope {scope!r}; the known ones are {', '.join(SCOPES)}")
        self.scope = scope
        self.target = find(target)
        costs = self.target.costs
        self.strategy: Strategy = named("strategy", strategy, STRATEGIES)
        self.cost: CostModel = named("cost model", cost or next(iter(costs)), costs)
        self._small = (
            costs.get("size", self.cost)
            if cost is None and self.cost is costs.get("speed")
            else self.cost
        )
        """For the functions that are marked to be kept small."""
        self._suppliers: dict[CostModel, Supplier] = {}
        self.rules = self.target.rules if rules is None else rules
        self.budget, self.linking, self.keep = budget or Budget(), Linking(pic), keep
        self.seconds: dict[str, float] = defaultdict(float)
        """The time spent so far in each phase."""
        self.on_function: Callable[[], object] = lambda: None
        """Called when a function is done, as for a progress bar."""
        self.contains_faults = False
        """Whether a fault in egsel or a plug-in only refuses the function that met it."""

    @cached_property
    def catalogs(self) -> list[Catalog]:
        """The rules of each phase. Only a `Phased` strategy has more than one."""
        if isinstance(self.strategy, Phased):
            return list(map(self._catalog, self.strategy.phases))
        return [self._catalog(lambda rule, is_pattern: True)]

    def cost_for(self, function: Function) -> CostModel:
        return self._small if function.attributes.keys() & {"optsize", "minsize"} else self.cost

    def _supplier(self, cost: CostModel) -> Supplier:
        if cost not in self._suppliers:
            self._suppliers[cost] = Supplier(self.target.matcher, cost)
        return self._suppliers[cost]

    def _catalog(self, keep: RuleFilter) -> Catalog:
        patterns, has = {rule.name for rule in self.target.patterns}, self.target.has
        kept = (
            rule for rule in self.rules if has(rule.needs) and keep(rule, rule.name in patterns)
        )
        return Catalog(RuleSet(kept), self.target.legal)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - start

    def select(self, modules: Sequence[Module], only: Sequence[str] = ()) -> list[Selection]:
        """Select each function of each module, or those named in `only`."""
        selections, batch, size = [], list[Job](), 0
        for module in modules:
            with self.phase("read"):
                oversized = module.oversized()
                prepared = module.without(oversized).prepared(self.target.prepare)
            selection = Selection(module, prepared, self.target, self.linking)
            selections.append(selection)
            for symbol in [*oversized, *prepared.functions]:
                if only and display_name(symbol) not in only:
                    continue
                jobs = []
                with self._refusal(selection, symbol):
                    if symbol in oversized:
                        raise oversized[symbol]
                    with self.phase("read"):
                        function = prepared.function(symbol)
                    jobs = [(job, job.size) for job in self._start(selection, symbol, function)]
                for job, terms in jobs:
                    if size + terms > self._batch_limit():
                        self._run(batch)
                        batch, size = [], 0
                    batch.append(job)
                    size += terms
        self._run(batch)
        for selection in selections:
            order, outcomes = (*selection.source.functions, *selection.outcomes), selection.outcomes
            selection.outcomes = {s: outcomes[s] for s in order if s in outcomes}
        return selections

    def select_function(self, function: Function) -> Selected:
        """Select a function that belongs to no module. Raises `Unsupported`."""
        lowering = self.lower(function)
        pairs = zip(lowering.regions, self._rewrite(lowering.regions), strict=True)
        return self._joined(lowering, [self._cover(lowering, *pair) for pair in pairs])

    def lower(self, function: Function) -> Lowering:
        """Run the passes, and plan each block."""
        with self.phase("lower"):
            for each in self.target.pipeline:
                function = each.run(function)
            lowering = self.target.lowering(function, self.target, self.linking)
            lowering.by_block = self.scope == "block"
            lowering.catalog = self.catalogs[0]
            lowering.run()
        return lowering

    def _is_contained(self, error: Exception) -> bool:
        return self.contains_faults and not isinstance(error, EgselError)

    def _as_refusal(self, error: Exception) -> Unsupported:
        if isinstance(error, Unsupported):
            return error
        if not self._is_contained(error):
            raise error
        return Unsupported(describe_fault(error))

    @contextmanager
    def _refusal(self, selection: Selection, symbol: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            selection.refuse(symbol, self._as_refusal(error))

    def _start(self, selection: Selection, symbol: str, function: Function) -> list[Job]:
        planned = Planned(selection, symbol, self.lower(function))
        return [Job(planned, region) for region in planned.lowering.regions]

    def _rewrite(self, regions: Sequence[Region]) -> list[Graph]:
        graphs: list[Graph] = []
        with self.phase("rewrite"):
            for catalog in self.catalogs if regions else ():
                for region, graph in zip(regions, graphs, strict=False):
                    with suppress(Unsupported):  # A target's pattern may yet implement it.
                        region.commit(legal_dag(region, graph, self.catalogs[0], greedy)[0])
                graphs = saturate([region.dag for region in regions], catalog, self.budget)
        return graphs

    def _batch_limit(self) -> int:
        return _BATCH

    def _run(self, batch: list[Job]) -> None:
        for job, outcome in zip(batch, self._decide(batch), strict=True):
            job.function.outcomes.append(outcome)
            if job.region is job.function.lowering.regions[-1]:
                self._finish(job.function)
                self.on_function()

    def _finish(self, function: Planned) -> None:
        with self._refusal(function.selection, function.symbol):
            regions = []
            for outcome in function.outcomes:
                if isinstance(outcome, Unsupported):
                    raise outcome
                regions.append(outcome)
            function.selection.outcomes[function.symbol] = self._joined(function.lowering, regions)

    def _decide(self, batch: list[Job]) -> Iterator[Decided | Unsupported]:
        start = time.perf_counter()
        try:
            graphs = self._rewrite([job.region for job in batch])[::-1]
        except Exception as error:
            if not self._is_contained(error):
                raise
            if len(batch) == 1:
                yield Unsupported(describe_fault(error))
            else:
                yield from self._decide(batch[: len(batch) // 2])
                yield from self._decide(batch[len(batch) // 2 :])
            return
        per_node = (time.perf_counter() - start) / max(sum(graph.size for graph in graphs), 1)
        for job in batch:
            before = self.seconds.copy()
            try:
                decided = self._cover(job.function.lowering, job.region, graphs.pop())
            except Exception as error:
                yield self._as_refusal(error)
                continue
            spent = {name: self.seconds[name] - before[name] for name in ("match", "extract")}
            decided.seconds = {"rewrite": per_node * decided.nodes, **spent}
            yield decided

    def _cover(self, lowering: Lowering, region: Region, graph: Graph) -> Decided:
        cost = self.cost_for(lowering.function)
        with self.phase("match"):
            weights = {plan: weight(cost, plan.frequency) for plan in region.plans}
            supplier, every = self._supplier(cost), self.strategy is macro
            choices = Placed(Choices(region, graph, self.target, supplier, every=every), weights)
        with self.phase("extract"):
            extraction, schedule = cover(choices, self.strategy)
        decided = Decided(extraction, graph)
        decided.lines = {plan.block: lines for plan, lines in schedule.blocks.items()}
        decided.registers = schedule.registers
        if self.keep:
            decided.kept = BlockSelection(choices, extraction, schedule)
        return decided

    def _joined(self, lowering: Lowering, regions: Sequence[Decided]) -> Selected:
        registers: dict[Register, Register] = {}
        for region in regions:
            registers |= region.registers
            for block, lines in region.lines.items():
                block.lines = lines
        finish(lowering.code, registers)
        lowering.finish()
        name = display_name(lowering.function.symbol.name)
        return Selected(name, lowering.code, promised=lowering.promised, **figures(regions))
