"""Source values, with the bits in which the machine code is free to differ.

A bit is loose if it is poison or undef, or if its operation leaves it open, like a NaN's payload.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ..ir import core, floats, ieee, integers, promises
from ..ir.function import Slot
from ..ir.operation import Operator
from ..ir.term import Term
from ..ir.types import Type
from ..smt.gates import Gate, ones
from ..verify.spoiling import MOVES, STEERED
from .world import World


class Datum(NamedTuple):
    bits: Gate
    loose: Gate
    slots: frozenset[Slot] = frozenset()
    """The stack objects that it may point into."""


_SCALAR_MOVES = (core.TRUNCATE, core.ZERO_EXTEND, core.SIGN_EXTEND, integers.ANY_EXTEND)
_MOVES = frozenset((*MOVES, *_SCALAR_MOVES, core.BUILD_PAIR, integers.EXTRACT_ELEMENT))
_SIGNS = (floats.FNEG, floats.FABS, floats.FCOPYSIGN)
_NUMBER_OR_NAN = (floats.FMINNUM, floats.FMAXNUM, floats.FMULADD)
_APPROXIMATE = frozenset(("afn", "arcp", "fast", "fpmath"))
"""With one of these a quotient or a root has no one value, and is not compared."""
DIVISIONS = (integers.UDIV, integers.SDIV, integers.UREM, integers.SREM)


@cache
def _broken(op: Operator, flags: frozenset[str]) -> tuple[Term, list[Term]]:
    """The result, and over it and the operator's parameters, each way of being poison."""
    result = op(*op.parameters)
    found = [~promises.condition(f, result) for f in sorted(flags) if promises.exists(f, op)]
    for x in (result, *op.parameters):
        if x.type.is_float and flags & {"nnan", "fast"}:
            found.append(floats.is_nan(x))
        if x.type.is_float and flags & {"ninf", "fast"}:
            found.append(floats.bits_of(floats.FABS(x)).eq(ieee.infinity(x.type)))
    return result, found


def is_approximate(op: Operator, flags: frozenset[str]) -> bool:
    is_estimated = op.operation in (floats.FDIV, floats.FSQRT) or op.operation.errors
    return bool(is_estimated and flags & _APPROXIMATE)


def exact(world: World, bits: Gate) -> Datum:
    return Datum(bits, world.circuit.const(0, bits.width))


_FEW_UNITS = 16
"""A float with a larger error, as from `pow` or `sin`, may be open where both extremes agree."""


def is_poison(world: World, datum: Datum, t: Type) -> Gate:
    """A NaN with a loose payload is still a NaN to arithmetic."""
    c = world.circuit
    is_loose = c.invert(c.equals(datum.loose, 0))
    if not t.is_float or is_loose.value == 0:
        return is_loose
    quiet = c.const(ieee.quiet_nan(t), t.width)
    is_nan = c.gate(
        "eq", c.gate("and", c.gate("and", datum.bits, c.invert(datum.loose)), quiet), quiet
    )
    return c.all([is_loose, c.invert(is_nan)])


def _by_lane(world: World, op: Operator, args: Sequence[Datum], flags: frozenset[str]) -> Datum:
    c, results = world.circuit, []
    for i in range(op.lanes):
        lane = [
            Datum(*(c.slice(x, i * t.width, t.width) for x in a[:2]), a.slots)  # type: ignore[call-arg, arg-type]
            for a, t in zip(args, op.operands, strict=True)
        ]
        results.append(apply(world, op.scalar, lane, flags))
    bits, loose, slots = zip(*results, strict=True)
    return Datum(c.concat(bits), c.concat(loose), slots[0])


