"""Atomic read-modify-write instructions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP
from egraph_backend.ir.types import Type, f32, f64, i32, i64
from egraph_backend.machine import Instruction
from egraph_backend.machine.code import Apply, MachineInstr
from egraph_backend.machine.tables import updating

from ..features import Chip
from ..types import FLAT, GLOBAL, LOCAL, REGION, words
from .addresses import addressed
from .encodings import step
from .operands import vector, vector_bank
from .traits import Trait

_INTEGERS = {
    # The name for flat and global memory, the name for LDS and GDS, and the latter's type letter.
    "xchg": ("SWAP", "WRXCHG", "B"),
    "add": ("ADD", "ADD", "U"),
    "sub": ("SUB", "SUB", "U"),
    "and": ("AND", "AND", "B"),
    "or": ("OR", "OR", "B"),
    "xor": ("XOR", "XOR", "B"),
    "min": ("SMIN", "MIN", "I"),
    "max": ("SMAX", "MAX", "I"),
    "umin": ("UMIN", "MIN", "U"),
    "umax": ("UMAX", "MAX", "U"),
    "uinc_wrap": ("INC", "INC", "U"),
    "udec_wrap": ("DEC", "DEC", "U"),
}
_FLOATS = {
    "fadd": ("ADD_F32", "ADD", "F"),
    "fmin": ("FMIN", "MIN", "F"),
    "fmax": ("FMAX", "MAX", "F"),
}
_RETURNS_OLD = 1
"""The bit of the cache policy by which an atomic gives the value that it found."""
_OPTIONAL = [Trait.OPTIONAL_RESULT]


def updates(chip: Chip, space: Type) -> Iterator[tuple[str, Type]]:
    """The kinds of `atomicrmw` that have an instruction, each with a type."""
    yield from ((kind, t) for kind in _INTEGERS for t in (i32, i64))
    if space in (LOCAL, REGION):
        yield from (("fmin", f64), ("fmax", f64))
    if space in (LOCAL, REGION) or chip.generation >= 11:
        yield from ((kind, f32) for kind in _FLOATS)


def _instrs(instruction: Instruction, instr: Apply) -> Iterator[MachineInstr]:
    instr = replace(instr, instruction=instruction)
    yield from instruction.expand(instr) if instruction.expand else [instr]


def _with_pair(paired: Instruction, instr: Apply) -> Iterator[MachineInstr]:
    """Expand a compare-and-swap of flat or global memory.

    It takes the new and the expected value as one register tuple.
    """
    *rest, expected, new = instr.operands
    t = instr.instruction.operands[-1].type
    first, second = ("sub0", "sub1") if t is i32 else ("sub0_sub1", "sub2_sub3")
    syntax = f"{{0}}, %subreg.{first}, {{1}}, %subreg.{second}"
    yield (pair := step(vector_bank(words(t.bits // 16)), "REG_SEQUENCE", syntax, new, expected))
    yield from _instrs(paired, replace(instr, operands=(*rest, *pair.results)))


def _in_memory(chip: Chip, space: Type) -> Iterator[Instruction]:
    form = partial(addressed, chip, space, ending="_RTN", policy=_RETURNS_OLD, traits=_OPTIONAL)
    for kind, t in updates(chip, space):
        name = f"ATOMIC_{(_INTEGERS | _FLOATS)[kind][0]}{'_X2' if t is i64 else ''}"
        yield from form(name, updating(kind), [vector(t)], vector_bank(t))
    for t in (i32, i64):
        name, bank = f"ATOMIC_CMPSWAP{'_X2' if t is i64 else ''}", vector_bank(t)
        apart = form(name, ATOMIC_CMP_SWAP, [vector(t)] * 2, bank)
        paired = form(name, updating("xchg"), [vector(t)], bank)
        for instruction, written in zip(apart, paired, strict=True):
            yield replace(instruction, expand=partial(_with_pair, written))


def _in_share(chip: Chip, space: Type) -> Iterator[Instruction]:
    form = partial(addressed, chip, space, ending="_gfx9" if space is LOCAL or chip.is_rdna else "")
    for kind, t in updates(chip, space):
        _, name, letter = (_INTEGERS | _FLOATS)[kind]
        name, traits = f"{name}_RTN_{letter}{t.width}", [] if kind == "xchg" else _OPTIONAL
        yield from form(name, updating(kind), [vector(t)], vector_bank(t), traits=traits)
    for t in (i32, i64):
        if chip.generation >= 11:
            name, meaning = "CMPSTORE", lambda m, p, new, old: ATOMIC_CMP_SWAP(m, p, old, new)
        else:
            name, meaning = "CMPST", ATOMIC_CMP_SWAP
        name += f"_RTN_B{t.width}"
        yield from form(name, meaning, [vector(t)] * 2, vector_bank(t), traits=_OPTIONAL)


def _expand_without_result(instruction: Instruction, instr: Apply) -> Iterator[MachineInstr]:
    for part in _instrs(instruction, instr):
        if isinstance(part, Apply):
            syntax = part.instruction.syntax or ""
            if instruction.operands[instruction.accesses[0].operand].type in (FLAT, GLOBAL):
                syntax = syntax.removesuffix(str(_RETURNS_OLD)) + "0"
            quiet = replace(part.instruction, opcode=instr.instruction.opcode, syntax=syntax)
            quiet.accesses = part.instruction.accesses
            part = replace(part, results=(), instruction=quiet)
        yield part


def without_result(instruction: Instruction) -> Instruction:
    """The form of an atomic update that returns nothing, so that the wave need not wait for it."""
    opcode = instruction.opcode.replace("_RTN", "")
    return replace(instruction, opcode=opcode, expand=partial(_expand_without_result, instruction))


def instructions(chip: Chip) -> Iterator[Instruction]:
    for space in (FLAT, GLOBAL):
        yield from _in_memory(chip, space)
    for space in (LOCAL, REGION):
        yield from _in_share(chip, space)
