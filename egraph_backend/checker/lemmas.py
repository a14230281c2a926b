"""True facts that are added to a question, since the solver does not find them by itself.

It does find that a quotient by a constant is a product and a shift. It does not find that the
multiples of a divisor are those numbers which its inverse makes small, nor that a product with a
reciprocal is a quotient, and it takes a product of floats as an unknown function.
"""

from collections.abc import Iterator
from itertools import combinations

from ..ir import ieee
from ..ir.multiples import by_inverse
from ..ir.theorems import Natural, Power, Statement, Theorem
from ..smt.circuit import Circuit
from ..smt.gates import Gate, cone, ones
from ..verify.citations import instance, is_proved


def lemmas(c: Circuit, bit: Gate) -> Iterator[Gate]:
    gates = cone([bit])
    for find in (_multiples, _reciprocals, _signs):
        yield from find(c, gates)


def _multiples(c: Circuit, gates: list[Gate]) -> Iterator[Gate]:
    """For each remainder by a constant whose inverse the question multiplies by."""
    by_constant = [gate for gate in gates if gate.args[1:] and gate.args[1].value]
    factors = {gate.args[1].value for gate in by_constant if gate.kind == "mul"}
    for gate in (gate for gate in by_constant if gate.kind == "urem"):
        (a, d), width = gate.args, gate.width
        twos = (d.data & -d.data).bit_length() - 1
        inverse = pow(d.data >> twos, -1, 1 << width)
        if inverse in factors and is_proved(by_inverse):
            numbers = d.data >> twos, inverse, ones(width), twos, width
            yield instance(c, by_inverse, [a, d, *(c.const(n, width) for n in numbers)])


@Theorem
def _by_reciprocal(a: Natural, d: Natural, m: Natural, half: Power, word: Power) -> Statement:
    """For a divisor of half a word, a quotient is the high word of a product with `m`."""
    q, product = a // d, (a + 1) * m
    given = [a < half, d > 0, d < half, word.eq(half * half), m.eq((word - 1) // d)]
    steps = [q * d <= a, a + 1 <= (q + 1) * d, m * d < word, word <= m * d + d]
    steps += [product <= (q + 1) * d * m, (q + 1) * d * m < (q + 1) * word]
    steps += [(a + 1) * d <= half * d, half * d <= word, (a + 1) * word <= (a + 1) * (m * d + d)]
    steps += [q * d * word <= a * word, q * word * d <= product * d, q * word <= product]
    return Statement(given, (product // word).eq(q), steps)


def _reciprocals(c: Circuit, gates: list[Gate]) -> Iterator[Gate]:
    """For each quotient of words, if the question also divides the greatest number of 64 bits."""
    quotients = [
        gate for gate in gates if gate.kind in ("udiv", "urem") and gate.args[1].value is None
    ]
    if not any(q.args[0].value == ones(64) for q in quotients) or not is_proved(_by_reciprocal):
        return
    for gate in (q for q in quotients if q.width <= 32):
        a, d = (c.resize(x, 64) for x in gate.args)
        m, quotient = c.gate("udiv", c.const(-1, 64), d), c.gate("udiv", *gate.args)
        product = c.gate("mul", c.resize(c.gate("add", a, c.const(1, 64)), 128), c.resize(m, 128))
        holds = c.gate("eq", c.slice(product, 64, 64), c.resize(quotient, 64))
        yield c.any([c.equals(d, 0), holds])
        if gate.kind == "urem":
            whole = c.gate("mul", quotient, gate.args[1])
            yield c.gate("eq", gate, c.gate("sub", gate.args[0], whole))


def _signs(c: Circuit, gates: list[Gate]) -> Iterator[Gate]:
    """A sign may move from one factor to the other, or to their product."""

    def size(x: Gate) -> Gate:
        return c.slice(x, 0, x.width - 1)

    kinds = ieee.IEEE_MUL, ieee.IEEE_FMA
    products = [gate for gate in gates if gate.kind == "ieee" and gate.data.op.operation in kinds]
    for x, y in combinations(products[-8:], 2):
        if x.data.op is not y.data.op:
            continue
        orders = (zip(x.args[:2], order, strict=True) for order in (y.args[:2], y.args[1::-1]))
        alike = c.any(c.all(c.gate("eq", size(a), size(b)) for a, b in pairs) for pairs in orders)
        signs = (c.gate("xor", c.sign(z.args[0]), c.sign(z.args[1])) for z in (x, y))
        flips = c.gate("xor", *signs)
        if x.args[2:]:
            alike = c.all([alike, c.invert(flips), c.gate("eq", x.args[2], y.args[2])])
        is_nan = c.equals(x, ieee.quiet_nan(x.data.op.type))
        sign = c.gate("xor", c.sign(x), c.all([flips, c.invert(is_nan)]))
        yield c.implies(alike, c.gate("eq", y, c.concat([size(x), sign])))


def exact_quotient(c: Circuit, a: Gate, divisor: int, *, signed: bool) -> Gate:
    """That of a multiple: less its factors of two, times the inverse of the divisor's odd part."""
    twos = (divisor & -divisor).bit_length() - 1
    shifted = c.gate("ashr" if signed else "lshr", a, c.const(twos, a.width))
    return c.gate("mul", shifted, c.const(pow(divisor >> twos, -1, 1 << a.width), a.width))
