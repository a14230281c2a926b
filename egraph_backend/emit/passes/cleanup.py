"""Removing the blocks and copies that selection has made dead."""

from ...machine.code import Copy, Jump, MachineFunction, Phi, Register, use_counts


def drop_unreachable_blocks(code: MachineFunction) -> None:
    """Remove the blocks that no branch reaches, as after a condition was found to be constant."""
    for block in code.blocks:
        jumps = (i for i, instr in enumerate(block.instrs, 1) if isinstance(instr, Jump))
        block.instrs = block.instrs[: next(jumps, None)]
    order, reached = code.blocks[:1], set(code.blocks[:1])
    for block in order:
        order += [successor for successor in block.successors if successor not in reached]
        reached.update(block.successors)
    edges = {(block, successor) for block in reached for successor in block.successors}
    code.blocks = [block for block in code.blocks if block in reached]
    for block in code.blocks:
        for phi in block.instrs:
            if isinstance(phi, Phi):
                kept = [i for i, source in enumerate(phi.sources) if (source, block) in edges]
                phi.operands = tuple(phi.operands[i] for i in kept)
                phi.sources = tuple(phi.sources[i] for i in kept)


def drop_dead_copies(code: MachineFunction) -> None:
    used = use_counts(code.instrs)
    for block in code.blocks:
        block.instrs = [
            instr
            for instr in block.instrs
            if not (isinstance(instr, Copy) and isinstance(instr.results[0], Register))
            or instr.results[0] in used
        ]
