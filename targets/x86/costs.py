"""What costs depend on beyond each instruction: the registers."""

from egraph_backend.machine.cpu import RegisterFile

from .instructions.operands import BIT, FR32, FR64, GR8, GR16, GR32, GR64, WIDE, XMM, YMM

REGISTERS = (
    # rsp is the stack pointer. A call keeps rbx, rbp and r12 to r15, and no vector register.
    RegisterFile(dict.fromkeys((GR32, GR64, BIT, WIDE, GR8, GR16), 1), size=15, saved=6),
    RegisterFile(dict.fromkeys((FR32, FR64, XMM, YMM), 1), size=16, saved=0),
)
