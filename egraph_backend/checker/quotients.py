"""What a theorem on whole numbers adds to a question about division by a constant.

The solver finds by itself that a quotient is a product and a shift. It does not find that the
multiples of a divisor are those numbers which its inverse makes small.
"""

from collections.abc import Iterator

from ..ir.multiples import by_inverse
from ..smt.circuit import Circuit, Gate, cone, ones
from ..verify.citations import instance, is_proved


def lemmas(c: Circuit, bit: Gate) -> Iterator[Gate]:
    """For each remainder by a constant whose inverse the question multiplies by."""
    by_constant = [gate for gate in cone([bit]) if gate.args[1:] and gate.args[1].value]
    factors = {gate.args[1].value for gate in by_constant if gate.kind == "mul"}
    for gate in (gate for gate in by_constant if gate.kind == "urem"):
        (a, d), width = gate.args, gate.width
        twos = (d.data & -d.data).bit_length() - 1
        inverse = pow(d.data >> twos, -1, 1 << width)
        if inverse in factors and is_proved(by_inverse):
            numbers = d.data >> twos, inverse, ones(width), twos, width
            yield instance(c, by_inverse, [a, d, *(c.const(n, width) for n in numbers)])


def exact_quotient(c: Circuit, a: Gate, divisor: int, *, signed: bool) -> Gate:
    """That of a multiple: less its factors of two, times the inverse of the divisor's odd part."""
    twos = (divisor & -divisor).bit_length() - 1
    shifted = c.gate("ashr" if signed else "lshr", a, c.const(twos, a.width))
    return c.gate("mul", shifted, c.const(pow(divisor >> twos, -1, 1 << a.width), a.width))
