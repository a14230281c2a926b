"""The instructions that float division and range reduction are made of."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from egraph_backend.ir import floats
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f32, f64, i1, i32
from egraph_backend.machine import Instruction
from egraph_backend.machine.code import Apply, Copy, MachineInstr, Physical, Pseudo, Value
from egraph_backend.machine.tables import both

from ...amd import nodes as amd
from ..features import Chip
from ..nodes import division
from ..nodes import floats as nodes
from .encodings import EXEC, MODE, step, valu
from .floats import RATES
from .operands import MASKS, S32, V32, mask, plain, vector

_READS_VCC = f"implicit $mode, implicit $vcc, {EXEC}"
_DENORMAL_FIELD = 1 | 4 << 6 | 1 << 11
"""Two bits from bit 4 of the mode register."""


def _from_vcc(chip: Chip, instr: Apply) -> Iterator[MachineInstr]:
    yield Copy((Physical(chip.vcc, MASKS[chip.wave]),), instr.operands[-1:])
    yield instr


def _switch_denormals(chip: Chip, *, on: bool) -> Pseudo:
    """Turn f32 denormals on or off.

    RDNA's instruction also sets the mode of doubles, which it turns on.
    """
    effect = "implicit-def $mode, implicit $mode"
    if chip.is_rdna:
        return Pseudo(opcode="S_DENORM_MODE", syntax=f"{12 | 3 * on}, {effect}")
    return Pseudo(opcode="S_SETREG_IMM32_B32_mode", syntax=f"{3 * on}, {_DENORMAL_FIELD}, {effect}")


def _between_mode_switches(chip: Chip, instr: Apply) -> Iterator[MachineInstr]:
    """The steps of `division.refined`, then DIV_FMAS."""
    estimate, divisor, dividend, flag = instr.operands
    instrs: list[MachineInstr] = [_switch_denormals(chip, on=True)]

    def emit(opcode: str, syntax: str, *operands: Value) -> Value:
        instrs.append(step(V32, f"V_{opcode}_F32_e64", f"{syntax}, 0, 0, {MODE}", *operands))
        return instrs[-1].results[0]

    plus, minus = "0, {0}, 0, {1}, 0, {2}", "1, {0}, 0, {1}, 0, {2}"
    one, overshoot = (floats.fconst(x, f32).value for x in (1.0, division.OVERSHOOT[f32]))
    error = emit("FMA", f"1, {{0}}, 0, {{1}}, 0, {one}", divisor, estimate)
    instrs.append(part := step(S32, "S_MOV_B32", str(overshoot)))
    error = emit("FMA", "2, {0}, 0, {1}, 0, {0}", error, *part.results)
    reciprocal = emit("FMA", plus, error, estimate, estimate)
    quotient = emit("MUL", "0, {0}, 0, {1}", dividend, reciprocal)
    residue = emit("FMA", minus, divisor, quotient, dividend)
    instrs += [
        _switch_denormals(chip, on=False),
        Copy((Physical(chip.vcc, MASKS[chip.wave]),), (flag,)),
    ]
    syntax = f"{plus}, 0, 0, {_READS_VCC}"
    last = step(V32, "V_DIV_FMAS_F32_e64", syntax, residue, reciprocal, quotient)
    yield from [*instrs, replace(last, results=instr.results)]


def instructions(chip: Chip) -> Iterator[Instruction]:
    for t in (f32, f64):
        # The first source must be the same register as one of the others.
        for scaled, syntax in ((0, "0, {0}, 0, {0}, 0, {1}"), (1, "0, {1}, 0, {0}, 0, {1}")):
            meaning = partial(_scale, scaled)
            yield valu(
                chip, f"V_DIV_SCALE_F{t.width}", meaning, [plain(t, chip)] * 2, [t, i1],
                syntax=f"{syntax}, 0, 0", rate=RATES[t],
            )  # fmt: skip
        yield valu(
            chip, f"V_DIV_FMAS_F{t.width}", division.DIV_FMAS, [t, t, t, i1], t, rate=RATES[t],
            syntax="{0}, {1}, {2}, 0, 0", implicit=_READS_VCC, expand=partial(_from_vcc, chip),
        )  # fmt: skip
    yield valu(
        chip, "V_DIV_FMAS_F32", division.FMAS_W_CHAIN, [*[vector(f32)] * 3, mask(chip)], f32,
        count=9, size=68, rate=9, expand=partial(_between_mode_switches, chip),
    )  # fmt: skip
    yield valu(chip, "V_RCP_IFLAG_F32", amd.RCP_IFLAG, [f32], f32, fields=2, short=True, rate=4)
    yield valu(chip, "V_TRIG_PREOP_F64", nodes.TRIG_PREOP, [f64, i32], f64, padded=True, fields=2)


def _scale(scaled: int, *operands: Term) -> Term | tuple[Term, ...]:
    return both(division.DIV_SCALE, division.DIV_SCALE_FLAG)(operands[scaled], *operands)
