"""Doing something that needs a scalar operand, once for each value that the lanes have of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from egraph_backend.ir.core import AND, BUILD_PAIR
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i32, integer
from egraph_backend.machine import Lowering
from egraph_backend.machine.code import Copy, Jump, MachineBlock, Physical, Pseudo, Register

from ..instructions.operands import V32, scalar_bank

if TYPE_CHECKING:
    from .lowering import GcnLowering


def _in_pairs(parts: Sequence[Term]) -> list[Term]:
    """One comparison takes two words."""
    return [
        BUILD_PAIR(*parts[i : i + 2]) if parts[i + 1 :] else parts[i]
        for i in range(0, len(parts), 2)
    ]


def for_each_value(
    code: GcnLowering, parts: Sequence[Term], write: Callable[[list[Term]], Sequence[Register]]
) -> list[Register]:
    """Each turn takes the first lane's words, and serves all the lanes that have the same."""
    wave, active = code.chip.wave, code.chip.exec
    saved, registers = scalar_bank(integer(wave)), [code.plan.need(part, V32) for part in parts]
    everyone = code.emit(saved, f"S_MOV_B{wave}", active)
    turn, after = MachineBlock("each value"), MachineBlock("all served")
    Lowering.close(code)  # The block of the source goes on, so no masks are merged here.
    code.plan.line(Jump(target=turn))

    code.start(turn)
    own = [code.held(register, i32) for register in registers]
    first = [code.first_lane(word) for word in own]
    same = code.plan.need(reduce(AND, map(Term.eq, _in_pairs(first), _in_pairs(own))), code.mask)
    syntax = "{0}, implicit-def $exec, implicit-def $scc, implicit $exec"
    waiting = code.emit(saved, f"S_AND_SAVEEXEC_B{wave}", syntax, same)
    code.plan.line(Jump(target=(body := MachineBlock("one value"))))

    code.start(body)
    results = write(first)
    opcode, syntax = f"{active} = S_XOR_B{wave}_term", f"{active}, {{0}}, implicit-def $scc"
    code.plan.line(Pseudo((), (waiting,), opcode=opcode, syntax=syntax, detail=opcode))
    code.plan.line(
        Pseudo(target=turn, opcode="SI_WATERFALL_LOOP", syntax="{target}, implicit $exec")
    )
    code.plan.line(Jump(target=after))

    code.start(after)
    code.plan.line(Copy((Physical(active, saved),), (everyone,)))
    return list(results)
