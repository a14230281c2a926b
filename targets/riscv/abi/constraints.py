"""The constraints of inline assembly."""

from egraph_backend.ir.types import Type, f32, f64, i64
from egraph_backend.machine.assembly import AssemblyTable, RegisterClass

from ..instructions.operands import FPR, GPR, register

_GENERAL = RegisterClass("gprnox0", 10, i64, GPR)
_FLOATS = {
    32: RegisterClass("fpr32", 6, f32, FPR[f32]),
    64: RegisterClass("fpr64", 64, f64, FPR[f64]),
}
"""Each with its number in LLVM 22."""


def _numbered(stem: str, start: int, end: int) -> list[str]:
    return [f"{stem}{i}" for i in range(start, end)]


_X = ["zero", "ra", "sp", "gp", "tp", *_numbered("t", 0, 3), "s0", "s1", *_numbered("a", 0, 8)]
_X += [*_numbered("s", 2, 12), *_numbered("t", 3, 7)]
_F = [*_numbered("ft", 0, 8), "fs0", "fs1", *_numbered("fa", 0, 8)]
_F += [*_numbered("fs", 2, 12), *_numbered("ft", 8, 12)]
NAMES = {"fp": ("r", 8)} | {
    name: (letter, number)
    for letter, stem, names in (("r", "x", _X), ("f", "f", _F))
    for number, own in enumerate(names)
    for name in (own, f"{stem}{number}")
}
"""The letter and the number of each register, by both of its names."""


def _register_class(letter: str, t: Type) -> RegisterClass | None:
    if letter == "r" and t.bits <= 64:
        return _GENERAL
    return _FLOATS.get(t.bits) if letter == "f" else None


def _register(name: str, t: Type) -> tuple[str, RegisterClass] | None:
    letter, number = NAMES.get(name, ("", 0))
    kind = _register_class(letter, t)
    return (register(number, kind.bank).name, kind) if kind else None


def _clobbered(name: str) -> str | None:
    if found := _register(name, i64):
        return found[0]
    return f"${name}" if name in ("frm", "fflags") else None


CONSTRAINTS = AssemblyTable(
    register_class=_register_class,
    register=_register,
    clobbered=_clobbered,
    constants={
        "I": lambda n: -(1 << 11) <= n < 1 << 11,
        "J": lambda n: n == 0,
        "K": lambda n: 0 <= n < 1 << 5,
    },
    memory=frozenset("A"),
    address=lambda builder, address: (builder.plan.need(address, GPR), ["0"]),
    flags={},
)
