"""The assembly that runs a custom instruction."""

from egraph_backend.ir.types import f32, f64, i32, i64
from egraph_backend.machine.custom import MOST_OPERANDS, StandIn

from .convention import SAVE_AREA

_INTEGERS = SAVE_AREA + 8 * MOST_OPERANDS
_CODE = _INTEGERS + 8 * 15
_VECTORS = _CODE + 8
_FRAME = _VECTORS + 16 * 32
"""Offsets in the frame: of r0 to r14, the condition code, the vector registers, and its end."""


def _all(integers: str, vectors: str) -> str:
    halves = (f"{vectors} %v{n}, %v{n + 15}, {_VECTORS + 16 * n}(%r15)" for n in (0, 16))
    return "; ".join([f"{integers} %r0, %r14, {_INTEGERS}(%r15)", *halves])


def _moves(store: str, load: str) -> tuple[str, str]:
    return f"{store} {{register}}, {{offset}}(%r15)", f"{load} {{register}}, {{offset}}(%r15)"


STAND_IN = StandIn(
    jump="jg {label}",
    open=f"lay %r15, -{_FRAME}(%r15)",
    close=f"la %r15, {_FRAME}(%r15)",
    first_slot=SAVE_AREA,
    call=f"{_all('stmg', 'vstm')}; lhi %r0, 0; ipm %r0; st %r0, {_CODE}(%r15); "
    f"la %r2, {SAVE_AREA}(%r15); brasl %r14, {{routine}}; "
    f"l %r0, {_CODE}(%r15); spm %r0; {_all('lmg', 'vlm')}",
    moves={
        i32: _moves("st", "l"),
        i64: _moves("stg", "lg"),
        f32: _moves("ste", "le"),
        f64: _moves("std", "ld"),
    },
    combine=("xgrk {d}, {a}, {b}", "cpsdr {d}, {a}, {b}"),
)
