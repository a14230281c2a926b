"""Selected code for people, and as JSON for programs. Neither needs LLVM's tools."""

import json
import re
from dataclasses import asdict
from typing import Any

from ..ir.term import takes_masks
from ..isel.results import Refused, Selected, Selection
from ..machine.code import Apply, Literal, MachineInstr, Phi, Physical, Pseudo, Register, flattened
from ..machine.instruction import BRANCH, EFFECT
from .spelling import Spelling, is_explicit


class _ForPeople(Spelling):
    def operands(self, instr: Apply | Pseudo) -> str:
        """A mask is in hexadecimal, where MIR has it as a negative number."""
        text = super().operands(instr)
        if isinstance(instr, Apply) and takes_masks(instr.instruction.meanings[0].op):
            for value, operand in zip(instr.operands, instr.instruction.operands, strict=False):
                shown = self.value(value, operand)
                if isinstance(value, Literal) and shown.startswith("-") and shown != "-1":
                    text = re.sub(rf"{re.escape(shown)}\b", hex(value.bits), text)
        return text


def _parts(spelling: Spelling, instr: MachineInstr) -> tuple[list[str], str, str]:
    """The results, the opcode and the operands."""
    results = [spelling.value(r) for r in instr.results if r.bank not in (EFFECT, BRANCH)]
    if isinstance(instr, Apply | Pseudo):
        opcode = instr.instruction.opcode if isinstance(instr, Apply) else instr.opcode
        implicit = (
            spelling.value(v)
            for v in flattened(instr.operands)
            if isinstance(v, Physical) or isinstance(v, Register) and v.bank.fixed
        )
        return results, opcode, ", ".join(filter(None, [spelling.operands(instr), *implicit]))
    operands = list(map(spelling.value, instr.operands))
    if isinstance(instr, Phi):
        pairs = zip(operands, instr.sources, strict=True)
        operands = [f"[{value}, {spelling.blocks[source]}]" for value, source in pairs]
    target = [spelling.blocks[instr.target]] if instr.target else []
    return results, type(instr).__name__.lower(), ", ".join(operands + target)


def instruction_count(function: Selected) -> float:
    """The number of selected instructions.

    It leaves out the tie-breaks of costs, and the copies, jumps and frame code that llc settles
    later.
    """
    return sum(round(2 * instr.instruction.count) / 2 for instr in function.code.instructions)


def function_listing(function: Selected) -> str:
    spelling, count = _ForPeople(function.code), instruction_count(function)
    note = f"{count:g} instruction{'' if count == 1 else 's'}, cost {function.cost:.2f}"
    lines = [f"{function.name}:  ; {note}{', optimal' if function.optimal else ''}"]
    for block, label in spelling.blocks.items():
        if len(spelling.blocks) > 1:
            lines.append(f"{label[1:]}:  ; {block.name}")
        for instr in block.instrs:
            results, opcode, operands = _parts(spelling, instr)
            text = f"  {', '.join(results)}{' = ' if results else ''}{opcode} {operands}".rstrip()
            if instr.slot:
                banks = "".join(
                    f", {result.bank}" for result in instr.results if is_explicit(result)
                )
                text = f"{text:56} ; group {instr.slot[0]}, slot {instr.slot[1]}{banks}"
            lines.append(text)
    return "\n".join(lines) + "\n"


def listing(selection: Selection) -> str:
    return "\n".join(map(function_listing, selection.functions))


def _slot(instr: MachineInstr) -> dict[str, Any]:
    return dict(zip(("group", "slot"), instr.slot or (), strict=False))


def _record(outcome: Selected | Refused) -> dict[str, Any]:
    if isinstance(outcome, Refused):
        return {"status": "refused"} | {k: asdict(outcome)[k] for k in ("reason", "line")}
    spelling = Spelling(outcome.code)
    keys = ("results", "opcode", "operands")
    blocks = [
        {"label": label, "name": block.name}
        | {
            "code": [
                dict(zip(keys, _parts(spelling, x), strict=True)) | _slot(x) for x in block.instrs
            ]
        }
        for block, label in spelling.blocks.items()
    ]
    figures = {key: getattr(outcome, key) for key in ("cost", "optimal", "nodes", "stop", "limit")}
    return {"status": "ok", "instructions": instruction_count(outcome), **figures, "blocks": blocks}


def json_lines(selection: Selection) -> str:
    """One JSON object on a line for each function, including the refused ones."""
    place = {"file": selection.source.name, "cpu": selection.target.name}
    records = (place | {"function": o.name} | _record(o) for o in selection.outcomes.values())
    return "".join(json.dumps(record) + "\n" for record in records)
