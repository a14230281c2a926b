"""Floating-point conversions and roundings as plain gates.

z3's own circuits for these are several times as large, which tells in a family of every width.
"""

from collections.abc import Iterator
from functools import partial, reduce

from ..ir import ieee
from ..ir.operation import Operator
from ..ir.types import Type, i32
from .circuit import Circuit
from .expand import Ieee
from .gates import Gate, cone, ones

_EXPONENT = 18
"""The bits in which exponents are computed."""
_SIZED = (ieee.IEEE_MUL, ieee.IEEE_DIV, ieee.IEEE_SCALE)


class _Float:
    def __init__(self, c: Circuit, bits: Gate, t: Type) -> None:
        self.c, self.places = c, ieee.FRACTION_BITS[t.width]
        self.bias = ieee.infinity(t) >> self.places + 1
        self.sign, self.size = c.sign(bits), c.slice(bits, 0, t.width - 1)
        self.fraction = c.slice(bits, 0, self.places)
        self.field = c.slice(bits, self.places, t.width - 1 - self.places)
        self.is_special = c.equals(self.field, -1)
        self.is_nan = c.all([self.is_special, c.invert(c.equals(self.fraction, 0))])
        self.significand = c.concat([self.fraction, c.invert(c.equals(self.field, 0))])

    def is_below(self, power: int) -> Gate:
        """Whether it is finite and less in size than two to this power."""
        limit = min(self.bias + power, ones(self.field.width))
        return self.c.gate("ult", self.field, self.c.const(limit, self.field.width))

    def power(self, width: int) -> Gate:
        """The exponent, if it is not negative."""
        c = self.c
        return c.resize(c.gate("sub", self.field, c.const(self.bias, self.field.width)), width)


def _negated_if(c: Circuit, condition: Gate, a: Gate) -> Gate:
    return c.gate("ite", condition, c.gate("sub", c.const(0, a.width), a), a)


def _round(c: Circuit, x: _Float, mode: str) -> Gate:
    size, width = x.size, x.size.width
    one, half = (c.const(e << x.places, width) for e in (x.bias, x.bias - 1))
    cut = c.gate("lshr", c.const(ones(x.places), width), x.power(width))
    below_half = c.gate("lshr", cut, c.const(1, width))
    if mode in ("even", "away"):
        unit = c.gate("add", cut, c.const(1, width))
        on_tie = c.invert(c.equals(c.gate("and", size, unit), 0)) if mode == "even" else c.true
        more = c.gate("add", below_half, c.resize(on_tie, width))
        is_one = c.gate("ult", half, size) if mode == "even" else c.invert(x.is_below(-1))
    else:
        grows = {"floor": x.sign, "ceil": c.invert(x.sign), "trunc": c.false}[mode]
        more = c.gate("and", cut, c.fill(grows, width))
        is_one = c.all([grows, c.invert(c.equals(size, 0))])
    whole = c.gate("and", c.gate("add", size, more), c.invert(cut))
    whole = c.gate("ite", x.is_below(0), c.gate("and", one, c.fill(is_one, width)), whole)
    return c.concat([c.gate("ite", x.is_below(x.places), whole, size), x.sign])


def _to_integer(c: Circuit, x: _Float, width: int) -> Gate:
    room = min(width, x.bias + 1) + x.places
    shifted = c.gate("shl", c.resize(x.significand, room), x.power(room))
    size = c.resize(c.slice(shifted, x.places, room - x.places), width)
    is_least = c.all([x.sign, x.is_below(width), c.equals(x.fraction, 0)])
    counts = c.all([c.invert(x.is_below(0)), c.any([x.is_below(width - 1), is_least])])
    return c.gate("and", _negated_if(c, x.sign, size), c.fill(counts, width))


def _nearest(c: Circuit, digits: Gate, exponent: Gate, t: Type) -> Gate:
    """The size of the float nearest to `digits` times two to the `exponent`."""
    places, width = ieee.FRACTION_BITS[t.width], t.width - 1
    bias, kept = ieee.infinity(t) >> places + 1, places + 3
    leading = c.gate("ctlz", digits)
    top = c.gate("shl", digits, leading)
    top = c.concat([c.const(0, max(kept + 1 - top.width, 1)), top])
    sticky = c.invert(c.equals(c.slice(top, 0, top.width - kept + 1), 0))
    top = c.concat([sticky, c.slice(top, top.width - kept + 1, kept - 1)])
    field = c.gate("sub", exponent, c.resize(leading, _EXPONENT))
    field = c.gate("add", field, c.const(digits.width - 2 + bias, _EXPONENT))  # Less 1.
    room = max(kept, _EXPONENT)
    lost = c.gate(
        "and", c.gate("sub", c.const(0, _EXPONENT), field), c.fill(c.sign(field), _EXPONENT)
    )
    top, lost = c.resize(top, room), c.resize(lost, room)
    down = c.gate("lshr", top, lost)
    is_inexact = c.any(
        [c.slice(down, 0, 1), c.invert(c.gate("eq", c.gate("shl", down, lost), top))]
    )
    up = c.all([c.slice(down, 1, 1), c.any([is_inexact, c.slice(down, 2, 1)])])
    field = c.gate("and", field, c.fill(c.invert(c.sign(field)), _EXPONENT))
    size = c.concat([c.const(0, places), c.slice(field, 0, width - places)])
    for part in (c.slice(down, 2, places + 1), up):
        size = c.gate("add", size, c.resize(part, width))
    is_finite = c.gate("ult", field, c.const(2 * bias, _EXPONENT))
    size = c.gate("ite", is_finite, size, c.const(ieee.infinity(t), width))
    return c.gate("and", size, c.fill(c.invert(c.equals(digits, 0)), width))


