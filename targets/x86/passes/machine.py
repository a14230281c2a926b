"""The machine pass of x86."""

from typing import cast

from egraph_backend.machine import MachinePass
from egraph_backend.machine.code import Apply, MachineFunction, Register, expanded

from ..instructions.moves import ALREADY_EXTENDED, ZERO_EXTEND


def _writes_32_bits(instr: Apply) -> bool:
    """Whether the upper 32 bits become 0.

    Not so for a copy, which may vanish, or a narrow write.
    """
    last = expanded(instr)[-1]
    opcode = last.instruction.opcode if isinstance(last, Apply) else getattr(last, "opcode", "COPY")
    return opcode not in ("COPY", "INSERT_SUBREG")


def _drop_extensions(code: MachineFunction) -> None:
    """An instruction that writes 32 bits of a register has cleared the other 32 already."""
    definitions = {result: instr for instr in code.instructions for result in instr.results}
    for instr in code.instructions:
        if instr.instruction.expand is ZERO_EXTEND.expand:
            source = definitions.get(cast(Register, instr.operands[0]))
            if source and _writes_32_bits(source):
                instr.instruction = ALREADY_EXTENDED


MACHINE_PASSES = (MachinePass("implicit-extensions", _drop_extensions),)
