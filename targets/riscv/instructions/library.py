"""Operations that the compiler's support library does. Each is an instruction to the selector."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from egraph_backend.ir.quads import QUAD_SETCC
from egraph_backend.ir.types import Type, f16, i32, i128
from egraph_backend.machine import Bank, Instruction, support
from egraph_backend.machine.code import Apply, Copy, MachineInstr, Physical, Pseudo, Register, plain
from egraph_backend.machine.pairs import Pairs

from ..features import ZFHMIN
from .operands import BIT, GPR, float_bank, operand, register

CLOBBERS = "csr_ilp32d_lp64d, implicit-def dead $x1, implicit-def $x2"
"""The operands of a call: what it keeps, and what it changes besides its results."""
PAIRS = Pairs(GPR)
_TESTS = {"oeq": ("SLTIU", 1), "olt": ("SLTI", 0), "ole": ("SLTI", 1)}
"""For a comparison of quads, what turns the library's number into a bit."""


def call_lines(
    name: str, arguments: Sequence[Register], results: Sequence[Physical]
) -> list[MachineInstr]:
    """The arguments of each routine are all integers, or one float."""
    places = tuple(register(i, value.bank) for i, value in enumerate(arguments, 10))
    syntax = f"target-flags(riscv-call) &{name}, {CLOBBERS}"
    copies = [Copy((place,), (value,)) for place, value in zip(places, arguments, strict=True)]
    return [*copies, Pseudo(tuple(results), places, opcode="PseudoCALL", syntax=syntax)]


def _call(instr: Apply) -> Iterator[MachineInstr]:
    arguments = [part for value in instr.operands for part in PAIRS.parts(value)]
    if instr.instruction.operands[0].type is i32:  # The convention extends its sign, if any or not.
        yield plain("ADDIW", extended := Register(GPR), "{0}, 0", *arguments)
        arguments = [extended]
    results = PAIRS.parts(instr.results[0])
    places = [register(i, part.bank) for i, part in enumerate(results, 10)]
    yield from call_lines(instr.instruction.opcode, arguments, places)
    yield from (Copy((part,), (place,)) for part, place in zip(results, places, strict=True))


def _compare(opcode: str, limit: int, instr: Apply) -> Iterator[MachineInstr]:
    yield from _call(
        Apply((number := Register(GPR),), instr.operands, instruction=instr.instruction)
    )
    yield plain(opcode, instr.results[0], f"{{0}}, {limit}", number)


def instructions(features: frozenset[str]) -> Iterator[Instruction]:
    def bank(t: Type) -> Bank:
        return PAIRS.bank if t is i128 else GPR if t.is_int else float_bank(t, features)

    form: Callable[..., Instruction] = partial(Instruction, count=4, size=16)
    yield from PAIRS.instructions()
    for name, meaning, to, types in (*support.USUAL, *support.SOFT_QUADS):
        if ZFHMIN not in features or f16 not in (to, *types) or i128 in types:
            yield form(name, meaning, [operand(t, bank(t)) for t in types], bank(to), expand=_call)
    for condition, test in _TESTS.items():
        name, compare = support.QUAD_COMPARISONS[condition][0], partial(_compare, *test)
        meaning = QUAD_SETCC.at((i128, i128), (condition,))
        yield form(name, meaning, [operand(i128, PAIRS.bank)] * 2, BIT, expand=compare)
