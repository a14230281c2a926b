"""Counterexamples for people: shrunk inputs, and the values on the way to each side's result."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..ir import core
from ..ir.ieee import to_float
from ..ir.term import Term, postorder, show
from ..ir.types import f16, f32, f64
from ..smt.circuit import Circuit
from ..smt.expand import Contents
from ..smt.gates import Gate, variables
from ..smt.solver import Model
from .claim import Claim
from .prove import constants, refutes

_MOST_STEPS = 400


def shrink(claim: Claim, model: Model) -> Model:
    return shrunk(model, partial(refutes, claim))


def shrunk(model: Model, fails: Callable[[Model], bool]) -> Model:
    """Make values small and then clear single bits, for as long as the inputs still fail."""
    least = {variable: min(value, 1) for variable, value in model.items()}
    model, steps = least if fails(least) else model, 0
    for variable in sorted(model, key=lambda v: v.index):
        bits = (~(1 << i) for i in reversed(range(model[variable].bit_length())))
        for mask in (0, 1, 15, 255, *bits):
            smaller = {**model, variable: model[variable] & mask}
            if smaller != model and steps < _MOST_STEPS:
                steps += 1
                model = smaller if fails(smaller) else model
    return model


def value_of(c: Circuit, gate: Gate, model: Model) -> int:
    known = constants(c, {v: model.get(v, 0) for v in variables([gate])})
    return int(c.rebuild([gate], known)[0].data)


def describe(claim: Claim, model: Model) -> list[str]:
    c, rewrite = claim.circuit, claim.rewrite

    value = partial(value_of, c, model=model)

    def line(term: Term) -> str:
        name, held = show(term, 2), claim.values[term]
        if isinstance(held, Contents):
            cells = sorted({(value(at), value(byte)) for at, byte in held.reads.items()})
            return f"  {name} = {{{', '.join(f'{at:#x}: {byte:#04x}' for at, byte in cells)}}}"
        if term.type.is_memory:
            return f"  {name}"
        number = f" ({to_float(value(held), term.type)})" if term.type in (f16, f32, f64) else ""
        return f"  {name} = {value(held):#x}{number}"

    terms = postorder([rewrite.lhs, rewrite.rhs, *rewrite.when])
    inputs = [t for t in terms if t.value is None and (not t.args or t.op.operation in core.FACTS)]
    lines = ["inputs", *map(line, inputs)]
    for title, side in (("pattern", rewrite.lhs), ("replacement", rewrite.rhs)):
        lines += [title, *(line(t) for t in postorder([side]) if t.args or t is side)]
    if rewrite.lhs.type.is_memory or any(t.args and t.op.written is not None for t in terms):
        differing = [(value(a), value(b)) for a, b in claim.results if value(a) != value(b)]
        lines += [f"the pattern leaves {a:#x}, the replacement {b:#x}" for a, b in differing[:4]]
    lines += dict.fromkeys(
        f"the replacement {what}" for what, bit in claim.duties if not value(bit)
    )
    sides = [gate for pair in claim.pairs for gate in pair]
    if claim.expander.choices.keys() & set(variables(sides)):
        some = "no resolution of the pattern matches" if claim.choices else "all must agree"
        lines.append(f"open operations are shown with one of their results; {some}")
    return lines
