"""Operations that the compiler's support library does. Each is an instruction to the selector."""

from collections.abc import Iterator

from egraph_backend.ir.function import Slot
from egraph_backend.ir.types import i128
from egraph_backend.machine import Instruction, support
from egraph_backend.machine.code import Apply, Copy, MachineInstr, Physical, Pseudo, Register, plain

from ..abi.steps import CLOBBERS, call_sequence
from .operands import BANKS, CC, GR64, VECTOR_BANKS, R, V, float_register

_WHOLE = "{0}, 0, $noreg :: (%s (s128), align 8)"


def _call(instr: Apply) -> Iterator[MachineInstr]:
    """An i128 is passed by its address. For an i128 result, an address is the first argument."""
    (result,), copies, area = instr.results, [], Slot(16, 8)
    slots = [area] if result.bank.type is i128 else []
    for value, operand in zip(instr.operands, instr.instruction.operands, strict=True):
        if operand.type is i128:
            slots.append(Slot(16, 8))
            yield plain("VST", None, "{1}, " + _WHOLE % "store", slots[-1], value)
        else:
            copies.append(Copy((float_register(0, operand.type),), (value,)))
    for number, slot in enumerate(slots, 2):
        yield plain("LA", address := Register(GR64), "{0}, 0, $noreg", slot)
        copies.append(Copy((Physical(f"$r{number}d", GR64),), (address,)))
    results = () if area in slots else (float_register(0, result.bank.type),)
    arguments = tuple(copy.results[0] for copy in copies)
    syntax = f"&{instr.instruction.opcode}, {CLOBBERS}"
    yield from call_sequence(Pseudo(results, arguments, opcode="CallBRASL", syntax=syntax), copies)
    yield Copy((result,), results) if results else plain("VL", result, _WHOLE % "load", area)


def instructions() -> Iterator[Instruction]:
    for name, meaning, to, types in support.USUAL:
        count = 3 + 2 * (to, *types).count(i128)
        yield Instruction(
            name, meaning, [V.get(t) or R[t] for t in types], VECTOR_BANKS.get(to) or BANKS[to],
            expand=_call, calls=True, clobbers=[CC], count=count, size=6 * count,
        )  # fmt: skip
