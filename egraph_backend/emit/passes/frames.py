"""The alignment of a function, the order of stack objects, and blocks whose address is taken."""

from ...errors import Unsupported
from ...ir.function import Slot
from ...machine.code import MachineFunction, use_counts


def align_function(code: MachineFunction) -> None:
    """Unless the target has set it, align to 16 bytes as LLVM does, or to 2 for `optsize`."""
    function = code.source
    is_small = function.attributes.keys() & {"optsize", "minsize"}
    marks = function.module.entity(function.symbol.name).metadata.keys()
    # These marks put a word of data before the function.
    least = 4 if marks & {"func_sanitize", "kcfi_type"} else 1
    code.align = max(code.align or (2 if is_small else 16), least)


def order_slots(code: MachineFunction) -> None:
    """List the function's own stack objects, those with most uses for their size last.

    llc lays them out downwards, so the last ones are within a short reach of the stack pointer.
    """
    uses = use_counts(code.instrs)
    slots = (value for value in uses if isinstance(value, Slot) and value.offset is None)
    code.slots += sorted(slots, key=lambda slot: uses[slot] / max(slot.size, 1))


def mark_addressed_blocks(code: MachineFunction) -> None:
    addressed = dict(code.source.module.addressed_blocks(code.source.symbol.name))
    for block in code.blocks:
        block.is_addressed = addressed.pop(block.name, None) is not None
    if addressed and any(value in addressed.values() for value in use_counts(code.instrs)):
        raise Unsupported("the address of a block that is never reached")
