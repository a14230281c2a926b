"""The instructions that load, store, build and shuffle vectors, and the constants of all floats."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i8, i16, i32, i64
from egraph_backend.ir.vectors import CONCAT_VECTORS, EXTRACT_SUBVECTOR, SPLAT_VECTOR, WIDEN_VECTOR
from egraph_backend.machine import Immediate, Instruction
from egraph_backend.machine.pool import pool_access, pooled
from egraph_backend.machine.tables import ZERO, free, operand, same

from ..nodes import vectors as nodes
from ..nodes.vectors import IN_LANE_0, PINSR, SIZES, VECTORS, vector
from .moves import load, store
from .operands import BYTE, GR32, GR64, XMM, YMM, bank_of, forms, reg, steps
from .vectors import LETTERS, ymm

POOLED = pooled()
_ONES = Immediate("ones", lambda bits, t: bits == t.mask)
_copy = partial(free, "COPY")
_SHORT_ACCESSES = {32: ("VMOVDI2PDIrm", "VMOVPDI2DImr"), 64: ("VMOVQI2PQIrm", "VMOVPQI2QImr")}


def _constants() -> Iterator[Instruction]:
    """A constant counts as half an instruction, since llc folds its load into a single user."""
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
        syntax = f"$rip, 1, $noreg, {{0}}, $noreg {pool_access(t)}"
        yield form(loads, operands=[operand(t, POOLED)], syntax=syntax, size=8)


def _with(make: Callable[..., Term], *last: int) -> Callable[..., Term]:
    """A meaning whose last arguments are fixed, as the number of a lane is."""
    return lambda *operands: make(*operands, *last)


def _short_vectors(t: Type) -> Iterator[Instruction]:
    for short in (t.with_lanes(count) for count in (2, 4, 8) if count < t.lanes):
        yield _copy(_with(EXTRACT_SUBVECTOR, 0, short.lanes), [reg(t)], XMM)
        yield _copy(_with(WIDEN_VECTOR, t.lanes), [reg(short)], XMM)
        if short.bits in _SHORT_ACCESSES:
            yield load(_SHORT_ACCESSES[short.bits][0], short)
            yield store(_SHORT_ACCESSES[short.bits][1], reg(short))


def _lanes(t: Type) -> Iterator[Instruction]:
    """Reading and writing single lanes of a 128-bit vector."""
    element, letter = t.element, LETTERS[t.width]
    in_xmm, general = operand(element, XMM), GR64 if t.width == 64 else GR32
    yield _copy(_with(Term.lane, 0), [reg(t)], XMM)
    yield _copy(IN_LANE_0, [in_xmm], XMM)
    if element in (i32, i64):
        opcode = "VMOVPDI2DIrr" if element is i32 else "VMOVPQIto64rr"
        yield Instruction(opcode, _with(Term.lane, 0), [reg(t)], general)
    for i in range(t.lanes):
        lane, insert = _with(Term.lane, i), _with(PINSR, i)
        if element is not f64:
            stored = store(f"VPEXTR{letter}mri", reg(t), lane)
            yield replace(stored, syntax=f"{{0}}, {{2}}, {i}", size=6)
        if element.is_int:
            extended, syntax = _with(lambda a, i: a.lane(i).zext(i32), i), f"{{0}}, {i}"
            for taken in (lane, extended) if t.width < 32 else (lane,):
                yield Instruction(
                    f"VPEXTR{letter}rri", taken, [reg(t)], general, syntax=syntax, size=6
                )
            operands, syntax = [reg(t), operand(element, general)], f"{{0}}, {{1}}, {i}"
            yield from forms(f"VPINSR{letter}r?i", insert, operands, XMM, syntax=syntax, size=6)
        elif element is f32:
            syntax = f"{{0}}, {{1}}, {i << 4}"
            yield from forms("VINSERTPSr?i", insert, [reg(t), in_xmm], XMM, syntax=syntax)
        else:
            yield Instruction("VUNPCKLPDrr" if i else "VMOVSDrr", insert, [reg(t), in_xmm], XMM)
        if i and t.width >= 32:
            control = i if t.width == 32 else 0xEE
            yield Instruction("VPSHUFDri", lane, [reg(t)], XMM, syntax=f"{{0}}, {control}")


def _halves(t: Type) -> Iterator[Instruction]:
    """Splitting and joining the halves of a 256-bit vector."""
    half, count = vector(t.element, 128), t.lanes // 2
    yield _copy(_with(EXTRACT_SUBVECTOR, 0, count), [reg(t)], XMM, syntax="{0}.sub_xmm")
    syntax = "{undef}, {0}, %subreg.sub_xmm"
    yield free("INSERT_SUBREG", _with(WIDEN_VECTOR, t.lanes), [reg(half)], YMM, syntax=syntax)
    form = partial(forms, size=6)
    high = _with(EXTRACT_SUBVECTOR, count, count)
    yield from form("VEXTRACTI128rri", high, [reg(t)], XMM, syntax="{0}, 1")
    join = steps(
        "any:vr256 = IMPLICIT_DEF",
        "low:vr256 = INSERT_SUBREG {any}, {0}, %subreg.sub_xmm",
        "r0 = VINSERTI128rri {low}, {1}, 1",
    )
    yield from form("VINSERTI128rri", CONCAT_VECTORS, [reg(half)] * 2, YMM, expand=join)
    twice = load("VBROADCASTI128rm", half, lambda a: CONCAT_VECTORS(a, a))
    yield replace(twice, results=YMM, size=5)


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
        yield replace(load(_SHORT_ACCESSES[t.bits][0], t), results=XMM)
    yield replace(load("VPINSRWrmi", f16), syntax="{undef}, {0}, 0")
    yield replace(store("VPEXTRWmri", reg(f16)), syntax="{0}, {2}, 0")
    for t in VECTORS:
        yield load(f"VMOVUPS{ymm(t)}rm", t)
        yield store(f"VMOVUPS{ymm(t)}mr", reg(t))
        yield from _broadcasts(t)
        yield from _halves(t) if t.bits == 256 else (*_lanes(t), *_short_vectors(t))
    for bits in SIZES:
        yield from _shuffles(bits)
