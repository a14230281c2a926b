"""Registers that are named by a uniform index."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from egraph_backend.ir.types import i32
from egraph_backend.ir.vectors import EXTRACT_VECTOR_ELT, INSERT_VECTOR_ELT
from egraph_backend.machine import Instruction
from egraph_backend.machine.code import Apply, Copy, Line, Physical

from ..chips import Chip
from .encodings import EXEC
from .operands import S32, V32, scalar_register, vector, vector_bank

INDEXED = (4, 8, 16, 32)
M0 = Physical("$m0", S32)
_FIRST_WORD = 3
"""LLVM's number for the subregister from which the index counts."""


def _index_in_m0(line: Apply) -> Iterator[Line]:
    yield Copy((M0,), line.operands[-1:])
    yield line


def instructions(chip: Chip) -> Iterator[Instruction]:
    """GFX9 turns an indexing mode on and off around a move. RDNA has moves that add M0."""
    index = scalar_register(i32)
    for count in INDEXED:
        t = i32.with_lanes(count)
        options: dict[str, Any] = {"count": 3, "size": 12, "latency": 8}
        options["implicit"] = f"implicit-def $m0, implicit $m0, {EXEC}"
        read = Instruction(
            f"V_INDIRECT_REG_READ_GPR_IDX_B32_V{count}", EXTRACT_VECTOR_ELT, [vector(t), index], V32,
            syntax=f"{{0}}, {{1}}, {_FIRST_WORD}", **options,
        )  # fmt: skip
        write = Instruction(
            f"V_INDIRECT_REG_WRITE_GPR_IDX_B32_V{count}", INSERT_VECTOR_ELT,
            [vector(t), vector(i32), index], vector_bank(t),
            syntax=f"{{0}}, {{1}}, {{2}}, {_FIRST_WORD}", **options,
        )  # fmt: skip
        if chip.is_rdna:
            options = {
                "count": 2,
                "size": 8,
                "expand": _index_in_m0,
                "implicit": f"implicit $m0, {EXEC}",
            }
            read = replace(
                read, opcode="V_MOVRELS_B32_e32", syntax="{0}.sub0, implicit {0}", **options
            )
            opcode = f"V_INDIRECT_REG_WRITE_MOVREL_B32_V{count}"
            write = replace(write, opcode=opcode, syntax=f"{{0}}, {{1}}, {_FIRST_WORD}", **options)
        yield from (read, write)
