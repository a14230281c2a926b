"""Products, quotients and floating-point arithmetic as unknown functions.

Most claims only move such a gate about. Each becomes a variable, bound by a few true lemmas, and
the solver never sees its inside.
"""

from collections.abc import Iterator
from itertools import combinations, product

from ..ir import ieee
from .circuit import Circuit
from .gates import Gate, cone

HARD = frozenset(("mul", "udiv", "urem", "ieee", "call"))
_SWAPPED = (ieee.IEEE_ADD, ieee.IEEE_MUL, ieee.IEEE_FMA)
_MOST_PAIRS = 2000


def is_hard(gate: Gate) -> bool:
    return gate.kind in HARD and (gate.width > 4 or gate.kind in ("ieee", "call"))


def _bounds(c: Circuit, gate: Gate) -> Iterator[Gate]:
    if gate.kind in ("udiv", "urem"):
        a, b = gate.args
        small, zero = c.gate("ult", a, b), c.equals(b, 0)
        if gate.kind == "udiv":
            yield c.gate("ite", zero, c.equals(gate, -1), c.invert(c.gate("ult", a, gate)))
            yield c.implies(small, c.equals(gate, 0))
            yield c.implies(c.equals(b, 1), c.gate("eq", gate, a))
        else:
            yield c.gate("ite", c.any([zero, small]), c.gate("eq", gate, a), c.gate("ult", gate, b))
    elif gate.kind == "ieee" and gate.data.op.type.is_float:
        op, t = gate.data.op, gate.data.op.type
        typed = zip((gate, *gate.args), (t, *op.operands), strict=True)
        own, *others = (
            c.gate("ult", c.const(ieee.infinity(u), u.width - 1), c.slice(x, 0, u.width - 1))
            for x, u in typed
            if u.is_float
        )
        yield c.implies(c.any([own, *others]), c.equals(gate, ieee.quiet_nan(t)))
        if op.operation in (ieee.IEEE_CONVERT, ieee.IEEE_ROUND, ieee.IEEE_SCALE):
            yield c.implies(own, c.any(others))


def _congruence(c: Circuit, x: Gate, y: Gate) -> Gate:
    """Equal operands give equal results: a product's low bits, or a quotient at either width."""
    if x.kind in ("udiv", "urem"):
        width = max(x.width, y.width)
        same = [c.gate("eq", c.resize(a, width), c.resize(b, width)) for a, b in _pairs(x, y)]
        holds = c.all([*same[1:], c.invert(c.equals(x.args[1], 0))])
        return c.implies(holds, same[0])
    width = min(x.width, y.width)

    def equal(a: Gate, b: Gate) -> Gate:
        if x.kind == "mul":  # A simplified slice would be a new product.
            a, b = (v if v.width == width else c.raw("slice", width, (v,), 0) for v in (a, b))
        wide = max(a.width, b.width)
        return c.gate("eq", c.resize(a, wide, signed=True), c.resize(b, wide, signed=True))

    orders = [y.args]
    if x.kind == "mul" or x.kind == "ieee" and x.data.op.operation in _SWAPPED:
        orders.append((y.args[1], y.args[0], *y.args[2:]))
    return c.implies(c.any(c.all(map(equal, x.args, order)) for order in orders), equal(x, y))


def _family(gate: Gate) -> object:
    """Gates of one family are one function, whatever the width of an integer operand."""
    if gate.kind == "ieee" and gate.data.op.operands[0].is_int:
        return gate.data.op.type
    return gate.kind, gate.data


def _pairs(x: Gate, y: Gate) -> Iterator[tuple[Gate, Gate]]:
    return zip((x, *x.args), (y, *y.args), strict=True)


def with_equal_calls(c: Circuit, bit: Gate) -> Gate:
    """Add that equal operands give equal results. A solver takes each call for a free variable."""
    calls = combinations((gate for gate in cone([bit]) if gate.kind == "call"), 2)
    alike = [(x, y) for x, y in calls if _family(x) == _family(y)]
    return c.all([bit, *(_congruence(c, x, y) for x, y in alike[:_MOST_PAIRS])])


def abstract(c: Circuit, bit: Gate) -> Gate:
    """A bit without hard gates that can be 1 if this one can."""
    hard = [gate for gate in cone([bit]) if is_hard(gate)]
    lemmas = [lemma for gate in hard for lemma in _bounds(c, gate)]
    small = [gate for gate in cone([bit]) if gate.kind == "mul" and not is_hard(gate)]
    pairs = [*combinations(hard, 2), *product(small, hard)]
    alike = [(x, y) for x, y in pairs if _family(x) == _family(y)]
    lemmas += [_congruence(c, x, y) for x, y in alike[:_MOST_PAIRS]]
    whole = c.all([bit, *lemmas])
    unknown = {gate: c.var(gate.kind, gate.width) for gate in cone([whole]) if is_hard(gate)}
    return c.rebuild([whole], unknown)[0]
