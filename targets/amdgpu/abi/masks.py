"""Phis of lane masks, where lanes that went different ways meet.

A wave runs each side of a branch in turn, and one register holds the bits of all its lanes. So a
predecessor must put in the bits of the lanes that are active, and keep those that others have put
in since the phi was last reached.
"""

from collections import defaultdict
from collections.abc import Collection

from egraph_backend.machine.code import (
    Apply,
    Line,
    Literal,
    MachineBlock,
    MachineFunction,
    Phi,
    Physical,
    Pseudo,
    Register,
    Undefine,
    Value,
)

from ..features import Chip
from ..instructions.conditions import mask_logic
from ..instructions.operands import MASKS

MERGES_HERE = "merges"
"""The opcode of a line that only marks the place in a block where SCC is free."""


def merge_masks(chip: Chip, code: MachineFunction, phis: Collection[Phi]) -> None:
    if not phis:
        return
    merger, phis = _Merger(chip, code), set(phis)
    for block in code.blocks:
        for line in list(block.lines):
            if line in phis and isinstance(line, Phi):
                merger.merge(block, line)
    for block, lines in merger.added.items():
        at = next(i for i, line in enumerate(block.lines) if _is_mark(line) or line.target)
        block.lines[at:at] = lines
    for block in code.blocks:
        block.lines = [line for line in block.lines if not _is_mark(line)]


def _is_mark(line: Line) -> bool:
    return isinstance(line, Pseudo) and line.opcode == MERGES_HERE


class _Merger:
    def __init__(self, chip: Chip, code: MachineFunction) -> None:
        self._bank, self._logic = MASKS[chip.wave], mask_logic(chip)
        self._active = Physical(chip.exec, self._bank)
        self.added: dict[MachineBlock, list[Line]] = defaultdict(list)
        """The lines that go before each block's mark or first branch."""
        self._predecessors: dict[MachineBlock, list[MachineBlock]] = defaultdict(list)
        self._successors = {block: block.successors for block in code.blocks}
        for block in code.blocks:
            for successor in self._successors[block]:
                self._predecessors[successor].append(block)
        lines = [line for block in code.blocks for line in block.lines]
        self._undefined = {line.results[0] for line in lines if isinstance(line, Undefine)}
        self._constants: dict[Value, int] = {
            line.results[0]: line.operands[0].bits
            for line in lines
            if isinstance(line, Apply) and line.instruction.banks == (self._bank,)
            if isinstance(line.operands[0], Literal) and len(line.operands) == 1
        }

    def _after_sources(self, join: MachineBlock, phi: Phi) -> set[MachineBlock]:
        """The blocks that the wave may enter with bits put in that have not yet reached the phi."""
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
            self._insert(block, [line := Undefine((Register(self._bank),))])
            return line.results[0]

        for block in phi.sources:
            if block in inside:
                self._insert(block, self._merged(ends[block], at_start(block), given[block]))
        for block, line in open_phis:
            line.operands = tuple(map(at_end, line.sources))
            block.lines.insert(0, line)
        phi.operands = tuple(ends[block] for block in phi.sources)

    def _insert(self, block: MachineBlock, lines: list[Line]) -> None:
        self.added[block] += lines

    def _merged(self, result: Value, old: Value, new: Value) -> list[Line]:
        assert isinstance(result, Register)

        def line(name: str, a: Value, b: Value, to: Register | None = None) -> Apply:
            return Apply((to or Register(self._bank),), (a, b), instruction=self._logic[name])

        active = self._active
        if new in self._constants or new in self._undefined:
            return [line("OR" if self._constants.get(new) else "ANDN2", old, active, result)]
        if old in self._constants or old in self._undefined:
            return [line("ORN2" if self._constants.get(old) else "AND", new, active, result)]
        kept, put = line("ANDN2", old, active), line("AND", new, active)
        return [kept, put, line("OR", kept.results[0], put.results[0], result)]
