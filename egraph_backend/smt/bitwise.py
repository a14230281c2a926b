"""Shifts by unknown amounts, one bit at a time.

Two values differ if they do at some position. Following that one position back through the shifts
leaves sums of small indices where there were whole shifters.
"""

from itertools import combinations

from .circuit import Circuit
from .gates import Gate, cone

SHIFTS = ("shl", "lshr", "ashr")


class _Tracer:
    def __init__(self, c: Circuit, size: int) -> None:
        self.c, self.size = c, size
        self._bits: dict[tuple[Gate, Gate], Gate] = {}
        self.reads: dict[Gate, list[tuple[Gate, Gate]]] = {}
        """For each gate that is not followed, the positions at which it is read."""

    def number(self, value: int) -> Gate:
        return self.c.const(value, self.size)

    def bit(self, gate: Gate, at: Gate) -> Gate:
        """The bit at a position, if that is within the width."""
        if (gate, at) not in self._bits:
            self._bits[gate, at] = self._follow(gate, at)
        return self._bits[gate, at]

    def _follow(self, gate: Gate, at: Gate) -> Gate:
        c, kind, args = self.c, gate.kind, gate.args
        if gate.width == 1:
            return gate
        if kind == "fill":
            return args[0]
        if gate.value is not None and gate.value in (0, (1 << gate.width) - 1):
            return c.const(gate.value, 1)
        if kind in ("and", "or", "xor"):
            return c.gate(kind, *(self.bit(a, at) for a in args))
        if kind == "ite":
            return c.gate(kind, args[0], *(self.bit(a, at) for a in args[1:]))
        if kind == "slice":
            return self.bit(args[0], c.gate("add", at, self.number(gate.data)))
        if kind == "concat" and len(args) <= 4:
            result, start = c.false, 0
            for part in args:
                own = self.bit(part, c.gate("sub", at, self.number(start)))
                result = c.gate("ite", c.gate("ult", at, self.number(start)), result, own)
                start += part.width
            return result
        if kind in SHIFTS:
            inside = c.gate("ult", args[1], c.const(gate.width, gate.width))
            origin = c.gate("sub" if kind == "shl" else "add", at, c.resize(args[1], self.size))
            inside = c.all([inside, c.gate("ult", origin, self.number(gate.width))])
            outside = c.sign(args[0]) if kind == "ashr" else c.false
            return c.gate("ite", inside, self.bit(args[0], origin), outside)
        width = max(gate.width, self.size)
        read = c.slice(c.gate("lshr", c.resize(gate, width), c.resize(at, width)), 0, 1)
        self.reads.setdefault(gate, []).append((at, read))
        return read


def at_one_position(c: Circuit, bit: Gate) -> Gate | None:
    """For a bit that says that two values differ, one that can be 1 just if it can."""
    if bit.kind != "xor" or bit.args[0].kind != "eq" or bit.args[1] is not c.true:
        return None
    a, b = bit.args[0].args
    gates = cone([a, b])
    if not any(gate.kind in SHIFTS for gate in gates):
        return None
    tracer = _Tracer(c, max(gate.width for gate in gates).bit_length() + 1)
    at = c.var("position", tracer.size)
    differ = c.gate("xor", tracer.bit(a, at), tracer.bit(b, at))
    lemmas = [
        c.implies(c.gate("eq", i, j), c.gate("eq", x, y))
        for reads in tracer.reads.values()
        for (i, x), (j, y) in combinations(reads[:24], 2)
    ]
    return c.all([c.gate("ult", at, tracer.number(a.width)), differ, *lemmas])
