"""Binary floating point, on scalars and vectors."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from egraph_backend.ir import floats
from egraph_backend.ir.floats import FABS, FADD, FDIV, FMA, FMUL, FNEG, FP_EXTEND, FSQRT, FSUB
from egraph_backend.ir.memory import STORE
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f16, f32, f64, i16, i32, i64
from egraph_backend.machine import EFFECT, Instruction, Operand
from egraph_backend.machine.tables import converting, free, same

from ..features import Z14_VECTORS, Z15_VECTORS
from ..nodes import FCMP, TDC, TO_FIXED
from ..nodes.vectors import VEXTEND, VROUND, v2f64, v4f32
from .operands import BANKS, BDX12, CC, FLOAT_BANKS, GR64, VECTOR_BANKS, F, R, V, addressed, loading

_ROUNDINGS = {
    floats.FROUND: 1,
    floats.FROUNDEVEN: 0,  # The current mode, which is what `rint` is expected to follow.
    floats.FTRUNC: 5,
    floats.FCEIL: 6,
    floats.FFLOOR: 7,
}
_EXTREMES = {
    floats.FMAXNUM: ("MAX", 4),
    floats.FMINNUM: ("MIN", 4),
    floats.FMAXIMUM: ("MAX", 1),
    floats.FMINIMUM: ("MIN", 1),
}
_SIGNS: dict[str, Callable[[Term], Term]] = {"C": FNEG, "P": FABS, "N": lambda a: FNEG(FABS(a))}
_ARITHMETIC: tuple[tuple[str, Callable[..., Term], int], ...] = (
    # The stem of the opcode, the meaning and its operands.
    ("A", FADD, 2),
    ("S", FSUB, 2),
    ("M", FMUL, 2),
    ("D", FDIV, 2),
    ("SQ", FSQRT, 1),
    ("MA", FMA, 3),
    ("MS", lambda a, b, c: FMA(a, b, FNEG(c)), 3),
)
_NEGATED: dict[str, Callable[..., Term]] = {
    "NMA": lambda fused, a, b, c: FNEG(fused(a, b, c)),
    "NMS": lambda fused, a, b, c: FNEG(fused(a, b, FNEG(c))),
}


def rounding(instruction: Instruction) -> Instruction:
    """Mark an instruction as reading the floating-point control, with its exceptions masked."""
    instruction.implicit, instruction.prefix = "implicit $fpc", "nofpexcept "
    return instruction


def _moves() -> Iterator[Instruction]:
    for t, bank in FLOAT_BANKS.items():
        yield free("COPY", same, [Operand(t, bank)], BANKS[t])
        store = lambda a, m, p: STORE(m, p, a)
        yield from addressed(f"VL{t.bits}", loading(t, same), [], BANKS[t])
        yield from addressed(f"VST{t.bits}", store, [R[t]], EFFECT)
        if letter := {f32: "E", f64: "D"}.get(t):
            yield from addressed(f"- L{letter}Y", loading(t, same), [], bank)
            yield from addressed(f"- ST{letter}Y", store, [F[t]], EFFECT)
    cross: Callable[..., Instruction] = partial(Instruction, size=6)
    yield cross(
        "LDGR", lambda a: a.bitcast(f64), [R[i64]], FLOAT_BANKS[f64], builds=lambda c: [(c,)]
    )
    yield cross("LEFR", lambda a: a.bitcast(f32), [R[i32]], BANKS[f32], builds=lambda c: [(c,)])
    yield cross("LEFR_16", lambda a: a.bitcast(f16), [R[i16]], BANKS[f16], builds=lambda c: [(c,)])
    yield cross("LGDR", lambda a: a.bitcast(i64), [F[f64]], GR64)
    yield cross("LFER", lambda a: a.bitcast(i32).zext(i64), [R[f32]], GR64)
    yield cross("LFER_16", lambda a: a.bitcast(i16).zext(i32), [R[f16]], BANKS[i32])


def _with_sign(a: Term, sign: Term) -> Term:
    bits = floats.bits_of(sign).ashr(sign.width - 1).sext(a.width)
    return floats.FCOPYSIGN(a, bits.bitcast(a.type))


def _with_converted_sign(a: Term, sign: Term) -> Term:
    convert = FP_EXTEND if sign.width < a.width else floats.FP_ROUND
    return floats.FCOPYSIGN(a, convert(sign, a.type))


def _signs() -> Iterator[Instruction]:
    letters = {f16: "h", f32: "s", f64: "d"}
    for t, suffix in ((f16, "_16"), (f32, "_32"), (f64, "")):
        bank = FLOAT_BANKS[t]
        for stem, sign in _SIGNS.items():
            yield Instruction(f"L{stem}DFR{suffix}", sign, [F[t]], bank, size=6)
        for other, letter in letters.items():
            form = partial(
                Instruction, f"CPSDR{letters[t]}{letter}", operands=[F[t], F[other]], results=bank
            )
            yield (
                form(floats.FCOPYSIGN)
                if other is t
                else form(_with_sign, covers=[_with_converted_sign])
            )


def _before_z13(t: Type, letter: str) -> Iterator[Instruction]:
    """The float instructions from before z13.

    They overwrite an operand and reach only 16 registers, but can take an operand from memory.
    """
    bank = FLOAT_BANKS[t]
    for stem, meaning, arity in _ARITHMETIC:
        opcode = "MEEB" if (stem, t) == ("M", f32) else f"{stem}{letter}B"
        options: dict[str, Any] = {"clobbers": [CC] if stem in ("A", "S") else [], "size": 7}
        options["tied"] = 0 if arity > 1 else None
        if arity == 3:
            meaning = partial(lambda fused, c, a, b: fused(a, b, c), meaning)
        if t is f32:
            yield Instruction(f"{opcode}R", meaning, [F[t]] * arity, bank, **options)
        yield from addressed(opcode, loading(t, meaning), [F[t]] * (arity - 1), bank, **options)
    yield Instruction(f"C{letter}BR", FCMP, [F[t], F[t]], CC, size=7)
    yield from addressed(f"C{letter}B", loading(t, FCMP), [F[t]], CC, size=7)
    yield Instruction(f"LT{letter}BRCompare_Pseudo", lambda a: FCMP(a, const(0, t)), [F[t]], CC)
    for operation, mode in _ROUNDINGS.items():
        yield Instruction(
            f"FI{letter}BRA", operation, [F[t]], bank, syntax=f"{mode}, {{0}}, 4", size=7
        )
    for whole, size in ((i32, "F"), (i64, "G")):
        yield from _conversions(t, letter, whole, size)


def _conversions(t: Type, letter: str, whole: Type, size: str) -> Iterator[Instruction]:
    inward = partial(Instruction, operands=[R[whole]], results=FLOAT_BANKS[t])
    yield inward(f"C{letter}{size}BR", converting(floats.SINT_TO_FP, t))
    yield inward(f"C{letter}L{size}BR", converting(floats.UINT_TO_FP, t), syntax="0, {0}, 0")
    outward = partial(Instruction, operands=[F[t]], results=BANKS[whole], clobbers=[CC])
    signed, unsigned = (
        [converting(floats.FP_TO_SINT, whole)],
        [converting(floats.FP_TO_UINT, whole)],
    )
    yield outward(f"C{size}{letter}BR", converting(TO_FIXED, whole), covers=signed, syntax="5, {0}")
    saturating = converting(floats.FP_TO_UINT_SAT, whole)
    yield outward(f"CL{size}{letter}BR", saturating, covers=unsigned, syntax="5, {0}, 0")


def _on_vector_registers(t: Type) -> Iterator[Instruction]:
    """The V forms work on all lanes, and the W forms on a scalar."""
    operand, bank = (V[t], VECTOR_BANKS[t]) if t.lanes else (R[t], BANKS[t])
    needs = Z14_VECTORS if t.width == 32 else None

    def form(stem: str, meaning: Callable[..., Term], arity: int, **options: Any) -> Instruction:
        opcode = f"{'V' if t.lanes else 'W'}F{stem}{'S' if t.width == 32 else 'D'}B"
        options = {"results": bank, "needs": needs, "size": 6, **options}
        return Instruction(opcode, meaning, [operand] * arity, **options)

    for stem, meaning, arity in _ARITHMETIC:
        yield rounding(form(stem, meaning, arity))
    for stem, meaning in _NEGATED.items():
        exact, loose = partial(meaning, FMA), partial(meaning, floats.FMULADD)
        yield rounding(form(stem, exact, 3, covers=[loose], needs=Z14_VECTORS))
    for operation, mode in _ROUNDINGS.items():
        yield rounding(form("I", operation, 1, syntax=f"{{0}}, 4, {mode}"))
    for operation, (stem, mode) in _EXTREMES.items():
        yield rounding(form(stem, operation, 2, syntax=f"{{0}}, {{1}}, {mode}", needs=Z14_VECTORS))
    for stem, sign in _SIGNS.items():
        yield form(f"L{stem}", sign, 1)
    if not t.lanes:
        yield rounding(form("C", FCMP, 2, results=CC))


def _vector_conversions(
    t: Type, letter: str, size: str, needs: str | None
) -> Iterator[Instruction]:
    whole = t.as_int
    form = partial(Instruction, results=VECTOR_BANKS[t], needs=needs, size=6)
    inward = partial(form, operands=[V[whole]], syntax="{0}, 0, 0")
    yield inward(f"VC{letter}{size}B", converting(floats.SINT_TO_FP, t))
    yield inward(f"VC{letter}L{size}B", converting(floats.UINT_TO_FP, t))
    outward = partial(form, operands=[V[t]], syntax="{0}, 0, 5")
    yield outward(
        f"VC{size}{letter}B",
        converting(TO_FIXED, whole),
        covers=[converting(floats.FP_TO_SINT, whole)],
    )
    saturating, covered = (
        converting(floats.FP_TO_UINT_SAT, whole),
        converting(floats.FP_TO_UINT, whole),
    )
    yield outward(f"VCL{size}{letter}B", saturating, covers=[covered])


def _widths() -> Iterator[Instruction]:
    form = partial(Instruction, size=6)
    extend = converting(FP_EXTEND, f64)
    yield form("WLDEB", extend, [R[f32]], BANKS[f64])
    yield from addressed("LDEB", loading(f32, extend), [], FLOAT_BANKS[f64], size=6)
    yield form("WLEDB", converting(floats.FP_ROUND, f32), [R[f64]], BANKS[f32], syntax="{0}, 0, 0")
    yield form("VLDEB", VEXTEND, [V[v4f32]], VECTOR_BANKS[v2f64])
    yield form("VLEDB", VROUND, [V[v2f64]], VECTOR_BANKS[v4f32], syntax="{0}, 0, 0")


def instructions() -> Iterator[Instruction]:
    yield from _moves()
    for t in (f32, f64, v4f32, v2f64):
        yield from _on_vector_registers(t)
    yield from _signs()
    for t, letter in ((f32, "E"), (f64, "D")):
        yield from map(rounding, _before_z13(t, letter))
        yield Instruction(f"TC{letter}B", TDC, [F[t], Operand(i64, BDX12)], CC, size=6)
    yield from map(rounding, _widths())
    yield from map(rounding, _vector_conversions(v2f64, "D", "G", None))
    yield from map(rounding, _vector_conversions(v4f32, "E", "F", Z15_VECTORS))
