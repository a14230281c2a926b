"""The pipeline. Each stage is a function that returns a new value and leaves its input alone."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from ..emit.listing import function_listing
from ..emit.mir import function_mir
from ..emit.passes import machine_passes
from ..errors import Unsupported
from ..extract import needs_every_choice
from ..extract.greedy import greedy
from ..frontend.llvm.module import Module
from ..ir.function import Function
from ..ir.printer import function_text
from ..isel.choices import Choices
from ..isel.cover import cover
from ..isel.joining import Scheduled, joined
from ..isel.legal_dag import legal_dag
from ..isel.places import Placed
from ..isel.results import Selected
from ..lower.planner import plan_regions
from ..lower.region import Region
from ..machine.code import MachineFunction, MachinePass
from ..machine.costs import weight
from ..passes import Pass
from ..rewrite.egraph.graph import Graph
from . import printing
from .setup import Setup

_Pass = TypeVar("_Pass", Pass, MachinePass)


class Unit(Enum):
    """What a stage works on at a time."""

    MODULE = auto()
    FUNCTION = auto()
    """After the stages of regions, it gets a list with the value of each of its regions."""
    BATCH = auto()
    """A list of regions, of any functions."""
    REGION = auto()


class Stage(NamedTuple):
    name: str
    unit: Unit
    run: Callable[[Any, Setup], Any]
    show: Callable[[Any], str]
    """A function as the stage leaves it."""


class Saturated(NamedTuple):
    region: Region
    graph: Graph


class Joined(NamedTuple):
    function: Selected
    finish: Callable[[MachineFunction], None]


def prepare(module: Module, setup: Setup) -> Module:
    """Run those of LLVM's passes that only reshape control flow, loops or memory."""
    return module.prepared(setup.target.prepare)


def read(place: tuple[Module, str], setup: Setup) -> Function:
    module, symbol = place
    return module.function(symbol)


def run_passes(function: Function, setup: Setup) -> Function:
    for each in _until(setup.last_pass, setup.target.pipeline):
        function = each.run(function)
    return function


def plan(function: Function, setup: Setup) -> list[Region]:
    lowering = setup.target.lowering(function, setup.target, setup.linking)
    return plan_regions(lowering, setup.catalogs[0], by_block=setup.scope == "block")


def rewrite(regions: Sequence[Region], setup: Setup) -> list[Saturated]:
    """A `Phased` strategy keeps only the cheapest legal DAG after each phase but the last."""
    *phases, last = setup.catalogs
    start, regions = time.perf_counter(), list(regions)
    for catalog in phases:
        graphs = setup.saturate([region.dag for region in regions], catalog, setup.budget)
        for i, (region, graph) in enumerate(zip(regions, graphs, strict=True)):
            with suppress(Unsupported):  # A target's pattern may yet implement it.
                regions[i] = region.rewritten(legal_dag(region, graph, phases[0], greedy)[0])
    earlier = time.perf_counter() - start
    graphs = setup.saturate([region.dag for region in regions], last, setup.budget)
    size = sum(graph.size for graph in graphs)
    for graph in graphs if phases and size else ():
        graph.seconds += earlier * graph.size / size
    return list(map(Saturated, regions, graphs))


def match(saturated: Saturated, setup: Setup) -> Placed:
    """Find the instructions that can compute each class, and the blocks that may run them."""
    region, graph = saturated
    cost = setup.cost_for(region.function.code.source)
    every = needs_every_choice(setup.strategy)
    choices = Choices(region, graph, setup.target, setup.operand_table(cost), every=every)
    return Placed(choices, {each: weight(cost, each.frequency) for each in region.plans})


def extract(placed: Placed, setup: Setup) -> Scheduled:
    """Choose among them, and order the chosen ones. An order that fails strikes a choice out."""
    traces = setup.footprints and len(setup.catalogs) == 1  # Earlier phases leave no graph.
    return Scheduled(cover(placed, setup.strategy), keep=setup.keep, traces=traces)


def join(regions: Sequence[Scheduled], setup: Setup) -> Joined:
    return Joined(joined(regions), regions[0].region.function.finish)


def run_machine_passes(given: Joined, setup: Setup) -> Selected:
    code = given.function.code.copy()
    for each in _until(setup.last_pass, machine_passes(setup.target, given.finish)):
        each.edit(code)
    return replace(given.function, code=code)


def mir(function: Selected, setup: Setup) -> str:
    return function_mir(function, setup.target)


def _joined_text(given: Joined) -> str:
    return function_listing(given.function)


def _until(last: str | None, passes: Sequence[_Pass]) -> Iterator[_Pass]:
    for each in passes:
        yield each
        if each.name == last:
            return


# fmt: off
STAGES = (
    Stage("prepare",        Unit.MODULE,   prepare,            printing.ir_text),
    Stage("read",           Unit.FUNCTION, read,               function_text),
    Stage("passes",         Unit.FUNCTION, run_passes,         function_text),
    Stage("plan",           Unit.FUNCTION, plan,               printing.plan_text),
    Stage("rewrite",        Unit.BATCH,    rewrite,            printing.egraph_text),
    Stage("match",          Unit.REGION,   match,              printing.problem_text),
    Stage("extract",        Unit.REGION,   extract,            printing.picks_text),
    Stage("join",           Unit.FUNCTION, join,               _joined_text),
    Stage("machine-passes", Unit.FUNCTION, run_machine_passes, function_listing),
    Stage("mir",            Unit.FUNCTION, mir,                str),
)
# fmt: on


def between(first: str, last: str) -> Sequence[Stage]:
    """A stretch of the table, with both ends."""
    names = [stage.name for stage in STAGES]
    return STAGES[names.index(first) : names.index(last) + 1]


def through(stages: Sequence[Stage], value: Any, setup: Setup) -> Any:
    """Take one function through some stages, by itself. Raises `Unsupported`."""
    for stage in stages:
        if stage.unit is Unit.REGION:
            value = [stage.run(each, setup) for each in value]
        else:
            value = stage.run(value, setup)
    return value
