"""Circuits: DAGs of plain bit-vector gates, simplified as they are built.

Floats, vectors and flags are only bits here. Equal gates are one object, so many claims are proved
by the time that both of their sides stand.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from .evaluation import PYTHON, folder
from .gates import Gate, cone, low_zeros, ones, runs, split_offset, unsigned_bits

_COMMUTATIVE = frozenset(("add", "mul", "and", "or", "xor", "eq"))
_BITWISE = frozenset(("and", "or", "xor"))
_MOST_RUNS = 4
"""A mask with more runs of equal bits stays a gate."""


class Circuit:
    def __init__(self) -> None:
        self._gates: dict[tuple[Any, ...], Gate] = {}
        self._slices: dict[tuple[Gate, int, int], Gate] = {}
        self.false, self.true = self.const(0, 1), self.const(1, 1)

    def __len__(self) -> int:
        return len(self._gates)

    def raw(self, kind: str, width: int, args: tuple[Gate, ...] = (), data: Any = None) -> Gate:
        key = (kind, width, args, data)
        gate = self._gates.get(key)
        if gate is None:
            gate = self._gates[key] = Gate(kind, width, args, data, len(self._gates))
        return gate

    def const(self, value: int, width: int) -> Gate:
        return self.raw("const", width, (), value & (1 << width) - 1)

    def var(self, name: str, width: int) -> Gate:
        """A new variable. Its name only serves the reader."""
        gate = Gate("var", width, (), name, len(self._gates))
        return self._gates.setdefault((gate,), gate)

    def gate(self, kind: str, *args: Gate) -> Gate:
        """One of `PYTHON` whose width follows from its operands."""
        width = 1 if kind in ("eq", "ult") else args[-1].width
        values = [a.value for a in args]
        if None not in values:
            return self.const(folder(kind, width, len(args))(*values), width)
        may_swap = kind in _COMMUTATIVE and values[1] is None
        if may_swap and (values[0] is not None or args[0].index > args[1].index):
            args = args[::-1]
        return self.simplified(kind, args) or self.raw(kind, width, args)

    def simplified(self, kind: str, args: tuple[Gate, ...]) -> Gate | None:
        return _SIMPLIFY[kind](self, kind, *args)

    def apply(self, kind: str, function: Any, width: int, args: Sequence[Gate]) -> Gate:
        """An `ieee` gate or a `call`: `function` is callable on the operands' values."""
        values = [a.value for a in args]
        if None in values:
            return self.raw(kind, width, tuple(args), function)
        return self.const(function(*values), width)

    def invert(self, a: Gate) -> Gate:
        return self.gate("xor", a, self.const(-1, a.width))

    def all(self, bits: Iterable[Gate]) -> Gate:
        result = self.true
        for bit in bits:
            result = self.gate("and", result, bit)
        return result

    def any(self, bits: Iterable[Gate]) -> Gate:
        return self.invert(self.all(map(self.invert, bits)))

    def implies(self, a: Gate, b: Gate) -> Gate:
        return self.any([self.invert(a), b])

    def equals(self, a: Gate, value: int) -> Gate:
        return self.gate("eq", a, self.const(value, a.width))

    def sign(self, a: Gate) -> Gate:
        return self.slice(a, a.width - 1, 1)

    def fill(self, bit: Gate, width: int) -> Gate:
        if bit.value is not None:
            return self.const(-bit.value, width)
        return bit if width == 1 else self.raw("fill", width, (bit,))

    def resize(self, a: Gate, width: int, *, signed: bool = False) -> Gate:
        if width <= a.width:
            return self.slice(a, 0, width)
        return self.concat([a, self.fill(self.sign(a) if signed else self.false, width - a.width)])

    def signed_bits(self, a: Gate) -> int:
        """How many low bits `a` is plainly the sign extension of."""
        top = a.parts[-1]
        if top.value is not None:
            plain = top.value ^ (ones(top.width) if top.value >> top.width - 1 else 0)
            return a.width - top.width + plain.bit_length() + 1
        if top.kind != "fill":
            return a.width
        return a.width - top.width + (top is a or self.sign(a.args[-2]) is not top.args[0])

    def concat(self, parts: Iterable[Gate]) -> Gate:
        flat: list[Gate] = []
        for whole in parts:
            for part in whole.parts:
                if flat and (joined := self._join(flat[-1], part)):
                    flat[-1] = joined
                else:
                    flat.append(part)
        if len(flat) == 1:
            return flat[0]
        return self.raw("concat", sum([part.width for part in flat]), tuple(flat))

    def _join(self, low: Gate, high: Gate) -> Gate | None:
        width = low.width + high.width
        if low.value is not None and high.value is not None:
            return self.const(low.value | high.value << low.width, width)
        if high.kind == "slice" and high.data >= low.width:
            whole, start = high.args[0], high.data - low.width
            if low.kind == "slice" and low.args[0] is whole and low.data == start:
                return whole if width == whole.width else self.raw("slice", width, (whole,), start)
            if start == 0 and low.kind == whole.kind and self.slice(whole, 0, low.width) is low:
                return self.slice(whole, 0, width) if width == whole.width else None
        bit = low.args[0] if low.kind == "fill" else low
        if bit.width == 1 and bit is (high.args[0] if high.kind == "fill" else high):
            return self.fill(bit, width)
        return None

    def slice(self, a: Gate, start: int, width: int) -> Gate:
        if width == a.width:
            return a
        key = (a, start, width)
        if key not in self._slices:
            self._slices[key] = self._slice(a, start, width)
        return self._slices[key]

    def _slice(self, a: Gate, start: int, width: int) -> Gate:
        kind, end = a.kind, start + width
        if a.value is not None:
            return self.const(a.value >> start, width)
        if kind == "slice":
            return self.slice(a.args[0], a.data + start, width)
        if kind == "fill":
            return self.fill(a.args[0], width)
        if kind == "concat":
            found, at = [], 0
            for part in a.args:
                low, high = max(start, at), min(end, at + part.width)
                if low < high:
                    found.append(self.slice(part, low - at, high - low))
                at += part.width
            return self.concat(found)
        if kind == "ite":
            return self.gate(kind, a.args[0], *[self.slice(x, start, width) for x in a.args[1:]])
        if kind in _BITWISE or kind in ("add", "sub", "mul") and not start:
            return self.gate(kind, *[self.slice(x, start, width) for x in a.args])
        if kind == "mul" and end < a.width and width > 8:
            return self.slice(self.slice(a, 0, end), start, width)
        return self.raw("slice", width, (a,), start)

    def rebuild(self, roots: Sequence[Gate], new: Mapping[Gate, Gate]) -> list[Gate]:
        """The roots with some gates replaced, and simplified again."""
        made = dict(new)
        for gate in cone(roots, new):
            if gate not in made:
                made[gate] = self.like(gate, [made[a] for a in gate.args])
        return [made[root] for root in roots]

    def like(self, gate: Gate, args: list[Gate]) -> Gate:
        """The same gate on other operands."""
        if gate.args == tuple(args):
            return gate
        if gate.kind == "concat":
            return self.concat(args)
        if gate.kind == "slice":
            return self.slice(args[0], gate.data, gate.width)
        if gate.kind == "fill":
            return self.fill(args[0], gate.width)
        if gate.kind in PYTHON:
            return self.gate(gate.kind, *args)
        return self.apply(gate.kind, gate.data, gate.width, args)


