"""Registers, immediates and addresses, and the forms that an instruction with memory comes in."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from egraph_backend.ir.function import Symbol
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i8, i16, i32, i64, i128, memory
from egraph_backend.machine import Bank, Immediate, Instruction, Leaf, Operand
from egraph_backend.machine.code import Physical
from egraph_backend.machine.tables import SLOT, addend, inline, operand, same

from ..nodes import cc
from ..nodes.vectors import FLOAT_VECTORS, INTEGER_VECTORS

GR32 = Bank("gr32bit", i32, lambda t: t.is_int and t.width < 32)
GR64 = Bank("gr64bit", i64)
GR128 = Bank("gr128bit", i128)
CC = Bank("ccr", cc, fixed="$cc")
ADDRESS = Bank("addr64bit", i64)
BANKS = {i8: GR32, i16: GR32, i32: GR32, i64: GR64, i128: GR128, cc: CC}
BANKS |= {t: Bank(f"vr{t.bits}bit", t) for t in (f16, f32, f64)}
R = {t: Operand(t, bank) for t, bank in BANKS.items()}
"""A register operand of each type."""

FLOAT_BANKS = {t: Bank(f"fp{t.bits}bit", t) for t in (f16, f32, f64)}
"""The first 16 vector registers. The instructions from before z13 can name only these."""
F = {t: Operand(t, BANKS[t], register_class=bank.name) for t, bank in FLOAT_BANKS.items()}


def _vector_bank(t: Type) -> Bank:
    return Bank("vr128bit", t, lambda other: other in FLOAT_VECTORS and other.as_int is t)


VECTOR_BANKS = {t: _vector_bank(t) for t in (*INTEGER_VECTORS, i128)}
"""One bank for each lane width.

