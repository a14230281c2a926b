"""The assembly that runs a custom instruction."""

from egraph_backend.ir.types import f32, f64, i8, i16, i32, i64
from egraph_backend.machine.custom import MOST_OPERANDS, StandIn

from .constraints import WHOLE

_RED_ZONE = 128
_FRAME = _RED_ZONE + 8 * MOST_OPERANDS
_PUSHED = ["fq", *(f" %r{name}" for name in "ax cx dx si di 8 9 10 11 bp".split())]
_CALL = [
    *(f"push{name}" for name in _PUSHED),
    f"lea {8 * len(_PUSHED)}(%rsp), %rdi; mov %rsp, %rbp; sub $512, %rsp; and $-32, %rsp",
    *(f"vmovaps %ymm{n}, {32 * n}(%rsp)" for n in range(16)),
    "call {routine}",
    *(f"vmovaps {32 * n}(%rsp), %ymm{n}" for n in range(16)),
    "mov %rbp, %rsp",
    *(f"pop{name}" for name in reversed(_PUSHED)),
]
_MOVES = {**dict.fromkeys((i8, i16, i32, i64), "mov"), f32: "vmovss", f64: "vmovsd"}

STAND_IN = StandIn(
    letters=("r", "x"),
    jump="jmp {label}",
    open=f"lea -{_FRAME}(%rsp), %rsp",
    close=f"lea {_FRAME}(%rsp), %rsp",
    first_slot=0,
    call="; ".join(_CALL),
    moves={
        t: (f"{move} {{register}}, {{offset}}(%rsp)", f"{move} {{offset}}(%rsp), {{register}}")
        for t, move in _MOVES.items()
    },
    combine=("andn {b}, {a}, {d}", "vandps {b}, {a}, {d}"),
    whole=lambda register: "%" + WHOLE.get(register[1:], register[1:]),
)
