"""Comparisons, lane masks and SCC, and the instructions that read them."""

from collections.abc import Iterator
from functools import cache, partial

from egraph_backend.ir.core import SELECT, SETCC
from egraph_backend.ir.floats import FLOAT_CONDITIONS, FSETCC
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f16, f32, f64, i1, i16, i32, i64
from egraph_backend.machine import BRANCH, Immediate, Instruction, Operand
from egraph_backend.machine.code import Apply, Copy, MachineInstr, Physical, Pseudo
from egraph_backend.machine.tables import same

from ..features import Chip
from ..nodes.floats import FP_CLASS
from .encodings import EXEC, salu, step, valu
from .operands import CONDITION, MASKS, SCC, mask
from .scalar import IN_SCC, LOGIC
from .traits import Trait

_INTEGER = {"eq": "EQ_U", "ne": "NE_U", "ult": "LT_U", "ule": "LE_U", "slt": "LT_I", "sle": "LE_I"}
_FLOAT = "EQ GT GE LT LE LG O U NLG NLE NLT NGE NGT NEQ".split()
"""In the order of `FLOAT_CONDITIONS`."""
_ONE_BIT = Immediate(
    "bit", lambda value, _: value.bit_count() == 1, lambda value, _: value.bit_length() - 1
)


def _comparisons(chip: Chip) -> Iterator[Instruction]:
    for condition, name in _INTEGER.items():
        compare = partial(lambda condition, a, b: SETCC(a, b, condition), condition)
        for t in (i32, i64) if condition in ("eq", "ne") else (i32,):
            yield salu(f"S_CMP_{name.replace('NE', 'LG')}{t.width}", compare, [t, t], SCC)
        for t in (i16, i32, i64):
            yield valu(chip, f"V_CMP_{name}{t.width}", compare, [t, t], i1, short=True)
    for t in (i32, i64):
        operands = (t, Operand(t, _ONE_BIT))
        yield salu(f"S_BITCMP0_B{t.width}", lambda a, bit: (a & bit).eq(0), operands, SCC)
        yield salu(f"S_BITCMP1_B{t.width}", lambda a, bit: (a & bit).ne(0), operands, SCC)
    for t in (f16, f32, f64):
        for condition, name in zip(FLOAT_CONDITIONS, _FLOAT, strict=True):
            compare = partial(lambda condition, a, b: FSETCC(a, b, condition), condition)
            yield valu(chip, f"V_CMP_{name}_F{t.width}", compare, [t, t], i1, fields=1, short=True)
        yield valu(
            chip, f"V_CMP_CLASS_F{t.width}", FP_CLASS, [t, i32], i1,
            padded=t is f16 and chip.generation >= 11, short=True, implicit=EXEC,
        )  # fmt: skip


@cache
def mask_logic(chip: Chip) -> dict[str, Instruction]:
    """The logic instructions on lane masks, by name.

    The syntax is explicit, so that EXEC can be an operand.
    """
    operands, bank = [mask(chip)] * 2, MASKS[chip.wave]
    return {
        name: salu(f"S_{name}_B{chip.wave}", meaning, operands, bank, syntax="{0}, {1}")
        for name, meaning in LOGIC.items()
    }


def _active_part(chip: Chip, instr: Apply) -> Pseudo:
    syntax = f"{chip.exec}, {{0}}, implicit-def $scc"
    return step(MASKS[chip.wave], f"S_AND_B{chip.wave}", syntax, *instr.operands)


def _branch_on_mask(chip: Chip, instr: Apply) -> Iterator[MachineInstr]:
    yield (active := _active_part(chip, instr))
    yield Copy((Physical(chip.vcc, MASKS[chip.wave]),), active.results)
    yield Pseudo(target=instr.target, opcode="S_CBRANCH_VCCNZ", syntax="{target}, implicit $vcc")


def _masks(chip: Chip) -> Iterator[Instruction]:
    bank, bits, condition = MASKS[chip.wave], chip.wave, mask(chip)
    yield from mask_logic(chip).values()
    yield salu(f"S_XOR_B{bits}", Term.__invert__, [condition], bank, syntax="{0}, -1")
    yield Instruction(f"S_MOV_B{bits}", same, [Operand(i1, CONDITION)], bank)
    yield Instruction(f"S_CSELECT_B{bits}", same, [IN_SCC], bank, syntax="-1, 0")
    yield salu(
        f"S_AND_B{bits}", same, [condition], SCC, expand=lambda instr: [_active_part(chip, instr)]
    )
    yield Instruction("S_CBRANCH_SCC1", same, [IN_SCC], BRANCH)
    yield salu(
        "S_CBRANCH_VCCNZ", same, [condition], BRANCH,
        count=2, size=7, latency=2, expand=partial(_branch_on_mask, chip),
    )  # fmt: skip


def _selects(chip: Chip) -> Iterator[Instruction]:
    for t in (i32, f32):
        yield valu(
            chip, "V_CNDMASK_B32", lambda b, a, c: SELECT(c, a, b), [t, t, i1], t,
            padded=True, short=t is i32, implicit=EXEC, prefix="", traits=[Trait.SELECT],
        )  # fmt: skip
    yield valu(
        chip, "V_CNDMASK_B32", same, [i1], i32, syntax="0, 0, 0, 1, {0}", traits=[Trait.SELECT]
    )


def instructions(chip: Chip) -> Iterator[Instruction]:
    yield from _comparisons(chip)
    yield from _masks(chip)
    yield from _selects(chip)
