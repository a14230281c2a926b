"""Checks that all active lanes hold the same value wherever the scalar unit reads one lane.

The check looks only at machine code, and does not trust the selector's divergence analysis.
"""

from collections.abc import Collection, Iterator

from egraph_backend.ir.analysis.cfg import Cfg
from egraph_backend.machine import BRANCH, code
from egraph_backend.machine.code import MachineBlock, MachineInstr, Register

from ..types import FLAT, PRIVATE
from .banks import holds_lanes, is_mask
from .waiting import Wait

Use = tuple[code.Value, MachineBlock]


def _uses(instr: MachineInstr, block: MachineBlock) -> Iterator[Use]:
    if isinstance(instr, code.Phi):
        return zip(instr.operands, instr.sources, strict=True)
    return ((operand, block) for operand in code.flattened(instr.operands))


def _varies(instr: MachineInstr) -> bool:
    """Whether lanes may get different results from equal operands, as from a load of the stack."""
    if not isinstance(instr, code.Apply):
        return isinstance(instr, code.Pseudo)
    operands = instr.instruction.operands
    accesses = instr.instruction.accesses
    return any(a.verb != "load" or operands[a.operand].type in (FLAT, PRIVATE) for a in accesses)


def _changes_kind(instr: MachineInstr) -> bool:
    """Whether a copy is between a lane mask and a number, and so moves bits between lanes."""
    banks = (getattr(each, "bank", None) for each in (*instr.results, *instr.operands))
    return isinstance(instr, code.Copy | code.Phi) and len({is_mask(b) for b in banks if b}) > 1


def disagreement(function: code.MachineFunction, waits: Collection[Wait]) -> str | None:
    """The first block, if any, where the scalar unit takes a value on which lanes may differ."""
    cfg = Cfg(function.blocks[0], lambda block: block.successors)
    instrs = [(instr, block) for block in cfg.order for instr in block.instrs]
    homes = {result: (instr, block) for instr, block in instrs for result in instr.results}
    missed: dict[MachineBlock, set[MachineInstr]] = {}
    for each in waits:
        missed.setdefault(each.block, set()).update(each.passed)

    def is_stale(instr: MachineInstr, home: MachineBlock, use: MachineBlock) -> bool:
        """Whether a lane that skipped the instruction may become active again before its use."""
        between = [use] if use is not home else []
        for block in between:
            between += [b for b in cfg.predecessors[block] if b is not home and b not in between]
        return any(instr in missed.get(block, ()) for block in between)

    seen: set[Use] = set()

    def agree(pending: list[Use]) -> bool:
        while pending:
            value, block = use = pending.pop()
            if not isinstance(value, Register | code.Physical) or value.bank.uniform or use in seen:
                continue
            seen.add(use)
            if isinstance(value, code.Physical):
                if holds_lanes(value.bank) or not value.name.startswith("$exec"):
                    return False
                continue
            instr, home = homes[value]
            is_join = isinstance(instr, code.Phi) and home in missed
            if is_join or _varies(instr) or is_stale(instr, home, block):
                return False
            pending += (each for each in _uses(instr, home) if each[1] in cfg.successors)
        return True

    for instr, block in instrs:
        is_scalar = any(result.bank.uniform or result.bank is BRANCH for result in instr.results)
        takes = is_scalar and not isinstance(instr, code.Pseudo)
        if _changes_kind(instr) or takes and (_varies(instr) or not agree([*_uses(instr, block)])):
            return block.name
    return None
