"""Costs in groups. Selection prices an instruction by its share of one; packing then forms them."""

from collections.abc import Mapping, Sequence

from egraph_backend.machine import Instruction
from egraph_backend.machine.costs import CostModel, size
from egraph_backend.machine.instruction import Kind

from .instructions.operands import LITERALS, Alu, Unit
from .registers import GPR

_TIE = 1 / 64
"""Too small to outweigh a slot. It favours what is easier to pack."""
_SHARES = {Unit.ANY: 1 / 4, Unit.VECTOR: 1 / 4 + _TIE, Unit.TRANS: 1 / 2, Unit.WHOLE: 1}
"""A group has four slots for most instructions. It has one trans slot, but what runs there leaves
the other four to others, and so is charged half."""
_LITERAL = _TIE / 2
"""A group has room for only four."""


def groups(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """A fetch or a store counts as a group, and so does an operation that takes every slot."""
    share = _SHARES[instruction.unit] if isinstance(instruction, Alu) else 1
    if isinstance(instruction, Alu) and instruction.is_move and GPR not in kinds:
        share /= 2  # It waits for nothing, and so fits into any slot that is left over.
    return instruction.count * share + sum(kind in LITERALS for kind in kinds) * _LITERAL


MODELS: Mapping[str, CostModel] = {"groups": groups, "size": size}
