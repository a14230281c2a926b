"""Claims as they are stated, for a second solver: neither our simplifier nor our methods help."""

from __future__ import annotations

from itertools import combinations
from random import Random
from typing import Any

from ..errors import ToolError
from ..rewrite.rule import Refine, Rewrite
from .circuit import Circuit, Gate
from .claim import Claim
from .decide import BLINK, Ladder
from .prove import Outcome, trials
from .prove import judge as judge_with_z3
from .smt import Query

_MILLISECONDS = 2000
"""For one query in a quick run. cvc5's count of steps does not bound its search."""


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


def queries(rewrite: Rewrite, *, apart: bool) -> list[Query]:
    """None of these has a model if the rewrite is right."""
    claim = Claim(rewrite, apart=apart, circuit=Verbatim())
    c, given = claim.circuit, claim.guard
    if not isinstance(rewrite, Refine):
        given = c.all([given, _resolved_alike(claim)])
    goals = claim.goals() or [claim.goal(claim.pairs or [(given, given)])]
    differences = ((c.invert(c.gate("eq", g.left, g.right)), g.choices) for g in goals)
    return [Query(c.all([given, bit]), choices, standard=True) for bit, choices in differences]


def _cvc5() -> Any:
    try:
        import cvc5
    except ImportError:
        raise ToolError("--solver cvc5 needs `pip install egsel[cvc5]`") from None
    return cvc5


def _solve(text: str, milliseconds: int, options: dict[str, str]) -> str:
    cvc5 = _cvc5()
    terms = cvc5.TermManager()
    solver = cvc5.Solver(terms)
    for name, value in {"tlimit-per": str(milliseconds), "incremental": "false", **options}.items():
        solver.setOption(name, value)
    parser = cvc5.InputParser(solver)
    is_plain = "forall" not in text and "to_fp" not in text and "solve-bv-as-int" not in options
    logic = "QF_BV" if is_plain else "ALL"
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, f"(set-logic {logic}){text}", "claim")
    try:
        while not (command := parser.nextCommand()).isNull():
            command.invoke(solver, parser.getSymbolManager())
        result = solver.checkSat()
    except RuntimeError:
        return "unknown"
    return "unsat" if result.isUnsat() else "sat" if result.isSat() else "unknown"


def _answer(rewrite: Rewrite, milliseconds: int, *, apart: bool) -> str:
    for text in dict.fromkeys(query.text for query in queries(rewrite, apart=apart)):
        answer = _solve(text, milliseconds // 2, {"fp-exp": "true"})
        if answer == "unknown" and "to_fp" not in text and "forall" not in text:
            answer = _solve(text, milliseconds // 2, {"solve-bv-as-int": "sum"})
        if answer != "unsat":
            return answer
    return "unsat"


def judge(rewrite: Rewrite, ladder: Ladder, tries: int) -> tuple[Claim, Outcome]:
    """cvc5 alone proves. The inputs that are shown for a fault come from our own search."""
    milliseconds = _MILLISECONDS * max(ladder.effort // 2_000_000, 1)
    answer = "unknown"
    if ladder.effort > BLINK:  # Otherwise the family's verdict is already lost.
        answer = _answer(rewrite, milliseconds, apart=False)
    if answer == "sat" and isinstance(rewrite, Refine):
        answer = _answer(rewrite, milliseconds, apart=True)
    claim = Claim(rewrite, apart=isinstance(rewrite, Refine))
    if answer == "unsat":
        return claim, Outcome("proved")
    if answer == "sat":
        claim, outcome = judge_with_z3(rewrite, ladder, tries)
        return claim, outcome if outcome.model is not None else Outcome("unknown")
    verdict = "unknown" if claim.goals() else "tested"
    for model, is_wrong in trials(claim, Random(0), tries):
        if is_wrong:
            return claim, Outcome("refuted", model)
        verdict = "tested"
    return claim, Outcome(verdict)
