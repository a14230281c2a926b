"""The vector unit's integer instructions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from egraph_backend.ir import core, integers
from egraph_backend.ir.core import ADD, AND, MUL, OR, SUB, XOR
from egraph_backend.ir.floats import FP_TO_SINT_SAT, FP_TO_UINT_SAT
from egraph_backend.ir.integers import SHL
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f32, i1, i8, i16, i32, i64
from egraph_backend.machine import Instruction
from egraph_backend.machine.costs import TIE_BREAK
from egraph_backend.machine.instruction import Meaning
from egraph_backend.machine.tables import both

from ...amd import nodes as amd
from ..features import Chip
from ..nodes import integers as nodes
from ..types import v2i16
from .encodings import EXEC, VECTOR_LATENCY, valu, vop2, within_bus
from .operands import vector, vector_bank
from .scalar import EXTREMES, SHIFTS, masked, narrow_amount, shift_letter
from .traits import Trait

_Binary = Callable[[Term, Term], Term]
_shl = partial(masked, SHL)

_TWO_SOURCES: dict[str, tuple[Meaning, int]] = {
    # The meaning, and the fields after the sources.
    "V_ADD_U32": (ADD, 1),
    "V_SUB_U32": (SUB, 1),
    "V_AND_B32": (AND, 0),
    "V_OR_B32": (OR, 0),
    "V_XOR_B32": (XOR, 0),
    "V_MUL_U32_U24": (amd.MUL_U24, 1),
    "V_MUL_I32_I24": (amd.MUL_I24, 1),
    "V_MUL_HI_U32_U24": (amd.MULHI_U24, 0),
    "V_MUL_HI_I32_I24": (amd.MULHI_I24, 0),
    **{f"V_{name}32": (extreme, 0) for name, extreme in EXTREMES.items()},
}
_THREE_SOURCES: dict[str, tuple[Meaning, int]] = {
    "V_BFE_U32": (amd.BFE_U32, 0),
    "V_BFE_I32": (amd.BFE_I32, 0),
    "V_BFI_B32": (amd.BFI, 0),
    "V_PERM_B32": (nodes.PERM, 0),
    "V_MAD_U32_U24": (amd.MAD_U24, 1),
    "V_MAD_I32_I24": (amd.MAD_I24, 1),
    "V_MED3_I32": (nodes.SMED3, 0),
    "V_MED3_U32": (nodes.UMED3, 0),
    "V_SAD_U32": (lambda a, b, c: nodes.distance(a, b) + c, 1),
    "V_SAD_U8": (nodes.SAD_U8, 1),
    "V_SAD_U16": (nodes.SAD_U16, 1),
    "V_MSAD_U8": (nodes.MSAD_U8, 1),
    "V_LERP_U8": (nodes.LERP_U8, 0),
}
_FUSED: dict[str, tuple[_Binary, _Binary]] = {
    # The operation on the first two sources, and that on its result and the third.
    "V_ADD3_U32": (ADD, ADD),
    "V_OR3_B32": (OR, OR),
    "V_AND_OR_B32": (AND, OR),
    "V_XAD_U32": (XOR, ADD),
    "V_LSHL_ADD_U32": (_shl, ADD),
    "V_LSHL_OR_B32": (_shl, OR),
    "V_ADD_LSHL_U32": (ADD, _shl),
    **{f"V_{name.replace('_', '3_')}32": (op, op) for name, op in EXTREMES.items()},
}
_FUSED_ON_RDNA: dict[str, tuple[_Binary, _Binary]] = {
    "V_XOR3_B32": (XOR, XOR),
    "V_MINMAX_I32": (integers.SMIN, integers.SMAX),
    "V_MINMAX_U32": (integers.UMIN, integers.UMAX),
    "V_MAXMIN_I32": (integers.SMAX, integers.SMIN),
    "V_MAXMIN_U32": (integers.UMAX, integers.UMIN),
}
_ONE_SOURCE: dict[str, Meaning] = {
    "V_NOT_B32": Term.__invert__,
    "V_BFREV_B32": core.BITREVERSE,
    "V_FFBH_U32": nodes.FFBH_U32,
    "V_FFBH_I32": nodes.FFBH_I32,
    "V_FFBL_B32": nodes.FFBL_B32,
}
_SATURATING = {
    "ADD_U": integers.UADDSAT,
    "SUB_U": integers.USUBSAT,
    "ADD_I": integers.SADDSAT,
    "SUB_I": integers.SSUBSAT,
}

_PARTS: tuple[Callable[[Term], Term], ...] = (
    # In the order of SDWA's numbers.
    lambda a: a & 0xFF,
    lambda a: amd.BFE_U32(a, 8, 8),
    lambda a: amd.BFE_U32(a, 16, 8),
    lambda a: a >> 24,
    lambda a: a & 0xFFFF,
    lambda a: a >> 16,
)


def _traits(operation: Meaning) -> list[Trait]:
    takes_part = operation in (AND, integers.SRL, integers.SRA, amd.BFE_U32, amd.BFE_I32)
    return [Trait.PART_OF_WORD] if takes_part else []


def fused(first: _Binary, second: _Binary) -> Callable[[Term, Term, Term], Term]:
    return lambda a, b, c: second(first(a, b), c)


def _reversed(shift: _Binary) -> _Binary:
    return lambda amount, a: shift(a, amount)


def _words(chip: Chip) -> Iterator[Instruction]:
    form = partial(valu, chip, result=i32)
    for name, (meaning, fields) in _TWO_SOURCES.items():
        yield from vop2(chip, name, meaning, [i32] * 2, i32, fields=fields, traits=_traits(meaning))
    for name, (meaning, fields) in _THREE_SOURCES.items():
        yield form(name, meaning, [i32] * 3, fields=fields, traits=_traits(meaning))
    for name, steps in (_FUSED | _FUSED_ON_RDNA if chip.generation >= 11 else _FUSED).items():
        unmasked = [fused(*(SHL if each is _shl else each for each in steps))]
        yield form(name, fused(*steps), [i32] * 3, covers=unmasked * (_shl in steps))
    for name, meaning in _ONE_SOURCE.items():
        yield form(name, meaning, [i32], short=True)
    for name, meaning in _SATURATING.items():
        yield form(f"V_{name}32", meaning, [i32] * 2, fields=1, clamp=True)
    for name, multiply in (("LO_U", MUL), ("HI_U", integers.MULHU), ("HI_I", integers.MULHS)):
        yield form(f"V_MUL_{name}32", multiply, [i32] * 2, rate=4)
    if chip.is_rdna:
        yield form("V_XNOR_B32", lambda a, b: ~(a ^ b), [i32] * 2, short=True)
    if "dot" in chip.features:
        for (width, first, second), dot in nodes.DOTS.items():
            name = f"V_DOT{32 // width}_{'I32_IU' if first or second else 'U32_U'}{width}"
            syntax = f"{8 + first}, {{0}}, {8 + second}, {{1}}, 8, {{2}}, 0, 0, 0"
            yield form(name, dot, [i32] * 3, syntax=syntax, vop3p=True)
    yield form("V_BFM_B32", amd.BFM, [i32] * 2)
    yield form("V_BCNT_U32_B32", lambda a, b: core.CTPOP(a) + b, [i32] * 2)
    yield form("V_BCNT_U32_B32", core.CTPOP, [i32], syntax="{0}, 0")
    yield form("V_SAD_U32", nodes.distance, [i32] * 2, syntax="{0}, {1}, 0, 0")
    variant = "fake16" if chip.generation >= 11 else "opsel"
    yield form(f"V_ALIGNBIT_B32_{variant}", integers.FSHR, [i32] * 3, padded=True, fields=2)
    yield form("V_SAT_PK_U8_I16", nodes.SAT_PK_U8_I16, [i32], result=i16, short=True)
    if chip.generation >= 11:
        for letter, convert in (("I", FP_TO_SINT_SAT), ("U", FP_TO_UINT_SAT)):
            pair = partial(lambda f, a, b: core.BUILD_VECTOR(f(a, i16), f(b, i16)), convert)
            yield form(f"V_CVT_PK_{letter}16_F32", pair, [f32] * 2, result=v2i16, fields=1)
    yield form("V_CVT_PK_I16_I32", nodes.CVT_PK_I16_I32, [i32] * 2, result=v2i16)
    yield form("V_CVT_PK_U16_U32", nodes.CVT_PK_U16_U32, [i32] * 2, result=v2i16)


def _shifts(chip: Chip) -> Iterator[Instruction]:
    for name, shift in SHIFTS.items():
        stem, form = f"{name}REV_{shift_letter(name)}", partial(valu, chip, traits=_traits(shift))
        meaning, covers = _reversed(partial(masked, shift)), [_reversed(shift)]
        for t in (i16, i32):
            yield form(f"V_{stem}{t.width}", meaning, [t, t], t, short=True, covers=covers)
        exact, loose = map(_reversed, narrow_amount(shift))
        yield form(f"V_{stem}32", exact, [vector(i8), i32], i32, short=True, covers=[loose])
        packed = partial(valu, chip, fields=5, vop3p=True)
        yield packed(f"V_PK_{stem}16", meaning, [v2i16] * 2, v2i16, covers=covers)
        wide = _reversed(nodes.WIDE_SHIFTS[shift])
        yield form(f"V_{stem}64", wide, [i32, i64], i64, legal=within_bus(1), rate=2)


def _products_of_parts(chip: Chip) -> Iterator[Instruction]:
    """Before RDNA 3 the encoding SDWA takes a byte or a half of each source."""
    for (i, first), (j, second) in product(enumerate(_PARTS), repeat=2) if not chip.is_rdna else ():
        meaning = partial(lambda f, g, a, b: amd.MUL_U24(f(a), g(b)), first, second)
        yield Instruction(
            "V_MUL_U32_U24_sdwa", meaning,
            [vector(i32)] * 2, vector_bank(i32), syntax=f"0, {{0}}, 0, {{1}}, 0, 6, 0, {i}, {j}",
            implicit=EXEC, size=8, latency=VECTOR_LATENCY,
            count=1 + TIE_BREAK,  # It loses a tie to a bit field and a multiply-add.
        )  # fmt: skip


def _signed_carry(a: Term, b: Term, c: Term) -> Term:
    return (a.sext(65) * b.sext(65) + c.sext(65)).slt(0)


def _unsigned_carry(a: Term, b: Term, c: Term) -> Term:
    return nodes.MAD_U64_U32(a, b, c).ult(c)


def _carries(chip: Chip) -> Iterator[Instruction]:
    for name, value, flag in (
        ("V_ADD_CO_U32", ADD, integers.UADDO),
        ("V_SUB_CO_U32", SUB, integers.USUBO),
        ("V_ADDC_U32", integers.ADDCARRY, integers.UADDO_CARRY),
        ("V_SUBB_U32", integers.SUBCARRY, integers.USUBO_CARRY),
    ):
        yield valu(
            chip, name, both(value, flag), [i32, i32, i1][: value.arity], [i32, i1], fields=1
        )
    for name, meaning in (
        ("V_MAD_U64_U32", both(nodes.MAD_U64_U32, _unsigned_carry)),
        ("V_MAD_I64_I32", both(nodes.MAD_I64_I32, _signed_carry)),
    ):
        if chip.generation == 11:
            name += "_gfx11"
        yield valu(chip, name, meaning, [i32, i32, i64], [i64, i1], fields=1, rate=4)


def _zero_extended(meaning: _Binary) -> _Binary:
    return lambda a, b: meaning(a, b).zext(32)


def _halves(chip: Chip) -> Iterator[Instruction]:
    """Before RDNA, those with a short encoding clear the high half of their result."""
    long = partial(valu, chip, result=i16, padded=True, fields=2)
    simple = {"MUL_LO_U": MUL, **EXTREMES}
    sums = {"ADD_U": ADD, "SUB_U": SUB}
    for name, meaning in (simple | sums).items():
        if chip.is_rdna and name in sums:
            yield long(f"V_{name.replace('_', '_NC_')}16", meaning, [i16] * 2)
            continue
        form = partial(vop2, chip, f"V_{name}16", sources=[i16] * 2, fields=name in sums)
        yield from form(meaning, result=i16)
        if not chip.is_rdna:
            # The larger size makes it lose a tie to a plain mask, which llc can often fold away.
            yield from (replace(x, size=9) for x in form(_zero_extended(meaning), result=i32))
    for name, meaning in _SATURATING.items():
        if name in sums and not chip.is_rdna:
            clamped = partial(valu, chip, f"V_{name}16", sources=[i16] * 2, fields=1, clamp=True)
            yield from (clamped(meaning, result=i16), clamped(_zero_extended(meaning), result=i32))
        else:
            name = name.replace("_U", "_NC_U")
            yield long(f"V_{name}16", meaning, [i16] * 2, clamp=True)
    if chip.is_rdna:
        yield long("V_MAD_U16_gfx9", fused(MUL, ADD), [i16] * 3)
    else:
        mad = partial(valu, chip, "V_MAD_U16", sources=[i16] * 3, fields=1)
        yield mad(fused(MUL, ADD), result=i16)
        yield mad(lambda a, b, c: (a * b + c).zext(32), result=i32)
    yield long("V_MED3_I16", nodes.SMED3, [i16] * 3)
    yield long("V_MED3_U16", nodes.UMED3, [i16] * 3)
    for name, extreme in EXTREMES.items():
        yield long(f"V_{name.replace('_', '3_')}16", fused(extreme, extreme), [i16] * 3)
    for letter, extend in (("U", Term.zext), ("I", Term.sext)):
        widening = partial(lambda extend, a, b, c: extend(a, 32) * extend(b, 32) + c, extend)
        yield long(f"V_MAD_{letter}32_{letter}16", widening, [i16, i16, i32], result=i32)


def _packed(chip: Chip) -> Iterator[Instruction]:
    form = partial(valu, chip, result=v2i16, fields=5, vop3p=True)
    for name, meaning in {"ADD_U": ADD, "SUB_I": SUB, "MUL_LO_U": MUL, **EXTREMES}.items():
        yield form(f"V_PK_{name}16", meaning, [v2i16] * 2)
    for name, meaning in _SATURATING.items():
        yield form(f"V_PK_{name}16", meaning, [v2i16] * 2, clamp=True)
    yield form("V_PK_MAD_U16", fused(MUL, ADD), [v2i16] * 3)


def instructions(chip: Chip) -> Iterator[Instruction]:
    for family in (_words, _shifts, _products_of_parts, _carries, _halves, _packed):
        yield from family(chip)
