"""The functions that do from Python what the commands do.

The prover is imported only when it is needed, since z3 is slow to load.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import RuleError
from .extract import Strategy
from .frontend.module import Module
from .machine.costs import CostModel
from .machine.target import Target, find
from .rewrite import Rule, RuleSet
from .selection import Selection, Selector

# A package binds its name in its parent when it is first imported, which would hide `verify` below.
import_module(".verify", __package__)

if TYPE_CHECKING:
    from .verify.check.validate import Checked
    from .verify.family import Verdict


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
    trust_rules: bool = False,
    functions: Sequence[str] = (),
    pic: bool = False,
) -> Selection:
    """Select a module, or the file at a path.

    `rules` are added to those of the target. A wrong one is refused, unless they are trusted.
    """
    target = find(target)
    if rules and not trust_rules:
        refuse_wrong(rules, target, "pass trust_rules=True")
    module = source if isinstance(source, Module) else load(source, target)
    every = target.rules + (rules or ())
    selector = Selector(target, strategy=strategy, cost=cost, rules=every, pic=pic)
    return selector.select([module], functions)[0]


def verify(
    rules: Iterable[Rule] | Rule | str | Path | None = None,
    target: str | Target | None = None,
    *,
    quick: bool = False,
) -> list[Verdict]:
    """A verdict for each of these rules, of those in a file, or of all that are installed."""
    from .verify.family import verify_rule
    from .verify.suite import installed_rules, scope_of

    if isinstance(rules, str | Path):
        rules = RuleSet.read(rules)
    every = installed_rules(target) if rules is None else rules
    scope = scope_of(target, quick=quick)
    return [verify_rule(rule, scope) for rule in ([every] if isinstance(every, Rule) else every)]


def refuse_wrong(rules: RuleSet, target: Target, way_round: str) -> None:
    """Try the rules that the target does not have, at a few types."""
    own = set(target.rules)
    for verdict in verify([rule for rule in rules if rule not in own], target, quick=True):
        if verdict.verdict == "refuted":
            head = f"{verdict.location}: the rule {verdict.rule} is wrong; to insist, {way_round}"
            raise RuleError("\n    ".join([head, *verdict.counterexample]))


def check(selection: Selection) -> list[Checked]:
    """For each function of a selection, whether its machine code does what its IR says."""
    from .verify.check.validate import check_selection

    return check_selection(selection)
