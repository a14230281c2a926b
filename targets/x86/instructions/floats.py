"""Floats in AVX registers, alone or in vectors."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from egraph_backend.ir import floats
from egraph_backend.ir.core import AND, OR, SELECT, XOR
from egraph_backend.ir.floats import FMA, FNEG, FP_EXTEND, FP_ROUND, FSETCC, SINT_TO_FP, bits_of
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i16, i32, i64
from egraph_backend.machine import Bank, Instruction, Operand
from egraph_backend.machine.tables import converting, free, operand, same

from ..nodes import CVTTP2SI, UCOMI_FLAGS
from ..nodes.vectors import BLENDV, FHADD, FHSUB, FLOAT_VECTORS, X86_FMAX, X86_FMIN
from .moves import load, store
from .operands import FLAGS, GR32, XMM, bank_of, forms, reg

_BINARY = {"ADD": floats.FADD, "SUB": floats.FSUB, "MUL": floats.FMUL, "DIV": floats.FDIV}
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


def _comparisons(opcode: str, source: Operand, bank: Bank) -> Iterator[Instruction]:
    """Each gives a mask of all ones where its condition holds."""
    for number, condition in enumerate(PREDICATES):
        if condition in floats.FLOAT_CONDITIONS:
            mask = partial(lambda condition, a, b: FSETCC(a, b, condition).sext(a.width), condition)
            yield from _rounded(opcode, mask, [source] * 2, bank, syntax=f"{{0}}, {{1}}, {number}")


def _extreme(condition: str, order: int, a: Term, b: Term) -> Term:
    return SELECT(FSETCC(*(a, b)[::order], condition), a, b)


def _arithmetic(t: Type) -> Iterator[Instruction]:
    """A scalar instruction with one source takes the upper lanes from another register, which is
    left undefined."""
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
    if t.lanes:
        yield from _comparisons(f"VCMP{suffix}r?i", reg(t), bank)
        yield from _rounded(f"VHADD{suffix}r?", FHADD, both, bank)
        yield from _rounded(f"VHSUB{suffix}r?", FHSUB, both, bank)


def _scalars(t: Type) -> Iterator[Instruction]:
    bank, suffix, bits = bank_of(t), _suffix(t), t.as_int
    in_xmm, bits_in_xmm = operand(t, XMM), operand(bits, XMM)
    yield load(f"VMOV{suffix}rm_alt", t)
    yield store(f"VMOV{suffix}mr", reg(t))
    yield free("COPY", same, [reg(t)], XMM)
    yield free("COPY", same, [in_xmm], bank)
    opcode = "VMOVSS2DIrr" if t is f32 else "VMOVSDto64rr"
    yield Instruction(opcode, bits_of, [reg(t)], bank_of(bits))
    yield from _rounded(f"VUCOMI{suffix}r?", UCOMI_FLAGS, [reg(t)] * 2, FLAGS)
    for stem, logic in (("AND", AND), ("OR", OR), ("XOR", XOR)):  # For signs, mostly.
        yield Instruction(f"V{stem}PSrr", logic, [bits_in_xmm] * 2, XMM)
    yield Instruction(f"VBLENDVP{suffix[1]}rrr", BLENDV, [in_xmm, in_xmm, bits_in_xmm], XMM)
    yield from _comparisons(f"VCMP{suffix}rri_Int", in_xmm, XMM)


def _conversion(
    stem: str, convert: Operation, t: Type, to: Type, *, rounds: bool = True, **options: Any
) -> Iterator[Instruction]:
    """The hardware's conversion to an integer also serves the generic one, which is looser."""
    covers = [converting(floats.FP_TO_SINT, to)] if convert is CVTTP2SI else []
    form = _rounded if rounds else forms
    return form(
        f"VCVT{stem}", converting(convert, to), [reg(t)], bank_of(to), covers=covers, **options
    )


def _integer_conversions(t: Type) -> Iterator[Instruction]:
    """Every i32 is a double, so that conversion does not round."""
    for word, wide in ((i32, ""), (i64, "64")):
        stem, rounds = f"SI{wide}2{_suffix(t)}r?", (t, word) != (f64, i32)
        yield from _conversion(stem, SINT_TO_FP, word, t, rounds=rounds, syntax="{undef}, {0}")
        yield from _conversion(f"T{_suffix(t)}2SI{wide}r?", CVTTP2SI, t, word)


def _conversions() -> Iterator[Instruction]:
    yield from _conversion("SS2SDrr", FP_EXTEND, f32, f64, syntax="{undef}, {0}")
    yield from _conversion("SD2SSrr", FP_ROUND, f64, f32, syntax="{undef}, {0}")
    yield from _rounded("VCVTPH2PSrr", converting(FP_EXTEND, f32), [reg(f16)], XMM)
    to_half = converting(FP_ROUND, f16)
    yield from _rounded("VCVTPS2PHrr", to_half, [operand(f32, XMM)], XMM, syntax="{0}, 4")
    yield Instruction("VMOVPDI2DIrr", lambda a: a.bitcast(i16), [reg(f16)], GR32)
    for t in FLOAT_VECTORS:
        letter, y = _suffix(t)[1], _suffix(t)[2:]
        words, singles = i32.with_lanes(t.lanes), f32.with_lanes(t.lanes)
        yield from _conversion(f"DQ2P{letter}{y}rr", SINT_TO_FP, words, t, rounds=t is singles)
        yield from _conversion(f"TP{letter}2DQ{y}rr", CVTTP2SI, t, words)
        if t is not singles:
            yield from _conversion(f"PS2PD{y}rr", FP_EXTEND, singles, t)
            yield from _conversion(f"PD2PS{y}rr", FP_ROUND, t, singles)


def instructions() -> Iterator[Instruction]:
    for t in (f32, f64, *FLOAT_VECTORS):
        yield from _arithmetic(t)
    for t in (f32, f64):
        yield from _scalars(t)
        yield from _integer_conversions(t)
    yield from _conversions()
