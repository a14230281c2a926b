"""The constraints of inline assembly."""

import re
from functools import partial

from egraph_backend.ir.types import Type, f32, f64, i8, i16, i32, i64
from egraph_backend.machine.assembly import AssemblyTable, RegisterClass

from ..instructions.operands import GR64, XMM, YMM, bank_of
from ..nodes import Code
from .builtins import read_flag
from .convention import part_name

_GENERAL = [*"rax rbx rcx rdx rsi rdi rbp rsp".split(), *(f"r{i}" for i in range(8, 16))]
WHOLE = {part_name(name, bits)[1:]: name for name in _GENERAL for bits in (8, 16, 32, 64)}
WHOLE |= {f"{letter}h": f"r{letter}x" for letter in "abcd"}
"""Maps the name of any part of a general register to the name of the whole."""


def _general(ending: str, *numbers: int) -> dict[Type, tuple[str, int]]:
    return {
        t: (f"gr{t.bits}_{ending}", n) for t, n in zip((i8, i16, i32, i64), numbers, strict=True)
    }


_CLASSES = {
    # By letter and type, the name of the class and its number in LLVM 22.
    "r": _general("norex2", 2, 8, 40, 76),
    "Q": _general("abcd", 5, 21, 48, 103) | {i8: ("gr8_abcd_l", 5)},
    "x": {f32: ("fr32", 39), f64: ("fr64", 78), XMM.type: ("vr128", 129), YMM.type: ("vr256", 131)},
}
_CLASSES |= {"q": _CLASSES["r"], "l": _CLASSES["r"], "R": _CLASSES["Q"], "v": _CLASSES["x"]}
_OTHERS = {"cc": "eflags", "flags": "eflags", "dirflag": "df", "fpsr": "fpsw", "fpcr": "fpcw"}
_SYNONYMS = {"c": Code.B, "nc": Code.AE, "z": Code.E, "nz": Code.NE}
_CODES = {code.name.lower(): code for code in Code} | _SYNONYMS
_CODES |= {f"n{name}": Code(_CODES[name] ^ 1) for name in "a ae b be g ge l le".split()}


def _register_class(letter: str, t: Type) -> RegisterClass | None:
    for own, (name, number) in _CLASSES.get(letter, {}).items():
        if t.bits <= own.bits:
            if own.lanes and t.lanes:
                own = t.with_lanes(own.bits // t.width)
            return RegisterClass(name, number, own, bank_of(own))
    return None


def _register(name: str, t: Type) -> tuple[str, RegisterClass] | None:
    if name in WHOLE and not name.endswith("h") and (kind := _register_class("r", t)):
        return part_name(WHOLE[name], kind.type.bits), kind
    if re.fullmatch(r"[xy]mm(1[0-5]|\d)", name) and (kind := _register_class("x", t)):
        return f"${'y' if kind.bank is YMM else 'x'}{name[1:]}", kind
    return None


def _clobbered(name: str) -> str | None:
    if found := re.fullmatch(r"[xyz]mm(1[0-5]|\d)", name):
        return f"$ymm{found[1]}"
    if found := re.fullmatch(r"st(?:\(([0-7])\))?", name):
        return f"$fp{found[1] or 0}"
    whole = name if re.fullmatch("mm[0-7]", name) else (WHOLE | _OTHERS).get(name)
    return whole and f"${whole}"


CONSTRAINTS = AssemblyTable(
    register_class=_register_class,
    register=_register,
    clobbered=_clobbered,
    constants={
        "I": lambda n: 0 <= n < 32,
        "J": lambda n: 0 <= n < 64,
        "K": lambda n: -128 <= n < 128,
        "L": lambda n: n in (0xFF, 0xFFFF, 0xFFFFFFFF),
        "M": lambda n: 0 <= n < 4,
        "N": lambda n: 0 <= n < 256,
        "O": lambda n: 0 <= n < 128,
        "e": lambda n: -(1 << 31) <= n < 1 << 31,
        "Z": lambda n: 0 <= n < 1 << 32,
    },
    memory=frozenset(),
    address=lambda builder, at: (builder.plan.need(at, GR64), ["1", "$noreg", "0", "$noreg"]),
    flags={
        f"{{@cc{name}}}": ("$eflags", partial(read_flag, code)) for name, code in _CODES.items()
    },
)
