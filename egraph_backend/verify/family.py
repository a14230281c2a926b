"""The verdict on a family of rules: the worst among its members."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby

from ..conveniences import Top
from ..errors import RuleError
from ..ir.types import Type
from ..rewrite import Rule
from ..rewrite.equation import Rewrite
from ..rewrite.rule import Instance
from ..smt.decide import EFFORT, GLANCE, Ladder, satisfy
from ..smt.second_solver import SecondLadder
from ..smt.solver import restart
from . import stated, store
from .claim import Claim
from .content import content
from .counterexample import describe, shrink
from .limit import OutOfTime, limited
from .members import Members, Scope, members
from .prove import TRIES, Outcome, judge

VERDICTS = ("proved", "tested", "unknown", "vacuous", "refuted")
"""From best to worst."""

SECONDS = 100
"""Of processor time, for one family of a user's."""

_FEWER_TRIES = 300


@dataclass(frozen=True)
class Verdict:
    rule: str
    verdict: str
    instances: int = 0
    types: str = ""
    """The types at which every member is proved."""
    reason: str = ""
    counterexample: list[str] = field(default_factory=list)
    location: str = ""

    @property
    def is_accepted(self) -> bool:
        return self.verdict in ("proved", "tested")

    def __str__(self) -> str:
        detail = "; ".join(filter(None, [self.types, self.reason]))
        place = [] if self.is_accepted else [f"at {self.location}"]
        head = f"{self.verdict:8} {self.rule:36} {detail}".rstrip()
        return "\n    ".join([head, *place, *self.counterexample])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return Top.conveniences.html(self)


def _subject(instance: Instance) -> Type:
    """The type that a member is about: the widest that its pattern's root takes or gives."""
    op = instance.rewrite.lhs.op
    found = [op.operands[-1]] if op.type.is_memory else [op.type]
    if not op.operands[0].is_memory:
        found += op.operands
    return max(found, key=lambda t: t.bits)


_NO_MEMBER = "it returns no `Rewrite` at any type or target; an equation with `==` is none"


def _summary(types: Iterable[Type]) -> str:
    ordered = sorted(
        types, key=lambda t: (t.lanes > 0, not t.is_int, t.kind.value, t.width, t.lanes)
    )
    runs = groupby(enumerate(ordered), lambda p: p[1].width - p[0] if p[1].is_int else p[1])
    spans = [[t for _, t in run] for _, run in runs]
    return " ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)


def _ordinary_first(instance: Instance) -> tuple[bool, int]:
    """Narrow members are quickest, but a counterexample reads best at the width of a byte."""
    t = _subject(instance)
    return t.bits != 8, t.bits


def _judge(
    rule: Rule,
    instances: Members,
    ladder: Ladder,
    judge: Callable[[Rewrite, Ladder, int], tuple[Claim, Outcome]] = judge,
) -> Verdict:
    restart()
    verdict = Verdict(rule.name, "proved", len(instances))
    is_met = False
    open_types: set[Type] = set()
    for instance in sorted(instances.values(), key=_ordinary_first):
        claim, outcome = judge(instance.rewrite, ladder, _FEWER_TRIES if open_types else TRIES)
        if outcome.model is not None:
            lines = [str(instance.rewrite), *describe(claim, shrink(claim, outcome.model))]
            return replace(verdict, verdict="refuted", reason=str(instance), counterexample=lines)
        if outcome.verdict != "proved":
            ladder.give_up()  # The verdict is lost, and wider members are harder still.
            open_types.add(_subject(instance))
            if VERDICTS.index(outcome.verdict) > VERDICTS.index(verdict.verdict):
                why = f"the solver gave up on {instance}"
                verdict = replace(verdict, verdict=outcome.verdict, reason=why)
        c = claim.circuit
        is_met = (
            is_met or outcome.verdict == "tested" or type(satisfy(c, c.true, claim.guard)) is dict
        )
    if not is_met:
        why = "no guard can be met" if instances else _NO_MEMBER
        return replace(verdict, verdict="vacuous", reason=why)
    types = set(map(_subject, instances.values())) - open_types
    if (partly := types & instances.sampled) and not verdict.reason:
        why = (
            f"at {_summary(partly)} for drawn attributes, and for each other when it is first used"
        )
        verdict = replace(verdict, reason=why)
    return replace(verdict, types=_summary(types - partly))


def _cached(rule: Rule, instances: Members, effort: int) -> Verdict:
    """Only proofs are kept: the other verdicts also depend on code that computes constants."""
    key = " ".join(content(instance.rewrite) for instance in instances.values())
    if text := store.recall(key):
        return replace(Verdict(**json.loads(text)), rule=rule.name)
    verdict = _judge(rule, instances, Ladder(effort))
    if verdict.verdict == "proved":
        store.remember(key, json.dumps(asdict(verdict)))
    return verdict


def verify_rule(rule: Rule, scope: Scope, *, use_cache: bool = True, solver: str = "z3") -> Verdict:
    seconds = SECONDS // 10 if scope.quick else SECONDS
    try:
        with limited(seconds * (20 if rule.is_installed else 1), f"proving {rule.name}"):
            instances = members(rule, scope)
            effort = GLANCE if rule.unproved else EFFORT // 10 if scope.quick else EFFORT
            if solver == "cvc5":
                verdict = _judge(rule, instances, SecondLadder(effort), stated.judge)
            elif use_cache:
                verdict = _cached(rule, instances, effort)
            else:
                verdict = _judge(rule, instances, Ladder(effort))
    except (RuleError, TypeError) as error:
        verdict = Verdict(rule.name, "unknown", reason=str(error))
    except OutOfTime:
        verdict = Verdict(rule.name, "unknown", reason=f"no verdict within {seconds} seconds")
    if verdict.verdict == "tested" and rule.unproved:
        verdict = replace(verdict, reason=rule.unproved)
    return replace(verdict, location=rule.location)
