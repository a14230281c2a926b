"""Registers, constants and source modifiers."""

from collections.abc import Callable, Iterator
from functools import cache

from egraph_backend.ir import ieee
from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.floats import FABS, FNEG, FP_EXTEND
from egraph_backend.ir.function import Slot
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i1, i16, i32
from egraph_backend.machine import Bank, Immediate, Instruction, Leaf, Operand
from egraph_backend.machine.tables import inline, same

from ..features import Chip
from ..types import PACKED, v2f16, words

WIDTHS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 32)
"""The sizes of register tuples, in words."""


def _bank(name: str, count: int, *, uniform: bool) -> Bank:
    def holds(t: Type) -> bool:
        return not t.is_memory and (t.bits == 32 * count or count == 1 and t.bits < 32)

    return Bank(name, words(count), holds, uniform=uniform)


_VECTOR = {n: _bank(f"vreg_{32 * n}" if n > 1 else "vgpr_32", n, uniform=False) for n in WIDTHS}
_SCALAR = {n: _bank(f"sgpr_{32 * n}", n, uniform=True) for n in WIDTHS}


def vector_bank(t: Type) -> Bank:
    return _VECTOR[-(-t.bits // 32)]


def scalar_bank(t: Type) -> Bank:
    return _SCALAR[-(-t.bits // 32)]


V32, S32, S64 = _VECTOR[1], _SCALAR[1], _SCALAR[2]
SCC = Bank("scc", i1, uniform=True, fixed="$scc")
MASKS = {64: Bank("sreg_64_xexec", i1), 32: Bank("sreg_32_xm0_xexec", i1)}
"""The bank of lane masks, by wave size.

A mask has a bit for each lane, which is arbitrary if the lane is inactive.
"""

_INLINE_FLOATS = {
    t.width: {ieee.to_bits(sign * x, t) for x in (0.5, 1.0, 2.0, 4.0) for sign in (1, -1)}
    for t in (f16, f32, f64)
}


def is_inline(bits: int, t: Type) -> bool:
    """Whether a constant is *inline*: encoded in the operand field, with no literal. 16-bit
    integers cannot use the inline floats."""
    if t.lanes:
        return t.bits == 32 and is_inline(bits, i32)
    return -16 <= t.signed(bits) <= 64 or t is not i16 and bits in _INLINE_FLOATS.get(t.width, ())


def _signed(bits: int, t: Type) -> int:
    return i32.signed(bits) if t.lanes else t.signed(bits)


def _is_literal(bits: int, t: Type) -> bool:
    """A literal has 32 bits: the high ones of a double, and the low ones of anything else."""
    fits = not bits & i32.mask if t is f64 else t.bits <= 32 or bits < 1 << 31
    return fits and not is_inline(bits, t)


def _is_inline_splat(bits: int, t: Type) -> bool:
    return bits >> 16 == bits & 0xFFFF and is_inline(bits >> 16, t.element)


def _splat(bits: int, _: Type) -> str:
    """MIR has an inline integer with its sign, and an inline float as its bits."""
    half = bits >> 16
    return f"0, {i16.signed(half) if is_inline(half, i16) else half}"


INLINE = Immediate("inline", is_inline, _signed)
LITERAL = Immediate("literal", _is_literal, _signed, size=4)
SLOT = Leaf("slot", lambda place: isinstance(place, Slot), size=4)
CONDITION = Immediate("condition", encode=lambda bits, _: -bits)

_NEGATE, _ABSOLUTE, _LOW_FROM_HIGH, _HIGH_FROM_HIGH = 1, 2, 4, 8
"""The bits of a source modifier. In a packed operand the second negates the high half."""

_PLAIN_INLINE = Immediate("inline", is_inline, lambda bits, t: f"0, {_signed(bits, t)}")
_PLAIN_LITERAL = Immediate("literal", _is_literal, _PLAIN_INLINE.encode, size=4)
_SPLAT = Immediate("splat", _is_inline_splat, _splat)
_PAIR = Immediate("pair", encode=lambda bits, _: f"{_HIGH_FROM_HIGH}, {i32.signed(bits)}", size=4)


def _modifier_banks(name: str, t: Type) -> tuple[Bank, Bank]:
    """Two banks of modified sources: from vector registers, and from scalar ones, which use the
    constant bus."""
    return Bank(f"v.{name}", t, inline=True), Bank(f"s.{name}", t, inline=True, uniform=True)


_MODIFIED = {t: _modifier_banks(str(t), t) for t in (f16, f32, f64, *PACKED)}
EXTENDED = _modifier_banks("extended", f32)
"""Halves that a mixed-precision instruction reads as floats."""


@cache
def vector(t: Type) -> Operand:
    return Operand(t, vector_bank(t))


@cache
def scalar(t: Type) -> Operand:
    """A source of the scalar unit."""
    return Operand(t, INLINE, LITERAL, scalar_bank(t))


@cache
def scalar_register(t: Type) -> Operand:
    return Operand(t, scalar_bank(t))


@cache
def plain(t: Type, chip: Chip) -> Operand:
    """A source of the vector unit that takes no modifier."""
    return Operand(t, INLINE, *([LITERAL] if chip.is_rdna else []), vector_bank(t), scalar_bank(t))


@cache
def modified(t: Type, chip: Chip) -> Operand:
    """A float or packed source of the vector unit. Its text begins with the modifier."""
    short, literal = (_SPLAT, _PAIR) if t.lanes else (_PLAIN_INLINE, _PLAIN_LITERAL)
    return Operand(t, short, *([literal] if chip.is_rdna else []), *_MODIFIED[t])


@cache
def mixed(chip: Chip) -> Operand:
    """A source of a mixed-precision instruction."""
    return Operand(f32, *EXTENDED, *_MODIFIED[f32])


@cache
def mask(chip: Chip) -> Operand:
    return Operand(i1, MASKS[chip.wave])


_Modifiers = dict[int, Callable[[Term], Term]]
_SIGNS: _Modifiers = {
    0: same,
    _NEGATE: FNEG,
    _ABSOLUTE: FABS,
    _NEGATE | _ABSOLUTE: lambda a: FNEG(FABS(a)),
}
_HALVES: _Modifiers = {
    _HIGH_FROM_HIGH: same,
    _LOW_FROM_HIGH: lambda v: BUILD_VECTOR(v.lane(1), v.lane(0)),
    _LOW_FROM_HIGH | _HIGH_FROM_HIGH: lambda v: BUILD_VECTOR(v.lane(1), v.lane(1)),
}


def _modifiers(banks: tuple[Bank, Bank], t: Type, forms: _Modifiers) -> Iterator[Instruction]:
    for bank, operand in zip(banks, (vector(t), scalar_register(t)), strict=True):
        for bits, meaning in forms.items():
            yield inline(bank, meaning, f"{bits}, {{0}}", operand)


def _negated_before(read: Callable[[Term], Term]) -> Callable[[Term], Term]:
    return lambda v: read(FNEG(v))


def _negated_after(read: Callable[[Term], Term]) -> Callable[[Term], Term]:
    return lambda v: FNEG(read(v))


def _extensions(read: Callable[[Term], Term], bits: int) -> _Modifiers:
    def extension(sign: Callable[[Term], Term]) -> Callable[[Term], Term]:
        return lambda a: FP_EXTEND(sign(read(a)), f32)

    return {bits | more: extension(sign) for more, sign in _SIGNS.items()}


def instructions(chip: Chip) -> Iterator[Instruction]:
    for t in (f16, f32, f64):
        yield from _modifiers(_MODIFIED[t], t, _SIGNS)
    for t in PACKED:
        yield from _modifiers(_MODIFIED[t], t, _HALVES)
        yield from _modifiers(_MODIFIED[t], t.element, {0: lambda a: BUILD_VECTOR(a, a)})
    for negating in (_negated_before, _negated_after):
        forms = {bits | _NEGATE | _ABSOLUTE: negating(read) for bits, read in _HALVES.items()}
        yield from _modifiers(_MODIFIED[v2f16], v2f16, forms)
    both = {_NEGATE | _ABSOLUTE: _negated_before(lambda a: BUILD_VECTOR(a, a))}
    yield from _modifiers(_MODIFIED[v2f16], f16, both)
    yield from _modifiers(EXTENDED, f16, _extensions(same, _HIGH_FROM_HIGH))
    high = _extensions(lambda v: v.lane(1), _HIGH_FROM_HIGH | _LOW_FROM_HIGH)
    yield from _modifiers(EXTENDED, v2f16, high)
