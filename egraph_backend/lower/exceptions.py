"""Calls that may leave their block in the middle: by an exception, or as `asm goto` does.

During selection, the edge to a landing pad starts at the end of the block before the call. So that
block computes every value that the pad needs. A machine pass then moves the edge to the call
itself, and the register allocator keeps those values in places that the call preserves.
"""

from collections.abc import Sequence

from ..errors import Unsupported
from ..ir import function as ir
from ..machine.builder import PlanBuilder
from ..machine.code import (
    Exits,
    Jump,
    MachineBlock,
    Physical,
    Pseudo,
)

PERSONALITIES = ("@__gxx_personality_v0", "@__gcc_personality_v0", "@rust_eh_personality")
"""The personality functions that can read the table which `emit.exceptions` writes."""


def invoke(builder: PlanBuilder, terminator: ir.Terminator) -> Sequence[MachineBlock]:
    """End the block that precedes an `invoke`'s call.

    Returns the other blocks that the call may go to.
    """
    calling, *others = (builder.blocks[block] for block in terminator.successors)
    builder.plan.add(Exits(opcode="INVOKE", others=tuple(others), detail=terminator.position))
    builder.plan.add(Jump(target=calling))
    return others


def land(builder: PlanBuilder, landing: ir.Landing, registers: tuple[Physical, Physical]) -> None:
    """Start a landing pad. Its label defines the two registers that the unwinder sets."""
    if builder.function.personality not in PERSONALITIES:
        raise Unsupported(f"exceptions with the personality {builder.function.personality}")
    if len(landing.results) != len(registers):
        raise Unsupported("a `landingpad` that gives other than a pointer and a number")
    builder.plan.barrier()
    builder.plan.add(Pseudo(registers, opcode="EH_LABEL", detail=landing))
    held = [builder.plan.read(register) for register in registers]
    for term, register in zip(landing.results, held, strict=True):
        builder.bind(term, builder.plan.given(register, register.bank.type).trunc(term.type))
