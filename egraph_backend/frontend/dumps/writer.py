"""DAGs in the notation of LLVM's dumps, which `dump_reader` reads back."""

import math
from collections.abc import Sequence

from ...ir import core, floats, ieee
from ...ir import function as ir
from ...ir.memory import LOAD, STORE
from ...ir.term import Term, postorder
from ..builder.dag import Argument, Dag
from ..builder.placing import leaving
from . import nodes

_AS_LLVM = nodes.PLAIN | nodes.SHIFTS | nodes.CASTS | {"select", "vselect", "build_vector"}


def _constant(term: Term) -> str:
    t, bits = term.type, term.data
    if not t.is_float:
        return f"Constant:{t}<{t.signed(bits) if t.is_int else hex(bits)}>"
    value = ieee.to_float(bits, t)
    return f"ConstantFP:{t}<{f'APFloat({bits})' if math.isnan(value) else repr(value)}>"


def _mem_flags(term: Term) -> ir.State | None:
    """How a term accesses memory, if it does."""
    state = term.args[0].data if term.args and term.args[0].type.is_memory else None
    mem_flags: ir.State | None = getattr(state, "mem_flags", state)
    return mem_flags


def _epoch(term: Term) -> int:
    state = term.args[0].data
    return int(state.epoch if isinstance(state, ir.State) else state.since)


class Writer:
    """The lines of one block."""

    def __init__(self, body: Sequence[ir.Statement] = ()) -> None:
        self._frozen = {s.result: s.operand for s in body if isinstance(s, ir.Freeze)}
        steps = (s for s in body if isinstance(s, ir.Effect | ir.Call))
        self._calls = {i: s for i, s in enumerate(steps) if isinstance(s, ir.Call)}
        """By epoch."""
        self.lines = ["  t0: ch,glue = EntryToken\n"]
        self.names: dict[Term, str] = {}
        self.chain = "t0"

    def node(self, types: object, text: str, *operands: str) -> str:
        name = f"t{len(self.lines)}"
        self.lines.append(f"  {name}: {types} = {text} {', '.join(operands)}".rstrip() + "\n")
        return name

    def read(self, term: Term, register: str, mark: str = "") -> None:
        source = f"Register:{term.type} {register}"
        self.names[term] = self.node(f"{term.type},ch", f"CopyFromReg{mark}", "t0", source)

    def argument(self, argument: Argument, *, marked: bool) -> None:
        term = argument.term
        self.read(term, str(term.data), (f" # D:{int(not argument.uniform)}" if marked else ""))
        if argument.bits:
            fact = "AssertSext" if argument.signed else "AssertZext"
            narrow = f"ValueType:ch:i{argument.bits}"
            self.names[term] = self.node(term.type, fact, self.names[term], narrow)

    def write(self, term: Term, register: str) -> None:
        operands = (self.chain, f"Register:{term.type} {register}", self.value(term))
        self.chain = self.node("ch", "CopyToReg", *operands)

    def effects(self, roots: Sequence[Term]) -> None:
        """Each access under these roots, chained so that no load passes a store."""
        every = [(t, m) for t in postorder(roots, stop=self.names) if (m := _mem_flags(t))]
        ordered = [
            t for t, m in every if t.type.is_memory or not m.is_plain or t.op.operation.writes
        ]
        loads = [t for t, m in every if t not in ordered and not m.invariant]
        steps: list[tuple[int, Term | ir.Call]] = [(_epoch(t), t) for t in ordered]
        for epoch, effect in sorted([*steps, *self._calls.items()], key=lambda step: step[0]):
            due = [f"{self.value(t)}:1" for t in loads if _epoch(t) <= epoch]
            loads = [t for t in loads if _epoch(t) > epoch]
            if due:
                self.chain = self.node("ch", "TokenFactor", *due) if due[1:] else due[0]
            if isinstance(effect, ir.Call):
                self._call(effect)
            else:
                self.chain = self.value(effect) + ("" if effect.type.is_memory else ":1")

    def _call(self, call: ir.Call) -> None:
        callee, *arguments = ir.operands_of(call)
        for i, argument in enumerate(arguments):
            self.write(argument, f"$argument{i}")
        registers = [f"Register:{a.type} $argument{i}" for i, a in enumerate(arguments)]
        self.chain = self.node("ch,glue", "CALL", self.chain, self.value(callee), *registers)
        glue = f"{self.chain}:1"
        for i, result in enumerate(call.results):
            operands = (self.chain, f"Register:{result.type} $result{i}", glue)
            name = self.names[result] = self.node(
                f"{result.type},ch,glue", "CopyFromReg", *operands
            )
            self.chain, glue = f"{name}:1", f"{name}:2"

    def value(self, root: Term) -> str:
        for term in postorder([root], stop=self.names):
            if term in self.names:  # A frozen value's operand has brought it.
                continue
            if term.args:
                self.names[term] = self._operation(term)
            elif term.value is not None:
                self.names[term] = _constant(term)
            elif term in self._frozen:
                self.names[term] = self.node(term.type, "freeze", self.value(self._frozen[term]))
            elif isinstance(term.data, ir.Undefined):
                self.names[term] = f"{term.data}:{term.type}"
            elif isinstance(term.data, ir.Symbol | ir.Slot):
                kind = "FrameIndex" if isinstance(term.data, ir.Slot) else "GlobalAddress"
                self.names[term] = f"{kind}:{term.type}<{term.data}>"
            elif not term.type.is_memory:
                self.read(term, f"%{len(self.lines)}")
        return self.names[root]

    def _operation(self, term: Term) -> str:
        operation, name, t = term.op.operation, term.op.operation.name, term.type
        operands = [self.names.get(a, self.chain) for a in term.args]
        types = "ch" if t.is_memory else f"{t},ch" if term.args[0].type.is_memory else str(t)
        if operation in (LOAD, STORE) and (mem_flags := _mem_flags(term)):
            size = (term.args[-1] if t.is_memory else term).type.bits
            words = [
                "volatile" if mem_flags.volatile else "",
                "invariant" if mem_flags.invariant else "",
                name,
            ]
            detail = " ".join(filter(None, [*words, mem_flags.ordering, f"(s{size})"]))
            if mem_flags.align:
                detail += f", align {mem_flags.align}"
            if term.args[0].type.space:
                detail += f", addrspace {term.args[0].type.space}"
            operands = [operands[0], *operands[:0:-1], f"undef:{term.args[1].type}"]
            return self.node(types, f"{name}<({detail})>", *operands)
        if operation in (core.SETCC, floats.FSETCC):
            code = {"slt": "lt", "sle": "le", "ord": "o", "uno": "uo"}.get(*term.op.attrs * 2)
            return self.node(types, "setcc", *operands, f"set{code}:ch")
        if name in _AS_LLVM or operation is core.BITCAST and t.width == term.args[0].width:
            return self.node(types, name, *operands)
        detail = f"<{', '.join(map(repr, term.op.attrs))}>" if term.op.attrs else ""
        return self.node(types, f"{nodes.OWN}{name}{detail}", *operands)

    def text(self, stage: str, number: int, function: str, block: str) -> str:
        title = f"{stage} selection DAG: %bb.{number} '{function}:{block.lstrip('%')}'"
        return f"{title}\nSelectionDAG has {len(self.lines)} nodes:\n{''.join(self.lines)}"


