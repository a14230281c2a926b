"""A claim about one half float, proved by trying every one.

Its other variables are open choices. Each must either have no bearing on the claim, as a NaN's
payload, or reach it through a gate with a few values, as the error of an estimate.
"""

from collections.abc import Callable
from itertools import product

from .circuit import Circuit
from .evaluation import compile_gates
from .gates import Gate, cone, variables
from .solver import Query

_BITS, _FEW, _EFFORT = 16, 3, 300_000


def _values(c: Circuit, gate: Gate) -> list[Gate]:
    """All that a gate can have, or none if they are many."""
    found: list[Gate] = []
    while len(found) <= _FEW:
        model = Query(c.all(c.invert(c.gate("eq", gate, x)) for x in found)).solve(_EFFORT)
        if not isinstance(model, dict):
            return found if model is False else []
        given = {v: c.const(model.get(v, 0), v.width) for v in variables([gate])}
        found += c.rebuild([gate], given)
    return []


def is_impossible(c: Circuit, bit: Gate, never: Callable[[Gate], bool]) -> bool:
    """`never` proves that a bit cannot be 1, with arithmetic on floats as unknown functions."""
    half, *choices = variables([bit]) or [bit]
    if half.width != _BITS or half.kind != "var":
        return False
    gates, few = cone([bit]), {}
    for choice in choices:
        last = [gate for gate in gates if variables([gate]) == [choice]][-1]
        if last.width > 1 and (values := _values(c, last)):
            few[last] = values
    if len(few) > 1:
        return False
    cases = (dict(zip(few, values, strict=True)) for values in product(*few.values()))
    either = c.any([c.rebuild([bit], case)[0] for case in cases])
    (fixed,) = c.rebuild([either], {choice: c.const(0, choice.width) for choice in choices})
    if not never(c.all([either, c.invert(fixed)])):
        return False
    run = compile_gates([half], [fixed])
    return not any(run(value)[0] for value in range(1 << _BITS))
