"""Selected code as LLVM's MIR, ready for `llc -start-before=finalize-isel`."""

import json
from collections.abc import Iterator

from ..frontend.names import block_label
from ..frontend.printing import without_code
from ..ir.function import State
from ..ir.types import i1
from ..machine.code import (
    Apply,
    Copy,
    Line,
    MachineBlock,
    MachineFunction,
    Phi,
    Physical,
    Pseudo,
    Register,
    TableJump,
    Undefine,
    Value,
    expanded,
    flattened,
)
from ..machine.instruction import Bank, Operand
from ..selection import Selected, Selection
from .spelling import Spelling, is_explicit

_CERTAIN = 1 << 31


def mir(selection: Selection) -> str:
    ir = "".join(f"  {line}\n" for line in _outline(selection))
    jump = selection.target.jump
    return f"--- |\n{ir}...\n" + "".join(
        _Function(f.code, jump).text(f) for f in selection.functions
    )


def _outline(selection: Selection) -> list[str]:
    """The module without code: LLVM reads only symbols and attributes from it."""
    selected = {s: o.code for s, o in selection.outcomes.items() if isinstance(o, Selected)}
    text = without_code(
        selection.module,
        {s: [b.name for b in code.blocks if b.is_addressed] for s, code in selected.items()},
        {symbol: code.attributes for symbol, code in selected.items()},
    )
    data = dict.fromkeys(line for code in selected.values() for line in code.data)
    return [*text.split("\n"), *data]


