"""Gates on bit vectors, and what can be read from their shape."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import Any


def ones(width: int) -> int:
    return (1 << width) - 1


def runs(value: int, width: int) -> list[int]:
    """The lengths of the runs of equal bits, lowest first."""
    edges = (value ^ value >> 1) & ones(width - 1)
    found = []
    while edges:
        found.append((edges & -edges).bit_length())
        edges >>= found[-1]
    return [*found, width - sum(found)]


class Gate:
    """`data` is a constant's value, a variable's name, a slice's offset, or what is applied."""

    __slots__ = ("args", "data", "index", "kind", "value", "width")

    def __init__(self, kind: str, width: int, args: tuple[Gate, ...], data: Any, index: int):
        self.kind, self.width, self.args, self.data, self.index = kind, width, args, data, index
        self.value: int | None = data if kind == "const" else None

    @property
    def parts(self) -> tuple[Gate, ...]:
        """Lowest first."""
        return self.args if self.kind == "concat" else (self,)

    def __repr__(self) -> str:
        if not self.args:
            return hex(self.data) if self.kind == "const" else str(self.data)
        at = "" if self.data is None else f"<{self.data}>"
        return f"{self.kind}{at}.{self.width}({', '.join(map(repr, self.args))})"


def cone(roots: Iterable[Gate], stop: Container[Gate] = ()) -> list[Gate]:
    """Each gate that the roots depend on, operands first."""
    seen, stack = set(), list(roots)
    while stack:
        gate = stack.pop()
        if gate not in seen:
            seen.add(gate)
            if gate not in stop:
                stack += gate.args
    return sorted(seen, key=lambda gate: gate.index)


def variables(roots: Iterable[Gate]) -> list[Gate]:
    return [gate for gate in cone(roots) if gate.kind == "var"]


def conjuncts(bit: Gate) -> list[Gate]:
    found, seen, pending = [], set(), [bit]
    while pending:
        gate = pending.pop()
        if gate not in seen:
            seen.add(gate)
            if gate.kind == "and":
                pending += gate.args
            elif gate.value != 1:
                found.append(gate)
    return found[::-1]


def low_zeros(a: Gate) -> int:
    first = a.parts[0]
    if first.value is None:
        return 0
    return (first.value & -first.value).bit_length() - 1 if first.value else first.width


def unsigned_bits(a: Gate) -> int:
    """How many low bits are not plainly zero."""
    top = a.parts[-1]
    return a.width if top.value is None else a.width - top.width + top.value.bit_length()


def split_offset(a: Gate) -> tuple[Gate | None, int]:
    """A sum as its variable and its constant part."""
    if a.value is not None:
        return None, a.value
    if a.kind == "add" and a.args[1].value is not None:
        return a.args[0], a.args[1].value
    return a, 0