def _pieces(c: Circuit, widths: Iterable[int], *gates: Gate) -> Iterable[list[Gate]]:
    start = 0
    for width in widths:
        yield [c.slice(gate, start, width) for gate in gates]
        start += width


def _is_inverted(a: Gate) -> bool:
    return a.kind == "xor" and a.args[1].value == ones(a.width)


def _bitwise(c: Circuit, kind: str, a: Gate, b: Gate) -> Gate | None:
    full = ones(a.width)
    if a is b:
        return c.const(0, a.width) if kind == "xor" else a
    if _is_inverted(b) and b.args[0] is a:
        return c.const(0 if kind == "and" else full, a.width)
    if b.value == (full if kind == "and" else 0):
        return a
    if b.value in (0, full) and kind != "xor":
        return b
    if b.value is not None and a.kind == kind and a.args[1].value is not None:
        return c.gate(kind, a.args[0], c.gate(kind, a.args[1], b))
    if a.kind == b.kind == "fill":
        return c.fill(c.gate(kind, a.args[0], b.args[0]), a.width)
    widths = [part.width for part in max(a.parts, b.parts, key=len)]
    if (
        len(widths) == 1
        and b.value is not None
        and (b.value ^ b.value >> 1).bit_count() <= _MOST_RUNS
    ):
        widths = runs(b.value, b.width)
    if 1 < len(widths) <= 16:
        return c.concat([c.gate(kind, *pair) for pair in _pieces(c, widths, a, b)])
    return None


