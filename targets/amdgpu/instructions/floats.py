"""The vector unit's float instructions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from egraph_backend.ir import floats
from egraph_backend.ir.floats import FADD, FMA, FMAXNUM, FMINNUM, FMUL, FMULADD
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i16, i32
from egraph_backend.machine import Instruction
from egraph_backend.machine.instruction import Kind
from egraph_backend.machine.tables import converting

from ...amd import nodes as amd
from ...amd.nodes import CLAMP
from ..features import Chip
from ..nodes import division, powers
from ..nodes import floats as nodes
from ..types import v2f16, v2i16
from .encodings import EXEC, valu, vop2, within_bus
from .integers import fused
from .operands import EXTENDED, mixed, plain, vector
from .traits import Trait

RATES = {f16: 1, f32: 1, f64: 8}
_BINARY = {"ADD": FADD, "MUL": FMUL, "MIN": FMINNUM, "MAX": FMAXNUM}
_UNARY = {
    "FLOOR": floats.FFLOOR,
    "CEIL": floats.FCEIL,
    "TRUNC": floats.FTRUNC,
    "RNDNE": floats.FROUNDEVEN,
    "FRACT": amd.FRACT,
    "FREXP_MANT": nodes.FREXP_MANT,
}
_ESTIMATES = {"RCP": amd.RCP, "RSQ": amd.RSQ, "SQRT": amd.SQRT}
_TRANSCENDENTAL = {"EXP": powers.EXP, "LOG": powers.LOG}
_CONVERSIONS: tuple[tuple[str, Operation, Type, Type], ...] = (
    ("F32_F16", floats.FP_EXTEND, f16, f32),
    ("F64_F32", floats.FP_EXTEND, f32, f64),
    ("F16_F32", floats.FP_ROUND, f32, f16),
    ("F32_F64", floats.FP_ROUND, f64, f32),
    *(
        (f"F{t.width}_{letter}{source.width}", convert, source, t)
        for letter, convert in (("I", floats.SINT_TO_FP), ("U", floats.UINT_TO_FP))
        for source, t in ((i16, f16), (i32, f32), (i32, f64))
    ),
)
_TO_INTEGER = {
    "I": (floats.FP_TO_SINT_SAT, floats.FP_TO_SINT),
    "U": (floats.FP_TO_UINT_SAT, floats.FP_TO_UINT),
}


def _clamped(meaning: Callable[..., Term]) -> Callable[..., Term]:
    return lambda *operands: CLAMP(meaning(*operands))


def _multiply_add(
    chip: Chip,
    name: str,
    meaning: Callable[..., Term],
    sources: Sequence[Type],
    covers: Sequence[Callable[..., Term]] = (),
) -> Iterator[Instruction]:
    """The plain form, and that which clamps its result."""
    t = sources[0]
    fields = 3 if t is f16 and len(sources) == 3 else 2
    form = partial(valu, chip, name, sources=sources, result=t, fields=fields, rate=RATES[t])
    form = partial(form, traits=[Trait.MULTIPLY_ADD])
    yield form(meaning, covers=covers)
    yield form(_clamped(meaning), covers=list(map(_clamped, covers)), clamp=True)


def _accumulating(chip: Chip) -> Instruction:
    """The multiply-add whose short form adds to its own register. RDNA can issue two at once.

    It is not marked `tied`: if the addend stays live, llc uses the long form and no copy.
    """
    name, meaning, covers = ("FMAC", FMA, [FMULADD]) if chip.is_rdna else ("MAC", amd.FMAD, [])
    return valu(
        chip, f"V_{name}_F32", meaning, [plain(f32, chip), vector(f32), vector(f32)], f32,
        syntax="0, {0}, 0, {1}, 0, {2}, 0, 0", covers=covers, short=True,
        traits=[Trait.MULTIPLY_ADD],
    )  # fmt: skip


def _arithmetic(chip: Chip, t: Type) -> Iterator[Instruction]:
    bits, gfx9 = t.width, "_gfx9" if t is f16 else ""
    form = partial(valu, chip, result=t, fields=2, rate=RATES[t])
    for name, meaning in (_BINARY if t is f64 else _BINARY | {"SUB": floats.FSUB}).items():
        if t is f64:
            yield form(f"V_{name}_F64", meaning, [t, t])
        else:
            yield from vop2(chip, f"V_{name}_F{bits}", meaning, [t, t], t, fields=2)
        yield form(f"V_{name}_F{bits}", _clamped(meaning), [t, t], clamp=True)
    for name, meaning in (("MIN", nodes.FMINNUM_IEEE), ("MAX", nodes.FMAXNUM_IEEE)):
        yield form(f"V_{name}_F{bits}", meaning, [t, t], short=t is not f64)
    for name, meaning in _UNARY.items():
        yield form(f"V_{name}_F{bits}", meaning, [t], short=True)
    for name, meaning in _ESTIMATES.items():
        yield form(f"V_{name}_F{bits}", meaning, [t], short=True, rate=16 if t is f64 else 4)
    for name, meaning in _TRANSCENDENTAL.items() if t is not f64 else ():
        yield form(f"V_{name}_F{bits}", meaning, [t], short=True, rate=4)
    if t is f32:
        yield form("V_MUL_LEGACY_F32", powers.FMUL_LEGACY, [t, t], short=True)
        for name, (anywhere, limited) in powers.WAVES.items():
            meaning, covers = (anywhere, [limited]) if chip.is_rdna else (limited, [])
            yield form(f"V_{name.upper()}_F32", meaning, [t], covers=covers, short=True, rate=4)
    yield from _multiply_add(chip, f"V_FMA_F{bits}{gfx9}", FMA, [t] * 3, [FMULADD])
    if t is f32:
        yield _accumulating(chip)
    yield form(f"V_MAX_F{bits}", CLAMP, [t], syntax="{0}, {0}, 1, 0")
    yield form(f"V_MAX_F{bits}", nodes.FCANONICALIZE, [t], syntax="{0}, {0}, 0, 0")
    yield form(f"V_DIV_FIXUP_F{bits}{gfx9}", division.DIV_FIXUP, [t] * 3, fields=2 + (t is f16))
    if t is f16:
        yield form("V_LDEXP_F16", lambda a, n: floats.FLDEXP(a, n.sext(32)), [t, i16], padded=True)
    else:
        yield form(f"V_LDEXP_F{bits}", floats.FLDEXP, [t, i32], padded=True)
        exponent = f"V_FREXP_EXP_I32_F{bits}"
        yield form(exponent, nodes.FREXP_EXP, [t], result=i32, fields=1 + (t is f64), short=True)


def _three_way(chip: Chip, t: Type) -> Iterator[Instruction]:
    form = partial(valu, chip, sources=[t] * 3, result=t, fields=2 + (t is f16))
    yield form(f"V_MIN3_F{t.width}", fused(FMINNUM, FMINNUM))
    yield form(f"V_MAX3_F{t.width}", fused(FMAXNUM, FMAXNUM))
    yield form(f"V_MED3_F{t.width}", nodes.FMED3)
    if chip.generation >= 11:
        yield form(f"V_MINMAX_F{t.width}", fused(FMINNUM, FMAXNUM))
        yield form(f"V_MAXMIN_F{t.width}", fused(FMAXNUM, FMINNUM))


def _with_a_constant(form: Callable[..., Instruction]) -> Iterator[Instruction]:
    """A sum or product as a mixed multiply-add, with a factor of 1 or an addend of -0.

    That saves converting a half.
    """
    one = floats.fconst(1.0, f16).value
    yield form(FADD, syntax=f"{{0}}, 8, {one}, {{1}}, 0, 0, 0")
    yield form(FMUL, syntax="{0}, {1}, 1, 0, 0, 0, 0")


def _mixed(chip: Chip) -> Iterator[Instruction]:
    """Each source is a float or a half. GFX9 has only the unfused form, and RDNA only the fused."""

    def legal(kinds: Sequence[Kind]) -> bool:
        return any(kind in EXTENDED for kind in kinds) and within_bus(chip.bus)(kinds)

    name, meaning = ("V_FMA_MIX_F32", FMA) if chip.is_rdna else ("V_MAD_MIX_F32", amd.FMAD)
    covers = [FMULADD] if chip.is_rdna else []
    form = partial(valu, chip, name, sources=[mixed(chip)] * 3, result=f32, fields=3, vop3p=True)
    form = partial(form, legal=legal)
    yield form(meaning, covers=covers)
    yield form(_clamped(meaning), covers=list(map(_clamped, covers)), clamp=True)
    if chip.is_rdna:
        yield from _with_a_constant(partial(form, sources=[mixed(chip)] * 2))
    else:
        yield from _multiply_add(chip, "V_MAD_F32", amd.FMAD, [f32] * 3)


def _packed(chip: Chip) -> Iterator[Instruction]:
    form = partial(valu, chip, result=v2f16, fields=5, vop3p=True)
    for name, meaning in _BINARY.items():
        yield form(f"V_PK_{name}_F16", meaning, [v2f16] * 2)
    yield form("V_PK_FMA_F16", FMA, [v2f16] * 3, covers=[FMULADD])


def _conversions(chip: Chip) -> Iterator[Instruction]:
    form = partial(valu, chip, fields=2, short=True)
    for name, convert, source, t in _CONVERSIONS:
        yield form(f"V_CVT_{name}", converting(convert, t), [source], t)
    for letter, (saturating, partial_) in _TO_INTEGER.items():
        for source, t in ((f16, i16), (f32, i32), (f64, i32)):
            name = f"V_CVT_{letter}{t.width}_F{source.width}"
            yield form(
                name, converting(saturating, t), [source], t, covers=[converting(partial_, t)]
            )
    for index, node in enumerate(nodes.CVT_F32_UBYTE):
        yield form(f"V_CVT_F32_UBYTE{index}", node, [i32], f32, implicit=EXEC)
    pair = partial(valu, chip, sources=[f32] * 2)
    yield pair("V_CVT_PKRTZ_F16_F32", nodes.CVT_PKRTZ_F16_F32, result=v2f16, fields=2)
    for letter, node in (("I", nodes.CVT_PKNORM_I16_F32), ("U", nodes.CVT_PKNORM_U16_F32)):
        yield pair(f"V_CVT_PKNORM_{letter}16_F32", node, result=v2i16, fields=1, implicit=EXEC)
    sources = [f32, i32, i32]
    yield valu(chip, "V_CVT_PK_U8_F32", nodes.CVT_PK_U8_F32, sources, i32, padded=True, fields=1)


def instructions(chip: Chip) -> Iterator[Instruction]:
    for t in (f16, f32, f64):
        yield from _arithmetic(chip, t)
    for t in (f16, f32):
        yield from _three_way(chip, t)
    for family in (_mixed, _packed, _conversions):
        yield from family(chip)
