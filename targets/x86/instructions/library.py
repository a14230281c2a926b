"""Operations that the compiler's support library does. Each is an instruction to the selector."""

from collections.abc import Iterator

from egraph_backend.ir.types import f16, f64
from egraph_backend.machine import Instruction, support
from egraph_backend.machine.code import Apply, Copy, MachineInstr, Physical, Pseudo, Register

from .operands import FLAGS, GR64, PAIRS, bank_of, reg

KEPT = "csr_64, implicit $rsp, implicit $ssp"
CLOBBERS = f"{KEPT}, implicit-def $rsp, implicit-def $ssp"
"""The operands of a call: what it keeps, and what it changes besides its results."""


def _places(values: list[Register], words: str) -> tuple[Physical, ...]:
    """The registers for a routine's arguments or results. These are all integers, or one float."""
    names = words.split() if values[0].bank is GR64 else ["$xmm0"]
    return tuple(Physical(name, value.bank) for name, value in zip(names, values, strict=False))


def _call(instr: Apply) -> Iterator[MachineInstr]:
    arguments = [part for value in instr.operands for part in PAIRS.parts(value)]
    results = PAIRS.parts(instr.results[0])
    sent, received = _places(arguments, "$rdi $rsi $rdx $rcx"), _places(results, "$rax $rdx")
    syntax = f"target-flags(x86-plt) &{instr.instruction.opcode}, {CLOBBERS}"
    yield from (Copy((place,), (value,)) for place, value in zip(sent, arguments, strict=True))
    yield Pseudo(received, sent, opcode="CALL64pcrel32", syntax=syntax)
    yield from (Copy((part,), (place,)) for part, place in zip(results, received, strict=True))


def instructions() -> Iterator[Instruction]:
    yield from PAIRS.instructions()
    for name, meaning, to, types in support.WITHOUT_QUADS:
        if f16 not in (to, *types) or types == (f64,):
            yield Instruction(
                name, meaning, list(map(reg, types)), bank_of(to), clobbers=[FLAGS],
                expand=_call, calls=True, count=4, size=16,
            )  # fmt: skip
