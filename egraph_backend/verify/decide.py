"""Whether a bit of a circuit can be 1, by the cheapest means that tells."""

from __future__ import annotations

from random import Random

from .abstraction import abstract, is_hard
from .circuit import Circuit, Gate, cone, variables
from .samples import Sampler
from .smt import Model, Query

GLANCE = 300_000
EFFORT = 20_000_000
"""In z3's steps, of which it takes a few million a second."""


def conjuncts(bit: Gate) -> list[Gate]:
    found, pending = [], [bit]
    while pending:
        gate = pending.pop()
        if gate.kind == "and":
            pending += gate.args
        elif gate.value != 1:
            found.append(gate)
    return found[::-1]


def relevant(c: Circuit, given: Gate, bit: Gate) -> Gate:
    """Those parts of `given` that share a variable with the bit, or with such a part."""
    rest = {part: set(variables([part])) for part in conjuncts(given)}
    used, kept = set(variables([bit])) if rest else set(), []
    while found := [part for part, own in rest.items() if own & used or not own]:
        kept += found
        used.update(*(rest.pop(part) for part in found))
    return c.all(kept)


def satisfy(c: Circuit, given: Gate, bit: Gate, effort: int = EFFORT) -> Model | bool | None:
    """Values under which both hold, False if there are none, or None if that stays unknown."""
    both = c.all([given, bit])
    if both.value is not None:
        return {} if both.value else False
    gates = cone([both])
    is_easy = not any(map(is_hard, gates))
    found = Query(both if is_easy else abstract(c, both)).solve(min(GLANCE, effort))
    if found is False or is_easy and found is not None:
        return found
    sampler = Sampler(given, bit)
    trials = sampler.every() if sampler.is_small else sampler.some(Random(0), 100, None)
    if (model := next((model for model, holds in trials if holds), None)) is not None:
        return model
    if sampler.is_small:
        return False
    if found is None and not is_easy and Query(abstract(c, both)).solve(effort) is False:
        return False
    return Query(both).solve(effort)
