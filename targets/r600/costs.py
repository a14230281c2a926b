"""Costs in ALU groups.

Selection charges an instruction its share of a group, and packing later forms the groups.
"""

from collections.abc import Mapping, Sequence

from egraph_backend.machine import Instruction
from egraph_backend.machine.costs import CostModel, size
from egraph_backend.machine.instruction import Kind

from .instructions.operands import LITERALS, Alu, Unit
from .registers import GPR

_TIE = 1 / 64
"""Too small to outweigh a slot. It favours what is easier to pack."""
_SHARES = {Unit.ANY: 1 / 4, Unit.VECTOR: 1 / 4 + _TIE, Unit.TRANS: 1 / 2, Unit.WHOLE: 1}
"""Most instructions take one of a group's four vector slots.

One that needs the single trans slot leaves those four free, so it is charged half a group.
"""
_LITERAL = _TIE / 2
"""The cost of a literal. A group has room for only four."""


def groups(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """A fetch or a store counts as a group, and so does an operation that takes every slot."""
    share = _SHARES[instruction.unit] if isinstance(instruction, Alu) else 1
    if isinstance(instruction, Alu) and instruction.is_move and GPR not in kinds:
        share /= 2  # A move of a constant depends on nothing, so it fits into any spare slot.
    return instruction.count * share + sum(kind in LITERALS for kind in kinds) * _LITERAL


MODELS: Mapping[str, CostModel] = {"groups": groups, "size": size}
