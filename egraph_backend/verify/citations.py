"""A cited theorem: its proof over the integers, and what it then says of some gates."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ..ir.theorems import Formula, Theorem
from ..smt import solver
from ..smt.circuit import Circuit
from ..smt.gates import Gate

_EFFORT = 1_000_000
_LINEAR = "(then (! simplify :som true :som_blowup 9999) (! smt :arith.nl false :arith.solver 2))"
"""It multiplies out, and takes each product of unknowns as an unknown."""
_LEAST = {"natural": 0, "power": 1}


@cache
def is_proved(theorem: Theorem) -> bool:
    given, holds, steps = theorem.statement
    lines = [f"(declare-const x{i} Int)" for i in range(len(theorem.kinds))]
    lines += [f"(assert (<= {_LEAST[k]} x{i}))" for i, k in enumerate(theorem.kinds) if k in _LEAST]
    quotients: dict[tuple[str, ...], str] = {}

    def text(formula: Formula) -> str:
        kind, xs = formula.kind, tuple(map(text, formula.operands))
        if kind == "parameter":
            return f"x{formula.value}"
        if kind == "number":
            return f"(- 0 {-formula.value})" if formula.value < 0 else str(formula.value)
        if kind not in ("div", "mod"):
            return f"({kind} {' '.join(xs)})"
        is_new, q = xs not in quotients, quotients.setdefault(xs, f"q{len(quotients)}")
        rest = f"(- {xs[0]} (* {q} {xs[1]}))"
        if is_new:
            lines.append(f"(declare-const {q} Int)")
            lines.append(f"(assert (=> (< 0 {xs[1]}) (and (<= 0 {rest}) (< {rest} {xs[1]}))))")
        return q if kind == "div" else rest

    for formula in given:
        lines.append(f"(assert {text(formula)})")
    proved: list[str] = []
    for claim in map(text, [*steps, holds]):
        if not _follows(lines, proved, claim):
            return False
        proved.append(f"(assert {claim})")
    return True


def _follows(given: list[str], proved: list[str], claim: str) -> bool:
    """Earlier steps that have no bearing on a claim can lead the solver astray."""
    solver.restart()
    for count, tactic in [(len(proved), _LINEAR), *((n, "smt") for n in (2, 5, len(proved)))]:
        text = "\n".join([*given, *proved[::-1][:count], f"(assert (not {claim}))"])
        if solver.run(text, tactic, (), _EFFORT) is False:
            return True
    return False


class _Whole(NamedTuple):
    """A number in as many bits as it can ever need."""

    bits: Gate
    is_signed: bool = False
    logarithm: tuple[Gate, ...] = ()
    """If it is a power of two, the amounts that add up to its exponent."""


class _Reader:
    def __init__(self, c: Circuit, parameters: Sequence[tuple[str, Gate]]) -> None:
        self.c = c
        self._parameters = [self._parameter(kind, gate) for kind, gate in parameters]

    def _parameter(self, kind: str, gate: Gate) -> _Whole:
        c, width = self.c, gate.width
        if kind != "power":
            return _Whole(gate, kind == "signed")
        most = c.const(width, width)
        amount = c.resize(c.gate("ite", c.gate("ult", most, gate), most, gate), width.bit_length())
        room = 1 + (width if amount.value is None else amount.value)
        return _Whole(c.gate("shl", c.const(1, room), c.resize(amount, room)), False, (amount,))

    def _alike(self, *numbers: _Whole, spare: int = 0) -> list[Gate]:
        """At one width, with a bit for the sign if any has one."""
        is_signed = any(x.is_signed for x in numbers)
        width = max(x.bits.width + (is_signed and not x.is_signed) for x in numbers) + spare
        return [self.c.resize(x.bits, width, signed=x.is_signed) for x in numbers]

    def _shifted(self, kind: str, bits: Gate, power: _Whole) -> Gate:
        for amount in power.logarithm:
            bits = self.c.gate(kind, bits, self.c.resize(amount, bits.width))
        return bits

    def _product(self, a: _Whole, b: _Whole) -> _Whole:
        a, b = (b, a) if a.logarithm and not b.logarithm else (a, b)
        width, is_signed = a.bits.width + b.bits.width, a.is_signed or b.is_signed
        x, y = (self.c.resize(each.bits, width, signed=each.is_signed) for each in (a, b))
        if not b.logarithm:
            return _Whole(self.c.gate("mul", x, y), is_signed)
        logarithm = a.logarithm and a.logarithm + b.logarithm
        return _Whole(self._shifted("shl", x, b), is_signed, logarithm)

    def _divided(self, kind: str, a: _Whole, b: _Whole) -> _Whole:
        c = self.c
        if b.logarithm:
            x = c.resize(a.bits, max(a.bits.width, b.bits.width), signed=a.is_signed)
            if kind == "mod":
                mask = c.invert(self._shifted("shl", c.const(-1, x.width), b))
                return _Whole(c.resize(c.gate("and", x, mask), b.bits.width))
            return _Whole(self._shifted("ashr" if a.is_signed else "lshr", x, b), a.is_signed)
        if a.is_signed or b.is_signed:
            raise TypeError("a theorem may divide a number with a sign only by a power")
        return _Whole(c.gate("udiv" if kind == "div" else "urem", *self._alike(a, b)))

    def _compared(self, kind: str, a: _Whole, b: _Whole) -> Gate:
        c, (x, y) = self.c, self._alike(a, b)
        if kind == "=":
            return c.gate("eq", x, y)
        flip = c.const((a.is_signed or b.is_signed) << x.width - 1, x.width)
        x, y = c.gate("xor", x, flip), c.gate("xor", y, flip)
        return c.gate("ult", x, y) if kind == "<" else c.invert(c.gate("ult", y, x))

    def read(self, formula: Formula) -> _Whole:
        c, kind, xs = self.c, formula.kind, list(map(self.read, formula.operands))
        match kind:
            case "parameter":
                return self._parameters[formula.value]
            case "number":
                is_signed = formula.value < 0
                width = max(formula.value.bit_length() + is_signed, 1)
                return _Whole(c.const(formula.value, width), is_signed)
            case "+":
                is_signed = any(x.is_signed for x in xs)
                return _Whole(c.gate("add", *self._alike(*xs, spare=1)), is_signed)
            case "-":
                return _Whole(c.gate("sub", *self._alike(*xs, spare=1)), is_signed=True)
            case "*":
                return self._product(*xs)
            case "div" | "mod":
                return self._divided(kind, *xs)
            case "<" | "<=" | "=":
                return _Whole(self._compared(kind, *xs))
            case "not":
                return _Whole(c.invert(xs[0].bits))
            case "ite":
                arms = self._alike(*xs[1:])
                return _Whole(c.gate("ite", xs[0].bits, *arms), any(x.is_signed for x in xs))
        return _Whole(c.gate(kind, *(x.bits for x in xs)))


def instance(c: Circuit, theorem: Theorem, gates: Sequence[Gate]) -> Gate:
    """A bit that is always 1, if the theorem is true."""
    reader = _Reader(c, list(zip(theorem.kinds, gates, strict=True)))
    given, holds, _ = theorem.statement
    return c.implies(c.all(reader.read(each).bits for each in given), reader.read(holds).bits)
