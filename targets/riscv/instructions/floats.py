"""The extensions F and D, and the conversions of half floats in Zfhmin."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from egraph_backend.ir import floats
from egraph_backend.ir.floats import FMA, FNEG, bits_of
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i16, i32, i64
from egraph_backend.machine import Instruction

from ..features import ZFHMIN
from ..nodes import FCVT_X, FCVT_XU, FMAX, FMIN, MODES
from .operands import BIT, BOXED, FPR, GPR, R, chained, on_words, operand, same

_LETTERS = {f16: "H", f32: "S", f64: "D", i32: "W", i64: "L"}
_QUIET = "nofpexcept "
_ROUNDED: tuple[tuple[str, Callable[..., Term], int], ...] = (
    # The stem of the opcode, the meaning and the number of operands.
    ("FADD", floats.FADD, 2),
    ("FSUB", floats.FSUB, 2),
    ("FMUL", floats.FMUL, 2),
    ("FDIV", floats.FDIV, 2),
    ("FSQRT", floats.FSQRT, 1),
    ("FMADD", FMA, 3),
    ("FMSUB", lambda a, b, c: FMA(a, b, FNEG(c)), 3),
    ("FNMSUB", lambda a, b, c: FMA(FNEG(a), b, c), 3),
    ("FNMADD", lambda a, b, c: FMA(FNEG(a), b, FNEG(c)), 3),
)


def _rounding(
    opcode: str, meaning: Callable[..., Term], to: Type, *types: Type, **options: Any
) -> Instruction:
    """Mode 7 is that of the register `frm`."""
    syntax = "".join(f"{{{i}}}, " for i in range(len(types))) + "7"
    return Instruction(
        opcode, meaning, [R[t] for t in types], FPR[to],
        syntax=syntax, implicit="implicit $frm", prefix=_QUIET, **options,
    )  # fmt: skip


def _arithmetic(t: Type) -> Iterator[Instruction]:
    letter, both, bank = _LETTERS[t], [R[t], R[t]], FPR[t]
    for stem, meaning, arity in _ROUNDED:
        yield _rounding(f"{stem}_{letter}", meaning, t, *[t] * arity)
    for stem, node, loose in (("FMIN", FMIN, floats.FMINNUM), ("FMAX", FMAX, floats.FMAXNUM)):
        yield Instruction(f"{stem}_{letter}", node, both, bank, covers=[loose], prefix=_QUIET)
    for stem, condition in (("FEQ", "oeq"), ("FLT", "olt"), ("FLE", "ole")):
        compare = floats.FSETCC.at((t, t), (condition,))
        yield Instruction(f"{stem}_{letter}", compare, both, BIT, prefix=_QUIET)
    yield Instruction(f"FSGNJ_{letter}", floats.FCOPYSIGN, both, bank)
    yield Instruction(f"FSGNJN_{letter}", lambda a, b: floats.FCOPYSIGN(a, FNEG(b)), both, bank)
    yield Instruction(f"FSGNJN_{letter}", FNEG, [R[t]], bank, syntax="{0}, {0}")
    yield Instruction(f"FSGNJX_{letter}", floats.FABS, [R[t]], bank, syntax="{0}, {0}")


def _converted(
    convert: Callable[..., Term], to: Type, first: Callable[[Term], Term] = same
) -> Callable[[Term], Term]:
    return lambda a: convert(first(a), to)


def _with_integers(t: Type, word: Type) -> Iterator[Instruction]:
    for sign, exact, loose, back in (
        ("", FCVT_X, floats.FP_TO_SINT, floats.SINT_TO_FP),
        ("U", FCVT_XU, floats.FP_TO_UINT, floats.UINT_TO_FP),
    ):
        yield _rounding(f"FCVT_{_LETTERS[t]}_{_LETTERS[word]}{sign}", _converted(back, t), t, word)
        opcode = f"FCVT_{_LETTERS[word]}{sign}_{_LETTERS[t]}"
        for number, (mode, first) in enumerate(MODES.items()):
            meaning, covers = exact.at((t,), (word, mode)), [_converted(loose, word, first)]
            covers += [_converted(loose, word)] if mode == "trunc" else []
            options: dict[str, Any] = {"syntax": f"{{0}}, {number}", "prefix": _QUIET}
            if word is i32:
                yield from on_words(opcode, meaning, [R[t]], covers, **options)
            else:
                yield Instruction(opcode, meaning, [R[t]], GPR, covers=covers, **options)


def _moves(t: Type, letter: str, needs: str | None = None) -> Iterator[Instruction]:
    form = partial(Instruction, needs=needs)
    yield form(f"FMV_{letter}_X", lambda a: a.bitcast(t), [R[t.as_int]], FPR[t], builds=_itself)
    yield form(f"FMV_X_{letter}", bits_of, [R[t]], GPR)
    if t is not f64:
        yield form(f"FMV_X_{letter}", lambda a: bits_of(a).sext(i64), [R[t]], GPR)


def _itself(bits: int) -> list[tuple[int]]:
    return [(bits,)]


def _boxed() -> Iterator[Instruction]:
    """Between two inversions, zeros come in above the half."""
    steps = "XORI {0}, -1", "SLLI {0}, 48", "SRLI {0}, 48", "XORI {0}, -1", "FMV_W_X {0}"
    box = chained(lambda a: a.bitcast(f16), operand(i16, GPR), BOXED, *steps)
    box.builds = _itself
    yield box
    yield Instruction("FMV_X_W", bits_of, [operand(f16, BOXED)], GPR)


def instructions(features: frozenset[str]) -> Iterator[Instruction]:
    for t, letter in ((f32, "W"), (f64, "D")):
        yield from _arithmetic(t)
        yield from _with_integers(t, i32)
        yield from _with_integers(t, i64)
        yield from _moves(t, letter)
    for narrow, wide, needs in ((f32, f64, None), (f16, f32, ZFHMIN), (f16, f64, ZFHMIN)):
        a, b = _LETTERS[narrow], _LETTERS[wide]
        yield _rounding(
            f"FCVT_{b}_{a}", _converted(floats.FP_EXTEND, wide), wide, narrow, needs=needs
        )
        yield _rounding(
            f"FCVT_{a}_{b}", _converted(floats.FP_ROUND, narrow), narrow, wide, needs=needs
        )
    yield from _moves(f16, "H", ZFHMIN) if ZFHMIN in features else _boxed()