def apply(
    world: World, op: Operator, args: Sequence[Datum], flags: frozenset[str] = frozenset()
) -> Datum:
    if op.lanes:
        return _by_lane(world, op, args, flags)
    c, operation, width = world.circuit, op.operation, op.type.bits
    values, masks = [a.bits for a in args], [a.loose for a in args]
    bits, loose, poisons = world.apply(op, values), c.const(0, width), []
    if any(mask.value != 0 for mask in masks):
        poisons = [is_poison(world, a, t) for a, t in zip(args, op.operands, strict=True)]
        if operation in _MOVES or operation in STEERED:
            at = STEERED.get(operation)
            operands = [values[i] if i == at else mask for i, mask in enumerate(masks)]
            loose = world.apply(op, operands, policy="default")
            poisons = [] if at is None else [poisons[at]]
            if operation is core.ZERO_EXTEND:
                poisons = [c.equals(masks[0], -1)]
        elif operation in _SIGNS:
            loose = c.gate(
                "or", masks[0], c.gate("and", masks[-1], c.const(op.type.sign_bit, width))
            )
    if op.is_open:
        extremes = world.apply(op, values, policy="zeros"), world.apply(op, values, policy="ones")
        opened = _difference(world, *extremes)
        if bound := operation.errors.get(op.type):
            is_fixed = world.compute(floats.is_nan, (extremes[0], op.type))[0], c.equals(opened, 0)
            if op.type.width == 32 and bound > _FEW_UNITS:
                is_fixed = is_fixed[0], c.false
            # At an infinity both extremes agree, though a resolution between them may differ.
            bits = c.gate("ite", is_fixed[1], extremes[0], bits)
            opened = c.gate("ite", c.any(is_fixed), opened, _spread(world, extremes[0], bound))
        if op.type.is_float and operation in _NUMBER_OR_NAN:
            is_nan = c.any(world.compute(floats.is_nan, (x, op.type))[0] for x in extremes)
            payload = c.const(~ieee.quiet_nan(op.type), width)
            opened = c.gate("or", opened, c.gate("and", c.fill(is_nan, width), payload))
        loose = c.gate("or", loose, opened)
        if operation in DIVISIONS:
            world.assume(c.all([c.equals(opened, 0), c.equals(masks[1], 0)]))
    if flags:
        result, ways = _broken(op, flags)
        known = dict(zip((result, *op.parameters), (bits, *values), strict=True))
        poisons += [world.term(way, known) for way in ways]
    loose = c.gate("or", loose, c.fill(c.any(poisons), width))
    return Datum(bits, loose, frozenset().union(*(a.slots for a in args)))


def allow_fraction(world: World, term: Term, result: Datum) -> Datum:
    """`fast` lets `x - floor(x)` be a fraction, which stays below 1 where the difference rounds."""
    if term.op.operation is not floats.FSUB or term.args[1].op.operation is not floats.FFLOOR:
        return result
    c = world.circuit
    is_one = c.equals(result.bits, floats.fconst(1, term.type).data)
    return result._replace(loose=c.gate("or", result.loose, c.fill(is_one, term.type.bits)))


def allow(world: World, datum: Datum, other: Gate) -> Datum:
    """With another result as well."""
    c = world.circuit
    return datum._replace(loose=c.gate("or", datum.loose, c.gate("xor", other, datum.bits)))


def _difference(world: World, a: Gate, b: Gate) -> Gate:
    """The bits in which two resolutions differ."""
    c = world.circuit
    if a.kind == b.kind == "ite" and a.args[0] is b.args[0]:
        arms = [_difference(world, x, y) for x, y in zip(a.args[1:], b.args[1:], strict=True)]
        if [arm.value for arm in arms] == [ones(a.width), 0]:
            return c.fill(a.args[0], a.width)
        return c.gate("ite", a.args[0], *arms)
    return c.gate("xor", a, b)


def _spread(world: World, near: Gate, bound: int) -> Gate:
    """The bits that vary among the numbers within `bound` of `near`."""
    c = world.circuit
    ends = (c.gate(kind, near, c.const(bound, near.width)) for kind in ("sub", "add"))
    mask = c.gate("xor", *ends)
    for step in range(near.width.bit_length() - 1):
        mask = c.gate("or", mask, c.gate("lshr", mask, c.const(1 << step, near.width)))
    return mask