def _sum(c: Circuit, kind: str, a: Gate, b: Gate) -> Gate | None:
    """Constants move outward, so that addresses show their distance."""
    if a.width == 1:
        return c.gate("xor", a, b)
    (x, i), (y, j) = split_offset(a), split_offset(b)
    offset = c.const(i + j if kind == "add" else i - j, a.width)
    if kind == "sub" and x is y:
        return offset
    if y is None:
        assert x is not None
        return c.raw("add", a.width, (x, offset)) if offset.value else x
    if i or j:
        return c.gate("add", c.gate(kind, x or c.const(0, a.width), y), offset)
    return None


def _product(c: Circuit, kind: str, a: Gate, b: Gate) -> Gate | None:
    """A product is made at the least width that holds it."""
    width, i, j = a.width, low_zeros(a), low_zeros(b)
    if i + j >= width:
        return c.const(0, width)
    if width == 1:
        return c.gate("and", a, b)
    if b.value == 1:
        return a
    if b.value == ones(width):
        return c.gate("sub", c.const(0, width), a)
    if i + j:
        rest = c.gate(kind, c.slice(a, i, width - i - j), c.slice(b, j, width - i - j))
        return c.concat([c.const(0, i + j), rest])
    for signed, bits in ((False, unsigned_bits), (True, c.signed_bits)):
        if (need := bits(a) + bits(b)) < width:
            narrow = c.gate(kind, c.slice(a, 0, need), c.slice(b, 0, need))
            return c.resize(narrow, width, signed=signed)
    return None


def _division(c: Circuit, kind: str, a: Gate, b: Gate) -> Gate | None:
    if b.value == 0:
        return a if kind == "urem" else c.const(-1, a.width)
    if b.value and b.value.bit_count() == 1:
        if kind == "urem":
            return c.gate("and", a, c.const(b.value - 1, a.width))
        return c.gate("lshr", a, c.const(b.value.bit_length() - 1, a.width))
    if (need := max(unsigned_bits(a), unsigned_bits(b))) < a.width:
        narrow = c.resize(c.gate(kind, c.slice(a, 0, need), c.slice(b, 0, need)), a.width)
        if kind == "urem":
            return narrow
        return c.gate("ite", c.equals(b, 0), c.const(-1, a.width), narrow)
    return None


def _by_arms(c: Circuit, kind: str, a: Gate, amount: Gate) -> Gate | None:
    """A constant that is shifted by a choice of constants, as a mask is by a condition code."""
    choice, *rest = amount.parts
    if choice.kind != "ite" or any(part.value is None for part in rest):
        return None
    if all(arm.value is None for arm in choice.args[1:]):
        return None
    arms = (c.gate(kind, a, c.concat([arm, *rest])) for arm in choice.args[1:])
    return c.gate("ite", choice.args[0], *arms)


