"""Orders a block into clauses, and packs its ALU instructions into groups.

Each clause costs a control-flow instruction, so fetches and stores are issued in batches, called
*waves* here. Between two waves, only an instruction that the next wave needs may start a group.
Other instructions fill the slots that are left.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from egraph_backend.ir.function import State
from egraph_backend.machine import EFFECT
from egraph_backend.machine.code import (
    Apply,
    MachineFunction,
    MachineInstr,
    Physical,
    Pseudo,
    Register,
    Return,
    flattened,
)

from ..groups import channel_of, fits
from ..instructions.operands import Alu, Outside, Unit, sources
from ..registers import CHANNELS, GPR, IN_CHANNEL

_WINDOW = 192
"""How far past the oldest waiting instruction the scheduler looks. It limits the live registers."""
_TRANS = 4


def pack(code: MachineFunction, *, has_trans: bool) -> None:
    numbers = count()
    for block in code.blocks:
        end = next(
            (i for i, instr in enumerate(block.instrs) if _ends_block(instr)), len(block.instrs)
        )
        block.instrs[:end] = _Packer(block.instrs[:end], numbers, has_trans).order


def _ends_block(instr: MachineInstr) -> bool:
    gives_result = any(isinstance(result, Physical) for result in instr.results)
    return instr.target is not None or isinstance(instr, Return) or gives_result


def _unit(instr: MachineInstr) -> Unit | None:
    if isinstance(instr, Apply) and isinstance(instr.instruction, Alu):
        return instr.instruction.unit
    return Unit.WHOLE if isinstance(instr, Pseudo) else None


def _is_outside(instr: MachineInstr) -> bool:
    """Whether it is a fetch, a store or an export. A pseudo that only renames registers is not."""
    is_other = isinstance(instr, Apply) and isinstance(instr.instruction, Outside)
    return is_other and any(isinstance(operand, State) for operand in instr.operands)


def _is_fetch(instr: MachineInstr) -> bool:
    return bool(getattr(getattr(instr, "instruction", None), "is_fetch", False))


def _dependencies(instrs: list[MachineInstr]) -> dict[MachineInstr, set[MachineInstr]]:
    """What each instruction must follow: its operands, and earlier accesses to the same space if
    either one writes."""
    defining: dict[object, MachineInstr] = {
        result: instr for instr in instrs for result in instr.results
    }
    since_write: dict[int, list[MachineInstr]] = defaultdict(list)
    last_write: dict[int, MachineInstr] = {}
    barrier: list[MachineInstr] = []
    found: dict[MachineInstr, set[MachineInstr]] = {}
    for instr in instrs:
        used = (v for v in flattened(instr.operands) if isinstance(v, Register))
        earlier = found[instr] = {defining[v] for v in used if defining.get(v) in found}
        mem_flags = next(iter(instr.operands), None)
        if isinstance(instr, Pseudo):
            earlier.update(barrier, last_write.values(), *since_write.values())
            barrier = [instr]
        elif isinstance(instr, Apply) and isinstance(mem_flags, State) and not mem_flags.invariant:
            space = instr.instruction.operands[0].type.space
            earlier.update(barrier, [last_write[space]] if space in last_write else [])
            if EFFECT in instr.instruction.banks or not mem_flags.is_plain:
                earlier.update(since_write.pop(space, ()))
                last_write[space] = instr
            else:
                since_write[space].append(instr)
    return found


class _Packer:
    def __init__(self, instrs: list[MachineInstr], numbers: Iterator[int], has_trans: bool) -> None:
        self.order: list[MachineInstr] = []
        self._waiting = dict.fromkeys(instrs)
        self._earlier = _dependencies(instrs)
        self._numbers, self._has_trans = numbers, has_trans
        self._forwarded: set[Register] = set()
        self._height = dict.fromkeys(instrs, 0)
        for instr in reversed(instrs):
            self._height[instr] += _unit(instr) is not None
            for earlier in self._earlier[instr]:
                self._height[earlier] = max(self._height[earlier], self._height[instr])
        while self._waiting:
            self._wave()

    def _near(self) -> list[MachineInstr]:
        return [instr for instr, _ in zip(self._waiting, range(_WINDOW), strict=False)]

    def _is_ready(self, instr: MachineInstr) -> bool:
        return self._waiting.keys().isdisjoint(self._earlier[instr])

    def _take(self, instr: MachineInstr) -> None:
        del self._waiting[instr]
        self.order.append(instr)

    def _take_names(self) -> None:
        for instr in self._near():
            if not _unit(instr) and not _is_outside(instr) and self._is_ready(instr):
                self._take(instr)

    def _next_wave(self) -> list[MachineInstr]:
        """The fetches that depend only on ALU work. If there are none, the stores that do."""
        for is_wanted in (_is_fetch, lambda instr: _is_outside(instr) and not _is_fetch(instr)):
            wave: dict[MachineInstr, None] = {}
            blocked: set[MachineInstr] = set()
            for instr in self._near():
                earlier = self._earlier[instr]
                results = {
                    r for e in earlier if e in wave for r in e.results if r.bank is not EFFECT
                }
                waits = not results.isdisjoint(flattened(instr.operands))
                if waits or earlier & blocked or earlier & wave.keys() and not is_wanted(instr):
                    blocked.add(instr)
                elif is_wanted(instr):
                    wave[instr] = None
                elif _is_outside(instr):
                    blocked.add(instr)
            if wave:
                return list(wave)
        return []

    def _wave(self) -> None:
        self._take_names()
        wave = self._next_wave()
        urgent = set(wave or self._near())
        for instr in reversed(self._near()):
            urgent.update(self._earlier[instr] if instr in urgent else ())
        is_last = not any(map(_is_fetch, self._waiting))
        while True:
            ready = [instr for instr in self._near() if _unit(instr) and self._is_ready(instr)]
            if not ready or not is_last and urgent.isdisjoint(ready):
                break
            self._group(
                sorted(ready, key=lambda instr: (instr not in urgent, -self._height[instr]))
            )
            self._take_names()
        self._take_names()
        for instr in wave:
            self._take(instr)
        self._forwarded = set() if wave else self._forwarded

    def _group(self, ready: list[MachineInstr]) -> None:
        number = next(self._numbers)
        if _unit(ready[0]) is Unit.WHOLE:
            ready[0].slot = (number, CHANNELS)
            self._take(ready[0])
            self._forwarded = set()
            return
        members: list[MachineInstr] = []
        slots: dict[int, MachineInstr] = {}
        for instr in ready:
            if _unit(instr) is not Unit.WHOLE and (placed := self._slots([*members, instr])):
                members, slots = [*members, instr], placed
        for slot, instr in sorted(slots.items()):
            (result,) = instr.results
            if isinstance(result, Register) and result.bank is GPR:
                result.bank = IN_CHANNEL[slot if slot != _TRANS else min(slots) % _TRANS]
            instr.slot = (number, f"{CHANNELS}T"[slot])
            self._take(instr)
        self._forwarded = {r for instr in members for r in instr.results if isinstance(r, Register)}

    def _slots(self, members: list[MachineInstr]) -> dict[int, MachineInstr] | None:
        """A slot for each member, or None if they do not fit one group.

        As in LLVM, the trans slot goes to an instruction that only runs there, or whose own slot is
        taken.
        """
        fixed = {
            instr: channel_of(r)
            for instr in members
            for r in instr.results
            if isinstance(r, Register)
        }
        only_trans = [instr for instr in members if _unit(instr) is Unit.TRANS]
        may_trans = [instr for instr in members if _unit(instr) is Unit.ANY and self._has_trans]
        options: list[MachineInstr | None] = [*only_trans] or [None, *reversed(may_trans)]
        for trans in options if len(only_trans) < 2 else ():
            rest = [instr for instr in members if instr is not trans]
            slots = {c: instr for instr in rest if (c := fixed[instr]) is not None}
            free = (c for c in (3, 2, 1, 0) if c not in slots)  # X is the most in demand.
            slots |= dict(
                zip(free, (instr for instr in rest if fixed[instr] is None), strict=False)
            )
            is_displaced = only_trans or trans is None or fixed[trans] in (None, *slots)
            if len(slots) < len(rest) or not is_displaced or not rest and not only_trans:
                continue
            operands = None if trans is None else sources(trans)
            if len(members) == 1 or fits(list(map(sources, rest)), operands, self._forwarded):
                return slots if trans is None else slots | {_TRANS: trans}
        return None
