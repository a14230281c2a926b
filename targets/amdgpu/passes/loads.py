"""Loads of global memory that are under way together take one trip to memory.

So loads move up into batches, each with what computes its address. A barrier after each batch keeps
llc's scheduler from spreading it again.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from egraph_backend.ir.function import State
from egraph_backend.machine.code import (
    Apply,
    MachineFunction,
    MachineInstr,
    Pseudo,
    Register,
    Value,
    flattened,
    use_counts,
)

from ..features import Chip
from ..instructions.traits import is_scalar
from ..types import CONSTANT, GLOBAL, LOCAL

BATCH_WORDS = {9: 16, 11: 64}
"""The registers that one batch may fill, by generation: two thirds of what a wave can have before
fewer waves fit."""
_FURTHEST = 16
"""How many instructions may move up with one load."""


def _load_state(instr: MachineInstr) -> State | None:
    """The memory state that a plain vector load of global memory reads.

    None for other instructions.
    """
    if (
        not isinstance(instr, Apply)
        or not instr.instruction.accesses
        or is_scalar(instr.instruction)
    ):
        return None
    index, verb, _ = instr.instruction.accesses[0]
    state, space = instr.operands[index], instr.instruction.operands[index].type
    is_load = verb == "load" and space in (GLOBAL, CONSTANT)
    return state if is_load and isinstance(state, State) and state.is_plain else None


def _registers(instr: MachineInstr) -> list[Register]:
    return [value for value in flattened(instr.operands) if isinstance(value, Register)]


def _flags(values: Iterable[Value]) -> list[Register]:
    return [value for value in values if isinstance(value, Register) and value.bank.fixed]


@dataclass
class _Batch:
    """Loads that were moved together, and the instructions that they moved past."""

    keeps_flag: bool
    """Whether SCC is live where the loads are."""
    moved: list[MachineInstr] = field(default_factory=list)
    loads: int = 0
    words: int = 0
    behind: dict[MachineInstr, int] = field(default_factory=dict)
    makers: dict[object, MachineInstr] = field(default_factory=dict)
    has_store: bool = False

    def add_load(self, load: MachineInstr, cone: list[MachineInstr]) -> None:
        self.moved += [*cone, load]
        self.loads, self.words = self.loads + 1, self.words + _words(load)
        for instr in cone:
            del self.behind[instr]
        self.makers.update(dict.fromkeys(load.results, load))

    def leave(self, instr: MachineInstr, position: int) -> bool:
        """Record an instruction that stays after the batch.

        Returns whether later loads may pass it.
        """
        self.behind[instr] = position
        self.makers.update(dict.fromkeys(instr.results, instr))
        if not isinstance(instr, Apply):
            return False
        for operand, verb, _ in instr.instruction.accesses:
            if not (isinstance(state := instr.operands[operand], State) and state.is_plain):
                return False
            self.has_store |= (
                verb != "load" and instr.instruction.operands[operand].type is not LOCAL
            )
        return True

    def cone(self, load: MachineInstr, uses: Counter[Value]) -> list[MachineInstr] | None:
        """The instructions that compute a load's address and must move up with it.

        None if one cannot.
        """
        found = [load]
        for instr in found:
            for maker in map(self.makers.get, _registers(instr)):
                if (
                    isinstance(maker, Apply)
                    and maker.instruction.accesses
                    or len(found) > _FURTHEST
                ):
                    return None
                if maker and maker in self.behind and maker not in found:
                    found.append(maker)
        read = Counter(flag for instr in found for flag in _flags(_registers(instr)))
        written = {flag: uses[flag] for instr in found for flag in _flags(instr.results)}
        clobbers = any(isinstance(x, Apply) and x.instruction.flags for x in found)
        if read != Counter(written) or clobbers and self.keeps_flag:
            return None
        return sorted(found[1:], key=self.behind.__getitem__)

    def instrs(self, *, is_fenced: bool) -> list[MachineInstr]:
        barrier = [Pseudo(opcode="SCHED_BARRIER", syntax="0")] * (is_fenced and self.loads > 1)
        return [*self.moved, *barrier, *self.behind]


def _words(load: MachineInstr) -> int:
    assert isinstance(load, Apply)
    return load.instruction.banks[0].type.bits // 32


def _batched(instrs: list[MachineInstr], chip: Chip) -> list[MachineInstr]:
    most = BATCH_WORDS[chip.generation]
    uses = use_counts(instrs)
    batches, is_open, pending = [_Batch(keeps_flag=False)], False, 0
    for position, instr in enumerate(instrs):
        batch = batches[-1]
        if (state := _load_state(instr)) is None:
            is_open &= batch.leave(instr, position)
            pending += sum(uses[flag] for flag in _flags(instr.results))
            pending -= len(_flags(_registers(instr)))
            continue
        fits = is_open and batch.words + _words(instr) <= most
        may_pass = fits and (state.invariant or not batch.has_store)
        if (cone := batch.cone(instr, uses) if may_pass else None) is None:
            batches.append(batch := _Batch(keeps_flag=pending > 0))
        batch.add_load(instr, cone or [])
        is_open = True
    # On RDNA a barrier also keeps instructions from pairing, and llc overlaps a few loads itself.
    is_fenced = not chip.is_rdna or sum(batch.words for batch in batches) > most
    return [instr for batch in batches for instr in batch.instrs(is_fenced=is_fenced)]


def batch_loads(chip: Chip, code: MachineFunction) -> None:
    for block in code.blocks:
        if sum(_load_state(instr) is not None for instr in block.instrs) > 1:
            block.instrs[:] = _batched(block.instrs, chip)
