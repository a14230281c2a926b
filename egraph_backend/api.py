"""The functions that do from Python what the commands do."""

from collections.abc import Sequence
from pathlib import Path

from .extract import Strategy
from .frontend.module import Module
from .machine.costs import CostModel
from .machine.target import Target, find
from .rewrite import RuleSet
from .selection import Selection, Selector


def load(path: str | Path, target: str | Target) -> Module:
    """Read LLVM IR, as text or bitcode, for a CPU."""
    return Module.read(path, find(target).dialect)


def parse(text: str, target: str | Target, name: str = "<string>") -> Module:
    """Read LLVM IR from a string."""
    return Module.parse(text.encode(), name, find(target).dialect)


def select(
    source: Module | str | Path,
    target: str | Target,
    *,
    strategy: str | Strategy = "greedy",
    cost: str | CostModel | None = None,
    rules: RuleSet | None = None,
    functions: Sequence[str] = (),
    pic: bool = False,
) -> Selection:
    """Select a module, or the file at a path. `rules` are added to those of the target."""
    target = find(target)
    module = source if isinstance(source, Module) else load(source, target)
    every = target.rules + (rules or ())
    selector = Selector(target, strategy=strategy, cost=cost, rules=every, pic=pic)
    return selector.select([module], functions)[0]
