"""SystemZ's machine passes."""

from egraph_backend.errors import Unsupported
from egraph_backend.machine import MachinePass
from egraph_backend.machine.code import (
    Apply,
    Literal,
    MachineFunction,
    MachineInstr,
    flattened,
)

from ..instructions.operands import CC
from .codes import read_codes_directly

_REACH = 6
"""How far back a constant is looked for."""


def _check_updates(code: MachineFunction) -> None:
    """Refuse code that runs a compare-and-swap twice.

    It has two results, and extraction might take each from a separate instruction.
    """
    states = [
        id(instr.operands[access.operand])
        for instr in code.instructions
        for access in instr.instruction.accesses
        if access.verb == "load store"
    ]
    if len(states) > len(set(states)):
        raise Unsupported("a selection that repeats a compare-and-swap")


def _is_constant(instr: MachineInstr) -> bool:
    is_quiet = isinstance(instr, Apply) and not instr.instruction.flags
    return is_quiet and all(isinstance(operand, Literal) for operand in instr.operands)


def _delay_constants(code: MachineFunction) -> None:
    """Move constants down past a comparison, so that they can reuse the register of its operand."""
    for block in code.blocks:
        _delay_in(block.instrs)


def _delay_in(instrs: list[MachineInstr]) -> None:
    for i, instr in enumerate(instrs):
        if isinstance(instr, Apply) and CC in instr.instruction.banks:
            for j in reversed(range(max(i - _REACH, 0), i)):
                between = instrs[j + 1 : i + 1]
                if not isinstance(instrs[j], Apply):
                    break
                if _is_constant(instrs[j]) and not any(_reads(x, instrs[j]) for x in between):
                    instrs.insert(i, instrs.pop(j))


def _reads(instr: MachineInstr, earlier: MachineInstr) -> bool:
    return earlier.results[0] in flattened(instr.operands)


MACHINE_PASSES = (
    MachinePass("single-swaps", _check_updates),
    MachinePass("direct-codes", read_codes_directly),
    MachinePass("delay-constants", _delay_constants),
)
