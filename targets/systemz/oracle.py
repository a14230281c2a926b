"""What each instruction's meaning is tested against."""

from egraph_backend.ir.types import f16
from egraph_backend.machine import Instruction, Leaf

QEMU = "qemu-s390x"
LINKER = "a linked program under qemu-s390x"


def oracle(instruction: Instruction) -> str | None:
    """The reference for an instruction.

    The library's conversions of halves have none, since Debian's libgcc lacks them.
    """
    types = (term.type for term in (*instruction.parameters, *instruction.meanings))
    if instruction.calls and f16 in types:
        return None
    is_address = any(isinstance(operand.kinds[0], Leaf) for operand in instruction.operands)
    return LINKER if is_address and not instruction.is_inline else QEMU
