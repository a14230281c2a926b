"""The instructions of ALU clauses that compute a value."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from egraph_backend.ir import core, floats, integers
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import FADD, FMUL, FSETCC, fconst
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f16, f32, i32
from egraph_backend.machine import BRANCH, Instruction, Operand

from ...amd import nodes as amd
from .. import nodes
from ..dialect import TEXTURES
from ..features import CAYMAN, FMA, TRANS_SLOT
from ..registers import GPR
from .operands import MODIFIED, MODIFIED_CACHED, NEGATED, Alu, Unit, encode, fits_one_group, source

_TYPES = {"i": i32, "f": f32, "h": f16}
_Row = tuple[str, Callable[..., Term], str]
"""The opcode, the meaning, and a letter for the type of each operand."""


def _mask(compare: Callable[[Term, Term], Term]) -> Callable[[Term, Term], Term]:
    return lambda a, b: compare(a, b).sext(32)


def _float(condition: str) -> Callable[[Term, Term], Term]:
    return lambda a, b: FSETCC(a, b, condition)


def _unfused(a: Term, b: Term, c: Term) -> Term:
    return FADD(FMUL(a, b), c)


_FLOAT_TESTS = {"E": _float("oeq"), "GT": _float("ogt"), "GE": _float("oge"), "NE": _float("une")}
_CLAMPING: tuple[_Row, ...] = (
    ("ADD", FADD, "ff"),
    ("MUL_IEEE", FMUL, "ff"),
    ("MULADD_IEEE_eg", _unfused, "fff"),
    ("MOV", lambda a: a, "f"),
)
_ANY: tuple[_Row, ...] = (
    ("MOV", lambda a: a, "i"),
    *_CLAMPING,
    ("ADD_INT", core.ADD, "ii"),
    ("SUB_INT", core.SUB, "ii"),
    ("AND_INT", core.AND, "ii"),
    ("OR_INT", core.OR, "ii"),
    ("XOR_INT", core.XOR, "ii"),
    ("NOT_INT", Term.__invert__, "i"),
    ("MAX_INT", integers.SMAX, "ii"),
    ("MIN_INT", integers.SMIN, "ii"),
    ("MAX_UINT", integers.UMAX, "ii"),
    ("MIN_UINT", integers.UMIN, "ii"),
    ("ADDC_UINT", lambda a, b: integers.UADDO(a, b).zext(32), "ii"),
    ("SUBB_UINT", lambda a, b: integers.USUBO(a, b).zext(32), "ii"),
    ("SETE_INT", _mask(Term.eq), "ii"),
    ("SETNE_INT", _mask(Term.ne), "ii"),
    ("SETGT_INT", _mask(Term.sgt), "ii"),
    ("SETGE_INT", _mask(Term.sge), "ii"),
    ("SETGT_UINT", _mask(Term.ugt), "ii"),
    ("SETGE_UINT", _mask(Term.uge), "ii"),
    *((f"SET{name}_DX10", _mask(test), "ff") for name, test in _FLOAT_TESTS.items()),
    ("CNDE_INT", nodes.CNDE, "iii"),
    ("CNDGT_INT", lambda x, a, b: SELECT(x.sgt(0), a, b), "iii"),
    ("CNDGE_INT", lambda x, a, b: SELECT(x.sge(0), a, b), "iii"),
    ("CNDGE_INT", lambda x, a, b: SELECT(x.slt(0), b, a), "iii"),
    ("CNDGT_INT", lambda x, a, b: SELECT(x.sle(0), b, a), "iii"),
    ("MAX", nodes.FMAX_LEGACY, "ff"),
    ("MIN", nodes.FMIN_LEGACY, "ff"),
    ("MAX_DX10", floats.FMAXNUM, "ff"),
    ("MIN_DX10", floats.FMINNUM, "ff"),
    ("FRACT", amd.FRACT, "f"),
    ("TRUNC", floats.FTRUNC, "f"),
    ("CEIL", floats.FCEIL, "f"),
    ("FLOOR", floats.FFLOOR, "f"),
    ("RNDNE", floats.FROUNDEVEN, "f"),
    ("FLT_TO_INT_eg", nodes.FLT_TO_INT, "f"),
)
_VECTOR: tuple[_Row, ...] = (
    ("BFE_UINT_eg", amd.BFE_U32, "iii"),
    ("BFE_INT_eg", amd.BFE_I32, "iii"),
    ("BFI_INT_eg", amd.BFI, "iii"),
    ("BFM_INT_eg", amd.BFM, "ii"),
    ("BIT_ALIGN_INT_eg", integers.FSHR, "iii"),
    ("MUL_UINT24_eg", amd.MUL_U24, "ii"),
    ("MULADD_UINT24_eg", amd.MAD_U24, "iii"),
    ("BCNT_INT", core.CTPOP, "i"),
    ("FFBH_UINT", nodes.FFBH_U32, "i"),
    ("FFBL_INT", nodes.FFBL_B32, "i"),
    ("FLT32_TO_FLT16", lambda a: floats.FP_ROUND(a, f16), "f"),
    ("FLT16_TO_FLT32", lambda a: floats.FP_EXTEND(a, f32), "h"),
)
_TRANS: tuple[_Row, ...] = (
    ("MULLO_INT", core.MUL, "ii"),
    ("MULHI_INT", integers.MULHS, "ii"),
    ("MULHI_UINT", integers.MULHU, "ii"),
    ("RECIP_IEEE", amd.RCP, "f"),
    ("RECIP_IEEE", amd.RCP_IFLAG, "f"),
    ("RECIPSQRT_IEEE", amd.RSQ, "f"),
    ("RECIPSQRT_CLAMPED", amd.RSQ_CLAMPED, "f"),
)
"""Cayman has no trans slot, and runs each of these in all four."""
_CONVERSIONS: tuple[_Row, ...] = (
    ("FLT_TO_UINT_eg", nodes.FLT_TO_UINT, "f"),
    ("INT_TO_FLT_eg", lambda a: floats.SINT_TO_FP(a, f32), "i"),
    ("UINT_TO_FLT_eg", lambda a: floats.UINT_TO_FP(a, f32), "i"),
)


def _operands(letters: str) -> list[Operand]:
    """An instruction with three operands has no modifier for an absolute value."""
    modifiers = [NEGATED] if len(letters) == 3 else [MODIFIED, MODIFIED_CACHED]
    return [source(_TYPES[letter], modifiers=modifiers) for letter in letters]


def alu(opcode: str, meaning: Callable[..., Term], letters: str, **options: Any) -> Alu:
    return Alu(
        opcode,
        meaning,
        _operands(letters),
        GPR,
        legal=fits_one_group,
        expand=encode,
        size=8,
        **options,
    )


MOVE = alu(*_ANY[0])


def _shift(shift: Callable[[Term, Term], Term], opcode: str) -> Alu:
    return alu(opcode, lambda a, n: shift(a, n & 31), "ii", covers=[shift])


def _clamped(meaning: Callable[..., Term], *operands: Term) -> Term:
    return amd.CLAMP(meaning(*operands))


def _one_if(test: Callable[[Term, Term], Term], a: Term, b: Term) -> Term:
    return SELECT(test(a, b), fconst(1, f32), fconst(0, f32))


def _by_sign(test: Callable[[Term, Term], Term], x: Term, a: Term, b: Term) -> Term:
    return SELECT(test(x, fconst(0, f32)), a, b)


def _trig(name: str, state: Term, turns: Term) -> Term:
    return nodes.TRIG(state, turns, name)


def instructions() -> Iterator[Instruction]:
    yield MOVE
    yield from (alu(*row) for row in _ANY[1:])
    yield from (alu(*row, unit=Unit.VECTOR) for row in _VECTOR)
    yield from map(
        _shift, (integers.SHL, integers.SRL, integers.SRA), ("LSHL_eg", "LSHR_eg", "ASHR_eg")
    )
    for opcode, meaning, letters in _CLAMPING:
        yield alu(opcode, partial(_clamped, meaning), letters, clamps=True)
    for name, test in _FLOAT_TESTS.items():
        yield alu({"E": "SETE"}.get(name, f"S{name}"), partial(_one_if, test), "ff")
        for letters in ("fff", "fii") * (name != "NE"):
            unit = Unit.ANY if name == "E" else Unit.VECTOR
            yield alu(f"CND{name}_eg", partial(_by_sign, test), letters, unit=unit)
    for suffix, unit, needs in (("eg", Unit.TRANS, TRANS_SLOT), ("cm", Unit.WHOLE, CAYMAN)):
        for stem, meaning, letters in _TRANS:
            yield alu(f"{stem}_{suffix}", meaning, letters, unit=unit, needs=needs, latency=2)
        for name in ("SIN", "COS"):
            operands = [Operand(TEXTURES), *_operands("f")]
            yield Alu(
                f"{name}_{suffix}",
                partial(_trig, name),
                operands,
                GPR,
                unit=unit,
                needs=needs,
                expand=encode,
            )
    for row in _CONVERSIONS:
        yield alu(*row, unit=Unit.TRANS, needs=TRANS_SLOT)
        yield alu(*row, needs=CAYMAN)
    yield alu("RECIP_UINT_eg", amd.URECIP, "i", unit=Unit.TRANS, needs=TRANS_SLOT)
    yield alu("FMA_eg", floats.FMA, "fff", unit=Unit.VECTOR, needs=FMA)
    yield alu("MUL_INT24_cm", amd.MUL_I24, "ii", unit=Unit.VECTOR, needs=CAYMAN)
    yield alu("MULADD_INT24_cm", amd.MAD_I24, "iii", unit=Unit.VECTOR, needs=CAYMAN)
    lanes = [Operand(f32, GPR)] * 8
    yield Alu(
        "DOT_4", nodes.DOT4, lanes, GPR, unit=Unit.WHOLE, channels=[0, 1, 2, 3] * 2, expand=encode
    )
    yield Instruction(
        "BRANCH_COND_i32", nodes.BRANCH_COND, [Operand(i32, GPR)], BRANCH, syntax="{target}, {0}"
    )
