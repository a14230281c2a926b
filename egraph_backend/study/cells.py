"""The matrix of a study. A cell is one setting of every axis."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from ..driver.plugins import named
from ..errors import UsageError
from ..extract import STRATEGIES, Strategy
from ..machine.costs import CostModel
from ..machine.target import Target, cpus, find
from ..rewrite import RuleSet
from ..rewrite.egraph.engine import Budget

AXES = ("strategy", "cpu", "cost_model", "budget", "scope", "rule_set")
DEFAULT = "default"


@dataclass(frozen=True)
class Cell:
    label: str
    """That of its strategy."""
    strategy: str | Strategy
    target: str | Target
    cost: str | CostModel | None
    budget: Budget
    scope: str
    rule_set: str

    @property
    def is_baseline(self) -> bool:
        return isinstance(self.strategy, str) and self.strategy in find(self.target).baselines

    @property
    def is_portable(self) -> bool:
        """Whether it can be sent to a worker."""
        return all(isinstance(x, str) for x in (self.strategy, self.target, self.cost or ""))

    @property
    def group(self) -> Hashable:
        """Cells of one group have the same e-graphs, or differ from such a cell in their rules."""
        is_apart = self.is_baseline or hasattr(
            named("strategy", self.strategy, STRATEGIES), "phases"
        )
        return self.target, self.budget, self.scope, is_apart and self.label

    @cached_property
    def axes(self) -> dict[str, str]:
        target, usual = find(self.target), asdict(Budget())
        cost = self.cost or next(iter(target.costs))
        limits = (
            f"{k}={v:g}" for k, v in asdict(self.budget).items() if k == "nodes" or v != usual[k]
        )
        values = (
            self.label,
            cpu_label(self.target),
            getattr(cost, "__name__", str(cost)),
            ",".join(limits),
        )
        return dict(zip(AXES, (*values, self.scope, self.rule_set), strict=True))


def cpu_label(given: str | Target) -> str:
    """A variant of an installed CPU has its name, and so is told apart by where it comes from."""
    target = find(given)
    if target.name not in cpus() or find(target.name) is target:
        return target.name
    return f"{target.name} ({given if isinstance(given, str) else target.description})"


def listed(given: Any) -> list[Any]:
    """An axis may be given as one value, or as a list of them."""
    return list(dict.fromkeys(given)) if isinstance(given, list | tuple) else [given]


def matrix(
    strategies: Mapping[str, str | Strategy],
    targets: Any,
    costs: Any,
    budgets: Any,
    scopes: Any,
    rule_sets: Any,
) -> dict[str, Cell]:
    """By name: the strategy, and the values of the axes that vary. A baseline has only a CPU."""
    limits = listed(list(map(_budget, listed(budgets))))
    axes = [listed(targets), listed(costs) or [None], limits or [Budget()]]
    axes += [listed(scopes), listed(rule_sets) or [DEFAULT]]
    if not (strategies and all(axes)):
        raise UsageError("a study needs at least one strategy, CPU and scope")
    varying = [name for name, values in zip(AXES[1:], axes, strict=True) if len(values) > 1]
    cells: dict[str, Cell] = {}
    for values, label in product(product(*axes), strategies):
        cell = Cell(label, strategies[label], *values)
        shown = (cell.axes[axis] for axis in varying if axis == "cpu" or not cell.is_baseline)
        name = ", ".join([label, *shown])
        if cells.setdefault(name, cell).target is not cell.target or (
            cells[name] != cell and not cell.is_baseline
        ):
            raise UsageError(f"two settings are both named {name!r}")
    return cells


def _budget(given: Budget | str | None) -> Budget:
    if not isinstance(given, str) or given == DEFAULT:
        return given if isinstance(given, Budget) else Budget()
    budget, known = Budget(), asdict(Budget())
    for key, _, text in (item.strip().partition("=") for item in given.split(",")):
        if key not in known:
            raise UsageError(f"a budget has no {key!r}; write NAME=N with {', '.join(known)}")
        try:
            value: Any = float(text) if key == "growth" else int(text)
            if not value >= 0:
                raise ValueError
        except ValueError:
            raise UsageError(f"a budget's {key} must be a number from 0, not {text!r}") from None
        budget = replace(budget, **{key: value})
    return budget


def changes(rule_set: str) -> tuple[list[str], list[str]]:
    """The files that a rule set adds, and the globs that it switches off."""
    found: dict[str, list[str]] = {"with": [], "without": []}
    for item in rule_set.split(",") if rule_set != DEFAULT else ():
        key, _, value = item.strip().partition("=")
        if key not in found or not value:
            raise UsageError(f"a rule set is {DEFAULT}, with=FILE.py or without=GLOB, not {item!r}")
        found[key].append(value)
    return found["with"], found["without"]


def rules_of(target: Target, added: Iterable[str | RuleSet], without: Sequence[str]) -> RuleSet:
    every = sum((RuleSet.read(x) if isinstance(x, str) else x for x in added), target.rules)
    for glob in without:
        if not every.matching(glob):
            raise UsageError(f"no rule or group is named {glob!r}; `egsel rules` lists them")
    return every.without(*without)
