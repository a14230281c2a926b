"""Selected code as LLVM's MIR, ready for `llc -start-before=finalize-isel`."""

import json
import re
from collections.abc import Iterable, Iterator

from ..frontend.module import as_declaration, end_of_parameters, symbol_in
from ..ir.function import State
from ..ir.types import i1
from ..machine.code import (
    Apply,
    Copy,
    Line,
    MachineFunction,
    Phi,
    Physical,
    Pseudo,
    Register,
    Undefine,
    Value,
    flattened,
)
from ..machine.instruction import Bank, Operand
from ..selection import Selected, Selection
from .spelling import Spelling, is_explicit

_CPU = re.compile(r' "(target-cpu|tune-cpu|target-features)"="[^"]*"')


def mir(selection: Selection) -> str:
    ir = "".join(f"  {line}\n" for line in _outline(selection))
    jump = selection.target.jump
    return f"--- |\n{ir}...\n" + "".join(
        _Function(f.code, jump).text(f) for f in selection.functions
    )


def _outline(selection: Selection) -> Iterator[str]:
    """The module without code: LLVM reads only symbols and attributes from it."""
    for line in selection.module.outline:
        if line.startswith("define "):
            end = end_of_parameters(line)
            outcome = selection.outcomes.get(symbol_in(line))
            if isinstance(outcome, Selected):
                added = "".join(f' "{k}"="{v}"' for k, v in outcome.code.attributes.items())
                rest = re.match(r"( (local_)?unnamed_addr)?( addrspace\(\d+\))?", line[end:])
                end += rest.end() if rest else 0
                yield f"{line[:end]}{added}{line[end:]} unreachable }}"
            else:
                yield as_declaration(line)
        elif line.startswith("attributes "):
            yield re.sub(r"\{\s*\}", '{ "egsel" }', _CPU.sub("", line))
        elif line and not line.startswith((";", "source_filename")):
            yield line
    yield from dict.fromkeys(line for f in selection.functions for line in f.code.data)


class _Function(Spelling):
    def __init__(self, code: MachineFunction, jump: str) -> None:
        self._lines: list[str] = []
        self._jump = jump
        super().__init__(code)

    def text(self, function: Selected) -> str:
        for block, label in self.blocks.items():
            self._lines.append(f"{label[1:]}:")
            self._lines.append(
                f"  successors: {', '.join(map(self.blocks.__getitem__, block.successors))}"
            )
            if block is self.code.blocks[0] and (live := self._live_in()):
                self._lines.append(f"  liveins: {', '.join(live)}")
            for line in (part for whole in block.lines for part in _expanded(whole)):
                self._add(self._results(line), self._line(line))
        header = [
            f"name: {json.dumps(function.name, ensure_ascii=False)}",
            "tracksRegLiveness: true",
        ]
        header += [*self.code.header, *self._frame(), "body: |"]
        return "---\n" + "\n".join([*header, *(f"  {line}" for line in self._lines)]) + "\n...\n"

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
        accesses = ", ".join(_accesses(line))
        text = f"{instruction.prefix}{instruction.opcode} {', '.join(filter(None, parts))}"
        return f"{text} :: {accesses}" if accesses else text


def _expanded(line: Line) -> Iterable[Line]:
    expand = line.instruction.expand if isinstance(line, Apply) else None
    return expand(line) if expand else [line]


def _accesses(line: Apply) -> Iterator[str]:
    """Memory operands, from which LLVM's later passes learn order and alignment."""
    for operand, verb, bits in line.instruction.accesses:
        manner, space = line.operands[operand], line.instruction.operands[operand].type.space
        assert isinstance(manner, State)
        words = ["volatile"] * manner.volatile + ["dereferenceable invariant"] * manner.invariant
        words += [verb, *([f"syncscope({manner.scope})"] if manner.scope else [])]
        words += [manner.ordering] if manner.ordering else []
        align = min(manner.align or bits // 8, bits // 8 & -(bits // 8))
        yield f"({' '.join(words)} (s{bits}), align {align}{f', addrspace {space}' * bool(space)})"
