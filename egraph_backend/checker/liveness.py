"""The registers that matter at a cut point."""

from ..ir.analysis.cfg import Cfg
from ..machine.code import MachineBlock, MachineFunction, Phi, Register, flattened


def live_registers(function: MachineFunction) -> dict[MachineBlock, set[Register]]:
    """For each block, those that may be read from its phis on without being written first."""
    cfg = Cfg(function.blocks[0], lambda block: block.successors)
    homes = {r: (instr, b) for b in cfg.order for instr in b.instrs for r in instr.results}
    live: dict[MachineBlock, set[Register]] = {block: set() for block in function.blocks}
    for block in cfg.order:
        for instr in block.instrs:
            operands = flattened(instr.operands)
            places = instr.sources if isinstance(instr, Phi) else [block] * len(operands)
            for register, place in zip(operands, places, strict=True):
                if not isinstance(register, Register) or register not in homes:
                    continue
                (maker, home), pending = homes[register], [place]
                while pending:
                    at = pending.pop()
                    if register not in live[at] and (at is not home or isinstance(maker, Phi)):
                        live[at].add(register)
                        pending += cfg.predecessors.get(at, []) if at is not home else []
    return live
