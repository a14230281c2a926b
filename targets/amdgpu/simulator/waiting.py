"""What a wave does to a lane that waits, whichever way the other lanes take it.

A lane starts to wait at SI_IF, SI_ELSE or SI_LOOP, which clear its bit of EXEC and set its bit of a
saved mask. It wakes where such a mask is put back. Until then its vector registers stay as they
are, but the scalar unit goes on, and may change the lane's bit of any mask. A data-flow analysis
follows all paths of the wave, and finds where the lane wakes and what is left of its bits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from egraph_backend.checker.world import Skip
from egraph_backend.ir.core import BUILD_PAIR
from egraph_backend.ir.evaluate import evaluate
from egraph_backend.machine import Instruction, code
from egraph_backend.machine.code import MachineBlock, MachineInstr, Pseudo, Register

from ..instructions.traits import is_scalar
from .banks import holds_lanes, is_mask

Bit = int | Register | None
"""The lane's bit of a mask: 0, 1, None for unknown, or a register for the bit that it had when the
wait began."""
Bits = dict[Register, Bit]
"""The lane's bit of each scalar register that was written since the wait began."""

_STARTS = ("SI_IF", "SI_ELSE", "SI_LOOP")
_READ_SAVED = ("SI_ELSE", "SI_IF_BREAK", "SI_LOOP", "SI_END_CF")


@dataclass(frozen=True)
class Wait:
    block: MachineBlock
    """The block at whose start the lane wakes."""
    bits: Mapping[Register, Bit]
    passed: frozenset[MachineInstr]
    """Every instruction that the wave may run while the lane waits."""


def opcode(instr: MachineInstr) -> str | None:
    return instr.opcode if isinstance(instr, Pseudo) else None


def _read(bits: Bits, operand: code.Value) -> Bit:
    if isinstance(operand, Register):
        return None if holds_lanes(operand.bank) else bits.get(operand, operand)
    return 0 if isinstance(operand, code.Physical) and operand.name.startswith("$exec") else None


def _logic(instr: code.Apply, operands: Sequence[Bit]) -> Bit:
    """The result of a logic instruction, found by its truth table.

    It is known only if it is constant or equals one operand.
    """
    keys = [(i,) if bit is None else bit for i, bit in enumerate(operands)]
    unknowns = list(dict.fromkeys(key for key in keys if not isinstance(key, int)))
    rows = [dict(zip(unknowns, r, strict=True)) for r in product((0, 1), repeat=len(unknowns))]
    parameters, meaning = instr.instruction.parameters, instr.instruction.meanings[0]
    inputs = ([key if isinstance(key, int) else row[key] for key in keys] for row in rows)
    table = [evaluate(meaning, dict(zip(parameters, each, strict=True))) for each in inputs]
    if len(set(table)) == 1:
        return int(table[0])
    same = (key for key in unknowns if table == [row[key] for row in rows])
    return next((key for key in same if isinstance(key, Register)), None)


def _result(instr: MachineInstr, register: Register, bits: Bits) -> Bit:
    if opcode(instr) == "SI_IF":
        return 0
    if opcode(instr) == "SI_IF_BREAK":
        return _read(bits, instr.operands[1])
    if isinstance(instr, code.Copy):
        return _read(bits, instr.operands[0])
    if not isinstance(instr, code.Apply) or not is_mask(register.bank):
        return None
    if not is_scalar(instr.instruction):
        return 0  # The vector unit clears the bits of inactive lanes.
    if not all(parameter.type.bits == 1 for parameter in instr.instruction.parameters):
        return None
    operands = instr.operands
    return _logic(
        instr, [o.bits & 1 if isinstance(o, code.Literal) else _read(bits, o) for o in operands]
    )


def _joined(a: Bits, b: Bits) -> Bits:
    return {r: _read(a, r) if _read(a, r) == _read(b, r) else None for r in a | b}


def _scalars(instr: MachineInstr) -> list[Register]:
    return [r for r in instr.results if isinstance(r, Register) and not holds_lanes(r.bank)]


def _wakes(block: MachineBlock, bits: Bits) -> bool:
    """Run the start of a block, and tell whether the lane wakes.

    SI_ELSE restores its mask at the start, wherever it stands in the block.
    """
    for instr in (each for each in block.instrs if opcode(each) == "SI_ELSE"):
        bits[_scalars(instr)[0]] = 0
        if _is_set(bits, instr):
            return True
    for instr in block.instrs:
        if opcode(instr) == "SI_END_CF" and _is_set(bits, instr):
            return True
        if not isinstance(instr, code.Phi) and opcode(instr) != "SI_END_CF":
            break
    return False


