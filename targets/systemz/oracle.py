"""What each instruction's meaning is tested against."""

from egraph_backend.machine import Instruction

QEMU = "qemu-s390x"
LINKER = "a linked program under qemu-s390x"


def oracle(instruction: Instruction) -> str | None:
    """The conversions of half floats have none, since Debian's libgcc is too old to hold them."""
    if instruction.opcode.startswith(("__extendhf", "__trunc")):
        return None
    return LINKER if instruction.opcode.startswith(("GOT_", "TLS_")) else QEMU
