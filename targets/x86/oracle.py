"""What each instruction's meaning is tested against."""

from egraph_backend.machine import Instruction, Leaf

HOST = "an x86-64 host"
LINKER = "a linked program on an x86-64 host"


def oracle(instruction: Instruction) -> str | None:
    is_address = any(isinstance(operand.kinds[0], Leaf) for operand in instruction.operands)
    return LINKER if is_address else HOST
