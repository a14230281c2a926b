"""The code around the e-graph for x86-64."""

from collections.abc import Iterable, Sequence

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.memory import STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i1
from egraph_backend.machine import Bank
from egraph_backend.machine.code import (
    Copy,
    MachineInstr,
    Physical,
    Pseudo,
    Return,
    TableJump,
    expanded,
    plain,
)
from egraph_backend.machine.hosted import HostedLowering

from ..instructions.operands import GR64, MEMORY, bank_of
from . import vectors, x87
from .builtins import BUILTINS, FULL_FENCE, compare, ordered, save_arguments
from .calls import CALLS, through_table
from .constraints import CONSTRAINTS
from .convention import STACK_ALIGN, Layout, layout, register_types

_RAX = Physical("$rax", GR64)
_SMALL_CODE_MODEL = 1


class X86Lowering(HostedLowering):
    calling, constraints, builtins = CALLS, CONSTRAINTS, BUILTINS | vectors.BUILTINS | x87.BUILTINS
    stack_register, stack_align = Physical("$rsp", GR64), STACK_ALIGN
    exception_registers = (_RAX, Physical("$rdx", GR64))

    def convention(self, signature: ir.Signature) -> Layout:
        return layout(signature)

    def stack_state(self) -> Type:
        return MEMORY.type

    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        """A function whose result is in memory gives its address back."""
        builder = self.builder
        if (address := builder.on_entry.get("returned")) is not None:
            builder.plan.add(Copy((_RAX,), (builder.plan.need(builder.value(address), GR64),)))
            operands = (*operands, _RAX)
        return Return((), operands, opcode="RET", syntax="0")

    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        return [(t, bank_of(t)) for t in ([i1] if term.type is i1 else register_types(term.type))]

    def joins_stores(self, state: Type) -> bool:
        return True

    def scales_index(self) -> bool:
        return True

    def jump_through(self, address: Term) -> Pseudo:
        return plain("JMP64r", None, "{0}", self.builder.plan.need(address, GR64))

    def table_instrs(self, instr: TableJump) -> Iterable[MachineInstr]:
        return through_table(instr)

    def compare_strictly(self, a: Term, b: Term, condition: str, *, signals: bool) -> Term:
        return compare(self.builder, a, b, condition, signals=signals)

    def next_argument(self, cursor: Term, t: Type) -> Term:
        raise Unsupported("the instruction `va_arg`, which clang never writes for x86-64")

    def fence(self, mem_flags: ir.State) -> None:
        """The hardware keeps every order but that of a store and a later load."""
        is_full = mem_flags.ordering == "seq_cst" and not mem_flags.scope
        ordered(*FULL_FENCE if is_full else ("MEMBARRIER", ""), self.builder)

    def effect(self, effect: ir.Effect) -> None:
        term, mem_flags = effect.term, effect.state
        accessed = term.args[-1] if term.op.operation is STORE else term
        if mem_flags.ordering and (mem_flags.align or accessed.type.bits > 128):
            raise Unsupported("an atomic access that is misaligned or wider than 128 bits")
        super().effect(effect)
        if term.op.operation is STORE and mem_flags.ordering == "seq_cst":
            self.fence(mem_flags)

    def enter(self) -> None:
        builder, function = self.builder, self.function
        if function.module.flags.get("Code Model", _SMALL_CODE_MODEL) != _SMALL_CODE_MODEL:
            raise Unsupported("another code model than the small one")
        if not function.module.triple.startswith("x86_64") or "x32" in function.module.triple:
            raise Unsupported(f"the triple {function.module.triple}")
        super().enter()
        if "va_start" in builder.intrinsics:
            save_arguments(builder)
        for terms, parameter in zip(function.arguments, function.signature.parameters, strict=True):
            if "sret" in parameter.attributes:
                builder.on_entry["returned"] = terms[0]
        if "results" in builder.on_entry:
            builder.on_entry["returned"] = builder.on_entry["results"]

    def finish(self) -> None:
        parts = (part for instr in self.code.instructions for part in expanded(instr))
        calls = (
            isinstance(x, Pseudo) and x.opcode in ("CALL64pcrel32", "TLS_addr64") for x in parts
        )
        if self.code.has_calls or any(calls):
            self.code.frame |= {"hasCalls": True, "adjustsStack": True}
        if self.code.has_tail_calls:
            self.code.frame["hasTailCall"] = True
        self.code.header.append("noPhis: false")  # llc expands a select into branches and a phi.
