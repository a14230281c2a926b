"""What the cost models must know of SystemZ beyond each instruction: its registers."""

from egraph_backend.machine.liveness import RegisterFile

from .instructions.operands import BANKS, GR32, GR64, GR128, VECTOR_BANKS

_FLOATS = [bank for t, bank in BANKS.items() if t.is_float]

REGISTERS = (
    # r15 is the stack pointer, and r0 cannot be part of an address. A call keeps r6 to r13.
    RegisterFile({GR32: 1, GR64: 1, GR128: 2}, size=15, saved=8),
    # A call keeps no whole vector register, and saving a float register is an instruction.
    RegisterFile(dict.fromkeys([*_FLOATS, *VECTOR_BANKS.values()], 1), size=32, saved=0),
)
