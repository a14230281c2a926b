"""The instructions that load, store, build and shuffle vectors, and the constants of all floats."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i8, i16, i32, i64
from egraph_backend.ir.vectors import CONCAT_VECTORS, EXTRACT_SUBVECTOR, SPLAT_VECTOR, WIDEN_VECTOR
from egraph_backend.machine import EFFECT, Immediate, Instruction
from egraph_backend.machine.pool import pooled

from ..nodes import vectors as nodes
from ..nodes.vectors import IN_LANE_0, PINSR, SIZES, VECTORS, vector
from .moves import ZERO, load, store
from .operands import (
    BYTE,
    GR32,
    GR64,
    PLACE,
    XMM,
    YMM,
    bank_of,
    forms,
    operand,
    reg,
    same,
    steps,
)
from .vectors import LETTERS, ymm

POOLED = pooled()
_ONES = Immediate("ones", lambda bits, t: bits == t.mask)
_free = partial(Instruction, "COPY", count=0, size=0)
_SHORT_ACCESSES = {32: ("VMOVDI2PDIrm", "VMOVPDI2DImr"), 64: ("VMOVQI2PQIrm", "VMOVPQI2QImr")}


def _constants() -> Iterator[Instruction]:
    """llc folds the load of a constant into its user, if it has only one. So it counts as half."""
    for t, zeros, ones, loads in (
        (f32, "FsFLD0SS", None, "VMOVSSrm_alt"),
        (f64, "FsFLD0SD", None, "VMOVSDrm_alt"),
        (XMM.type, "V_SET0", "V_SETALLONES", "VMOVAPSrm"),
        (YMM.type, "AVX_SET0", "AVX2_SETALLONES", "VMOVAPSYrm"),
    ):
        form = partial(Instruction, meaning=same, results=bank_of(t), count=0.5)
        yield form(zeros, operands=[operand(t, ZERO)], syntax="")
        if ones:
            yield form(ones, operands=[operand(t, _ONES)], syntax="")
        access = f"(dereferenceable invariant load (s{t.bits}) from constant-pool)"
        syntax = f"$rip, 1, $noreg, {{0}}, $noreg :: {access}"
        yield form(loads, operands=[operand(t, POOLED)], syntax=syntax, size=8)


def _first_lanes(count: int, a: Term) -> Term:
    return EXTRACT_SUBVECTOR(a, 0, count)


def _widened(count: int, a: Term) -> Term:
    return WIDEN_VECTOR(a, count)


def _short_vectors(t: Type) -> Iterator[Instruction]:
    for short in (t.with_lanes(count) for count in (2, 4, 8) if count < t.lanes):
        yield _free(partial(_first_lanes, short.lanes), [reg(t)], XMM)
        yield _free(partial(_widened, t.lanes), [reg(short)], XMM)
        if short.bits in _SHORT_ACCESSES:
            yield load(_SHORT_ACCESSES[short.bits][0], short)
            yield store(_SHORT_ACCESSES[short.bits][1], reg(short))


def _lane(index: int, a: Term) -> Term:
    return a.lane(index)


def _extended_lane(index: int, a: Term) -> Term:
    return a.lane(index).zext(i32)


def _stored_lane(index: int, p: Term, m: Term, a: Term) -> Term:
    return STORE(m, p, a.lane(index))


def _inserted(index: int, a: Term, x: Term) -> Term:
    return PINSR(a, x, index)


def _lanes(t: Type) -> Iterator[Instruction]:
    """Of a vector of 128 bits."""
    element, letter = t.element, LETTERS[t.width]
    in_xmm, general = operand(element, XMM), GR64 if t.width == 64 else GR32
    yield _free(partial(_lane, 0), [reg(t)], XMM)
    yield _free(IN_LANE_0, [in_xmm], XMM)
    if element in (i32, i64):
        opcode = "VMOVPDI2DIrr" if element is i32 else "VMOVPQIto64rr"
        yield Instruction(opcode, partial(_lane, 0), [reg(t)], general)
    for i in range(t.lanes):
        lane, insert = partial(_lane, i), partial(_inserted, i)
        if element is not f64:
            meaning, syntax = partial(_stored_lane, i), f"{{0}}, {{2}}, {i}"
            yield Instruction(
                f"VPEXTR{letter}mri", meaning, [*PLACE, reg(t)], EFFECT, syntax=syntax, size=6
            )
        if element.is_int:
            form = partial(forms, size=6)
            for taken in [lane, partial(_extended_lane, i)][: 2 if t.width < 32 else 1]:
                yield from form(
                    f"VPEXTR{letter}rri", taken, [reg(t)], general, syntax=f"{{0}}, {i}"
                )
            operands = [reg(t), operand(element, general)]
            yield from form(
                f"VPINSR{letter}r?i", insert, operands, XMM, syntax=f"{{0}}, {{1}}, {i}"
            )
        elif element is f32:
            yield from forms(
                "VINSERTPSr?i", insert, [reg(t), in_xmm], XMM, syntax=f"{{0}}, {{1}}, {i << 4}"
            )
        else:
            yield Instruction("VUNPCKLPDrr" if i else "VMOVSDrr", insert, [reg(t), in_xmm], XMM)
        if i and t.width >= 32:
            control = i if t.width == 32 else 0xEE
            yield Instruction("VPSHUFDri", lane, [reg(t)], XMM, syntax=f"{{0}}, {control}")


def _twice(a: Term) -> Term:
    return CONCAT_VECTORS(a, a)


def _halves(t: Type) -> Iterator[Instruction]:
    """Of a vector of 256 bits."""
    half, count = vector(t.element, 128), t.lanes // 2
    yield _free(partial(_first_lanes, count), [reg(t)], XMM, syntax="{0}.sub_xmm")
    yield Instruction(
        "INSERT_SUBREG", partial(_widened, t.lanes), [reg(half)], YMM,
        syntax="{undef}, {0}, %subreg.sub_xmm", count=0, size=0,
    )  # fmt: skip
    form = partial(forms, size=6)
    yield from form(
        "VEXTRACTI128rri",
        lambda a: EXTRACT_SUBVECTOR(a, count, count),
        [reg(t)],
        XMM,
        syntax="{0}, 1",
    )
    join = steps(
        "any:vr256 = IMPLICIT_DEF",
        "low:vr256 = INSERT_SUBREG {any}, {0}, %subreg.sub_xmm",
        "r0 = VINSERTI128rri {low}, {1}, 1",
    )
    yield from form("VINSERTI128rri", CONCAT_VECTORS, [reg(half)] * 2, YMM, expand=join)
    yield Instruction("VBROADCASTI128rm", lambda p, m: _twice(LOAD(m, p, half)), PLACE, YMM, size=5)


def _broadcasts(t: Type) -> Iterator[Instruction]:
    opcode, meaning = f"VPBROADCAST{LETTERS[t.width]}{ymm(t)}r?", lambda a: SPLAT_VECTOR(a, t.lanes)
    yield from forms(opcode, meaning, [operand(t.element, XMM)], bank_of(t), size=5)


def _shuffles(bits: int) -> Iterator[Instruction]:
    octets, words, dwords, qwords = (reg(vector(t, bits)) for t in (i8, i16, i32, i64))
    y, form = ymm(octets.type), partial(forms, results=bank_of(octets.type), size=5)
    yield from form(f"VPSHUFD{y}?i", nodes.PSHUFD, [dwords, BYTE], at=0)
    yield from form(f"VSHUFPS{y}r?i", nodes.SHUFPS, [dwords, dwords, BYTE], at=1)
    yield from form(f"VPALIGNR{y}r?i", nodes.PALIGNR, [octets, octets, BYTE], at=1)
    yield from form(f"VPBLENDW{y}r?i", nodes.BLENDI, [words, words, BYTE], at=1)
    yield from form(f"VPBLENDD{y}r?i", nodes.BLENDI, [dwords, dwords, BYTE], at=1, size=4)
    for lanes, letters in ((octets, "BW"), (words, "WD"), (dwords, "DQ"), (qwords, "QDQ")):
        for side in "LH":
            meaning = nodes.UNPCK.at((lanes.type,) * 2, (side,))
            yield from form(f"VPUNPCK{side}{letters}{y}r?", meaning, [lanes] * 2, size=4)
    if y:
        yield from form("VPERMQY?i", nodes.VPERMQ, [qwords, BYTE], at=0)
        yield from form("VPERMDYr?", nodes.VPERMD, [dwords] * 2)
        yield from form("VPERM2I128r?i", nodes.VPERM2X128, [qwords, qwords, BYTE], at=1)


def instructions() -> Iterator[Instruction]:
    yield from _constants()
    for t, opcode in ((i32, "VMOVDI2PDIrr"), (i64, "VMOV64toPQIrr")):
        yield Instruction(opcode, same, [reg(t)], XMM)
        loaded = partial(lambda t, p, m: LOAD(m, p, t), t)
        yield Instruction(_SHORT_ACCESSES[t.bits][0], loaded, PLACE, XMM)
    yield replace(load("VPINSRWrmi", f16), syntax="{undef}, {0}, 0")
    yield replace(store("VPEXTRWmri", reg(f16)), syntax="{0}, {2}, 0")
    for t in VECTORS:
        yield load(f"VMOVUPS{ymm(t)}rm", t)
        yield store(f"VMOVUPS{ymm(t)}mr", reg(t))
        yield from _broadcasts(t)
        yield from _halves(t) if t.bits == 256 else (*_lanes(t), *_short_vectors(t))
    for bits in SIZES:
        yield from _shuffles(bits)
