"""Changes to selected code that no rule can make, since they are not about values of a lane."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from egraph_backend.machine import Instruction
from egraph_backend.machine.code import (
    Apply,
    Copy,
    Literal,
    MachineFunction,
    MachineInstr,
    Pseudo,
    Register,
    Value,
    flattened,
)

from ..instructions.operands import MASKS
from ..instructions.traits import Trait, is_scalar

BALLOT = "ballot"
"""The `detail` that marks an instruction which clears the bits of a mask's inactive lanes."""


def _origins(value: Value, instrs: Mapping[Register, Apply]) -> Iterator[Register]:
    """The registers that a value comes from, looking through moves and subregisters."""
    pending = [value]
    while pending:
        if isinstance(register := pending.pop(), Register):
            instr = instrs.get(register)
            is_move = instr and (not instr.instruction.count or instr.instruction.is_move)
            if instr and is_move and not register.bank.uniform:
                pending += instr.operands
            else:
                yield register


def keep_scalars_out_of_selects(code: MachineFunction) -> None:
    """Keep llc from folding a scalar subregister into a select, whose VCC uses the constant bus.

    llc folds only a value with one use, so the value gets a second use that emits no code.
    """
    instrs = {
        r: instr for instr in code.instructions for r in instr.results if isinstance(r, Register)
    }

    def is_part_of_scalar(register: Register) -> bool:
        instr = instrs.get(register)
        if not instr or Trait.PART_OF_WORD not in instr.instruction.traits:
            return False
        return any(r.bank.uniform for operand in instr.operands for r in _origins(operand, instrs))

    for block in code.blocks:
        for index, instr in reversed(list(enumerate(block.instrs))):
            if isinstance(instr, Apply) and Trait.SELECT in instr.instruction.traits:
                origins = (
                    r for operand in flattened(instr.operands) for r in _origins(operand, instrs)
                )
                block.instrs[index:index] = [
                    Pseudo((), (register,), opcode="FAKE_USE", syntax="{0}")
                    for register in filter(is_part_of_scalar, origins)
                ]


def keep_second_literals_out(code: MachineFunction) -> None:
    """Keep llc from folding a constant into a multiply-add that has its one literal already.

    llc folds only a value with one use, so the constant gets a second use that emits no code.
    """
    moves = {instr.results[0]: instr.operands[0] for instr in code.instrs if _is_move(instr)}

    def is_constant(value: Value) -> bool:
        while isinstance(value, Register) and value in moves:
            value = moves[value]
        return isinstance(value, Literal)

    for block in code.blocks:
        for index, instr in reversed(list(enumerate(block.instrs))):
            if isinstance(instr, Apply) and Trait.MULTIPLY_ADD in instr.instruction.traits:
                operands = flattened(instr.operands)
                if any(isinstance(x, Literal) and x.kind.size for x in operands):
                    block.instrs[index:index] = [
                        Pseudo((), (x,), opcode="FAKE_USE", syntax="{0}")
                        for x in operands
                        if isinstance(x, Register) and is_constant(x)
                    ]


def _is_move(instr: MachineInstr) -> bool:
    if isinstance(instr, Apply) and len(instr.operands) == 1:
        return not instr.instruction.count or instr.instruction.is_move
    return isinstance(instr, Copy)


def _is_vector_comparison(instruction: Instruction) -> bool:
    return instruction.banks[0] in MASKS.values() and not is_scalar(instruction)


def drop_needless_masking(code: MachineFunction) -> None:
    """Drop the `and` of a comparison with EXEC, unless EXEC has changed in between.

    A comparison already clears the bits of inactive lanes.
    """
    for block in code.blocks:
        compared: set[Value] = set()
        for index, instr in enumerate(block.instrs):
            if isinstance(instr, Apply) and _is_vector_comparison(instr.instruction):
                compared.update(instr.results)
            elif isinstance(instr, Pseudo) and instr.detail != BALLOT:
                compared.clear()
            elif isinstance(instr, Pseudo) and instr.operands[0] in compared:
                block.instrs[index] = replace(instr, opcode="COPY", syntax="{0}")
