"""The assembly that runs a custom instruction."""

from egraph_backend.ir.types import f32, f64, i64
from egraph_backend.machine.custom import MOST_OPERANDS, StandIn

_VOLATILE = [
    *(("", f"x{n}") for n in (1, 5, 6, 7, *range(10, 18), *range(28, 32))),
    *(("f", f"f{n}") for n in (*range(8), *range(10, 18), *range(28, 32))),
]
_FRAME = 8 * (MOST_OPERANDS + len(_VOLATILE))


def _each(verb: str) -> str:
    return "; ".join(
        f"{kind}{verb}d {name}, {8 * slot}(sp)"
        for slot, (kind, name) in enumerate(_VOLATILE, MOST_OPERANDS)
    )


def _moves(store: str, load: str) -> tuple[str, str]:
    return f"{store} {{register}}, {{offset}}(sp)", f"{load} {{register}}, {{offset}}(sp)"


STAND_IN = StandIn(
    jump="j {label}",
    open=f"addi sp, sp, -{_FRAME}",
    close=f"addi sp, sp, {_FRAME}",
    first_slot=0,
    call=f"{_each('s')}; mv a0, sp; call {{routine}}; {_each('l')}",
    moves={i64: _moves("sd", "ld"), f32: _moves("fsw", "flw"), f64: _moves("fsd", "fld")},
    combine=("xor {d}, {a}, {b}", "fsgnj.d {d}, {a}, {b}"),
)