Reading a register with other lanes is a BITCAST_BE, not a BITCAST, so it needs a copy between
banks.
"""
VECTOR_BANKS |= {t: VECTOR_BANKS[t.as_int] for t in FLOAT_VECTORS}
V = {t: Operand(t, bank) for t, bank in VECTOR_BANKS.items()}

memory_type = memory(64, big_endian=True)
MEMORY = Operand(memory_type)
S8, S16, S20, S32 = map(Immediate.signed, (8, 16, 20, 32))
U8, U12, U16, U32 = map(Immediate.unsigned, (8, 12, 16, 32))

BD12, BD20, BDX12, BDX20 = (
    Bank(name, i64, inline=True) for name in ("bd12", "bd20", "bdx12", "bdx20")
)
"""Addresses: a base and a displacement of so many bits, and an index in the X forms."""
RELATIVE = {align: Bank(f"pcrel{align}", i64, inline=True) for align in (2, 4, 8)}
"""Addresses relative to the instruction, by the alignment that they are known to have."""
SHIFT = Bank("shift", i32, inline=True)
"""The bank of shift amounts and lane numbers, which are encoded like addresses."""
SUFFIXES = {8: "B", 16: "H", 32: "F", 64: "G", 128: "Q"}
"""How the opcode of a vector instruction names the width of its lanes."""

_SIZES = {BD12: 4, BDX12: 4}
_BASE = Operand(i64, GR64, SLOT, register_class="addr64bit")
_INDEX = Operand(i64, GR64, register_class="addr64bit")


@cache
def field(offset: int, bits: int, rest: int = 0) -> Immediate:
    """Constants that are free in one field, and all zeros or all ones (`rest` -1) outside it."""
    inside = (1 << bits) - 1 << offset
    return Immediate(
        f"field{offset}+{bits}",
        lambda value, t: not (value ^ rest) & t.mask & ~inside,
        lambda value, t: (value & inside) >> offset,
    )


@cache
def small(bits: int) -> Operand:
    return operand(i32, Immediate.unsigned(bits))


def float_register(number: int, t: Type) -> Physical:
    return Physical(f"$f{number}{'hsd'[t.width // 32]}", BANKS[t])


def vector(
    opcode: str, meaning: Callable[..., Term], t: Type, *operands: Operand, **options: Any
) -> Instruction:
    """An instruction that gives a whole vector register."""
    return Instruction(opcode, meaning, operands, VECTOR_BANKS[t], **{"size": 6, **options})


def is_near(place: object) -> bool:
    """Whether a relative address can name a symbol: it must be local, and at an even address."""
    if not isinstance(place, Symbol):
        return False
    return place.local and place.align > 1 and not (place.weak or place.thread_local)


def addressed(
    opcodes: str,
    meaning: Callable[..., Any],
    operands: Sequence[Operand],
    results: Bank | Sequence[Bank],
    *,
    indexed: bool = True,
    at: int | None = None,
    **options: Any,
) -> Iterator[Instruction]:
    """The forms of an instruction with a memory operand, which comes last or at position `at`.

    `opcodes` lists up to three: with a short displacement, with a long one, and with a relative
    address. A `-` stands for a form that does not exist.
    """
    bits = max(a.bits for a in _form("", meaning, operands, results, at, BD12).accesses)
    modes = (*((BDX12, BDX20) if indexed else (BD12, BD20)), RELATIVE[min(max(bits // 8, 2), 8)])
    for opcode, mode in zip(opcodes.split(), modes, strict=False):
        if opcode != "-":
            sized = {"size": _SIZES.get(mode, 6), **options}
            yield _form(opcode, meaning, operands, results, at, mode, **sized)


def _form(
    opcode: str,
    meaning: Callable[..., Any],
    operands: Sequence[Operand],
    results: Bank | Sequence[Bank],
    at: int | None,
    mode: Bank,
    **options: Any,
) -> Instruction:
    at = len(operands) if at is None else at
    every = [*operands[:at], MEMORY, operand(i64, mode), *operands[at:]]
    return Instruction(opcode, meaning, every, results, **options)


def loading(t: Type, use: Callable[..., Any]) -> Callable[..., Any]:
    """A meaning whose last operand is loaded from memory."""
    return lambda *operands: use(*operands[:-2], LOAD(*operands[-2:], t))


def _is_addend(align: int, value: int, t: Type) -> bool:
    """The distance to the symbol must fit too, so an addend is kept well within 32 bits."""
    return value % align == 0 and abs(t.signed(value)) < 1 << 30


def _aligned_symbol(align: int) -> Operand:
    def accepts(place: Symbol) -> bool:
        return is_near(place) and place.align >= align

    return operand(i64, Leaf(f"symbol{align}", accepts))


def instructions() -> Iterator[Instruction]:
    for bank, displacement in ((BD12, U12), (BD20, S20), (BDX12, U12), (BDX20, S20)):
        offset, none = operand(i64, displacement), ", $noreg" if bank in (BDX12, BDX20) else ""
        yield inline(bank, lambda b: b, "{0}, 0" + none, _BASE)
        yield inline(bank, lambda d: d, "$noreg, {0}" + none, offset)
        yield inline(bank, lambda b, d: b + d, "{0}, {1}" + none, _BASE, offset)
        if none:
            yield inline(bank, lambda b, x: b + x, "{0}, 0, {1}", _BASE, _INDEX)
            yield inline(bank, lambda b, d, x: b + x + d, "{0}, {1}, {2}", _BASE, offset, _INDEX)
    for align, bank in RELATIVE.items():
        offset = operand(i64, addend(partial(_is_addend, align), f"addend{align}"))
        symbol = _aligned_symbol(align)
        yield inline(bank, lambda s: s, "{0}", symbol)
        yield inline(bank, lambda s, d: s + d, "{0} {1}", symbol, offset)
    number, offset = operand(i32, GR32, register_class="addr32bit"), operand(i32, U12)
    yield inline(SHIFT, same, "{0}, 0", number)
    yield inline(SHIFT, same, "$noreg, {0}", offset)
    yield inline(SHIFT, lambda n, d: n + d, "{0}, {1}", number, offset)
