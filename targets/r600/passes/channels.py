"""Assigns the channels that some instructions require of their operands, and adds moves where two
requirements conflict."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import cycle

from egraph_backend.machine.code import (
    Apply,
    Copy,
    MachineFunction,
    MachineInstr,
    Phi,
    Physical,
    Register,
)

from ..groups import channel_of
from ..instructions.alu import MOVE
from ..instructions.operands import Alu, Outside
from ..registers import GPR, IN_CHANNEL, channel


def assign_demanded(code: MachineFunction) -> None:
    """Afterwards a register that is still in `GPR` may take whichever slot is free."""
    instrs = code.instrs
    movable: set[object] = set()
    for instr in instrs:
        instruction, result = getattr(instr, "instruction", None), next(iter(instr.results), None)
        if isinstance(instr, Copy) and isinstance(given := instr.operands[0], Physical):
            _place(result, channel(given.name[1:].upper()))
        elif isinstance(instruction, Outside) and instruction.result_channel is not None:
            _place(result, instruction.result_channel)
        if (
            isinstance(instruction, Alu)
            or getattr(instruction, "is_fetch", False)
            or not instr.operands
        ):
            movable.add(result)
    copied: dict[object, MachineInstr] = {x.results[0]: x for x in instrs if _is_move(x)}
    for block in code.blocks:
        block.instrs = [
            new for instr in block.instrs for new in (*_moves_before(instr, movable, copied), instr)
        ]
    turn = cycle(range(4))
    for phi in (instr for instr in instrs if isinstance(instr, Phi)):
        web = [r for r in (*phi.results, *phi.operands) if isinstance(r, Register)]
        common = next((c for c in map(channel_of, web) if c is not None), None)
        common = next(turn) if common is None else common
        for register in web:
            _place(register, common)


def _is_move(instr: MachineInstr) -> bool:
    instruction = getattr(instr, "instruction", None)
    return isinstance(instruction, Alu) and instruction.is_move


def _place(register: object, index: int) -> None:
    if isinstance(register, Register) and register.bank is GPR:
        register.bank = IN_CHANNEL[index]


def _moves_before(
    instr: MachineInstr, movable: set[object], copied: Mapping[object, MachineInstr]
) -> list[MachineInstr]:
    """The moves that must precede an instruction to meet its channels.

    A value can be part of only one vector register.
    """
    moves: list[MachineInstr] = []
    instruction = getattr(instr, "instruction", None)
    operands = list(instr.operands)
    for i, wanted in enumerate(getattr(instruction, "channels", ())):
        register = operands[i]
        if wanted is None or not isinstance(register, Register):
            continue
        joins = instruction is not None and not instruction.count
        if not joins or register in movable:
            _place(register, wanted)
        if channel_of(register) != wanted or joins and register not in movable:
            operands[i] = moved = Register(IN_CHANNEL[wanted])
            move = copied.get(register, Apply((), (register,), instruction=MOVE))
            moves.append(replace(move, results=(moved,)))
        elif joins:
            movable.remove(register)
    instr.operands = tuple(operands)
    return moves
