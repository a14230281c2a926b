"""Integer terms on many inputs at once. It only filters: what it lets through is then proved."""

from collections.abc import Callable, Mapping
from functools import cache
from random import Random
from typing import Any

import numpy as np

from ..ir.integers import ANY_EXTEND
from ..ir.operation import Operator
from ..ir.term import Term, postorder
from ..ir.types import Kind, Type
from ..smt.samples import draw

Array = np.ndarray[Any, Any]
WIDEST = 64
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def words(values: Any) -> Array:
    return np.array(values, np.uint64, ndmin=1)


def signed(a: Array, width: int) -> Array:
    return (a << WIDEST - width).view(np.int64) >> WIDEST - width


def _setcc(op: Operator, a: Array, b: Array) -> Array:
    condition = op.attrs[0]
    if condition[0] == "s":
        a, b = a ^ op.operands[0].sign_bit, b ^ op.operands[0].sign_bit
    return words(getattr(a, f"__{condition[-2:]}__")(b))


def _shift_signed(op: Operator, a: Array, b: Array) -> Array:
    return (signed(a, op.type.width) >> np.minimum(b, WIDEST - 1).view(np.int64)).view(np.uint64)


def _leading_zeros(op: Operator, a: Array) -> Array:
    for step in (1, 2, 4, 8, 16, 32):
        a = a | a >> step
    return op.type.width - words(np.bitwise_count(a))


def _reversed(op: Operator, a: Array) -> Array:
    for step, mask in ((1, 0x55), (2, 0x33), (4, 0x0F)):
        mask *= 0x0101010101010101
        a = (a & mask) << step | a >> step & mask
    return a.byteswap() >> WIDEST - op.type.width


def _joined(op: Operator, *parts: Array) -> Array:
    whole = words(0)
    for t, part in zip(reversed(op.operands), reversed(parts), strict=True):
        whole = whole << t.bits | part
    return whole


_PRIMITIVES: dict[str, Callable[..., Array]] = {
    "add": lambda op, a, b: a + b,
    "sub": lambda op, a, b: a - b,
    "mul": lambda op, a, b: a * b,
    "and": lambda op, a, b: a & b,
    "or": lambda op, a, b: a | b,
    "xor": lambda op, a, b: a ^ b,
    "shift_left": lambda op, a, b: a << b,
    "shift_right": lambda op, a, b: a >> b,
    "shift_signed": _shift_signed,
    "quotient": lambda op, a, b: np.where(b, a // np.maximum(b, 1), words(op.type.mask)),
    "remainder": lambda op, a, b: np.where(b, a % np.maximum(b, 1), a),
    "ctlz": _leading_zeros,
    "ctpop": lambda op, a: words(np.bitwise_count(a)),
    "bitreverse": _reversed,
    "setcc": _setcc,
    "select": lambda op, c, a, b: np.asarray(np.where(c, a, b)),
    "unspecified": lambda op, _, default: default,
    "truncate": lambda op, a: a,
    "zero_extend": lambda op, a: a,
    "sign_extend": lambda op, a: signed(a, op.operands[0].width).view(np.uint64),
    "bitcast": lambda op, a: a,
    "build_pair": _joined,
    "build_vector": _joined,
    "extract_lane": lambda op, a: a >> op.attrs[0] * op.type.width,
}
_SPILLING = set("add sub mul shift_left shift_signed truncate sign_extend extract_lane".split())
"""These may set bits above the width."""


def is_word(t: Type) -> bool:
    return t.is_int and t.width <= WIDEST


@cache
def is_supported(op: Operator) -> bool:
    if any(t.kind is not Kind.INT or t.bits > WIDEST for t in (op.type, *op.operands)):
        return False
    if op.meaning is None:
        return op.operation.name in _PRIMITIVES
    return all(is_supported(t.op) for t in postorder([op.meaning]) if t.args)


@cache
def _steps(meaning: Term) -> list[Term]:
    return postorder([meaning])


class Run:
    """The values of terms, given those of their leaves. The arrays broadcast."""

    def __init__(self, given: Mapping[Term, Array]) -> None:
        self.values = dict(given)
        self.open: Array = np.zeros(1, bool)
        """Where an operation so far had a choice of results."""

    def __call__(self, term: Term) -> Array:
        return self._walk(postorder([term], stop=self.values), self.values, term)

    def _walk(self, order: list[Term], values: dict[Term, Array], root: Term) -> Array:
        for t in order:
            if t.args:
                values[t] = self._apply(t.op, [values[a] for a in t.args])
            elif t not in values:
                values[t] = words(t.data)
        return values[root]

    def _apply(self, op: Operator, args: list[Array]) -> Array:
        if op.operation is ANY_EXTEND and not op.lanes:  # Noise, so that nothing relies on it.
            noisy: Array = (args[0] + 1) * _MIXER << op.operands[0].width | args[0]
            return noisy & op.type.mask
        if op.meaning is not None:
            given = dict(zip(op.parameters, args, strict=True))
            return self._walk(_steps(op.meaning), given, op.meaning)
        name = op.operation.name
        if name == "unspecified":
            self.open = self.open | (args[0] != 0)
        value = _PRIMITIVES[name](op, *args)
        return value & op.type.mask if name in _SPILLING else value


@cache
def _stock(width: int) -> Array:
    random = Random(width)
    return words([draw(random, width) for _ in range(4096)])


def drawn(rng: np.random.Generator, t: Type, shape: tuple[int, ...], near: list[Array]) -> Array:
    """Values at boundaries, of any length, or within 1 of one of `near`."""
    noise = rng.integers(0, 1 << WIDEST, shape, np.uint64)
    values = np.where(rng.random(shape) < 0.4, noise, rng.choice(_stock(t.width), shape))
    for other in near:
        beside = other + rng.integers(0, 3, shape, np.uint64) - 1
        values = np.where(rng.random(shape) < 0.25 / len(near), beside, values)
    return values & t.mask


def extended(a: Array, bits: Array, t: Type, *, is_signed: bool) -> Array:
    """The low bits of each value, extended."""
    sign, low = words(is_signed) << bits - 1, a & (1 << bits) - 1
    whole: Array = (low ^ sign) - sign
    return whole & t.mask
