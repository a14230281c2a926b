"""Claims as they are stated, for a second solver: our simplifier has no part in them."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations
from random import Random

from ..rewrite.equation import Refine, Rewrite
from ..smt.circuit import Circuit
from ..smt.decide import BLINK, Answer, Ladder
from ..smt.gates import Gate
from ..smt.solver import Query
from .claim import Claim, Goal
from .prove import Outcome, counterexamples, settle, trials
from .prove import judge as judge_with_z3


class Verbatim(Circuit):
    """It folds constants and follows wires. Every other gate stands as it is written."""

    def simplified(self, kind: str, args: tuple[Gate, ...]) -> Gate | None:
        if kind == "ite" and args[0].value is not None:
            return args[2 - args[0].value]
        return None

    def _slice(self, a: Gate, start: int, width: int) -> Gate:
        if a.kind in ("const", "slice", "concat"):
            return super()._slice(a, start, width)
        return self.raw("slice", width, (a,), start)


def _resolved_alike(claim: Claim) -> Gate:
    """An open operation gives one result for equal operands, as it does in one e-class."""
    c, lemmas = claim.circuit, []
    for (op, xs, a), (other, ys, b) in combinations(claim.expander.open_applications()[:40], 2):
        if op is other:
            orders = [ys, [ys[1], ys[0], *ys[2:]]] if op.commutes else [ys]
            same = (c.all(c.gate("eq", x, y) for x, y in zip(xs, zs, strict=True)) for zs in orders)
            lemmas.append(c.implies(c.any(same), c.gate("eq", a, b)))
    return c.all(lemmas)


def _goals(rewrite: Rewrite, *, apart: bool, alike: bool = True) -> list[Goal]:
    claim = Claim(rewrite, apart=apart, circuit=Verbatim())
    given = claim.guard
    if alike and not isinstance(rewrite, Refine):
        given = claim.circuit.all([given, _resolved_alike(claim)])
    goals = claim.goals() or [claim.goal(claim.pairs or [(given, given)])]
    return [replace(goal, given=given) for goal in goals]


def queries(rewrite: Rewrite, *, apart: bool) -> list[Query]:
    """None of these has a model if the rewrite is right."""
    found = map(counterexamples, _goals(rewrite, apart=apart))
    return [Query(query.root, query.every, standard=True) for query in found]


def _answer(goals: list[Goal], ladder: Ladder) -> Answer:
    answers = (settle(goal, ladder) for goal in goals)
    return next((answer for answer in answers if answer is not False), False)


def judge(rewrite: Rewrite, ladder: Ladder, tries: int) -> tuple[Claim, Outcome]:
    """The ladder alone proves. The inputs that are shown for a fault come from our own search."""
    answer = None
    if ladder.effort > BLINK:  # Otherwise the family's verdict is already lost.
        answer = _answer(_goals(rewrite, apart=False, alike=False), ladder)
    if isinstance(answer, dict):  # That plain form serves most claims, and is far smaller.
        answer = _answer(_goals(rewrite, apart=isinstance(rewrite, Refine)), ladder)
    claim = Claim(rewrite, apart=isinstance(rewrite, Refine))
    if answer is False:
        return claim, Outcome("proved")
    if answer is not None:
        claim, outcome = judge_with_z3(rewrite, Ladder(ladder.effort), tries)
        return claim, outcome if outcome.model is not None else Outcome("unknown")
    verdict = "unknown" if claim.goals() else "tested"
    for model, is_wrong in trials(claim, Random(0), tries):
        if is_wrong:
            return claim, Outcome("refuted", model)
        verdict = "tested"
    return claim, Outcome(verdict)
