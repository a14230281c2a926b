"""Phis of lane masks, where lanes that went different ways meet.

A wave runs each side of a branch in turn, and one register holds the bits of all its lanes. So a
predecessor must put in the bits of the lanes that are active, and keep those that others have put
in since the phi was last reached.
"""

from collections import defaultdict

from egraph_backend.machine.code import (
    Apply,
    Literal,
    MachineBlock,
    MachineFunction,
    MachineInstr,
    Phi,
    Physical,
    Pseudo,
    Register,
    Undefine,
    Value,
)

from ..abi.convention import Layout
from ..features import Chip
from ..instructions.conditions import mask_logic
from ..instructions.operands import MASKS

MERGES_HERE = "merges"
"""The opcode of an instruction that only marks the place in a block where SCC is free."""


def merge_masks(chip: Chip, code: MachineFunction) -> None:
    assert isinstance(code.placement, Layout)
    if not (merged := code.placement.merged):
        return
    merger = _Merger(chip, code)
    for block in code.blocks:
        for instr in list(block.instrs):
            if isinstance(instr, Phi) and instr.origin in merged:
                merger.merge(block, instr)
    for block, instrs in merger.added.items():
        at = next(i for i, instr in enumerate(block.instrs) if _is_mark(instr) or instr.target)
        block.instrs[at:at] = instrs
    for block in code.blocks:
        block.instrs = [instr for instr in block.instrs if not _is_mark(instr)]


def _is_mark(instr: MachineInstr) -> bool:
    return isinstance(instr, Pseudo) and instr.opcode == MERGES_HERE


class _Merger:
    def __init__(self, chip: Chip, code: MachineFunction) -> None:
        self._bank, self._logic = MASKS[chip.wave], mask_logic(chip)
        self._active = Physical(chip.exec, self._bank)
        self.added: dict[MachineBlock, list[MachineInstr]] = defaultdict(list)
        """The instructions that go before each block's mark or first branch."""
        self._predecessors: dict[MachineBlock, list[MachineBlock]] = defaultdict(list)
        self._successors = {block: block.successors for block in code.blocks}
        for block in code.blocks:
            for successor in self._successors[block]:
                self._predecessors[successor].append(block)
        instrs = code.instrs
        self._undefined = {instr.results[0] for instr in instrs if isinstance(instr, Undefine)}
        self._constants: dict[Value, int] = {
            instr.results[0]: instr.operands[0].bits
            for instr in instrs
            if isinstance(instr, Apply) and instr.instruction.banks == (self._bank,)
            if isinstance(instr.operands[0], Literal) and len(instr.operands) == 1
        }

    def _after_sources(self, join: MachineBlock, phi: Phi) -> set[MachineBlock]:
        """The blocks that the wave may enter between a predecessor that set bits and the phi."""
        found: set[MachineBlock] = set()
        pending = [s for block in phi.sources for s in self._successors[block]]
        while pending:
            if (block := pending.pop()) is not join and block not in found:
                found.add(block)
                pending += self._successors[block]
        return found

    def merge(self, join: MachineBlock, phi: Phi) -> None:
        inside = self._after_sources(join, phi)
        given = dict(zip(phi.sources, phi.operands, strict=True))
        ends = {b: Register(self._bank) if b in inside else given[b] for b in phi.sources}
        starts: dict[MachineBlock, Value] = {}
        open_phis: list[tuple[MachineBlock, Phi]] = []

        def at_start(block: MachineBlock) -> Value:
            while len(self._predecessors[block]) == 1:
                (block,) = self._predecessors[block]
                if block in ends:
                    return ends[block]
            if block not in starts:
                starts[block] = result = Register(self._bank)
                open_phis.append((block, Phi((result,), sources=tuple(self._predecessors[block]))))
            return starts[block]

        def at_end(block: MachineBlock) -> Value:
            if block in ends:
                return ends[block]
            if block in inside:
                return at_start(block)
            self._insert(block, [instr := Undefine((Register(self._bank),))])
            return instr.results[0]

        for block in phi.sources:
            if block in inside:
                self._insert(block, self._merged(ends[block], at_start(block), given[block]))
        for block, instr in open_phis:
            instr.operands = tuple(map(at_end, instr.sources))
            block.instrs.insert(0, instr)
        phi.operands = tuple(ends[block] for block in phi.sources)

    def _insert(self, block: MachineBlock, instrs: list[MachineInstr]) -> None:
        self.added[block] += instrs

    def _merged(self, result: Value, old: Value, new: Value) -> list[MachineInstr]:
        assert isinstance(result, Register)

        def instr(name: str, a: Value, b: Value, to: Register | None = None) -> Apply:
            return Apply((to or Register(self._bank),), (a, b), instruction=self._logic[name])

        active = self._active
        if new in self._constants or new in self._undefined:
            return [instr("OR" if self._constants.get(new) else "ANDN2", old, active, result)]
        if old in self._constants or old in self._undefined:
            return [instr("ORN2" if self._constants.get(old) else "AND", new, active, result)]
        kept, put = instr("ANDN2", old, active), instr("AND", new, active)
        return [kept, put, instr("OR", kept.results[0], put.results[0], result)]
