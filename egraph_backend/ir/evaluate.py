"""The concrete evaluator. Values are Python integers, and memory states are `Memory` objects.

Where an operation is open, it gives the default that its meaning names.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from .operation import Evaluator, Operator
from .term import Term, postorder


@cache
def evaluator(op: Operator) -> Evaluator:
    """`op` as a function of its operands' values."""
    if op.meaning is None:
        if op.operation.python is None:
            raise TypeError(f"{op} has no value of its own")
        return op.operation.python(op)
    run = compile_terms(op.parameters, [op.meaning])
    return lambda *values: run(values)[0]


def compile_terms(
    inputs: Sequence[Term], outputs: Sequence[Term]
) -> Callable[[Sequence[Any]], list[Any]]:
    """A function from the values of `inputs` to those of `outputs`."""
    slots = {term: i for i, term in enumerate(inputs)}
    order = postorder(outputs, stop=slots)
    constants = [term for term in order if not term.args]
    inner = [term for term in order if term.args]
    for term in constants:
        if term.value is None:
            raise TypeError(f"{term} has no value")
    slots.update({term: i for i, term in enumerate(constants + inner, len(inputs))})
    fixed = [term.data for term in constants]
    steps = [(evaluator(term.op), [slots[a] for a in term.args]) for term in inner]
    results = [slots[term] for term in outputs]

    def run(given: Sequence[Any]) -> list[Any]:
        values = [*given, *fixed]
        for function, at in steps:
            if len(at) == 2:
                values.append(function(values[at[0]], values[at[1]]))
            else:
                values.append(function(*[values[i] for i in at]))
        return [values[i] for i in results]

    return run


def evaluate(term: Term, inputs: Mapping[Term, Any] | None = None) -> Any:
    given = inputs or {}
    return compile_terms(list(given), [term])(list(given.values()))[0]
