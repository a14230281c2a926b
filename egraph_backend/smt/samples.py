"""Inputs that find faults: boundaries, related operands, and neighbours of inputs that hit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from random import Random

from ..ir import ieee
from ..ir.types import floating
from .evaluation import compile_gates
from .gates import Gate, cone, ones, variables
from .solver import Model

EXHAUSTED_BITS = 12
"""Inputs of so many bits in all are tried one by one."""

_FLOATS = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 255.0, 2.0**15, 2.0**31, 2.0**32, 2.0**63, 2.0**64)


def draw_float(random: Random, width: int) -> int:
    t, pick = floating(width), random.random()
    if pick < 0.3:
        size = ieee.to_bits(random.choice(_FLOATS), t) + random.choice((0, 0, 0, 1, -1))
    elif pick < 0.45:
        edges = (0, ieee.infinity(t), ieee.quiet_nan(t), 1 << ieee.FRACTION_BITS[width])
        size = random.choice(edges) + random.choice((0, 0, 1, -1))
    else:
        size = ieee.to_bits(random.random() * 2.0 ** random.randint(-4, random.choice((8, 66))), t)
    return max(size, 0) | random.getrandbits(1) << width - 1


def draw(random: Random, width: int, related: Sequence[int] = ()) -> int:
    """Bits at or near a boundary, near one of `related`, or of any length."""
    pick, bit = random.randrange(12), random.randrange(width + 1)
    if pick < 2 and related:
        value = random.choice(related) * random.choice((1, 1, -1)) + random.randint(-1, 1)
    elif pick < 4:
        value = random.choice((0, 1, -1, -1, 2, width - 1, width, 1 << width - 1, ones(width - 1)))
    elif pick < 5:
        value = (1 << bit) * random.choice((1, -1)) + random.randint(-1, 1)
    elif pick < 6:
        value = (-1 << bit) + random.choice((0, 1 << random.randrange(width + 1)))
    elif pick < 7:
        value = random.randrange(width + 2)
    elif pick < 10:
        value = random.getrandbits(bit) ^ -random.getrandbits(1)
    else:
        value = random.getrandbits(width)
    return value & ones(width)


class Sampler:
    """Assignments to the variables of a bit, under which `given` holds."""

    def __init__(self, given: Gate, bit: Gate) -> None:
        gates = cone([given, bit])
        self.variables = variables([given, bit])
        self.is_small = sum(v.width for v in self.variables) <= EXHAUSTED_BITS
        self.run = compile_gates(self.variables, [given, bit])
        self._constants = [gate.data for gate in gates if gate.value and gate.width > 1]
        bounds = [gate for gate in cone([given]) if gate.value and gate.width > 1]
        self._edges = sorted({x + d for g in bounds for x in (g.data, ~g.data) for d in (-1, 0, 1)})
        self._floats = any(gate.kind == "ieee" for gate in gates)

    def one(self, random: Random, variable: Gate, others: Sequence[int]) -> int:
        if self._floats and variable.width in ieee.FRACTION_BITS and random.random() < 0.6:
            return draw_float(random, variable.width)
        return draw(random, variable.width, random.choice((others, self._constants)))

    def _fresh(self, random: Random, *, splat: bool) -> list[int]:
        """With `splat` a vector's lanes are alike, which meets a guard on all of them at once."""
        drawn: dict[object, int] = {}
        values: list[int] = []
        for v in self.variables:
            vector, _, lane = str(v.data).rpartition(".")
            key = (vector, v.width) if splat and lane.isdigit() else v
            values.append(drawn.setdefault(key, self.one(random, v, values)))
        return values

    def _at_edges(self, random: Random) -> list[int]:
        """A guard that is off by one fails only where all is known, and all inputs are extreme."""
        values, edge = [], random.choice(self._edges)
        for v in self.variables:
            if str(v.data).startswith(("known_zeros", "known_ones")):
                values.append(ones(v.width))
                continue
            if random.random() < 0.4:
                edge = random.choice([*self._edges, self.one(random, v, values)])
            values.append(edge & ones(v.width))
        return values

    def every(self) -> Iterator[tuple[Model, int]]:
        for values in product(*(range(1 << v.width) for v in self.variables)):
            holds, bit = self.run(*values)
            if holds:
                yield dict(zip(self.variables, values, strict=True)), bit

    def some(self, random: Random, tries: int, seed: Model | None) -> Iterator[tuple[Model, int]]:
        """Each assignment with the bit's value. A rare guard is met by changing what met it."""
        hits = [[seed.get(v, 0) for v in self.variables]] if seed is not None else []
        for attempt in range(tries):
            if hits and attempt % 2 and self.variables:
                values = list(random.choice(hits))
                for i in random.choices(range(len(values)), k=2):
                    values[i] = self.one(random, self.variables[i], values)
            elif self._edges and attempt % 8 == 6:
                values = self._at_edges(random)
            else:
                values = self._fresh(random, splat=attempt % 4 == 0)
            try:
                holds, bit = self.run(*values)
            except (ArithmeticError, ValueError):  # A computed constant, outside its guard.
                continue
            if holds:
                hits.append(values)
                yield dict(zip(self.variables, values, strict=True)), bit
