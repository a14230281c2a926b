"""The machine pass of x86."""

from egraph_backend.machine import MachinePass
from egraph_backend.machine.code import MachineFunction

from ..instructions.moves import ALREADY_EXTENDED, ZERO_EXTEND

_NAMES_A_PART = (
    "COPY",
    "INSERT_SUBREG",
    "CRC32r64r64",
    "ROL8ri",
    "ROL16ri",
    "LXADD",
    "XCHG",
    "LCMPXCHG",
)


def _drop_extensions(code: MachineFunction) -> None:
    """An instruction that writes 32 bits of a register has cleared the other 32 already."""
    instrs = code.instructions
    written = {
        r for x in instrs if not x.instruction.opcode.startswith(_NAMES_A_PART) for r in x.results
    }
    for instr in instrs:
        if instr.instruction.expand is ZERO_EXTEND.expand and instr.operands[0] in written:
            instr.instruction = ALREADY_EXTENDED


MACHINE_PASSES = (MachinePass("implicit-extensions", _drop_extensions),)
