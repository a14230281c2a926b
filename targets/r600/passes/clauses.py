"""Keeping Cayman's ALU clauses within their 128 slots."""

from egraph_backend.machine.code import (
    Apply,
    Literal,
    MachineFunction,
    MachineInstr,
    Register,
    Value,
)

from ..instructions.alu import MOVE
from ..instructions.operands import Alu, Unit, read
from ..registers import GPR

_SPARE = 8
"""llc ends a clause once it has counted more than 115 slots, and the last step may add 5."""


def _is_whole(instr: MachineInstr) -> bool:
    instruction = getattr(instr, "instruction", None)
    return isinstance(instruction, Alu) and instruction.unit is Unit.WHOLE


def _has_literal(value: Value) -> bool:
    return isinstance(value, Apply | Literal) and read(value).literal is not None


def limit_hidden_literals(code: MachineFunction) -> None:
    """llc does not count the literal of an instruction that takes all four slots, so a clause may
    overflow. Once a block has used up the spare slots, such literals are moved to a register first.
    """
    for block in code.blocks:
        instrs: list[MachineInstr] = []
        hidden = 0
        for instr in block.instrs:
            literals = list(filter(_has_literal, instr.operands)) if _is_whole(instr) else []
            hidden += len(literals)
            for literal in literals if hidden > _SPARE else ():
                instrs.append(move := Apply((Register(GPR),), (literal,), instruction=MOVE))
                operands = (move.results[0] if o is literal else o for o in instr.operands)
                instr.operands = tuple(operands)
            instrs.append(instr)
        block.instrs = instrs
