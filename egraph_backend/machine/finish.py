"""Joining scheduled blocks into a function: final registers, and no dead blocks or copies."""

from collections.abc import Mapping

from .code import Apply, Copy, Jump, MachineFunction, Phi, Register, Value, flattened


def finish(code: MachineFunction, registers: Mapping[Register, Register]) -> None:
    def final(value: Value) -> Value:
        while isinstance(value, Register) and value in registers:
            value = registers[value]
        if isinstance(value, Apply):
            value.operands = tuple(map(final, value.operands))
        return value

    for block in code.blocks:
        jumps = (i for i, line in enumerate(block.lines, 1) if isinstance(line, Jump))
        block.lines = block.lines[: next(jumps, None)]
        for line in block.lines:
            line.operands = tuple(map(final, line.operands))
    _drop_unreachable_blocks(code)
    lines = [line for block in code.blocks for line in block.lines]
    used = {v for line in lines for v in flattened(line.operands) if isinstance(v, Register)}
    for block in code.blocks:
        block.lines = [
            line
            for line in block.lines
            if not (isinstance(line, Copy) and isinstance(line.results[0], Register))
            or line.results[0] in used
        ]


def _drop_unreachable_blocks(code: MachineFunction) -> None:
    """A condition may have turned out to be constant."""
    order, reached = code.blocks[:1], set(code.blocks[:1])
    for block in order:
        order += [successor for successor in block.successors if successor not in reached]
        reached.update(block.successors)
    edges = {(block, successor) for block in reached for successor in block.successors}
    code.blocks = [block for block in code.blocks if block in reached]
    for block in code.blocks:
        for phi in block.lines:
            if isinstance(phi, Phi):
                kept = [i for i, source in enumerate(phi.sources) if (source, block) in edges]
                phi.operands = tuple(phi.operands[i] for i in kept)
                phi.sources = tuple(phi.sources[i] for i in kept)
