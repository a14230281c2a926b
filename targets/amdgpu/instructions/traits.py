"""The properties of an instruction that GCN's costs, machine passes and simulators ask for."""

from enum import Enum, auto
from functools import cache

from egraph_backend.ir.types import i1
from egraph_backend.machine import Bank, Instruction


class Trait(Enum):
    """What does not follow from an instruction's operands and meaning. See `Instruction.traits`."""

    PART_OF_WORD = auto()
    """A shift, field or mask that llc may fold into its user, as an SDWA operand."""
    SELECT = auto()
    """It reads its condition from VCC, which takes the constant bus."""
    MULTIPLY_ADD = auto()
    """Of floats. llc may fold a moved constant into it."""
    OPTIONAL_RESULT = auto()
    """An atomic update that also has a form which gives no result."""
    SCALAR_LOOP = auto()
    """A pseudo that llc expands to a loop, most of which runs on the scalar unit."""


@cache
def is_scalar(instruction: Instruction) -> bool:
    """Whether the scalar unit runs it: no operand or result can be a vector register."""
    kinds = (*instruction.banks, *(kind for x in instruction.operands for kind in x.kinds))
    return all(kind.uniform or kind.type is i1 for kind in kinds if isinstance(kind, Bank))
