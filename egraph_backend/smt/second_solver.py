"""cvc5, as a second solver for the same queries."""

from __future__ import annotations

import re
import time
from typing import Any

from ..errors import ToolError
from .abstraction import abstract, is_hard
from .circuit import Circuit
from .decide import BLINK, Answer, Ladder, cases
from .gates import Gate, cone
from .solver import Query

_STEPS = 1000
"""Of effort, for a millisecond. cvc5's own count of steps does not bound its search."""
_CASES = 4
"""All cases of a query together get so many times its own time."""


def _cvc5() -> Any:
    try:
        import cvc5
    except ImportError:
        raise ToolError("--solver cvc5 needs `pip install egsel[cvc5]`") from None
    return cvc5


def _solve(query: Query, effort: int, *, as_integers: bool = False) -> Answer:
    cvc5, text = _cvc5(), query.text
    is_plain = not (as_integers or "forall" in text or "to_fp" in text)
    options = {"tlimit-per": str(effort // _STEPS), "produce-models": "true", "fp-exp": "true"}
    options |= {"incremental": "false", "solve-bv-as-int": "sum" if as_integers else "off"}
    solver = cvc5.Solver(cvc5.TermManager())
    for name, value in options.items():
        solver.setOption(name, value)
    parser = cvc5.InputParser(solver)

    def say(commands: str) -> str:
        parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, commands, "claim")
        said = ""
        while not (command := parser.nextCommand()).isNull():
            said += command.invoke(solver, parser.getSymbolManager())
        return said

    try:
        answer = say(f"(set-logic {'QF_BV' if is_plain else 'ALL'}){text}(check-sat)").strip()
        if answer != "sat":
            return False if answer == "unsat" else None
        values = say(f"(get-value ({' '.join(query.names)}))") if query.names else ""
    except RuntimeError:
        return None
    numbers = (int(bits, 2) for bits in re.findall(r"#b([01]+)", values))
    return dict(zip(query.variables, numbers, strict=True))


def _whole(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    return _solve(Query(c.all([given, bit]), standard=True), effort)


def _abstractly(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    both = c.all([given, bit])
    if not any(map(is_hard, cone([both]))):
        return None
    return False if _solve(Query(abstract(c, both)), effort) is False else None


def _over_integers(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    kinds = {gate.kind for gate in cone([bit])}
    if effort <= BLINK or "ieee" in kinds or kinds.isdisjoint(("mul", "udiv", "urem")):
        return None
    query = Query(c.all([given, bit]), standard=True)
    return False if _solve(query, effort // 4, as_integers=True) is False else None


def _by_cases(c: Circuit, given: Gate, bit: Gate, effort: int) -> Answer:
    def never(other: Gate) -> bool:
        return _whole(c, c.true, other, effort) is False

    ladder, answer = Ladder(effort // 2, (_whole, _abstractly, _over_integers)), None
    end = time.process_time() + _CASES * effort / _STEPS / 1000
    for rest, one in cases(c, given, bit, never) if effort > BLINK else ():
        if time.process_time() > end or ladder.satisfy(c, rest, one, tries=0) is not False:
            return None
        answer = False
    return answer


class SecondLadder(Ladder):
    """Each `False` that it gives is cvc5's."""

    def __init__(self, effort: int) -> None:
        _cvc5()
        super().__init__(effort, (_whole, _abstractly, _by_cases, _over_integers))

    def solve(self, query: Query) -> Answer:
        return _solve(Query(query.root, query.every, standard=True), self.effort)

    def satisfy(self, c: Circuit, given: Gate, bit: Gate, tries: int = 0) -> Answer:
        return super().satisfy(c, given, bit, tries=0)
