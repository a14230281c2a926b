"""What costs depend on beyond each instruction: the registers."""

from egraph_backend.machine.cpu import RegisterFile

from .instructions.operands import BIT, BOXED, FPR, GPR

REGISTERS = (
    # x0 is zero, and x2 to x4 are the stack, global and thread pointers. A call keeps s0 to s11.
    RegisterFile({GPR: 1, BIT: 1}, size=28, saved=12),
    RegisterFile(dict.fromkeys([*FPR.values(), BOXED], 1), size=32, saved=12),
)
