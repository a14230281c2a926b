"""What is left to do once a function's instructions are chosen."""

from egraph_backend.errors import Unsupported
from egraph_backend.machine.code import (
    Apply,
    Line,
    Literal,
    MachineFunction,
    Pseudo,
    expanded,
    flattened,
)

from ..instructions.constants import POOLED, definition
from ..instructions.operands import CC
from .steps import CLOBBERS

_REACH = 6
"""How far back a constant is looked for."""


def _check_updates(code: MachineFunction) -> None:
    """A swap has two results, and extraction may take each from an instruction of its own."""
    states = [
        id(line.operands[access.operand])
        for line in code.instructions
        for access in line.instruction.accesses
        if access.verb == "load store"
    ]
    if len(states) > len(set(states)):
        raise Unsupported("a selection that repeats a compare-and-swap")


def _is_constant(line: Line) -> bool:
    is_quiet = isinstance(line, Apply) and not line.instruction.flags
    return is_quiet and all(isinstance(operand, Literal) for operand in line.operands)


def _delay_constants(lines: list[Line]) -> None:
    """Loaded after a comparison, a constant may take the register of what was compared."""
    for i, line in enumerate(lines):
        if isinstance(line, Apply) and CC in line.instruction.banks:
            for j in reversed(range(max(i - _REACH, 0), i)):
                between = lines[j + 1 : i + 1]
                if not isinstance(lines[j], Apply):
                    break
                if _is_constant(lines[j]) and not any(_reads(x, lines[j]) for x in between):
                    lines.insert(i, lines.pop(j))


def _reads(line: Line, earlier: Line) -> bool:
    return earlier.results[0] in flattened(line.operands)


def _makes_calls(line: Line) -> bool:
    return any(isinstance(x, Pseudo) and CLOBBERS in x.syntax for x in expanded(line))


def finish(code: MachineFunction) -> None:
    _check_updates(code)
    for block in code.blocks:
        _delay_constants(block.lines)
    for line in code.instructions:
        literals = (v for v in line.operands if isinstance(v, Literal) and v.kind is POOLED)
        code.data += [definition(v.bits, line.instruction.operands[0].type) for v in literals]
    if any(_makes_calls(line) for block in code.blocks for line in block.lines):
        code.frame["hasCalls"] = True
    code.header.append("noPhis: false")  # The loops that pseudos stand for bring their own.
