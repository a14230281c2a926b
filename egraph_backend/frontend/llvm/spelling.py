"""Terms as instructions of IR: the reverse of `expressions`, for the operations that IR has."""

from collections.abc import Iterable, Sequence

from ...errors import Unsupported
from ...ir import core, floats, ieee, integers, vectors
from ...ir.memory import LOAD, STORE
from ...ir.term import Term
from ...ir.types import Type, f64
from .expressions import ARITHMETIC, BINARY, CONVERSIONS
from .intrinsics import PLAIN

_FLOATS = {16: "half", 32: "float", 64: "double"}
_BINARY = {operation: name for name, operation in (BINARY | ARITHMETIC).items()}
_CASTS = {operation: name for name, operation in CONVERSIONS.items()} | {
    core.TRUNCATE: "trunc",
    core.ZERO_EXTEND: "zext",
    core.SIGN_EXTEND: "sext",
    core.BITCAST: "bitcast",
}
_CALLS = {operation: (name, "") for name, operation in PLAIN.items()} | {
    integers.ABS: ("abs", ", i1 false"),
    core.CTLZ: ("ctlz", ", i1 false"),
    integers.CTTZ: ("cttz", ", i1 false"),
    integers.CTLZ_ZERO_UNDEF: ("ctlz", ", i1 true"),
    integers.CTTZ_ZERO_UNDEF: ("cttz", ", i1 true"),
}


def type_text(t: Type) -> str:
    if t.lanes:
        return f"<{t.lanes} x {type_text(t.element)}>"
    return _FLOATS[t.width] if t.is_float else str(t)


def constant_text(bits: int, t: Type) -> str:
    if t.lanes:
        lanes = (bits >> at & t.element.mask for at in range(0, t.bits, t.width))
        texts = (f"{type_text(t.element)} {constant_text(lane, t.element)}" for lane in lanes)
        return f"<{', '.join(texts)}>"
    if not t.is_float:
        return str(t.signed(bits)) if t.width > 1 else str(bool(bits)).lower()
    if t.width == 16:
        return f"0xH{bits:04X}"
    return f"0x{bits if t is f64 else ieee.to_bits(ieee.to_float(bits, t), f64):016X}"


def instruction_text(term: Term, operands: Sequence[str], flags: Iterable[str] = ()) -> str:
    """An access takes no state among its operands, and its address as a `ptr`."""
    operation, t = term.op.operation, type_text(term.type) if not term.type.is_memory else ""
    if operation is LOAD:
        return f"load {t}, ptr {operands[0]}"
    if operation is STORE:
        return f"store {type_text(term.args[2].type)} {operands[1]}, ptr {operands[0]}"
    if operation not in _BINARY and any(x.type.is_memory for x in (term, *term.args)):
        raise Unsupported(f"IR has no instruction for {operation}")
    typed = [f"{type_text(a.type)} {x}" for a, x in zip(term.args, operands, strict=True)]
    marks = "".join(f" {flag}" for flag in flags if flag != "bounded")
    if operation in _BINARY:
        return f"{_BINARY[operation]}{marks} {typed[0]}, {operands[1]}"
    if operation in _CASTS:
        return f"{_CASTS[operation]}{marks} {typed[0]} to {t}"
    if operation in (core.SETCC, floats.FSETCC):
        name = "icmp" if operation is core.SETCC else "fcmp"
        return f"{name}{marks} {term.op.attrs[0]} {typed[0]}, {operands[1]}"
    if operation in (core.SELECT, vectors.VSELECT, floats.FNEG):
        return f"{'fneg' if operation is floats.FNEG else 'select'} {', '.join(typed)}"
    if operation in _CALLS:
        name, last = _CALLS[operation]
        return f"call {t} @llvm.{name}({', '.join(typed)}{last})"
    raise Unsupported(f"IR has no instruction for {operation}")
