"""The functions that do from Python what the commands do.

The prover is imported only when it is needed, since z3 is slow to load.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from .conveniences import Top
from .driver.batches import Run, select_modules
from .driver.inputs import read_input
from .driver.plugins import named
from .driver.setup import SCOPES, Setup
from .driver.stages import between, through
from .errors import RuleError, UsageError
from .extract import STRATEGIES, Strategy
from .frontend.builder.dag import Dag
from .frontend.builder.module import DagModule
from .frontend.llvm.binding import decode
from .frontend.llvm.module import Module
from .ir.function import Function
from .isel.results import Selected, Selection
from .machine.costs import CostModel
from .machine.cpu import Linking
from .machine.target import Target, find
from .rewrite import Rule, RuleSet
from .rewrite.egraph.engine import Budget
from .verify.gate import admits

if TYPE_CHECKING:
    from .checker.validate import Checked
    from .verify.family import Verdict

Source = Module | Dag | str | Path

_DUMP = re.compile(r'^[^;"\n]*?\b(?:t\d+|0x[0-9a-fA-F]+)[^\S\n]*:(?:[\w,]|[^\S\n])+=', re.M)
_Item = TypeVar("_Item")


class Verdicts(list[_Item]):
    """A list that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        return Top.conveniences.html(self)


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
        self.target, self.run = find(target), Run()
        costs = self.target.costs
        chosen: Strategy = named("strategy", strategy, STRATEGIES)
        model: CostModel = named("cost model", cost or next(iter(costs)), costs)
        is_default = cost is None and model is costs.get("speed")
        self.setup = Setup(
            target=self.target,
            rules=self.target.rules if rules is None else rules,
            gate=partial(admits, aligned=self.target.needs_alignment),
            strategy=chosen,
            cost=model,
            small_cost=costs.get("size", model) if is_default else model,
            budget=budget or Budget(),
            linking=Linking(pic),
            scope=scope,
            keep=keep,
        )

    def select(self, modules: Sequence[Module], only: Sequence[str] = ()) -> list[Selection]:
        """Select each function of each module, or those named in `only`."""
        return select_modules(modules, only, self.setup, self.run)

    def select_function(self, function: Function) -> Selected:
        """Select one function of the IR. Raises `Unsupported`."""
        selected: Selected = through(between("passes", "machine-passes"), function, self.setup)
        return selected


def read_module(data: bytes, name: str, target: Target) -> Module:
    """LLVM IR as text or bitcode, or a SelectionDAG dump."""
    text = decode(data, name)
    if text is None or not _DUMP.search(text):
        return Module.parse(data, name, target.dialect)
    from .frontend.dumps.reader import read_dags

    return DagModule(read_dags(text, name, target.dialect), name, target.dialect)


def load(path: str | Path, target: str | Target, cflags: str = "") -> Module:
    """Read a file for a CPU: LLVM IR as text or bitcode, a SelectionDAG dump, C, C++ or OpenCL.

    The last three need clang, which gets `-O2` and `cflags`.
    """
    data = read_input(path, find(target), shlex.split(cflags))
    return read_module(data, "<stdin>" if path == "-" else str(path), find(target))


def parse(text: str, target: str | Target, name: str = "<string>") -> Module:
    """Read LLVM IR or a SelectionDAG dump from a string."""
    return read_module(text.encode(), name, find(target))


def as_module(source: Source, target: Target) -> Module:
    if isinstance(source, str | Path):
        return load(source, target)
    if isinstance(source, Module):
        return source
    return DagModule({source.name: source}, "<dag>", target.dialect)


def as_modules(sources: Iterable[Source] | Source, target: Target) -> list[Module]:
    if isinstance(sources, Iterable) and not isinstance(sources, str):
        return [as_module(source, target) for source in sources]
    return [as_module(sources, target)]


def rules_for(
    target: Target, added: Iterable[Rule] | Rule | None, without: Sequence[str], *, trusted: bool
) -> RuleSet:
    """The target's rules, less those that fit a glob of `without`, and then the added ones."""
    own = RuleSet() + (added or ())
    if own and not trusted:
        refuse_wrong(own, target, "pass trust_rules=True")
    globs = [without] if isinstance(without, str) else without
    for glob in globs:
        if not target.rules.matching(glob):
            raise UsageError(f"no rule or group matches {glob!r}; see `egsel rules`")
    return target.rules.without(*globs) + (own.trusted() if trusted else own)


def select(
    source: Source,
    target: str | Target,
    *,
    strategy: str | Strategy = "greedy",
    cost: str | CostModel | None = None,
    rules: Iterable[Rule] | Rule | None = None,
    without: Sequence[str] = (),
    trust_rules: bool = False,
    functions: Sequence[str] = (),
    pic: bool = False,
) -> Selection:
    """Select a module, a `Dag`, or the file at a path.

    `rules` are added to those of the target. Unless they are trusted, a wrong one is refused, and
    none is used at a type where it has no verdict.
    `without` switches off the target's rules by name or group.
    """
    target = find(target)
    every = rules_for(target, rules, without, trusted=trust_rules)
    selector = Selector(target, strategy=strategy, cost=cost, rules=every, pic=pic)
    return selector.select([as_module(source, target)], functions)[0]


def verify(
    rules: Iterable[Rule] | Rule | str | Path | None = None,
    target: str | Target | None = None,
    *,
    quick: bool = False,
    solver: str = "z3",
) -> list[Verdict]:
    """A verdict for each of these rules, of those in a file, or of all that are installed."""
    from .verify.suite import verdicts

    return Verdicts(verdicts(rules, target, quick=quick, solver=solver))


def refuse_wrong(rules: RuleSet, target: Target, way_round: str) -> None:
    """Try the rules that the target does not have, at a few types."""
    own = set(target.rules)
    for verdict in verify([rule for rule in rules if rule not in own], target, quick=True):
        if verdict.verdict == "refuted":
            head = f"{verdict.location}: the rule {verdict.rule} is wrong; to insist, {way_round}"
            raise RuleError("\n    ".join([head, *verdict.counterexample]))


def check(selection: Selection) -> list[Checked]:
    """For each function of a selection, whether its machine code does what its IR says."""
    from .checker.validate import check_selection

    return Verdicts(check_selection(selection))