def _scale(c: Circuit, x: _Float, power: Gate, t: Type) -> Gate:
    field = c.gate("or", x.field, c.resize(c.equals(x.field, 0), x.field.width))
    power = c.gate("add", power, c.const(-x.bias - x.places, _EXPONENT))
    size = _nearest(c, x.significand, c.gate("add", c.resize(field, _EXPONENT), power), t)
    return c.concat(
        [c.gate("ite", x.is_special, c.const(ieee.infinity(t), size.width), size), x.sign]
    )


def _clamped(c: Circuit, n: Gate) -> Gate:
    """An exponent past 14 bits does as much as the largest of 14 bits."""
    low = c.resize(n, 14, signed=True)
    limit = c.concat([c.fill(c.invert(c.sign(n)), 13), c.sign(n)])
    fits = c.gate("eq", c.resize(low, n.width, signed=True), n)
    return c.resize(c.gate("ite", fits, low, limit), _EXPONENT, signed=True)


def _gates(c: Circuit, op: Operator, args: list[Gate]) -> Gate | None:
    a, t, zero = args[0], op.type, c.const(0, _EXPONENT)
    if op.operands[0].is_int:
        return c.concat([_nearest(c, _negated_if(c, c.sign(a), a), zero, t), c.sign(a)])
    x = _Float(c, a, op.operands[0])
    if op.operation is ieee.IEEE_TO_INT:
        return _to_integer(c, x, t.width)
    if op.operation is ieee.IEEE_ROUND:
        number = _round(c, x, op.attrs[0])
    elif op.operation in (ieee.IEEE_CONVERT, ieee.IEEE_SCALE):
        number = _scale(c, x, _clamped(c, args[1]) if args[1:] else zero, t)
    else:
        return None
    return c.gate("ite", x.is_nan, c.const(ieee.quiet_nan(t), t.width), number)


def without_conversions(c: Circuit, root: Gate) -> Gate:
    """The same function, in which only arithmetic is left to the theory of floats."""
    made: dict[Gate, Gate] = {}
    for gate in cone([root]):
        args = [made[a] for a in gate.args]
        made[gate] = gate.kind == "ieee" and _gates(c, gate.data.op, args) or c.like(gate, args)
    return made[root]


def _sized(c: Circuit, gate: Gate, args: list[Gate]) -> Gate:
    """A product, a quotient or a scaling, with its signs taken apart."""
    op = gate.data.op
    floats = [_Float(c, a, t) for a, t in zip(args, op.operands, strict=True) if t.is_float]
    sizes = [c.resize(x.size, gate.width) for x in floats]
    if op.operation is ieee.IEEE_MUL:
        sizes.sort(key=lambda each: each.index)
    size = _Float(c, c.like(gate, sizes + args[len(sizes) :]), op.type)
    sign = reduce(partial(c.gate, "xor"), [x.sign for x in floats])
    return c.concat([size.size, c.all([sign, c.invert(size.is_nan)])])


def by_sizes(c: Circuit, root: Gate) -> Gate:
    """The same function, in which only sizes are multiplied, divided and scaled."""
    made: dict[Gate, Gate] = {}
    for gate in cone([root]):
        args = [made[a] for a in gate.args]
        is_sized = gate.kind == "ieee" and gate.data.op.operation in _SIZED
        made[gate] = _sized(c, gate, args) if is_sized else c.like(gate, args)
    return made[root]


def scalings(c: Circuit, gate: Gate) -> Iterator[Gate]:
    """True facts of a product or quotient: a positive power of two only moves the exponent."""
    if gate.kind != "ieee" or (op := gate.data.op).operation not in _SIZED[:2]:
        return
    t, is_product = op.type, op.operation is ieee.IEEE_MUL
    for other, bits in (gate.args, gate.args[::-1])[: 1 + is_product]:
        x = _Float(c, bits, t)
        is_other = c.any([x.sign, x.is_special, c.equals(x.field, 0)])
        exponent = c.gate("sub", c.resize(x.field, 32), c.const(x.bias, 32))
        exponent = _negated_if(c, c.const(not is_product, 1), exponent)
        scaled = c.apply("ieee", Ieee(ieee.IEEE_SCALE.at((t, i32))), t.width, [other, exponent])
        is_power = c.all([c.invert(is_other), c.equals(x.fraction, 0)])
        yield c.implies(is_power, c.gate("eq", gate, scaled))