def _shift(c: Circuit, kind: str, a: Gate, amount: Gate) -> Gate | None:
    if a.value == 0 or amount.value == 0:
        return a
    if amount.value is None:
        return _by_arms(c, kind, a, amount) if a.value is not None else None
    count = min(amount.value, a.width)
    gap = c.fill(c.sign(a) if kind == "ashr" else c.false, count)
    if count == a.width:
        return gap
    if kind == "shl":
        return c.concat([gap, c.slice(a, 0, a.width - count)])
    return c.concat([c.slice(a, count, a.width - count), gap])


def _equal(c: Circuit, kind: str, a: Gate, b: Gate) -> Gate | None:
    (x, i), (y, j) = split_offset(a), split_offset(b)
    if x is y:
        return c.const(i == j, 1)
    if a.width == 1:
        return c.invert(c.gate("xor", a, b))
    for i, j in product(range(2), repeat=2) if a.kind == b.kind == "add" else ():
        if a.args[i] is b.args[j]:
            return c.gate(kind, a.args[1 - i], b.args[1 - j])
    if a.kind == "fill" and b.value is not None:
        return c.gate("ite", a.args[0], *(c.const(b.value == x, 1) for x in (ones(a.width), 0)))
    if a.kind == "xor" and b.value is not None and a.args[1].value is not None:
        return c.equals(a.args[0], b.value ^ a.args[1].value)
    if (a.kind, b.value) in (("and", ones(a.width)), ("or", 0)):
        return c.all([c.gate(kind, part, b) for part in a.args])
    if a.kind == "ite" and b.value is not None and any(v.value is not None for v in a.args[1:]):
        return c.gate("ite", a.args[0], *(c.gate(kind, arm, b) for arm in a.args[1:]))
    if a.kind == b.kind == "concat" or a.kind == "concat" and b.value is not None:
        widths = [part.width for part in a.args]
        if b.value is not None or widths == [part.width for part in b.args]:
            return c.all([c.gate(kind, *pair) for pair in _pieces(c, widths, a, b)])
    return None


def _less(c: Circuit, kind: str, a: Gate, b: Gate) -> Gate | None:
    if a is b or b.value == 0 or a.value == ones(a.width):
        return c.false
    if b.value is not None and b.value >> unsigned_bits(a):
        return c.true
    if (need := max(unsigned_bits(a), unsigned_bits(b))) < a.width:
        return c.gate(kind, c.slice(a, 0, need), c.slice(b, 0, need))
    return None


def _choice(c: Circuit, kind: str, condition: Gate, a: Gate, b: Gate) -> Gate | None:
    if condition.value is not None or a is b:
        return a if condition.value else b
    if _is_inverted(condition):
        return c.gate(kind, condition.args[0], b, a)
    if a.width == 1 and a.value is not None and b.value is not None:
        return condition if a.value else c.invert(condition)
    if a.kind == kind and a.args[0] is condition:
        return c.gate(kind, condition, a.args[1], b)
    if b.kind == kind and b.args[0] is condition:
        return c.gate(kind, condition, a, b.args[2])
    return None


def _count(c: Circuit, kind: str, a: Gate) -> Gate | None:
    """A count is made at the width of the bits that may be set."""
    if (need := unsigned_bits(a)) == a.width:
        return c.const(0, a.width) if kind == "ctlz" and c.sign(a) is c.true else None
    narrow = c.resize(c.gate(kind, c.slice(a, 0, need)), a.width)
    return c.gate("add", narrow, c.const((a.width - need) * (kind == "ctlz"), a.width))


_SIMPLIFY: dict[str, Callable[..., Gate | None]] = {
    **dict.fromkeys(_BITWISE, _bitwise),
    **dict.fromkeys(("add", "sub"), _sum),
    **dict.fromkeys(("udiv", "urem"), _division),
    **dict.fromkeys(("shl", "lshr", "ashr"), _shift),
    **dict.fromkeys(("ctlz", "ctpop"), _count),
    "mul": _product,
    "eq": _equal,
    "ult": _less,
    "ite": _choice,
}
