"""Operations across lanes, as unknown functions that both sides must call alike.

What one gives a lane depends on the operands of the others. The proof holds for each of those too,
so it is enough that both sides make the same operations in the same order, with the same operands.
They touch no memory, so accesses may move past them.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from egraph_backend.checker.lockstep import Lockstep
from egraph_backend.checker.machine import Machine
from egraph_backend.checker.poison import Datum, exact
from egraph_backend.checker.world import Skip, Wrong
from egraph_backend.machine import code
from egraph_backend.smt.gates import Gate

from ..passes.peepholes import BALLOT

_Field = int | str
"""An operand in MIR: the number of the intrinsic's argument, or a fixed text."""


class _Form(NamedTuple):
    opcode: str
    fields: Sequence[_Field]
    moved: Sequence[int] = ()
    """The arguments that may have several words, each of which is moved by itself."""


_FORMS = {
    "readfirstlane": _Form("V_READFIRSTLANE_B32", [0], [0]),
    "readlane": _Form("V_READLANE_B32", [0, 1], [0]),
    "writelane": _Form("V_WRITELANE_B32", [0, 1, 2], [0, 2]),
    "mbcnt.lo": _Form("V_MBCNT_LO_U32_B32_e64", [0, 1]),
    "mbcnt.hi": _Form("V_MBCNT_HI_U32_B32_e64", [0, 1]),
    "ds.permute": _Form("DS_PERMUTE_B32", [0, 1, "0"]),
    "ds.bpermute": _Form("DS_BPERMUTE_B32", [0, 1, "0"]),
    "ds.swizzle": _Form("DS_SWIZZLE_B32", [0, 1, "0"]),
    "update.dpp": _Form("V_MOV_B32_dpp", range(6), [0, 1]),
    "mov.dpp": _Form("V_MOV_B32_dpp", [0, *range(5)], [0]),
    "permlane16": _Form("V_PERMLANE16_B32_e64", [4, 1, 5, 2, "0", 3, 0, "0"], [0, 1]),
    "permlanex16": _Form("V_PERMLANEX16_B32_e64", [4, 1, 5, 2, "0", 3, 0, "0"], [0, 1]),
}
_OPCODES = {form.opcode for form in _FORMS.values()}
_MODIFIERS = {"V_PERMLANE16_B32_e64": (0, 2), "V_PERMLANEX16_B32_e64": (0, 2)}
"""The fields that hold a flag as LLVM's modifier `op_sel`, which is bit 2."""


class AcrossLanes:
    """The operations of one path. The source runs first, and the code must then make each."""

    def __init__(self, machine: Machine, wave: int) -> None:
        assert isinstance(machine.world, Lockstep)
        self._machine, self._world, self._wave = machine, machine.world, wave
        self._pending: deque[tuple[str, Sequence[Datum], Gate]] = deque()
        self._count = 0

    def _expect(self, opcode: str, operands: Sequence[Datum], width: int) -> Gate:
        self._count += 1
        result = self._world.variable((self._world.scope, "across lanes", self._count), width)
        self._pending.append((opcode, operands, result))
        return result

    def in_source(self, name: str, arguments: Sequence[Datum], bits: int) -> Datum | None:
        """The result, of so many bits, or None if the intrinsic is none of these."""
        world, c = self._world, self._world.circuit
        if name == "ballot":
            return exact(world, c.resize(self._expect(BALLOT, arguments, self._wave), bits))
        if (form := _FORMS.get(name)) is None:
            return None
        if bits % 32:
            raise Skip(
                "an operation across lanes on a part of a word has no meaning in the checker"
            )

        def operand(place: int, field: _Field, at: int) -> Datum:
            if isinstance(field, str):
                return exact(world, c.const(int(field), 32))
            whole = arguments[field]
            if field in form.moved:
                return Datum(c.slice(whole.bits, at, 32), c.slice(whole.loose, at, 32))
            gap = c.const(2 * (place in _MODIFIERS.get(form.opcode, ())), 32)
            return Datum(c.gate("shl", c.resize(whole.bits, 32), gap), c.resize(whole.loose, 32))

        words = (
            self._expect(form.opcode, [operand(*each, at) for each in enumerate(form.fields)], 32)
            for at in range(0, bits, 32)
        )
        return exact(world, c.concat(words))

    def _field(self, instr: code.Pseudo, text: str) -> Gate:
        machine = self._machine
        if found := re.fullmatch(r"\{(\d+)\}", text):
            value: Gate = machine.get(instr.operands[int(found[1])])
            return value
        if text.startswith("$"):
            return machine.registers.get(text, [self._world.junk(32)])[0]
        return machine.circuit.const(int(text), 32)

    def in_code(self, instr: code.Pseudo) -> bool:
        """Run an instruction if it is one of these, and say whether it is."""
        world, texts = self._world, instr.syntax.split(", ")
        if instr.detail == BALLOT:
            opcode, texts = BALLOT, texts[:1]
        elif (opcode := instr.opcode) not in _OPCODES or not self._pending:
            return False
        values = [self._field(instr, text) for text in texts if not text.startswith("implicit")]
        wanted, operands, result = self._pending.popleft() if self._pending else ("", [], None)
        widths = [each.bits.width for each in operands]
        if result is None or (wanted, widths) != (opcode, [value.width for value in values]):
            raise Wrong("the operations across lanes are not those of the source")
        facts = world.known(len(self._machine.events[0]))
        for datum, value in zip(operands, values, strict=True):
            if not world.names.agree(datum.bits, value, datum.loose, facts):
                raise Wrong(f"an operand of {opcode}")
        self._machine.put(instr.results[0], {0: result})
        return True

    def finish(self) -> None:
        if self._pending:
            raise Wrong("the operations across lanes are not those of the source")
