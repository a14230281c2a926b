"""Registers that are named by an index."""

from collections.abc import Iterator
from functools import partial

from egraph_backend.ir.types import Type, i32
from egraph_backend.ir.vectors import EXTRACT_VECTOR_ELT, INSERT_VECTOR_ELT
from egraph_backend.machine import Instruction
from egraph_backend.machine.code import Apply, Copy, MachineInstr, Physical, Pseudo

from ..features import Chip
from .encodings import EXEC
from .operands import S32, SCC, V32, scalar_register, vector, vector_bank
from .traits import Trait

INDEXED = (4, 8, 16, 32)
M0 = Physical("$m0", S32)
_FIRST_WORD = 3
"""LLVM's number for the subregister from which the index counts."""


def _reading(instr: Apply) -> Iterator[MachineInstr]:
    yield Copy((M0,), instr.operands[-1:])
    syntax = f"{{0}}.sub0, implicit $m0, {EXEC}, implicit {{0}}"
    yield Pseudo(instr.results, instr.operands[:1], opcode=instr.instruction.opcode, syntax=syntax)


def _writing(instr: Apply) -> Iterator[MachineInstr]:
    yield from (Copy((M0,), instr.operands[-1:]), instr)


def _each_index(t: Type) -> Iterator[Instruction]:
    """Indexing by a divergent index.

    llc wraps the move in a loop, which runs once for each distinct index. The cost assumes that
    half of all indices occur.
    """
    changed = "implicit-def dead $m0, implicit-def dead $exec"
    looping = partial(
        Instruction,
        implicit=f"{changed}, {EXEC}",
        clobbers=[SCC],
        traits=[Trait.SCALAR_LOOP],
        count=10,
        size=44,
        latency=200,
        stall=10 * (t.lanes // 2 - 1),
    )
    word, count = vector(i32), t.lanes
    yield looping(
        f"SI_INDIRECT_SRC_V{count}",
        EXTRACT_VECTOR_ELT,
        [vector(t), word],
        V32,
        syntax="{0}, {1}, 0",
    )
    yield looping(
        f"SI_INDIRECT_DST_V{count}", INSERT_VECTOR_ELT, [vector(t), word, word], vector_bank(t),
        syntax="{0}, {2}, 0, {1}",
    )  # fmt: skip


def instructions(chip: Chip) -> Iterator[Instruction]:
    """GFX9 turns an indexing mode on and off around a move. RDNA has moves that add M0."""
    index = scalar_register(i32)
    for count in INDEXED:
        t = i32.with_lanes(count)
        read = partial(
            Instruction, meaning=EXTRACT_VECTOR_ELT, operands=[vector(t), index], results=V32
        )
        operands = [vector(t), vector(i32), index]
        write = partial(
            Instruction, meaning=INSERT_VECTOR_ELT, operands=operands, results=vector_bank(t)
        )
        yield from _each_index(t)
        if chip.is_rdna:
            yield read("V_MOVRELS_B32_e32", count=2, size=8, latency=8, expand=_reading)
            yield write(
                f"V_INDIRECT_REG_WRITE_MOVREL_B32_V{count}", syntax=f"{{0}}, {{1}}, {_FIRST_WORD}",
                implicit=f"implicit $m0, {EXEC}", count=2, size=8, latency=8, expand=_writing,
            )  # fmt: skip
            continue
        for form, verb, sources in ((read, "READ", "{0}, {1}"), (write, "WRITE", "{0}, {1}, {2}")):
            yield form(
                f"V_INDIRECT_REG_{verb}_GPR_IDX_B32_V{count}", syntax=f"{sources}, {_FIRST_WORD}",
                implicit=f"implicit-def $m0, implicit $m0, {EXEC}", count=3, size=12, latency=8,
            )  # fmt: skip
