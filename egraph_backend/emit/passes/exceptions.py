"""Moving the edges of exceptions and `asm goto` to their calls. See `lower/exceptions.py`."""

from collections.abc import Iterator

from ...ir import function as ir
from ...machine.calls import CallSite
from ...machine.code import (
    Copy,
    Exits,
    Jump,
    MachineBlock,
    MachineFunction,
    MachineInstr,
    Phi,
    Physical,
    Pseudo,
    Try,
)


def move_edges(code: MachineFunction) -> None:
    """Move each edge to its call, and label the calls and pads for the exception table."""
    exits = {x.detail: (b, x) for b in code.blocks for x in b.instrs if isinstance(x, Exits)}
    if not exits:
        return
    prefix = f".Leh{code.source.module.functions.index(code.source.symbol.name)}"
    pads = {pad: f"{prefix}.pad{i}" for i, pad in enumerate(filter(_landing, code.blocks))}
    for pad, label in pads.items():
        _open(pad, label)
    for block, call, position in list(_invoked(code)):
        before, marker = exits[position]
        before.instrs.remove(marker)
        end = block.instrs.index(call) + 1
        if landing := _landing(marker.others[0]) if marker.others else None:
            name = f"{prefix}.call{len(code.tries)}"
            code.tries.append(Try(name, f"{name}.end", pads[marker.others[0]], landing.detail))
            end = _bracket(block.instrs, end - 1, code.tries[-1])
        after = _split(code, block, end)
        call.others, block.weights = marker.others, dict(before.weights)
        block.weights[after] = sum(block.weights.pop(b, 0) for b in before.successors)
        for other in marker.others:
            other.marks.append("landing-pad" if landing else "inlineasm-br-indirect-target")
            _redirect(other, before, block)


def _landing(block: MachineBlock) -> Pseudo | None:
    pseudos = (instr for instr in block.instrs if isinstance(instr, Pseudo))
    return next((instr for instr in pseudos if isinstance(instr.detail, ir.Landing)), None)


def _invoked(code: MachineFunction) -> Iterator[tuple[MachineBlock, MachineInstr, int]]:
    for block in code.blocks:
        for instr in block.instrs:
            detail = instr.detail if isinstance(instr, Pseudo) else None
            call = detail.call if isinstance(detail, CallSite) else detail
            if isinstance(call, ir.Call) and "invoke" in call.attributes:
                yield block, instr, call.position


def _open(pad: MachineBlock, name: str) -> None:
    """Name a landing pad's label, and move it to the start of the block.

    Control arrives at the label, so only phis may precede it. The copies from the unwinder's
    registers follow it at once.
    """
    label = _landing(pad)
    assert label
    label.syntax = f"<mcsymbol {name}>"
    pad.live_in = [result for result in label.results if isinstance(result, Physical)]

    def rank(instr: MachineInstr) -> int:
        if isinstance(instr, Phi):
            return 0
        is_read = isinstance(instr, Copy) and instr.operands[0] in pad.live_in and instr in first
        return 1 if instr is label or is_read else 2

    start = pad.instrs.index(label)
    first = pad.instrs[start : start + 1 + len(pad.live_in)]
    pad.instrs.sort(key=rank)


def _bracket(instrs: list[MachineInstr], call: int, labels: Try) -> int:
    """Put labels around a call and its results. Gives the index after the second."""
    closing = next(i for i in range(call + 1, len(instrs)) if not isinstance(instrs[i], Copy))
    instrs.insert(closing + 1, Pseudo(opcode="EH_LABEL", syntax=f"<mcsymbol {labels.end}>"))
    instrs.insert(call, Pseudo(opcode="EH_LABEL", syntax=f"<mcsymbol {labels.start}>"))
    return closing + 3


def _split(code: MachineFunction, block: MachineBlock, at: int) -> MachineBlock:
    """Split a block after a call. LLVM assumes that only the last call of a block may leave it."""
    after = MachineBlock(block.name, block.instrs[at:], block.weights)
    block.instrs[at:] = [Jump(target=after)]
    code.blocks.insert(code.blocks.index(block) + 1, after)
    for successor in after.successors:
        _redirect(successor, block, after)
    return after


def _redirect(block: MachineBlock, old: MachineBlock, new: MachineBlock) -> None:
    for phi in block.instrs:
        if isinstance(phi, Phi):
            phi.sources = tuple(new if source is old else source for source in phi.sources)
