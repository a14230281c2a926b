"""Selected code as LLVM's MIR, ready for `llc -start-before=finalize-isel`."""

import json
import re
from collections.abc import Iterable, Iterator

from ..frontend.names import NAME, block_label
from ..frontend.vocabulary import kept_features
from ..ir.function import State
from ..ir.types import i1
from ..isel.results import Selected, Selection
from ..machine.code import (
    Apply,
    Copy,
    MachineBlock,
    MachineFunction,
    MachineInstr,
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
from ..machine.target import Target
from .spelling import Spelling, is_explicit

_CERTAIN = 1 << 31
_SYMBOL_OR_STRING = re.compile(rf'@{NAME}|"[^"\n]*"')


def mir(selection: Selection) -> str:
    ir = "".join(f"  {line}\n" for line in _outline(selection))
    functions = (function_mir(function, selection.target) for function in selection.functions)
    return _without_lost_locals(selection, f"--- |\n{ir}...\n" + "".join(functions))


def _without_lost_locals(selection: Selection, text: str) -> str:
    """Rename each static function that was not selected.

    Otherwise the linker might bind its callers to a global function of the same name.
    """
    kept = [function.code.source.symbol.name for function in selection.functions]
    if not (lost := selection.module.lost_locals(kept)):
        return text
    names = {name: '@"' + name[1:].strip('"') + '.not.selected"' for name in lost}
    return _SYMBOL_OR_STRING.sub(lambda found: names.get(found[0], found[0]), text)


def function_mir(function: Selected, target: Target) -> str:
    return _Function(function.code, target.jump).text(function)


def _outline(selection: Selection) -> list[str]:
    """The module without code: LLVM reads only symbols and attributes from it."""
    selected = {s: o.code for s, o in selection.outcomes.items() if isinstance(o, Selected)}
    text = selection.module.declarations(
        {s: [b.name for b in code.blocks if b.is_addressed] for s, code in selected.items()},
        {symbol: _attributes(code, selection.target) for symbol, code in selected.items()},
    )
    data = dict.fromkeys(line for code in selected.values() for line in code.data)
    return [*text.split("\n"), *data]


def _attributes(code: MachineFunction, target: Target) -> dict[str, str]:
    features = ",".join(kept_features(code.source, target.dialect.vocabulary))
    return code.attributes | ({"target-features": features} if features else {})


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
            for whole in block.instrs:
                for instr in expanded(whole):
                    self._add(self._results(instr), self._instr(instr))
                if isinstance(whole, Pseudo) and whole.is_unique:
                    self._label_last()
        header = [
            f"name: {json.dumps(function.name, ensure_ascii=False)}",
            "tracksRegLiveness: true",
        ]
        if self.code.align:
            header.append(f"alignment: {self.code.align}")
        if self.code.returns_twice:
            header.append("exposesReturnsTwice: true")
        if self.code.frame:
            header.append(f"frameInfo: {json.dumps(self.code.frame)}")
        header += [*self.code.header, *self._frame(), *self._tables(), "body: |"]
        return "---\n" + "\n".join([*header, *(f"  {line}" for line in self._lines)]) + "\n...\n"

    def _label_last(self) -> None:
        """Give the last instruction a unique label.

        MIR cannot say `nomerge`, but llc never merges instructions whose labels differ.
        """
        text, colons, accesses = self._lines[-1].rstrip().partition(" :: ")
        name = f".Lnomerge.{self.code.source.symbol.name.encode().hex()}.{len(self._lines)}"
        comma = "," if " " in text.strip().rpartition(" = ")[2] else ""
        self._lines[-1] = f"{text}{comma} pre-instr-symbol <mcsymbol {name}>{colons}{accesses}"

    def _successors(self, block: MachineBlock) -> list[str]:
        """Without probabilities, the register allocator spills inside loops."""
        weights = {after: block.weights.get(after, 0) for after in block.successors}
        if not (total := sum(weights.values())):
            return [self.blocks[after] for after in weights]
        return [f"{self.blocks[b]}({round(_CERTAIN * w / total)})" for b, w in weights.items()]

    def _live_in(self) -> list[str]:
        written: set[Value] = set()
        live: dict[str, None] = {}
        for instr in self.code.blocks[0].instrs:
            if isinstance(instr, Copy) and isinstance(source := instr.operands[0], Physical):
                live.update({} if source in written else {source.name: None})
            written.update(instr.results)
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
        if tables := [instr for instr in self.code.instrs if isinstance(instr, TableJump)]:
            yield from ("jumpTable:", f"  kind: {tables[0].kind}", "  entries:")
        for instr in tables:
            blocks = json.dumps([self.blocks[block] for block in instr.others])
            yield f"    - {{ id: {instr.number}, blocks: {blocks} }}"

    def _add(self, results: str, text: str) -> None:
        self._lines.append(f"  {results} = {text}" if results else f"  {text}")

    def _results(self, instr: MachineInstr) -> str:
        if isinstance(instr, Copy) and isinstance(instr.results[0], Physical):
            return instr.results[0].name
        return ", ".join(f"{self.value(r)}:{r.bank}" for r in instr.results if is_explicit(r))

    def _temporary(self, register_class: str, text: str) -> str:
        name = self.value(Register(Bank(register_class, i1)))
        self._add(f"{name}:{register_class}", text)
        return name

    def undefined(self, instr: MachineInstr) -> str:
        return self._temporary(instr.results[0].bank.name, "IMPLICIT_DEF")

    def value(self, value: Value, operand: Operand | None = None) -> str:
        text = super().value(value, operand)
        if operand and operand.register_class and isinstance(value, Register):
            return self._temporary(operand.register_class, f"COPY {text}")
        return text

    def _instr(self, instr: MachineInstr) -> str:
        if isinstance(instr, Apply | Pseudo):
            return self._instruction(instr)
        if isinstance(instr, Phi):
            pairs = zip(instr.operands, instr.sources, strict=True)
            return "PHI " + ", ".join(
                f"{self.value(v)}, {self.blocks[block]}" for v, block in pairs
            )
        if instr.target:
            return f"{self._jump} {self.blocks[instr.target]}"
        return (
            "IMPLICIT_DEF"
            if isinstance(instr, Undefine)
            else f"COPY {self.value(instr.operands[0])}"
        )

    def _instruction(self, instr: Apply | Pseudo) -> str:
        parts = [self.operands(instr), *_implicit("implicit-def", instr.results)]
        if isinstance(instr, Pseudo):
            parts += _implicit("implicit", flattened(instr.operands))
            return f"{instr.opcode} {', '.join(filter(None, parts))}"
        instruction = instr.instruction
        parts += [f"implicit-def dead {bank.fixed}" for bank in instruction.clobbers]
        parts += [*_implicit("implicit", flattened(instr.operands)), instruction.implicit]
        text = f"{instruction.prefix}{instruction.opcode} {', '.join(filter(None, parts))}"
        accesses = ", ".join(_accesses(instr, is_certain=self._is_entry))
        return f"{text} :: {accesses}" if accesses else text


def _implicit(verb: str, values: Iterable[Value]) -> Iterator[str]:
    for value in values:
        if type(value) is Physical:
            yield f"{verb} {value.name}"
        elif type(value) is Register and value.bank.fixed:
            yield f"{verb} {value.bank.fixed}"


def _marks(block: MachineBlock) -> str:
    marks = list(dict.fromkeys(block.marks))
    if block.is_addressed:
        marks.append(f"ir-block-address-taken %ir-block.{block_label(block.name)}")
    return f" ({', '.join(marks)})" if marks else ""


def _accesses(instr: Apply, *, is_certain: bool) -> Iterator[str]:
    """The memory operands, from which LLVM's later passes learn ordering and alignment.

    A load is marked dereferenceable only if it `is_certain` to run. Otherwise those passes might
    hoist it above the test that guards it.
    """
    for operand, verb, bits in instr.instruction.accesses:
        mem_flags, space = instr.operands[operand], instr.instruction.operands[operand].type.space
        assert isinstance(mem_flags, State)
        marks = {"volatile": mem_flags.volatile, "invariant": mem_flags.invariant}
        marks["non-temporal"] = mem_flags.nontemporal
        marks["dereferenceable"] = mem_flags.invariant and is_certain
        words = [word for word in marks if marks[word]]
        words += [verb, *([f"syncscope({mem_flags.scope})"] if mem_flags.scope else [])]
        words += [mem_flags.ordering] if mem_flags.ordering else []
        align = min(mem_flags.align or bits // 8, bits // 8 & -(bits // 8))
        place = f", addrspace {space}" if space else ""
        yield f"({' '.join(words)} (s{bits}), align {align}{place})"
