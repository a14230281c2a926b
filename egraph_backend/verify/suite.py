"""Which rules a run verifies, and the workers that do it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from ..driver.workers import in_workers
from ..errors import UsageError
from ..machine.target import Target, cpus, find
from ..rewrite import Rule, RuleSet
from .family import Verdict, verify_rule
from .members import Scope
from .obligations import obligations
from .pairs.rule import Pair


def chosen_targets(cpu: str | Target | None) -> list[Target]:
    return [find(each) for each in ([cpu] if cpu else cpus())]


def scope_of(cpu: str | Target | None, *, quick: bool = False) -> Scope:
    others = [target.legal for target in chosen_targets(None)] if cpu else []
    targets = chosen_targets(cpu)
    scope = Scope.of([target.legal for target in targets], others, quick=quick)
    return replace(scope, targets=tuple(targets))


def installed_rules(cpu: str | Target | None) -> list[Rule]:
    """The rules and obligations of one CPU or of all. Two targets may use one name."""
    targets = chosen_targets(cpu)
    own = {rule: None for target in targets for rule in target.rules if target.has(rule.needs)}
    return [*own, *obligations(targets)]


@dataclass(frozen=True)
class Suite:
    """A run, in a form that can be sent to a worker."""

    file: str | None = None
    cpu: str | None = None
    globs: tuple[str, ...] = ()
    quick: bool = False
    use_cache: bool = True
    solver: str = "z3"

    @cache  # noqa: B019
    def rules(self) -> list[Rule]:
        every = list(RuleSet.read(self.file)) if self.file else installed_rules(self.cpu)
        for glob in self.globs:
            if not RuleSet(every).matching(glob):
                raise UsageError(f"no rule or group matches {glob!r}; see `egsel rules`")
        return [rule for rule in every if RuleSet([rule]).matching(*self.globs or "*")]

    @cache  # noqa: B019
    def scope(self) -> Scope:
        return scope_of(self.cpu, quick=self.quick)

    def run(self, jobs: int) -> Iterator[Verdict]:
        self.scope()
        batches = [[index] for index in range(len(self.rules()))]
        return in_workers(partial(_work, self), batches, jobs, partial(_crashed, self))


def _verdict(rule: Rule, scope: Scope, *, use_cache: bool = True, solver: str = "z3") -> Verdict:
    if not isinstance(rule, Pair):
        return verify_rule(rule, scope, use_cache=use_cache, solver=solver)
    if solver != "z3":
        raise UsageError("only z3 judges pairs")
    return rule.verdict(quick=scope.quick, use_cache=use_cache)


def _work(suite: Suite, indices: Sequence[int]) -> list[Verdict]:
    rules, scope = suite.rules(), suite.scope()
    return [
        _verdict(rules[i], scope, use_cache=suite.use_cache, solver=suite.solver) for i in indices
    ]


def _crashed(suite: Suite, index: int) -> Verdict:
    rule = suite.rules()[index]
    return Verdict(rule.name, "unknown", reason="the solver aborted", location=rule.location)


def verdicts(
    rules: Iterable[Rule] | Rule | str | Path | None,
    target: str | Target | None,
    *,
    quick: bool = False,
    solver: str = "z3",
) -> list[Verdict]:
    """In this process: for these rules, those in a file, or all that are installed."""
    if solver not in ("z3", "cvc5"):
        raise UsageError(f"unknown solver {solver!r}; the known ones are z3, cvc5")
    if isinstance(rules, str | Path):
        rules = RuleSet.read(rules)
    every = installed_rules(target) if rules is None else rules
    scope = scope_of(target, quick=quick)
    every = [every] if isinstance(every, Rule) else every
    return [_verdict(rule, scope, solver=solver) for rule in every]
