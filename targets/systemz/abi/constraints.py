"""The constraints of inline assembly."""

import re

from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i32, i64, i128
from egraph_backend.machine.assembly import AssemblyTable, RegisterClass
from egraph_backend.machine.code import Register, Value
from egraph_backend.machine.hosted import HostedBuilder

from ..instructions.operands import BANKS, CC, VECTOR_BANKS
from .steps import base_register
from .storage import base_and_offset, read_code

CLASSES = {
    # By letter and bits: the name of the class, and its number in LLVM 22.
    **dict.fromkeys("rd", {32: ("gr32bit", 6), 64: ("gr64bit", 17), 128: ("gr128bit", 22)}),
    "a": {32: ("addr32bit", 8), 64: ("addr64bit", 18), 128: ("addr128bit", 23)},
    "f": {16: ("fp16bit", 1), 32: ("fp32bit", 5), 64: ("fp64bit", 16), 128: ("fp128bit", 21)},
    "v": {16: ("vr16bit", 0), 32: ("vr32bit", 3), 64: ("vr64bit", 13), 128: ("vr128bit", 19)},
}
_FLOATS = {t.bits: t for t in (f16, f32, f64)}
_SUFFIXES = {"r": {32: "l", 64: "d", 128: "q"}, "f": {16: "h", 32: "s", 64: "d", 128: "q"}}
_REGISTER = re.compile(r"([rfva])(\d+)")


def _register_class(letter: str, t: Type) -> RegisterClass | None:
    bits = max(t.bits, 32) if letter in "rda" else t.bits
    if bits not in CLASSES.get(letter, ()):
        return None
    if letter in "rda":
        held = {32: i32, 64: i64, 128: i128}[bits]
        return RegisterClass(*CLASSES[letter][bits], held, BANKS[held])
    held = _FLOATS.get(bits) or (t if t in VECTOR_BANKS else i128)
    return RegisterClass(*CLASSES[letter][bits], held, VECTOR_BANKS.get(held) or BANKS[held])


def _register(name: str, t: Type) -> tuple[str, RegisterClass] | None:
    found = _REGISTER.fullmatch(name)
    if not found or found[1] == "a" or not (kind := _register_class(found[1], t)):
        return None
    if found[1] == "v" and t.bits == 128:
        return f"${name}", kind
    letter = "r" if found[1] == "r" else "f"
    return f"${letter}{found[2]}{_SUFFIXES[letter][kind.type.bits]}", kind


def _clobbered(name: str) -> str | None:
    if found := _REGISTER.fullmatch(name):
        return f"${name}d" if found[1] in "rf" else f"${name}"
    return f"${name}" if name in ("cc", "fpc") else None


def _address(builder: HostedBuilder, address: Term) -> tuple[Value, list[str]]:
    """Every letter for memory accepts a base and a short displacement."""
    base, offset = base_and_offset(builder, address)
    # A stack slot may end up out of a short displacement's reach.
    if not isinstance(base, Register):
        base, offset = base_register(builder, address), 0
    return base, [str(offset), "$noreg"]


CONSTRAINTS = AssemblyTable(
    register_class=_register_class,
    register=_register,
    clobbered=_clobbered,
    constants={
        "I": lambda n: 0 <= n < 1 << 8,
        "J": lambda n: 0 <= n < 1 << 12,
        "K": lambda n: -(1 << 15) <= n < 1 << 15,
        "L": lambda n: -(1 << 19) <= n < 1 << 19,
        "M": lambda n: n == (1 << 31) - 1,
    },
    memory=frozenset("QRST"),
    addresses=frozenset(("^ZQ", "^ZR", "^ZS", "^ZT")),
    address=_address,
    flags={"{@cc}": ("$cc", lambda builder: read_code(builder, Register(CC)) >> 28)},
)
