"""What a term costs with the present rules: it is selected as a function of its own."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..api import Selector
from ..frontend.builder.dag import Dag
from ..frontend.builder.module import DagModule
from ..ir.core import SELECT
from ..ir.term import Term, substitute
from ..ir.types import i1, integer
from ..isel.results import Selected
from .windows import Window

SAVING = 0.5
"""The least that counts as cheaper."""


class Price(NamedTuple):
    cost: float
    """In instructions, of which a slow one counts as several."""
    opcodes: tuple[str, ...] = ()


def _dag(name: str, term: Term, window: Window, word: int) -> Dag:
    dag, arguments = Dag(name), {}
    for v in window.variables:
        if v.type is i1:  # A condition is seldom a number: it comes from a comparison.
            number = dag.argument(str(v.data), integer(word), uniform=window.is_uniform)
            arguments[v] = number.eq(0)
            continue
        bits, is_signed = window.ranges.get(v, (None, False))
        arguments[v] = dag.argument(
            str(v.data), v.type, bits=bits, signed=is_signed, uniform=window.is_uniform
        )
    term = substitute(term, arguments)
    if term.type is i1:  # And it goes to a select or a branch.
        arms = (dag.argument(arm, integer(word), uniform=window.is_uniform) for arm in "pq")
        term = SELECT(term, *arms)
    return dag.ret(term)


def _price(outcome: object) -> Price:
    if not isinstance(outcome, Selected):
        return Price(math.inf)
    real = [line.instruction for line in outcome.code.instructions if line.instruction.count]
    return Price(sum(i.count + i.stall for i in real), tuple(i.opcode for i in real))


def prices(selector: Selector, terms: Sequence[tuple[Term, Window]]) -> list[Price]:
    """Each term is over the variables of its window."""
    if not terms:
        return []
    word = selector.target.legal.integers[-1]
    dags = {f"w{i}": _dag(f"w{i}", *pair, min(word, 32)) for i, pair in enumerate(terms)}
    (selection,) = selector.select([DagModule(dags, "<window>", selector.target.dialect)])
    return list(map(_price, selection.outcomes.values()))
