"""What each instruction's meaning is tested against."""

from egraph_backend.machine import Instruction, Leaf

QEMU = "qemu-riscv64"
LINKER = "a linked program under qemu-riscv64"


def oracle(instruction: Instruction) -> str | None:
    """The library's conversions of half floats have none, since Debian's libgcc lacks them."""
    if instruction.opcode.startswith("__") and "hf" in instruction.opcode:
        return None
    is_address = any(isinstance(operand.kinds[0], Leaf) for operand in instruction.operands)
    return LINKER if is_address else QEMU
