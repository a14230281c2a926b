"""Circuits as polynomials over the integers, where products and quotients are easy.

A gate is a polynomial up to a multiple of two to its width. Wrapping, slicing and carrying all come
from one kind of unknown, the floor of a polynomial over a power of two. These are kept in a normal
form, so most identities cancel before any solver runs. What has no polynomial is an unknown with a
few true bounds, so only the answer that there is no model can be trusted.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import pairwise
from math import gcd

from . import solver
from .abstraction import abstract
from .bitwise import SHIFTS
from .circuit import Circuit
from .gates import Gate, cone, ones, runs

Polynomial = dict[tuple[int, ...], int]
"""The coefficient of each product of unknowns."""

_MOST_TERMS = 2000
_ASIDE = 2_000_000
"""The effort for a question about the amount of a shift."""


class _TooLarge(Exception):
    pass


def _number(value: int) -> Polynomial:
    return {(): value} if value else {}


def _sum(*parts: tuple[int, Polynomial]) -> Polynomial:
    total: Polynomial = {}
    for factor, part in parts:
        for product, coefficient in part.items():
            total[product] = total.get(product, 0) + factor * coefficient
    return {product: coefficient for product, coefficient in total.items() if coefficient}


def _residue(value: int, bits: int) -> int:
    """The congruent number nearest to zero."""
    return -((-value + (1 << bits >> 1) & ones(bits)) - (1 << bits >> 1))


def _literal(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


class _Encoder:
    def __init__(self) -> None:
        self.bounds: list[tuple[int, int]] = []
        self.facts: list[str] = []
        self._loose: dict[Gate, Polynomial] = {}
        self._truths: dict[Gate, str] = {}
        self._unknowns: dict[object, Polynomial] = {}
        self._floors: dict[tuple[int, ...], tuple[Polynomial, int]] = {}
        self._terms = 0
        self.declarations: list[str] = []

    def unknown(self, low: int, high: int) -> Polynomial:
        name = f"x{len(self.bounds)}"
        self.bounds.append((low, high))
        self.declarations.append(f"(declare-const {name} Int)")
        self.facts.append(f"(<= {_literal(low)} {name} {_literal(high)})")
        return {(len(self.bounds) - 1,): 1}

    def times(self, a: Polynomial, b: Polynomial) -> Polynomial:
        self._terms += len(a) * len(b)
        if self._terms > _MOST_TERMS:
            raise _TooLarge
        total: Polynomial = {}
        for x, i in a.items():
            for y, j in b.items():
                product = tuple(sorted([*x, *(v for v in y if v not in x or not self._is_bit(v))]))
                total[product] = total.get(product, 0) + i * j
        return _sum((1, total))

    def _is_bit(self, unknown: int) -> bool:
        return self.bounds[unknown] == (0, 1)

    def range(self, p: Polynomial) -> tuple[int, int]:
        least = most = 0
        for product, coefficient in p.items():
            low = high = coefficient
            for unknown in product:
                corners = [x * y for x in (low, high) for y in self.bounds[unknown]]
                low, high = min(corners), max(corners)
            least, most = least + low, most + high
        return least, most

    def _product(self, product: tuple[int, ...]) -> str:
        """A bit in a product only chooses, which keeps the formula linear."""
        if len(product) < 2:
            return f"x{product[0]}" if product else "1"
        for i, unknown in enumerate(product):
            if self._is_bit(unknown):
                return f"(ite (= x{unknown} 1) {self._product(product[:i] + product[i + 1 :])} 0)"
        return f"(* {' '.join(f'x{unknown}' for unknown in product)})"

    def text(self, p: Polynomial) -> str:
        return f"(+ 0 {' '.join(f'(* {_literal(c)} {self._product(x)})' for x, c in p.items())} 0)"

    def floor(self, p: Polynomial, bits: int) -> Polynomial:
        if not bits:
            return p
        for is_normal in (False, True):
            rest = {x: _residue(c, bits) if is_normal else c % (1 << bits) for x, c in p.items()}
            rest = _sum((1, rest), (1, _number(p.get((), 0) % (1 << bits) - rest.get((), 0))))
            whole = {x: c >> bits for x, c in _sum((1, p), (-1, rest)).items()}
            low, high = self.range(rest)
            if low >> bits == high >> bits:
                return _sum((1, whole), (1, _number(low >> bits)))
        return _sum((1, whole), (1, self._floor_of_rest(rest, bits)))

    def _floor_of_rest(self, p: Polynomial, bits: int) -> Polynomial:
        common = gcd(*(c for x, c in p.items() if x))
        if twos := (common & -common).bit_length() - 1:
            return self.floor(_sum((1, {x: c >> twos for x, c in p.items()})), bits - twos)
        for product, coefficient in p.items():
            if coefficient == 1 and product in self._floors:  # A floor of a floor is one floor.
                inner, more = self._floors[product]
                joined = _sum((1 << more, p), (-1 << more, {product: 1}), (1, inner))
                return self.floor(joined, bits + more)
        key = (frozenset(p.items()), bits)
        if key not in self._unknowns:
            low, high = (limit >> bits for limit in self.range(p))
            above = self.unknown(0, high - low)
            self._floors[next(iter(above))] = (_sum((1, p), (-low, _number(1 << bits))), bits)
            result = self._unknowns[key] = _sum((1, above), (1, _number(low)))
            self.facts.append(
                f"(<= 0 {self.text(_sum((1, p), (-1 << bits, result)))} {ones(bits)})"
            )
        return self._unknowns[key]

    def wrap(self, p: Polynomial, bits: int) -> Polynomial:
        return _sum((1, p), (-1 << bits, self.floor(p, bits)))

    def exact(self, gate: Gate) -> Polynomial:
        if gate.kind == "fill":
            return _sum((ones(gate.width), self.exact(gate.args[0])))
        if gate.kind == "concat":
            return self._side_by_side(gate, self.exact(gate.args[-1]))
        if gate.kind == "ite":
            return self._choice(gate.args[0], *map(self.exact, gate.args[1:]))
        if gate.kind in ("udiv", "urem", "lshr", "ult"):
            return self.loose(gate)
        return self.wrap(self.loose(gate), gate.width)

    def _side_by_side(self, gate: Gate, top: Polynomial) -> Polynomial:
        parts, at = [], 0
        for part in gate.args[:-1]:
            parts.append((1 << at, self.exact(part)))
            at += part.width
        return _sum(*parts, (1 << at, top))

    def _choice(self, condition: Gate, a: Polynomial, b: Polynomial) -> Polynomial:
        return _sum((1, b), (1, self.times(self._bit(condition), _sum((1, a), (-1, b)))))

    def _bit(self, gate: Gate) -> Polynomial:
        """A bit as one unknown, or its complement."""
        p = self.exact(gate)
        if len(p.keys() - {()}) < 2 and self.range(p) in ((0, 0), (0, 1), (1, 1)):
            return p
        return self._indicator(f"(= {self.text(p)} 1)")

    def _indicator(self, condition: str) -> Polynomial:
        if condition in ("true", "false"):
            return _number(int(condition == "true"))
        if condition not in self._unknowns:
            bit = self._unknowns[condition] = self.unknown(0, 1)
            self.facts.append(f"(= (= {self.text(bit)} 1) {condition})")
        return self._unknowns[condition]

    def _divide(self, a: Polynomial, b: Polynomial, width: int) -> Polynomial:
        """Any value where the divisor is 0."""
        key = (frozenset(a.items()), frozenset(b.items()))
        if key not in self._unknowns:
            q = self._unknowns[key] = self.unknown(0, ones(width))
            rest, divisor = self.text(_sum((1, a), (-1, self.times(q, b)))), self.text(b)
            inside = f"(<= 0 {rest}) (< {rest} {divisor}) (<= {self.text(q)} {self.text(a)})"
            self.facts.append(f"(or (= {divisor} 0) (and {inside}))")
        return self._unknowns[key]

    def relate_shifts(self, c: Circuit, shifts: list[Gate], holds: Callable[[Gate], bool]) -> None:
        """Let shifts whose amounts are a constant apart share their power of two."""
        size = max(shift.width for shift in shifts) + 1
        bases: list[Gate] = []
        for shift in sorted(shifts, key=lambda gate: gate.width):
            amount, width = shift.args[1], shift.width
            if (amount, width) in self._unknowns:
                continue
            if not holds(c.gate("ult", amount, c.const(width, width))):
                continue
            wide = c.resize(amount, size)
            for base, gap in ((b, g) for b in bases for g in (0, 1, b.width, b.width + 1)):
                raised = c.gate("add", c.resize(base, size), c.const(gap, size))
                if holds(c.gate("eq", wide, raised)):
                    self._unknowns[amount, width] = _sum((1 << gap, self._power(base, base.width)))
                    break
            else:
                self._unknowns[amount, width] = self.unknown(1, 1 << width - 1)
                bases.append(amount)

    def _power(self, amount: Gate, width: int) -> Polynomial:
        """Two to the amount, or to the width if that is less."""
        if (amount, width) not in self._unknowns:
            self._unknowns[amount, width] = self.unknown(1, 1 << width)
        return self._unknowns[amount, width]

    def _both(self, a: Gate, b: Gate) -> Polynomial:
        """The bits that two gates have in common."""
        for mask, other in ((a, b), (b, a)):
            if mask.kind == "fill" or mask.width == 1:
                return self.times(
                    self._bit((mask.args if mask.width > 1 else [mask])[0]), self.exact(other)
                )
        if b.value is not None:
            parts, at = [], 0
            for length in runs(b.value, b.width):
                if b.value >> at & 1:
                    parts.append((1 << at, self.wrap(self.floor(self.loose(a), at), length)))
                at += length
            return _sum(*parts)
        if (a, b) not in self._unknowns:
            both = self._unknowns[a, b] = self.unknown(0, ones(a.width))
            self.facts += [f"(<= {self.text(both)} {self.text(self.exact(x))})" for x in (a, b)]
        return self._unknowns[a, b]

    def loose(self, gate: Gate) -> Polynomial:
        if gate not in self._loose:
            self._loose[gate] = self._polynomial(gate)
        return self._loose[gate]

    def _polynomial(self, gate: Gate) -> Polynomial:
        kind, args, width = gate.kind, gate.args, gate.width
        if gate.value is not None:
            return _number(_residue(gate.value, width))
        if kind in ("add", "sub"):
            return _sum((1, self.loose(args[0])), (1 if kind == "add" else -1, self.loose(args[1])))
        if kind == "mul":
            return self.times(*map(self.loose, args))
        if kind == "slice":
            return self.floor(self.loose(args[0]), gate.data)
        if kind == "concat":
            return self._side_by_side(gate, self.loose(args[-1]))
        if kind == "fill":
            return _sum((-1, self.exact(args[0])))
        if kind == "ite":
            return self._choice(args[0], *map(self.loose, args[1:]))
        if kind == "xor" and args[1].value == ones(width):
            return _sum((1, _number(ones(width) if width == 1 else -1)), (-1, self.loose(args[0])))
        if kind == "ult":
            return _sum((-1, self.floor(self._less(*args), args[0].width)))
        if kind == "eq" or width == 1 and kind in ("and", "or", "xor"):
            return self._indicator(self.truth(gate))
        if kind == "and":
            return self._both(*args)
        if kind in ("or", "xor"):
            parts = ((1, self.loose(a)) for a in args)
            return _sum(*parts, (-1 if kind == "or" else -2, self._both(*args)))
        if kind in ("udiv", "urem"):
            a, b = map(self.exact, args)
            q = self._divide(a, b, width)
            if kind == "urem":
                return _sum((1, a), (-1, self.times(q, b)))
            if self.range(b)[0] > 0:
                return q
            is_zero = self._indicator(f"(= {self.text(b)} 0)")
            return _sum((1, q), (1, self.times(is_zero, _sum((1, _number(ones(width))), (-1, q)))))
        if kind == "shl":
            return self.times(self.loose(args[0]), self._power(args[1], width))
        if kind == "lshr":
            return self._divide(self.exact(args[0]), self._power(args[1], width), width)
        if kind == "ashr":  # Rounding down, so the quotient of the signed value.
            value, power = self.exact(args[0]), self._power(args[1], width)
            value = _sum((1, value), (-1 << width, self.floor(value, width - 1)))
            q = self.unknown(-1 << width - 1, ones(width - 1))
            rest = self.text(_sum((1, value), (-1, self.times(q, power))))
            self.facts.append(f"(and (<= 0 {rest}) (< {rest} {self.text(power)}))")
            return q
        if kind == "ctpop":
            p = self.exact(args[0])
            return _sum((1, p), *((-1, self.floor(p, i)) for i in range(1, width)))
        return self.unknown(0, ones(width))

    def _less(self, a: Gate, b: Gate) -> Polynomial:
        return _sum((1, self.exact(a)), (-1, self.exact(b)))

    def truth(self, gate: Gate) -> str:
        if gate not in self._truths:
            formula = self._formula(gate)
            if formula not in ("true", "false"):
                name = f"b{len(self.declarations)}"
                self.declarations.append(f"(declare-const {name} Bool)")
                self.facts.append(f"(= {name} {formula})")
                formula = name
            self._truths[gate] = formula
        return self._truths[gate]

    def _formula(self, gate: Gate) -> str:
        kind, args = gate.kind, gate.args
        if gate.value is not None:
            return "true" if gate.value else "false"
        if kind in ("and", "or", "xor", "ite"):
            parts = [self.truth(a) for a in args]
            if kind == "and" and "false" in parts or kind == "xor" and parts == ["true"] * 2:
                return "false"
            if kind == "and" and parts == ["true"] * 2:
                return "true"
            return f"({kind} {' '.join(parts)})"
        if kind == "ult":
            return f"(< {self.text(self._less(*args))} 0)"
        if kind != "eq":
            return f"(= {self.text(self.exact(gate))} 1)"
        gap = _sum((1, self.loose(args[0])), (-1, self.loose(args[1])))
        if not any(c & ones(args[0].width) for c in gap.values()):
            return "true"
        gap = self._less(*args)
        return f"(= {self.text(gap)} 0)" if gap else "true"


def _cut(c: Circuit, roots: list[Gate]) -> list[Gate]:
    """Make each slice of a variable a variable, so that its bounds are tight."""
    gates = cone(roots)
    counts_bits = any(gate.kind == "ctpop" for gate in gates)
    cuts: dict[Gate, set[int]] = {}
    for gate in gates:
        if gate.kind == "var":
            cuts[gate] = set(range(0, gate.width + 1, 1 if counts_bits else gate.width))
        elif gate.kind == "slice" and gate.args[0] in cuts:
            cuts[gate.args[0]] |= {gate.data, gate.data + gate.width}

    def pieces(points: Iterable[int]) -> Gate:
        return c.concat([c.var("part", b - a) for a, b in pairwise(sorted(points))])

    return c.rebuild(roots, {v: pieces(points) for v, points in cuts.items() if len(points) > 2})


def is_impossible(c: Circuit, given: Gate, bit: Gate, effort: int) -> bool:
    """Whether both are shown never to hold. With no effort, no solver is asked."""

    def holds(claim: Gate) -> bool:
        return solver.Query(abstract(c, c.all([given, c.invert(claim)]))).solve(_ASIDE) is False

    encoder = _Encoder()
    given, bit = _cut(c, [given, bit])
    both = c.all([given, bit])
    if effort and 0 < len(shifts := [g for g in cone([both]) if g.kind in SHIFTS]) <= 6:
        encoder.relate_shifts(c, shifts, holds)
    try:
        formula = encoder.truth(both)
    except (_TooLarge, RecursionError):
        return False
    if formula == "false" or not effort:
        return formula == "false"
    facts = (f"(assert {fact})" for fact in (*encoder.facts, formula))
    text = "\n".join([*encoder.declarations, *facts])
    return solver.run(text, solver.INTEGERS, (), effort) is False