def dump(dag: Dag) -> str:
    """As in LLVM, each block is a dump of its own, and values cross in virtual registers."""
    blocks, texts = dag.blocks, []
    home = {argument.term: blocks[0] for argument in dag.arguments}
    home |= {t: b for b in blocks for s in (*b.phis, *b.body) for t in ir.results_of(s)}
    roots = {b: [*(t for s in b.body for t in ir.operands_of(s)), *leaving(b)] for b in blocks}
    incoming = {}
    for block in blocks:
        outside = {t for t, b in home.items() if b is not block} | {p.result for p in block.phis}
        used = [*roots[block], *(a for t in postorder(roots[block], outside) for a in t.args)]
        incoming[block] = [term for term in dict.fromkeys(used) if term in outside]
    crossing = dict.fromkeys(term for terms in incoming.values() for term in terms)
    registers = {t: f"%v{i}" if t.args else str(t.data) for i, t in enumerate(crossing)}
    labels = {block: f"BasicBlock:ch<{block.name[1:]}>" for block in blocks}
    for number, block in enumerate(blocks):
        writer, end = Writer(block.body), block.terminator
        for argument in dag.arguments if number == 0 else ():
            writer.argument(argument, marked=any(a.uniform for a in dag.arguments))
        for term in incoming[block]:
            writer.read(term, registers[term])
        writer.effects(roots[block])
        own = {term for statement in block.body for term in ir.results_of(statement)}
        written = [(term, register) for term, register in registers.items() if term in own]
        written += [(p.incoming[block], str(p.result.data)) for s in end.successors for p in s.phis]
        written += [(t, f"$result{i}") for i, t in enumerate(end.operands) if end.opcode == "ret"]
        for term, register in written:
            writer.write(term, register)
        if len(end.successors) == 2:
            condition, taken = writer.value(end.operands[0]), labels[end.successors[0]]
            writer.chain = writer.node("ch", "brcond", writer.chain, condition, taken)
        last = [labels[successor] for successor in end.successors[-1:]]
        writer.node("ch", "br" if last else "RET_GLUE", writer.chain, *last)
        texts.append(writer.text("Initial", number, dag.name, block.name))
    return "\n".join(texts)
