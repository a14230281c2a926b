"""Ordering a block into clauses, and packing its ALU instructions into groups.

Each clause costs an instruction of its own, so fetches and stores go in waves, and between two
waves only what the next one needs opens a group. All else fills the slots that are left.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from egraph_backend.ir.function import State
from egraph_backend.machine import EFFECT
from egraph_backend.machine.code import (
    Apply,
    Line,
    MachineFunction,
    Physical,
    Pseudo,
    Register,
    Return,
    flattened,
)

from ..channels import assign_demanded
from ..groups import channel_of, fits
from ..instructions.operands import Alu, Outside, Unit, sources
from ..registers import CHANNELS, GPR, IN_CHANNEL

_WINDOW = 192
"""How far past the oldest waiting line another may be taken. There are only so many registers."""
_TRANS = 4


def pack(code: MachineFunction, *, has_trans: bool) -> None:
    assign_demanded(code)
    numbers = count()
    for block in code.blocks:
        end = next((i for i, line in enumerate(block.lines) if _ends_block(line)), len(block.lines))
        block.lines[:end] = _Packer(block.lines[:end], numbers, has_trans).order


def _ends_block(line: Line) -> bool:
    gives_result = any(isinstance(result, Physical) for result in line.results)
    return line.target is not None or isinstance(line, Return) or gives_result


def _unit(line: Line) -> Unit | None:
    if isinstance(line, Apply) and isinstance(line.instruction, Alu):
        return line.instruction.unit
    return Unit.WHOLE if isinstance(line, Pseudo) else None


def _is_outside(line: Line) -> bool:
    """A fetch, a store or an export, as opposed to a mere name for registers."""
    is_other = isinstance(line, Apply) and isinstance(line.instruction, Outside)
    return is_other and any(isinstance(operand, State) for operand in line.operands)


def _is_fetch(line: Line) -> bool:
    return bool(getattr(getattr(line, "instruction", None), "is_fetch", False))


def _dependencies(lines: list[Line]) -> dict[Line, set[Line]]:
    """On operands, and on earlier accesses to the same space where either one writes."""
    defining: dict[object, Line] = {result: line for line in lines for result in line.results}
    since_write: dict[int, list[Line]] = defaultdict(list)
    last_write: dict[int, Line] = {}
    barrier: list[Line] = []
    found: dict[Line, set[Line]] = {}
    for line in lines:
        used = (v for v in flattened(line.operands) if isinstance(v, Register))
        earlier = found[line] = {defining[v] for v in used if defining.get(v) in found}
        manner = next(iter(line.operands), None)
        if isinstance(line, Pseudo):
            earlier.update(barrier, last_write.values(), *since_write.values())
            barrier = [line]
        elif isinstance(line, Apply) and isinstance(manner, State) and not manner.invariant:
            space = line.instruction.operands[0].type.space
            earlier.update(barrier, [last_write[space]] if space in last_write else [])
            if EFFECT in line.instruction.banks or not manner.is_plain:
                earlier.update(since_write.pop(space, ()))
                last_write[space] = line
            else:
                since_write[space].append(line)
    return found


class _Packer:
    def __init__(self, lines: list[Line], numbers: Iterator[int], has_trans: bool) -> None:
        self.order: list[Line] = []
        self._waiting = dict.fromkeys(lines)
        self._earlier = _dependencies(lines)
        self._numbers, self._has_trans = numbers, has_trans
        self._forwarded: set[Register] = set()
        self._height = dict.fromkeys(lines, 0)
        for line in reversed(lines):
            self._height[line] += _unit(line) is not None
            for earlier in self._earlier[line]:
                self._height[earlier] = max(self._height[earlier], self._height[line])
        while self._waiting:
            self._wave()

    def _near(self) -> list[Line]:
        return [line for line, _ in zip(self._waiting, range(_WINDOW), strict=False)]

    def _is_ready(self, line: Line) -> bool:
        return self._waiting.keys().isdisjoint(self._earlier[line])

    def _take(self, line: Line) -> None:
        del self._waiting[line]
        self.order.append(line)

    def _take_names(self) -> None:
        for line in self._near():
            if not _unit(line) and not _is_outside(line) and self._is_ready(line):
                self._take(line)

    def _next_wave(self) -> list[Line]:
        """The fetches that wait for nothing but the ALU, or if there are none, such stores."""
        for is_wanted in (_is_fetch, lambda line: _is_outside(line) and not _is_fetch(line)):
            wave: dict[Line, None] = {}
            blocked: set[Line] = set()
            for line in self._near():
                earlier = self._earlier[line]
                results = {
                    r for e in earlier if e in wave for r in e.results if r.bank is not EFFECT
                }
                waits = not results.isdisjoint(flattened(line.operands))
                if waits or earlier & blocked or earlier & wave.keys() and not is_wanted(line):
                    blocked.add(line)
                elif is_wanted(line):
                    wave[line] = None
                elif _is_outside(line):
                    blocked.add(line)
            if wave:
                return list(wave)
        return []

    def _wave(self) -> None:
        self._take_names()
        wave = self._next_wave()
        urgent = set(wave or self._near())
        for line in reversed(self._near()):
            urgent.update(self._earlier[line] if line in urgent else ())
        is_last = not any(map(_is_fetch, self._waiting))
        while True:
            ready = [line for line in self._near() if _unit(line) and self._is_ready(line)]
            if not ready or not is_last and urgent.isdisjoint(ready):
                break
            self._group(sorted(ready, key=lambda line: (line not in urgent, -self._height[line])))
            self._take_names()
        self._take_names()
        for line in wave:
            self._take(line)
        self._forwarded = set() if wave else self._forwarded

    def _group(self, ready: list[Line]) -> None:
        number = next(self._numbers)
        if _unit(ready[0]) is Unit.WHOLE:
            ready[0].slot = (number, CHANNELS)
            self._take(ready[0])
            self._forwarded = set()
            return
        members: list[Line] = []
        slots: dict[int, Line] = {}
        for line in ready:
            if _unit(line) is not Unit.WHOLE and (placed := self._slots([*members, line])):
                members, slots = [*members, line], placed
        for slot, line in sorted(slots.items()):
            (result,) = line.results
            if isinstance(result, Register) and result.bank is GPR:
                result.bank = IN_CHANNEL[slot if slot != _TRANS else min(slots) % _TRANS]
            line.slot = (number, f"{CHANNELS}T"[slot])
            self._take(line)
        self._forwarded = {r for line in members for r in line.results if isinstance(r, Register)}

    def _slots(self, members: list[Line]) -> dict[int, Line] | None:
        """LLVM gives the trans slot to what runs only there, or finds its own slot taken."""
        fixed = {
            line: channel_of(r) for line in members for r in line.results if isinstance(r, Register)
        }
        only_trans = [line for line in members if _unit(line) is Unit.TRANS]
        may_trans = [line for line in members if _unit(line) is Unit.ANY and self._has_trans]
        options: list[Line | None] = [*only_trans] or [None, *reversed(may_trans)]
        for trans in options if len(only_trans) < 2 else ():
            rest = [line for line in members if line is not trans]
            slots = {c: line for line in rest if (c := fixed[line]) is not None}
            free = (c for c in (3, 2, 1, 0) if c not in slots)  # X is the most in demand.
            slots |= dict(zip(free, (line for line in rest if fixed[line] is None), strict=False))
            is_displaced = only_trans or trans is None or fixed[trans] in (None, *slots)
            if len(slots) < len(rest) or not is_displaced or not rest and not only_trans:
                continue
            operands = None if trans is None else sources(trans)
            if len(members) == 1 or fits(list(map(sources, rest)), operands, self._forwarded):
                return slots if trans is None else slots | {_TRANS: trans}
        return None
