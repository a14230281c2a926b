"""Equations between sums in one form. A solver is slow to see that two adders agree."""

from collections import Counter

from ..smt.circuit import Circuit
from ..smt.gates import Gate, cone, ones

_MOST_TERMS = 64


def _terms(a: Gate, b: Gate) -> Counter[Gate]:
    """The coefficient of each addend of `a - b`."""
    pending, found = [(a, 1), (b, -1)], Counter[Gate]()
    for gate, factor in pending:
        if gate.kind in ("add", "sub") and len(pending) < _MOST_TERMS:
            pending += zip(
                gate.args, (factor, factor if gate.kind == "add" else -factor), strict=True
            )
        elif gate.kind == "mul" and gate.args[1].value is not None:
            pending.append((gate.args[0], factor * gate.args[1].data))
        else:
            found[gate] += factor
    return found


def _equation(c: Circuit, a: Gate, b: Gate) -> Gate:
    width, terms = a.width, _terms(a, b)
    constant = sum(gate.data * factor for gate, factor in terms.items() if gate.value is not None)
    kept = [g for g, factor in terms.items() if g.value is None and factor & ones(width)]
    kept.sort(key=lambda gate: gate.index)
    sign = -1 if kept and terms[kept[0]] >> width - 1 & 1 else 1
    total = c.const(0, width)
    for gate in kept:
        total = c.gate("add", total, c.gate("mul", gate, c.const(sign * terms[gate], width)))
    return c.equals(total, -sign * constant)


def normalized(c: Circuit, bit: Gate) -> Gate:
    made: dict[Gate, Gate] = {}
    for gate in cone([bit]):
        args = [made[a] for a in gate.args]
        is_linear = gate.kind == "eq" and any(a.kind in ("add", "sub") for a in args)
        made[gate] = _equation(c, *args) if is_linear else c.like(gate, args)
    return made[bit]
