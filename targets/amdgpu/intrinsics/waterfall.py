"""A *waterfall* loop: it runs an instruction that needs a scalar operand once for each distinct
value that the lanes have."""

from collections.abc import Callable, Sequence
from functools import reduce

from egraph_backend.ir.core import AND, BUILD_PAIR
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i32, integer
from egraph_backend.machine.code import Copy, Jump, MachineBlock, Physical, Pseudo, Register

from ..builder import GcnBuilder
from ..instructions.operands import V32, scalar_bank


def _in_pairs(parts: Sequence[Term]) -> list[Term]:
    """Join words in pairs, since one comparison takes 64 bits."""
    return [
        BUILD_PAIR(*parts[i : i + 2]) if parts[i + 1 :] else parts[i]
        for i in range(0, len(parts), 2)
    ]


def for_each_value(
    builder: GcnBuilder, parts: Sequence[Term], write: Callable[[list[Term]], Sequence[Register]]
) -> list[Register]:
    """Each iteration takes the first active lane's words, and runs `write` for all lanes that have
    the same."""
    wave, active = builder.chip.wave, builder.chip.exec
    saved, registers = scalar_bank(integer(wave)), [builder.plan.need(part, V32) for part in parts]
    everyone = builder.emit(saved, f"S_MOV_B{wave}", active)
    turn, after = MachineBlock("each value"), MachineBlock("all served")
    builder.close()
    builder.plan.add(Jump(target=turn))

    builder.start(turn)
    own = [builder.held(register, i32) for register in registers]
    first = [builder.first_lane(word) for word in own]
    same = builder.plan.need(
        reduce(AND, map(Term.eq, _in_pairs(first), _in_pairs(own))), builder.mask
    )
    syntax = "{0}, implicit-def $exec, implicit-def $scc, implicit $exec"
    waiting = builder.emit(saved, f"S_AND_SAVEEXEC_B{wave}", syntax, same)
    builder.plan.add(Jump(target=(body := MachineBlock("one value"))))

    builder.start(body)
    results = write(first)
    opcode, syntax = f"{active} = S_XOR_B{wave}_term", f"{active}, {{0}}, implicit-def $scc"
    builder.plan.add(Pseudo((), (waiting,), opcode=opcode, syntax=syntax, detail=opcode))
    builder.plan.add(
        Pseudo(target=turn, opcode="SI_WATERFALL_LOOP", syntax="{target}, implicit $exec")
    )
    builder.plan.add(Jump(target=after))

    builder.start(after)
    builder.plan.add(Copy((Physical(active, saved),), (everyone,)))
    return list(results)
