"""One side of a `diff`, and the cache that keeps the side before the change."""

from __future__ import annotations

import pickle
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

from ..driver import cache_files
from ..driver.batches import Run, select_modules
from ..driver.setup import Setup
from ..emit.listing import function_listing, instruction_count
from ..extract import STRATEGIES
from ..frontend.builder.module import DagModule
from ..frontend.llvm.module import Module
from ..frontend.names import display_name
from ..isel.results import Refused, Selected
from ..machine.target import cpus, find
from ..rewrite.egraph.reach import Footprint


class Side(NamedTuple):
    """A function under one set of rules.

    If it was refused, it has no figures and its code is the error.
    """

    instructions: float | None
    cost: float | None
    nodes: int | None
    code: list[str]

    @classmethod
    def of(cls, outcome: Selected | Refused) -> Side:
        if isinstance(outcome, Refused):
            return cls(None, None, None, [f"refused: {outcome.reason}"])
        code = function_listing(outcome).splitlines()[1:]
        return cls(instruction_count(outcome), outcome.cost, outcome.nodes, code)


class Entry(NamedTuple):
    side: Side
    footprints: list[Footprint]
    refusal: str | None


def entries(
    wanted: dict[Module, list[str]], setup: Setup, run: Run
) -> dict[tuple[Module, str], Entry]:
    """Select some functions of each module, by symbol."""
    modules = [module for module, symbols in wanted.items() if symbols]
    names = [[display_name(symbol) for symbol in wanted[module]] for module in modules]
    selections = select_modules(modules, dict(zip(modules, names, strict=True)), setup, run)
    return {
        (selection.source, symbol): Entry(Side.of(outcome), [], str(outcome))
        if isinstance(outcome, Refused)
        else Entry(Side.of(outcome), [] if outcome.limit else outcome.footprints, None)
        for selection in selections
        for symbol, outcome in selection.outcomes.items()
    }


def baseline(
    wanted: dict[Module, list[str]], setup: Setup, run: Run
) -> dict[tuple[Module, str], Entry]:
    """As `entries` with the target's own rules, but taken from the cache where it has them."""
    found: dict[tuple[Module, str], Entry] = {}
    keys = {module: _key(module, setup) for module in wanted}
    for module, key in keys.items():
        for symbol in wanted[module] if key else ():
            if data := cache_files.read(f"{key} {symbol}"):
                found[module, symbol] = pickle.loads(data)
    missing = {m: [s for s in symbols if (m, s) not in found] for m, symbols in wanted.items()}
    for (module, symbol), entry in entries(missing, replace(setup, footprints=True), run).items():
        found[module, symbol] = entry
        if keys[module] and entry.footprints:
            cache_files.write(f"{keys[module]} {symbol}", pickle.dumps(entry))
    return found


def _key(module: Module, setup: Setup) -> str | None:
    """A cache key of all that a selection depends on. None if the user's own code takes part."""
    target = setup.target
    strategy = [name for name, known in STRATEGIES.items() if known is setup.strategy]
    models = [
        [n for n, m in target.costs.items() if m is c] for c in (setup.cost, setup.small_cost)
    ]
    is_installed = target.name in cpus() and find(target.name) is target
    is_ours = target.lowering.__module__.startswith("egraph_backend.")
    is_ours &= all(rule.is_installed for rule in setup.rules)
    if not (is_installed and is_ours and strategy and all(models)) or isinstance(module, DagModule):
        return None
    text = blake2b(module.text.encode()).hexdigest()
    settings = target.name, strategy, models, setup.budget, setup.scope
    return f"{cache_files.program_digest()} {settings} {text}"
