"""Sharing constants between blocks, and defining those that are loaded from memory."""

from collections.abc import Hashable

from ...machine.calls import CallSite
from ...machine.code import (
    Apply,
    Copy,
    Literal,
    MachineBlock,
    MachineFunction,
    MachineInstr,
    Register,
    Value,
)
from ...machine.pool import Pooled


def _is_call(instr: MachineInstr) -> bool:
    return isinstance(getattr(instr, "detail", None), CallSite)


def share_constants(code: MachineFunction) -> None:
    """Do not build a constant again that a dominating block has built.

    Extraction shares the constants of the input, but not those that rules bring in, such as the
    multiplier for a division. A register is kept only along paths without a join or a call.
    """
    before: dict[MachineBlock, list[MachineBlock]] = {block: [] for block in code.blocks}
    for block in code.blocks:
        for successor in block.successors:
            before[successor].append(block)
    at_end: dict[MachineBlock, dict[Hashable, Register]] = {}
    spelled: dict[Value, Hashable] = {}
    same: dict[Value, Register] = {}
    for block in code.blocks:
        held = dict(at_end.get(before[block][0], {})) if len(before[block]) == 1 else {}
        for instr in block.instrs:
            held = {} if _is_call(instr) else held
            if not isinstance(instr, Apply) or not isinstance(result := instr.results[0], Register):
                continue
            parts = [x if isinstance(x, Literal) else spelled.get(x) for x in instr.operands]
            if None not in parts and result.bank.is_register:
                key = spelled[result] = (instr.instruction, *parts)
                if held.setdefault(key, result) is not result and instr.instruction.count:
                    same[result] = held[key]
        at_end[block] = held
    for block in code.blocks:
        for i, instr in enumerate(block.instrs):
            if isinstance(instr, Apply) and instr.results[0] in same:
                block.instrs[i] = Copy(instr.results, (same[instr.results[0]],))


def define_pooled(code: MachineFunction) -> None:
    for instr in code.instructions:
        for value, operand in zip(instr.operands, instr.instruction.operands, strict=False):
            if isinstance(value, Literal) and isinstance(value.kind, Pooled):
                code.data.append(value.kind.definition(value.bits, operand.type))
