"""The assembly that runs a custom instruction, and the sequences that one can shorten."""

from collections.abc import Iterator
from dataclasses import replace

from egraph_backend.ir.core import ADD, OR, XOR
from egraph_backend.ir.term import var
from egraph_backend.ir.types import f32, f64, i32, i64
from egraph_backend.machine import Instruction
from egraph_backend.machine.custom import MOST_OPERANDS, StandIn, Step

from ..instructions import misaligned
from ..instructions.operands import GPR, operand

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


def _sequences(step: Step) -> Iterator[Instruction]:
    a, b = var("a", i64), var("b", i64)
    if both := step(a << 32 >> 32, a):
        yield replace(both, meaning=lambda word: word.zext(i64), operands=[operand(i32, GPR)])
    for join in (OR, ADD, XOR):  # The parts share no bit, so these are all the same.
        joins = {n: own for n in range(8, 64, 8) if (own := step(join(a << n, b), a, b))}
        if len(joins) == 7:
            yield from misaligned.loads(joins)


STAND_IN = StandIn(
    jump="j {label}",
    open=f"addi sp, sp, -{_FRAME}",
    close=f"addi sp, sp, {_FRAME}",
    first_slot=0,
    call=f"{_each('s')}; mv a0, sp; call {{routine}}; {_each('l')}",
    moves={i64: _moves("sd", "ld"), f32: _moves("fsw", "flw"), f64: _moves("fsd", "fld")},
    combine=("xor {d}, {a}, {b}", "fsgnj.d {d}, {a}, {b}"),
    sequences=_sequences,
)
