"""How operands are spelled, in the listing and in MIR alike."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from ..ir.function import Slot, State, Symbol
from ..machine.code import (
    Apply,
    Literal,
    MachineFunction,
    MachineInstr,
    Physical,
    Pseudo,
    Register,
    Value,
)
from ..machine.instruction import BRANCH, EFFECT, Operand


def is_explicit(value: Value) -> bool:
    """Whether MIR lists it among an instruction's own operands or results."""
    if isinstance(value, Register):
        return not (value.bank.fixed or value.bank is EFFECT or value.bank is BRANCH)
    return not isinstance(value, State | Physical)


class Spelling:
    def __init__(self, code: MachineFunction) -> None:
        self.code = code
        self.blocks = {block: f"%bb.{i}" for i, block in enumerate(code.blocks)}
        self.slots: dict[Slot, str] = {}
        self._numbers: dict[Register, int] = {}
        self._counts: dict[str, Iterator[int]] = defaultdict(count)
        for slot in code.slots:
            self.value(slot)
        for block in code.blocks:
            for instr in block.instrs:
                for result in filter(is_explicit, instr.results):
                    self.value(result)

    def value(self, value: Value, operand: Operand | None = None) -> str:
        if type(value) is Register:
            return value.bank.fixed or f"%{self._numbers.setdefault(value, len(self._numbers))}"
        match value:
            case Physical(name=name) | Symbol(name=name):
                return name
            case Literal(bits=bits, kind=kind) if operand:
                return str(kind.encode(bits, operand.type))
            case Slot(offset=offset):
                if value not in self.slots:
                    family = "stack" if offset is None else "fixed-stack"
                    self.slots[value] = f"%{family}.{next(self._counts[family])}"
                return self.slots[value]
            case Apply():
                return self.operands(value)
        return ""

    def undefined(self, instr: MachineInstr) -> str:
        return "undef"

    def operands(self, instr: Apply | Pseudo) -> str:
        if isinstance(instr, Apply):
            syntax = instr.instruction.syntax
            texts = list(map(self.value, instr.operands, instr.instruction.operands))
        else:
            syntax, texts = instr.syntax, list(map(self.value, instr.operands))
        target = self.blocks[instr.target] if instr.target else ""
        if syntax is None:
            explicit = (t for t, v in zip(texts, instr.operands, strict=True) if is_explicit(v))
            return ", ".join([*explicit, target] if target else explicit)
        undefined = self.undefined(instr) if "{undef}" in syntax else ""
        others = [self.blocks[block] for block in instr.others]
        return syntax.format(*texts, target=target, others=others, undef=undefined)