class _Function(Spelling):
    def __init__(self, code: MachineFunction, jump: str) -> None:
        self._lines: list[str] = []
        self._jump, self._is_entry = jump, True
        super().__init__(code)

    def text(self, function: Selected) -> str:
        for block, label in self.blocks.items():
            self._is_entry = block is self.code.blocks[0]
            self._lines.append(f"{label[1:]}{_marks(block)}:")
            self._lines.append(f"  successors: {', '.join(self._successors(block))}")
            if live := self._live_in() if self._is_entry else [r.name for r in block.live_in]:
                self._lines.append(f"  liveins: {', '.join(live)}")
            for line in (part for whole in block.lines for part in expanded(whole)):
                self._add(self._results(line), self._line(line))
        header = [
            f"name: {json.dumps(function.name, ensure_ascii=False)}",
            "tracksRegLiveness: true",
        ]
        if self.code.returns_twice:
            header.append("exposesReturnsTwice: true")
        if self.code.frame:
            header.append(f"frameInfo: {json.dumps(self.code.frame)}")
        header += [*self.code.header, *self._frame(), *self._tables(), "body: |"]
        return "---\n" + "\n".join([*header, *(f"  {line}" for line in self._lines)]) + "\n...\n"

    def _successors(self, block: MachineBlock) -> list[str]:
        """Without probabilities, the register allocator spills inside loops."""
        weights = {after: block.weights.get(after, 0) for after in block.successors}
        if not (total := sum(weights.values())):
            return [self.blocks[after] for after in weights]
        return [f"{self.blocks[b]}({round(_CERTAIN * w / total)})" for b, w in weights.items()]

    def _live_in(self) -> list[str]:
        written: set[Value] = set()
        live: dict[str, None] = {}
        for line in self.code.blocks[0].lines:
            if isinstance(line, Copy) and isinstance(source := line.operands[0], Physical):
                live.update({} if source in written else {source.name: None})
            written.update(line.results)
        return list(live)

    def _frame(self) -> Iterator[str]:
        for key, family in (("fixedStack", "%fixed-stack."), ("stack", "%stack.")):
            slots = [(slot, name) for slot, name in self.slots.items() if name.startswith(family)]
            if slots:
                yield f"{key}:"
            for slot, name in slots:
                place = "" if slot.offset is None else f", offset: {slot.offset}"
                size = "type: variable-sized" if slot.size < 0 else f"size: {max(slot.size, 1)}"
                size += f", alignment: {slot.align}"
                yield f"  - {{ id: {name.removeprefix(family)}, {size}{place} }}"

    def _tables(self) -> Iterator[str]:
        lines = (line for block in self.blocks for line in block.lines)
        if tables := [line for line in lines if isinstance(line, TableJump)]:
            yield from ("jumpTable:", f"  kind: {tables[0].kind}", "  entries:")
        for line in tables:
            blocks = json.dumps([self.blocks[block] for block in line.others])
            yield f"    - {{ id: {line.number}, blocks: {blocks} }}"

    def _add(self, results: str, text: str) -> None:
        self._lines.append(f"  {results} = {text}" if results else f"  {text}")

    def _results(self, line: Line) -> str:
        if isinstance(line, Copy) and isinstance(line.results[0], Physical):
            return line.results[0].name
        return ", ".join(f"{self.value(r)}:{r.bank}" for r in line.results if is_explicit(r))

    def _temporary(self, register_class: str, text: str) -> str:
        name = self.value(Register(Bank(register_class, i1)))
        self._add(f"{name}:{register_class}", text)
        return name

    def undefined(self, line: Line) -> str:
        return self._temporary(line.results[0].bank.name, "IMPLICIT_DEF")

    def value(self, value: Value, operand: Operand | None = None) -> str:
        text = super().value(value, operand)
        if operand and operand.register_class and isinstance(value, Register):
            return self._temporary(operand.register_class, f"COPY {text}")
        return text

    def _line(self, line: Line) -> str:
        if isinstance(line, Apply | Pseudo):
            return self._instruction(line)
        if isinstance(line, Phi):
            pairs = zip(line.operands, line.sources, strict=True)
            return "PHI " + ", ".join(
                f"{self.value(v)}, {self.blocks[block]}" for v, block in pairs
            )
        if line.target:
            return f"{self._jump} {self.blocks[line.target]}"
        return (
            "IMPLICIT_DEF" if isinstance(line, Undefine) else f"COPY {self.value(line.operands[0])}"
        )

    def _instruction(self, line: Apply | Pseudo) -> str:
        def implicit(verb: str, values: list[Value]) -> list[str]:
            named = (
                v
                for v in values
                if isinstance(v, Physical) or isinstance(v, Register) and v.bank.fixed
            )
            return [f"{verb} {self.value(v)}" for v in named]

        parts = [self.operands(line), *implicit("implicit-def", list(line.results))]
        if isinstance(line, Pseudo):
            parts += implicit("implicit", flattened(line.operands))
            return f"{line.opcode} {', '.join(filter(None, parts))}"
        instruction = line.instruction
        parts += [f"implicit-def dead {bank.fixed}" for bank in instruction.clobbers]
        parts += [*implicit("implicit", flattened(line.operands)), instruction.implicit]
        accesses = ", ".join(_accesses(line, is_certain=self._is_entry))
        text = f"{instruction.prefix}{instruction.opcode} {', '.join(filter(None, parts))}"
        return f"{text} :: {accesses}" if accesses else text


def _marks(block: MachineBlock) -> str:
    marks = list(dict.fromkeys(block.marks))
    if block.is_addressed:
        marks.append(f"ir-block-address-taken %ir-block.{block_label(block.name)}")
    return f" ({', '.join(marks)})" if marks else ""


def _accesses(line: Apply, *, is_certain: bool) -> Iterator[str]:
    """Memory operands, from which LLVM's later passes learn order and alignment.

    Only a load that `is_certain` to run is marked dereferenceable, or they might move it up past
    the test that guards it.
    """
    for operand, verb, bits in line.instruction.accesses:
        manner, space = line.operands[operand], line.instruction.operands[operand].type.space
        assert isinstance(manner, State)
        marks = {"volatile": manner.volatile, "invariant": manner.invariant}
        marks["non-temporal"] = manner.nontemporal
        marks["dereferenceable"] = manner.invariant and is_certain
        words = [word for word in marks if marks[word]]
        words += [verb, *([f"syncscope({manner.scope})"] if manner.scope else [])]
        words += [manner.ordering] if manner.ordering else []
        align = min(manner.align or bits // 8, bits // 8 & -(bits // 8))
        place = f", addrspace {space}" if space else ""
        yield f"({' '.join(words)} (s{bits}), align {align}{place})"
