"""Floats in AVX registers, alone or in vectors."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from egraph_backend.ir import floats
from egraph_backend.ir.core import AND, OR, SELECT, XOR
from egraph_backend.ir.floats import FMA, FNEG, FSETCC, bits_of
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i16, i32, i64
from egraph_backend.machine import Instruction

from ..nodes import CVTTP2SI, UCOMI_FLAGS
from ..nodes.vectors import BLENDV, FHADD, FHSUB, FLOAT_VECTORS, X86_FMAX, X86_FMIN
from .moves import load, store
from .operands import FLAGS, GR32, XMM, bank_of, forms, operand, reg, same

_BINARY = {
    "ADD": floats.FADD,
    "SUB": floats.FSUB,
    "MUL": floats.FMUL,
    "DIV": floats.FDIV,
}
_FUSED: dict[str, Callable[..., Term]] = {
    "MADD": FMA,
    "MSUB": lambda a, b, c: FMA(a, b, FNEG(c)),
    "NMADD": lambda a, b, c: FMA(FNEG(a), b, c),
    "NMSUB": lambda a, b, c: FMA(FNEG(a), b, FNEG(c)),
}
ROUNDINGS = {floats.FFLOOR: 9, floats.FCEIL: 10, floats.FTRUNC: 11, floats.FROUNDEVEN: 12}
PREDICATES = "oeq olt ole uno une uge ugt ord ueq ult ule false one oge ogt true".split()
"""The comparisons of `vcmp`, in the order of their numbers."""

_rounded = partial(forms, implicit="implicit $mxcsr", prefix="nofpexcept ")


def _suffix(t: Type) -> str:
    return f"{'P' if t.lanes else 'S'}{'S' if t.width == 32 else 'D'}{'Y' if t.bits == 256 else ''}"


def _mask(condition: str, a: Term, b: Term) -> Term:
    return FSETCC(a, b, condition).sext(a.width)


def _extreme(condition: str, order: int, a: Term, b: Term) -> Term:
    return SELECT(FSETCC(*(a, b)[::order], condition), a, b)


def _arithmetic(t: Type) -> Iterator[Instruction]:
    """On a scalar, one with a single operand copies the upper lanes of an undefined other."""
    bank, suffix, both = bank_of(t), _suffix(t), [reg(t)] * 2
    one = "{0}" if t.lanes else "{undef}, {0}"
    for stem, operation in _BINARY.items():
        yield from _rounded(f"V{stem}{suffix}r?", operation, both, bank)
    for stem, fused in _FUSED.items():  # llc picks the form whose tied operand dies.
        yield from _rounded(f"VF{stem}213{suffix}?", fused, [reg(t)] * 3, bank, size=5)
    yield from _rounded(f"VSQRT{suffix}r", floats.FSQRT, [reg(t)], bank, syntax=one)
    for rounding, mode in ROUNDINGS.items():
        yield from _rounded(f"VROUND{suffix}ri", rounding, [reg(t)], bank, syntax=f"{one}, {mode}")
    for stem, node, order in (("MIN", X86_FMIN, 1), ("MAX", X86_FMAX, -1)):
        covers = [partial(_extreme, "olt", order), partial(_extreme, "ogt", -order)]
        yield from _rounded(f"V{stem}{suffix}r?", node, both, bank, covers=covers)
    for number, condition in enumerate(PREDICATES):
        if t.lanes and condition in floats.FLOAT_CONDITIONS:
            meaning, syntax = partial(_mask, condition), f"{{0}}, {{1}}, {number}"
            yield from _rounded(f"VCMP{suffix}r?i", meaning, both, bank, syntax=syntax)
    if t.lanes:
        yield from _rounded(f"VHADD{suffix}r?", FHADD, both, bank)
        yield from _rounded(f"VHSUB{suffix}r?", FHSUB, both, bank)


def _to(convert: Callable[..., Term], t: Type) -> Callable[[Term], Term]:
    return lambda a: convert(a, t)


def _scalars(t: Type) -> Iterator[Instruction]:
    bank, suffix, bits = bank_of(t), _suffix(t), t.as_int
    in_xmm, bits_in_xmm = operand(t, XMM), operand(bits, XMM)
    yield load(f"VMOV{suffix}rm_alt", t)
    yield store(f"VMOV{suffix}mr", reg(t))
    yield Instruction("COPY", same, [reg(t)], XMM, count=0, size=0)
    yield Instruction("COPY", same, [in_xmm], bank, count=0, size=0)
    opcode = "VMOVSS2DIrr" if t is f32 else "VMOVSDto64rr"
    yield Instruction(opcode, bits_of, [reg(t)], bank_of(bits))
    yield from _rounded(f"VUCOMI{suffix}r?", UCOMI_FLAGS, [reg(t)] * 2, FLAGS)
    for stem, logic in (("AND", AND), ("OR", OR), ("XOR", XOR)):  # For signs, mostly.
        yield Instruction(f"V{stem}PSrr", logic, [bits_in_xmm] * 2, XMM)
    yield Instruction(f"VBLENDVP{suffix[1]}rrr", BLENDV, [in_xmm, in_xmm, bits_in_xmm], XMM)
    for number, condition in enumerate(PREDICATES):
        if condition in floats.FLOAT_CONDITIONS:
            meaning, syntax = partial(_mask, condition), f"{{0}}, {{1}}, {number}"
            yield from _rounded(f"VCMP{suffix}rri_Int", meaning, [in_xmm] * 2, XMM, syntax=syntax)
    for word, wide in ((i32, ""), (i64, "64")):
        # Every i32 is a double, so that conversion does not round.
        form: Any = forms if (t, word) == (f64, i32) else _rounded
        convert = _to(floats.SINT_TO_FP, t)
        yield from form(
            f"VCVTSI{wide}2{suffix}r?", convert, [reg(word)], bank, syntax="{undef}, {0}"
        )
        yield from _rounded(
            f"VCVTT{suffix}2SI{wide}r?", _to(CVTTP2SI, word), [reg(t)], bank_of(word),
            covers=[_to(floats.FP_TO_SINT, word)],
        )  # fmt: skip


def _conversions() -> Iterator[Instruction]:
    for opcode, convert, t, to in (
        ("SS2SD", floats.FP_EXTEND, f32, f64),
        ("SD2SS", floats.FP_ROUND, f64, f32),
    ):
        yield from _rounded(
            f"VCVT{opcode}rr", _to(convert, to), [reg(t)], bank_of(to), syntax="{undef}, {0}"
        )
    yield from _rounded("VCVTPH2PSrr", _to(floats.FP_EXTEND, f32), [reg(f16)], XMM)
    yield from _rounded(
        "VCVTPS2PHrr", _to(floats.FP_ROUND, f16), [operand(f32, XMM)], XMM, syntax="{0}, 4"
    )
    yield Instruction("VMOVPDI2DIrr", lambda a: a.bitcast(i16), [reg(f16)], GR32)
    for t in FLOAT_VECTORS:
        letter, y = _suffix(t)[1], _suffix(t)[2:]
        words, singles = i32.with_lanes(t.lanes), f32.with_lanes(t.lanes)
        form: Any = _rounded if letter == "S" else forms
        yield from form(
            f"VCVTDQ2P{letter}{y}rr", _to(floats.SINT_TO_FP, t), [reg(words)], bank_of(t)
        )
        yield from _rounded(
            f"VCVTTP{letter}2DQ{y}rr", _to(CVTTP2SI, words), [reg(t)], bank_of(words),
            covers=[_to(floats.FP_TO_SINT, words)],
        )  # fmt: skip
        if letter == "D":
            yield from _rounded(
                f"VCVTPS2PD{y}rr", _to(floats.FP_EXTEND, t), [reg(singles)], bank_of(t)
            )
            yield from _rounded(f"VCVTPD2PS{y}rr", _to(floats.FP_ROUND, singles), [reg(t)], XMM)


def instructions() -> Iterator[Instruction]:
    for t in (f32, f64, *FLOAT_VECTORS):
        yield from _arithmetic(t)
    yield from _scalars(f32)
    yield from _scalars(f64)
    yield from _conversions()