def _is_set(bits: Bits, instr: MachineInstr) -> bool:
    if not isinstance(bit := _read(bits, instr.operands[0]), int):
        raise Skip(f"which lanes {opcode(instr)} wakes")
    return bool(bit)


def _wait(block: MachineBlock, start: Pseudo, constants: Bits) -> Wait:
    """Raises `Skip` unless the lane wakes in one block, on every path that ends."""
    saved = (*start.results, *start.operands)[0]
    rest = block.instrs[block.instrs.index(start) + 1 :]
    if not isinstance(saved, Register) or not all(isinstance(x, code.Jump) for x in rest):
        raise Skip(f"that only a jump follows {start.opcode}")
    pending: list[tuple[MachineBlock, MachineBlock, Bits]] = [
        (block, after, constants | {saved: 1}) for after in block.successors
    ]
    entered: dict[MachineBlock, Bits] = {}
    woken: dict[MachineBlock, Bits] = {}
    passed: set[MachineInstr] = set()
    while pending:
        before, block, bits = pending.pop()
        phis = [x for x in block.instrs if isinstance(x, code.Phi) and _scalars(x)]
        arriving = [_read(bits, phi.operands[phi.sources.index(before)]) for phi in phis]
        bits = bits | {_scalars(phi)[0]: bit for phi, bit in zip(phis, arriving, strict=True)}
        if _wakes(block, bits):
            woken[block] = _joined(woken.get(block, bits), bits)
            continue
        if block in entered and (bits := _joined(entered[block], bits)) == entered[block]:
            continue
        entered[block], bits = bits, dict(bits)
        passed.update(block.instrs)
        for instr in block.instrs:
            is_late = opcode(instr) == "SI_END_CF" and _is_set(bits, instr)
            if is_late or isinstance(instr, code.Return):
                raise Skip("that each lane which waits is woken in time")
            if not isinstance(instr, code.Phi) and opcode(instr) != "SI_ELSE":
                bits.update(
                    {r: _result(instr, r, bits) for r in _scalars(instr) if r not in constants}
                )
            pending += [(block, after, dict(bits)) for after in instr.targets]
    if len(woken) != 1:
        raise Skip("that a lane which waits is woken in one place")
    ((block, bits),) = woken.items()
    changed = {r: bit for r, bit in bits.items() if r not in constants}
    return Wait(block, changed, frozenset(passed))


def _only_moves(instruction: Instruction) -> bool:
    is_pair = instruction.meanings[0].op.operation is BUILD_PAIR
    return is_scalar(instruction) and (instruction.is_move or is_pair)


def _constant(value: code.Value, makers: Mapping[Register | code.Physical, MachineInstr]) -> Bit:
    """The bit that all lanes have in a mask, or 0 for a number that is 0."""
    instr = makers.get(value) if isinstance(value, Register) else None
    if not isinstance(instr, code.Apply) or not _only_moves(instr.instruction):
        return 0 if isinstance(value, code.Literal) and value.bits == 0 else None
    if isinstance(value, Register) and is_mask(value.bank):
        return _result(instr, value, {}) if isinstance(instr.operands[0], code.Literal) else None
    return 0 if all(_constant(operand, makers) == 0 for operand in instr.operands) else None


class Masks:
    """What a function does with EXEC."""

    def __init__(self, function: code.MachineFunction) -> None:
        instrs = [(instr, block) for block in function.blocks for instr in block.instrs]
        makers = {result: instr for instr, _ in instrs for result in instr.results}
        found = [x.operands[-1] for x, _ in instrs if opcode(x) in _READ_SAVED]
        for value in found:
            if isinstance(value, Register) and isinstance(phi := makers.get(value), code.Phi):
                found += [operand for operand in phi.operands if operand not in found]
        self.saved = {value for value in found if isinstance(value, Register)}
        """The scalar registers that hold sets of waiting lanes."""
        masks = [
            r for r in makers if isinstance(r, Register) and (r in self.saved or is_mask(r.bank))
        ]
        constants: Bits = {r: bit for r in masks if (bit := _constant(r, makers)) is not None}
        self.waits: dict[MachineInstr, Wait] = {
            instr: _wait(block, instr, constants)
            for instr, block in instrs
            if isinstance(instr, Pseudo) and instr.opcode in _STARTS
        }
