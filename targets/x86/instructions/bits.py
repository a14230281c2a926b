"""Shifts, rotations, counts of bits, and the rest of BMI and BMI2."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from egraph_backend.ir import core, integers
from egraph_backend.ir.integers import BSWAP, ROTL, ROTR, SHL, SRA, SRL
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i8, i16, i32, i64
from egraph_backend.machine import Immediate, Instruction, Operand
from egraph_backend.machine.instruction import Kind
from egraph_backend.machine.tables import operand

from ..nodes import BEXTR, BZHI, CRC32, PDEP, PEXT
from .operands import (
    DEAD_FLAGS,
    FLAGS,
    GR32,
    GR64,
    WIDE,
    as_word,
    bank_of,
    forms,
    low_part,
    reg,
    steps,
)

_SHIFTS = {"SHL": SHL, "SHR": SRL, "SAR": SRA}
_AMOUNT = Immediate("amount", lambda n, t: 0 < n < t.width)
_CONSTANT = Immediate("constant", _AMOUNT.fits)
_BACKWARDS = Immediate("backwards", _AMOUNT.fits, lambda n, t: t.width - n)
_UNARY: dict[str, Callable[[Term], Term]] = {
    "LZCNT": core.CTLZ,
    "TZCNT": integers.CTTZ,
    "POPCNT": core.CTPOP,
    "BLSR": lambda a: a & a + -1,
    "BLSI": lambda a: a & -a,
    "BLSMSK": lambda a: a ^ a + -1,
}
_ON_ONE_BIT: dict[str, Callable[[Term, Term], Term]] = {
    "BTS": lambda a, n: a | 1 << n,
    "BTR": lambda a, n: a & ~(1 << n),
    "BTC": lambda a, n: a ^ 1 << n,
}
_MASKS: tuple[Callable[[Term], Term], ...] = (lambda n: (1 << n) + -1, lambda n: ~(-1 << n))


def _amounts(t: Type) -> list[Operand]:
    """The operands for a shift amount. Only its low bits are read, so an i32 needs no extension."""
    return [operand(t, bank_of(t), _CONSTANT), *([operand(i32, WIDE)] if t is i64 else [])]


def _is_variable(kinds: Sequence[Kind]) -> bool:
    """A constant amount is never worth a register: there is a form with an immediate."""
    return _CONSTANT not in kinds


def _modulo(meaning: Callable[[Term, Term], Term], a: Term, n: Term) -> Term:
    return meaning(a, (n & a.width - 1).zext(a.type))


def _unmasked(meaning: Callable[[Term, Term], Term], a: Term, n: Term) -> Term:
    return meaning(a, n.zext(a.type))


def _by_register(
    opcode: str, meaning: Callable[[Term, Term], Term], t: Type, **options: Any
) -> Iterator[Instruction]:
    exact, covers = partial(_modulo, meaning), [partial(_unmasked, meaning)]
    form = partial(Instruction, results=bank_of(t), covers=covers, legal=_is_variable)
    return (form(opcode, exact, [reg(t), amount], **options) for amount in _amounts(t))


def _by_cl(
    opcode: str, meaning: Operation, operands: list[Operand], order: str, **options: Any
) -> Instruction:
    """A shift whose last operand, the amount, must first be copied to `cl`."""
    t, at = operands[0].type, len(operands) - 1
    head, rest = ("r0", []) if t.bits >= 32 else (f"turned:gr{t.bits}", as_word("turned", t))
    line = f"{head} = {opcode} {order}, {DEAD_FLAGS}, implicit $cl"
    expand = steps(*low_part(at, i64 if t is i64 else i32, 8), "$cl = COPY {part}", line, *rest)
    bank = GR64 if t is i64 else GR32
    return Instruction(
        opcode, meaning, operands, bank, clobbers=[FLAGS], count=2, expand=expand, **options
    )


def _shifts(t: Type) -> Iterator[Instruction]:
    bank, amount, three = bank_of(t), operand(t, _AMOUNT), [reg(t), reg(t), _amounts(t)[0]]
    in_place = partial(Instruction, results=bank, clobbers=[FLAGS], tied=0)
    for stem, shift in _SHIFTS.items():
        yield in_place(f"{stem}{t.bits}ri", shift, [reg(t), amount])
        plain, *wide = _by_register(f"{stem}X{t.bits}rr", shift, t, size=5)
        by_byte = partial(lambda shift, a, n: shift(a, n & 0xFF), shift)
        yield from (plain, *wide, replace(plain, covers=[by_byte]))
    for stem, turn, kind in (("ROL", ROTL, _BACKWARDS), ("ROR", ROTR, _AMOUNT)):
        yield from forms(f"RORX{t.bits}?i", turn, [reg(t), operand(t, kind)], bank, at=0, size=6)
        yield _by_cl(f"{stem}{t.bits}rCL", turn, [reg(t)] * 2, "{0}", tied=0)
    yield _by_cl(f"SHLD{t.bits}rrCL", integers.FSHL, three, "{0}, {1}", legal=_is_variable)
    yield _by_cl(f"SHRD{t.bits}rrCL", integers.FSHR, three, "{1}, {0}", legal=_is_variable)
    yield in_place(f"SHLD{t.bits}rri8", integers.FSHL, [reg(t), reg(t), amount])


def _low_part(mask: Callable[[Term], Term], a: Term, n: Term) -> Term:
    return a & mask(n.zext(a.type))


def _manipulation(t: Type) -> Iterator[Instruction]:
    bank, both = bank_of(t), [reg(t)] * 2
    form = partial(forms, results=bank, clobbers=[FLAGS], size=5)
    for stem, meaning in _UNARY.items():
        yield from form(f"{stem}{t.bits}r?", meaning, [reg(t)])
    for stem, on_bit in _ON_ONE_BIT.items():
        yield from _by_register(f"{stem}{t.bits}rr", on_bit, t, clobbers=[FLAGS], tied=0)
    yield from form(f"ANDN{t.bits}r?", lambda a, b: ~a & b, both)
    for amount in _amounts(t):
        covers = [partial(_low_part, mask) for mask in _MASKS]
        yield from form(
            f"BZHI{t.bits}r?", partial(_unmasked, BZHI), [reg(t), amount], at=0, covers=covers
        )
    yield from form(f"BEXTR{t.bits}r?", BEXTR, both, at=0)
    yield from forms(f"PDEP{t.bits}r?", PDEP, both, bank)
    yield from forms(f"PEXT{t.bits}r?", PEXT, both, bank)
    yield Instruction(f"BSWAP{t.bits}r", BSWAP, [reg(t)], bank, tied=0, size=3)


def _in_part(opcode: str, t: Type, rest: str) -> Callable[..., object]:
    return steps(f"turned:gr{t.bits} = {opcode} {{0}}, {rest}, {DEAD_FLAGS}", *as_word("turned", t))


def instructions() -> Iterator[Instruction]:
    for t in (i32, i64):
        yield from _shifts(t)
        yield from _manipulation(t)
    narrow = partial(forms, results=GR32, clobbers=[FLAGS], tied=0)
    yield from narrow("ROL16ri", BSWAP, [reg(i16)], expand=_in_part("ROL16ri", i16, "8"))
    for t in (i8, i16):
        opcode, operands = f"ROL{t.bits}ri", [reg(t), operand(t, _AMOUNT)]
        yield from narrow(opcode, ROTL, operands, expand=_in_part(opcode, t, "{1}"))
        for stem, turn in (("ROL", ROTL), ("ROR", ROTR)):
            yield _by_cl(f"{stem}{t.bits}rCL", turn, [reg(t), operand(t, GR32)], "{0}", tied=0)
    for t in (i8, i16, i32):
        yield from forms(f"CRC32r32?{t.bits}", CRC32, [reg(i32), reg(t)], GR32, tied=0)
    yield Instruction(
        "CRC32r64r64", CRC32, [operand(i32, WIDE), reg(i64)], GR32, tied=0,
        expand=steps("whole:gr64 = CRC32r64r64 {0}, {1}", "r0 = COPY {whole}.sub_32bit"),
    )  # fmt: skip
