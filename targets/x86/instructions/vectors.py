"""Arithmetic on vectors of integers."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir import core, integers
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i32, i64, integer
from egraph_backend.machine import Immediate, Instruction
from egraph_backend.machine.tables import operand

from ..nodes import vectors as nodes
from ..nodes.vectors import INTEGER_VECTORS, SHIFTS
from .operands import FLAGS, GR32, XMM, bank_of, forms, reg

LETTERS = {8: "B", 16: "W", 32: "D", 64: "Q"}
BINARY: tuple[tuple[str, Callable[..., Term], str], ...] = (
    # The opcode, with `*` for the letter of the lanes; the meaning; those letters.
    ("ADD*", core.ADD, "BWDQ"),
    ("SUB*", core.SUB, "BWDQ"),
    ("AND", core.AND, "BWDQ"),
    ("OR", core.OR, "BWDQ"),
    ("XOR", core.XOR, "BWDQ"),
    ("ANDN", lambda a, b: ~a & b, "BWDQ"),
    ("CMPEQ*", lambda a, b: a.eq(b).sext(a.width), "BWDQ"),
    ("CMPGT*", lambda a, b: a.sgt(b).sext(a.width), "BWDQ"),
    ("MINS*", integers.SMIN, "BWD"),
    ("MAXS*", integers.SMAX, "BWD"),
    ("MINU*", integers.UMIN, "BWD"),
    ("MAXU*", integers.UMAX, "BWD"),
    ("ADDS*", integers.SADDSAT, "BW"),
    ("SUBS*", integers.SSUBSAT, "BW"),
    ("ADDUS*", integers.UADDSAT, "BW"),
    ("SUBUS*", integers.USUBSAT, "BW"),
    ("AVG*", nodes.PAVG, "BW"),
    ("AVG*", lambda a, b: (a | b) - ((a ^ b) >> 1), "BW"),
    ("SIGN*", nodes.PSIGN, "BWD"),
    ("MULL*", core.MUL, "WD"),
    ("MULHW", integers.MULHS, "W"),
    ("MULHUW", integers.MULHU, "W"),
    ("MULHRSW", nodes.PMULHRS, "W"),
    ("MULUDQ", nodes.PMULUDQ, "Q"),
    ("MULDQ", nodes.PMULDQ, "Q"),
    ("MADDWD", nodes.PMADDWD, "W"),
    ("MADDUBSW", nodes.PMADDUBSW, "B"),
    ("SADBW", nodes.PSADBW, "B"),
    ("HADD*", nodes.HADD, "WD"),
    ("HSUB*", nodes.HSUB, "WD"),
    ("ACKSSWB", nodes.PACKSS, "W"),
    ("ACKSSDW", nodes.PACKSS, "D"),
    ("ACKUSWB", nodes.PACKUS, "W"),
    ("ACKUSDW", nodes.PACKUS, "D"),
    ("SHUFB", nodes.PSHUFB, "B"),
)


def _is_one_amount(bits: int, t: Type) -> bool:
    amount = bits & t.element.mask
    return amount < t.width and bits == const(amount, t).value


_AMOUNT = Immediate("amount", _is_one_amount, lambda bits, t: bits & t.element.mask)
_COUNT = Immediate("count", encode=lambda count, _: min(count, 255))


def ymm(t: Type) -> str:
    """The letter in an opcode that marks its 256-bit form, if the type needs that form."""
    return "Y" if t.bits == 256 else ""


def _shifts(t: Type) -> Iterator[Instruction]:
    bank, suffix = bank_of(t), LETTERS[t.width] + ymm(t)
    for shift, (stem, total, by_count) in SHIFTS.items():
        if t.width > 8 and (stem, t.width) != ("SRA", 64):
            yield Instruction(f"VP{stem}{suffix}ri", shift, [reg(t), operand(t, _AMOUNT)], bank)
            yield Instruction(f"VP{stem}{suffix}ri", by_count, [reg(t), operand(i64, _COUNT)], bank)
            yield Instruction(f"VP{stem}{suffix}rr", by_count, [reg(t), operand(i64, XMM)], bank)
            if t.width > 16:
                yield from forms(
                    f"VP{stem}V{suffix}r?", total, [reg(t)] * 2, bank, covers=[shift], size=5
                )


def _at(t: Type) -> Iterator[Instruction]:
    bank, letter, y = bank_of(t), LETTERS[t.width], ymm(t)
    for stem, meaning, letters in BINARY:
        if letter in letters:
            yield from forms(f"VP{stem.replace('*', letter)}{y}r?", meaning, [reg(t)] * 2, bank)
    if t.width < 64:
        yield from forms(f"VPABS{letter}{y}r?", integers.ABS, [reg(t)], bank)
    for narrow in (integer(width).with_lanes(t.lanes) for width in LETTERS if width < t.width):
        for stem, extend in (("ZX", Term.zext), ("SX", Term.sext)):
            opcode = f"VPMOV{stem}{LETTERS[narrow.width]}{letter}{y}r?"
            yield from forms(opcode, partial(extend, to=t), [reg(narrow)], bank)
    if t.width != 16:
        blend, signs = {8: ("PBLENDVB", "PMOVMSKB"), 32: ("BLENDVPS", "MOVMSKPS")}.get(
            t.width, ("BLENDVPD", "MOVMSKPD")
        )
        yield from forms(f"V{blend}{y}r?r", nodes.BLENDV, [reg(t)] * 3, bank, at=1)
        yield Instruction(f"V{signs}{y}rr", nodes.MOVMSK, [reg(t)], GR32)
    if t.element is i32:
        yield Instruction(f"VPTEST{y}rr", nodes.PTEST_FLAGS, [reg(t)] * 2, FLAGS)
    yield from _shifts(t)


def instructions() -> Iterator[Instruction]:
    for t in INTEGER_VECTORS:
        yield from _at(t)
