"""The values of gates on a few fixed samples. They propose equalities, and prove nothing."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from random import Random

from ..smt.evaluation import PYTHON, folder
from ..smt.gates import Gate, cone, ones
from ..smt.samples import draw

Signature = tuple[int, ...]

SAMPLES = 12
POISON = "poison"
"""The name of a variable that says whether a value is poison. In the samples it never is."""


@cache
def _drawn(width: int, seed: int) -> Signature:
    """Small samples make comparisons hold and sums stay exact. Wild ones tell gates apart."""
    random = Random(seed)
    is_byte = width <= 8  # Bytes are put together, and a word of small bytes is not small.
    small = [random.randrange(most) * (not is_byte or random.random() < 0.3) for most in (2, 2, 4)]
    small += [random.randrange(24), random.randrange(200)]
    wild = [draw(random, width), *(random.getrandbits(width) for _ in range(4))]
    return tuple(value & ones(width) for value in (0, *small, -1, *wild))


class Signatures:
    def __init__(self, definitions: Mapping[Gate, Gate]) -> None:
        """A variable with a definition has that one's values."""
        self._definitions = definitions
        self._known: dict[Gate, Signature] = {}

    def __call__(self, root: Gate) -> Signature:
        known = self._known
        if root not in known:
            for gate in cone([root], known):
                if gate not in known:
                    known[gate] = self._compute(gate)
        return known[root]

    def _compute(self, gate: Gate) -> Signature:
        kind, args = gate.kind, [self._known[a] for a in gate.args]
        if kind == "const":
            return (gate.data,) * SAMPLES
        if gate in self._definitions:
            return self(self._definitions[gate])
        if kind == "var":
            return (0,) * SAMPLES if gate.data == POISON else _drawn(gate.width, gate.index % 4093)
        if kind in PYTHON:
            return tuple(map(folder(kind, gate.width, len(args)), *args))
        if kind == "slice":
            start, mask = gate.data, ones(gate.width)
            return tuple([value >> start & mask for value in args[0]])
        if kind != "concat":
            return tuple(map(gate.data, *args))
        whole = list(args[-1])
        for part, values in zip(gate.args[-2::-1], args[-2::-1], strict=True):
            whole = [high << part.width | low for high, low in zip(whole, values, strict=True)]
        return tuple(whole)
