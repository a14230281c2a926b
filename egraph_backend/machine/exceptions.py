"""Calls that may leave their block in the middle: by an exception, or as `asm goto` does.

Until selection is over, the edge to a landing pad leaves the block before the call, which thus
computes all that the pad needs. `settle` then moves the edge to the call, so that the register
allocator keeps those values where the call leaves them alone.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..errors import Unsupported
from ..ir import function as ir
from .calls import CallSite
from .code import Copy, Jump, Line, MachineBlock, MachineFunction, Phi, Physical, Pseudo, Try

if TYPE_CHECKING:
    from .lowering import Lowering

PERSONALITIES = ("@__gxx_personality_v0", "@__gcc_personality_v0", "@rust_eh_personality")
"""Those that read the table which `emit.exceptions` writes."""


class Exits(Pseudo):
    """Stands for the edges until they are moved. Its `detail` is the position of the call."""


def invoke(code: Lowering, terminator: ir.Terminator) -> Sequence[MachineBlock]:
    """End the block before the call, and give the other ways."""
    calling, *others = (code.blocks[block] for block in terminator.successors)
    code.plan.line(Exits(opcode="INVOKE", others=tuple(others), detail=terminator.position))
    code.plan.line(Jump(target=calling))
    return others


def land(code: Lowering, landing: ir.Landing, registers: tuple[Physical, Physical]) -> None:
    """The label defines the registers in which the unwinder leaves the two results."""
    if code.function.personality not in PERSONALITIES:
        raise Unsupported(f"exceptions with the personality {code.function.personality}")
    if len(landing.results) != len(registers):
        raise Unsupported("a `landingpad` that gives other than a pointer and a number")
    code.plan.barrier()
    code.plan.line(Pseudo(registers, opcode="EH_LABEL", detail=landing))
    held = [code.plan.read(register) for register in registers]
    for term, register in zip(landing.results, held, strict=True):
        code.bind(term, code.plan.given(register, register.bank.type).trunc(term.type))


def settle(code: MachineFunction) -> None:
    """Move each edge to its call, and label the calls and pads for the exception table."""
    exits = {x.detail: (b, x) for b in code.blocks for x in b.lines if isinstance(x, Exits)}
    if not exits:
        return
    prefix = f".Leh{code.source.module.functions.index(code.source.symbol.name)}"
    pads = {pad: f"{prefix}.pad{i}" for i, pad in enumerate(filter(_landing, code.blocks))}
    for pad, label in pads.items():
        _open(pad, label)
    for block, call, position in list(_invoked(code)):
        before, marker = exits[position]
        before.lines.remove(marker)
        end = block.lines.index(call) + 1
        if landing := _landing(marker.others[0]) if marker.others else None:
            name = f"{prefix}.call{len(code.tries)}"
            code.tries.append(Try(name, f"{name}.end", pads[marker.others[0]], landing.detail))
            end = _bracket(block.lines, end - 1, code.tries[-1])
        after = _split(code, block, end)
        call.others, block.weights = marker.others, dict(before.weights)
        block.weights[after] = sum(block.weights.pop(b, 0) for b in before.successors)
        for other in marker.others:
            other.marks.append("landing-pad" if landing else "inlineasm-br-indirect-target")
            _redirect(other, before, block)


def _landing(block: MachineBlock) -> Pseudo | None:
    pseudos = (line for line in block.lines if isinstance(line, Pseudo))
    return next((line for line in pseudos if isinstance(line.detail, ir.Landing)), None)


def _invoked(code: MachineFunction) -> Iterator[tuple[MachineBlock, Line, int]]:
    for block in code.blocks:
        for line in block.lines:
            detail = line.detail if isinstance(line, Pseudo) else None
            call = detail.call if isinstance(detail, CallSite) else detail
            if isinstance(call, ir.Call) and "invoke" in call.attributes:
                yield block, line, call.position


def _open(pad: MachineBlock, name: str) -> None:
    """Control arrives at the label, so only phis may precede it and the reads that follow it."""
    label = _landing(pad)
    assert label
    label.syntax = f"<mcsymbol {name}>"
    pad.live_in = [result for result in label.results if isinstance(result, Physical)]

    def rank(line: Line) -> int:
        if isinstance(line, Phi):
            return 0
        is_read = isinstance(line, Copy) and line.operands[0] in pad.live_in and line in first
        return 1 if line is label or is_read else 2

    start = pad.lines.index(label)
    first = pad.lines[start : start + 1 + len(pad.live_in)]
    pad.lines.sort(key=rank)


def _bracket(lines: list[Line], call: int, labels: Try) -> int:
    """Put labels around a call and its results. Gives the index after the second."""
    closing = next(i for i in range(call + 1, len(lines)) if not isinstance(lines[i], Copy))
    lines.insert(closing + 1, Pseudo(opcode="EH_LABEL", syntax=f"<mcsymbol {labels.end}>"))
    lines.insert(call, Pseudo(opcode="EH_LABEL", syntax=f"<mcsymbol {labels.start}>"))
    return closing + 3


def _split(code: MachineFunction, block: MachineBlock, at: int) -> MachineBlock:
    """LLVM takes the last call of a block for the one that may leave it."""
    after = MachineBlock(block.name, block.lines[at:], block.weights)
    block.lines[at:] = [Jump(target=after)]
    code.blocks.insert(code.blocks.index(block) + 1, after)
    for successor in after.successors:
        _redirect(successor, block, after)
    return after


def _redirect(block: MachineBlock, old: MachineBlock, new: MachineBlock) -> None:
    for phi in block.lines:
        if isinstance(phi, Phi):
            phi.sources = tuple(new if source is old else source for source in phi.sources)
