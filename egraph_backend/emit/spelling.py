"""How operands are spelled, in the listing and in MIR alike."""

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
        for slot in code.slots:
            self.value(slot)
        for block in code.blocks:
            for instr in block.instrs:
                for result in filter(is_explicit, instr.results):
                    self.value(result)

    def value(self, value: Value, operand: Operand | None = None) -> str:
        match value:
            case Register(bank=bank):
                return bank.fixed or f"%{self._numbers.setdefault(value, len(self._numbers))}"
            case Physical(name=name) | Symbol(name=name):
                return name
            case Literal(bits=bits, kind=kind) if operand:
                return str(kind.encode(bits, operand.type))
            case Slot(offset=offset):
                family = "stack" if offset is None else "fixed-stack"
                count = sum((slot.offset is None) == (offset is None) for slot in self.slots)
                return self.slots.setdefault(value, f"%{family}.{count}")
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
