"""The code around the e-graph for RISC-V."""

from collections.abc import Iterable, Sequence

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i1, i32, i64
from egraph_backend.machine import Bank
from egraph_backend.machine.code import (
    MachineInstr,
    Physical,
    Pseudo,
    Return,
    TableJump,
    expanded,
    plain,
)
from egraph_backend.machine.hosted import Builtin, HostedLowering

from ..features import MISALIGNED, ZBA
from ..instructions.operands import BIT, GPR, MEMORY, float_bank, register
from .builtins import BUILTINS, FENCES, compare, ordered, register_variable
from .calls import CALLS, JUMP, checked_layout, held_in, jump_instr, through_table
from .constraints import CONSTRAINTS
from .convention import ARGUMENTS, STACK_ALIGN, Layout

_AROUND: dict[tuple[Operation, str | None], tuple[str | None, str | None]] = {
    (LOAD, "acquire"): (None, "acquire"),
    (LOAD, "seq_cst"): ("seq_cst", "acquire"),
    (STORE, "release"): ("release", None),
    (STORE, "seq_cst"): ("release", "seq_cst"),
}
"""The fences before and after an atomic access."""


class RiscVLowering(HostedLowering):
    calling, constraints, builtins = CALLS, CONSTRAINTS, BUILTINS
    stack_register, stack_align, link_register = register(2), STACK_ALIGN, register(1)
    exception_registers = (register(10), register(11))

    def convention(self, signature: ir.Signature) -> Layout:
        return checked_layout(self.builder, signature)

    def grow_stack(self, size: Term) -> Term:
        """Against a stack clash, LLVM's pseudo touches each page as it lowers the stack pointer."""
        if self.function.attributes.get("probe-stack") != "inline-asm":
            return super().grow_stack(size)
        builder = self.builder
        top = builder.plan.need(builder.stack_pointer() - size, GPR)
        builder.plan.barrier()
        syntax = "{0}, implicit-def $x2, implicit $x2"
        builder.plan.add(plain("PROBED_STACKALLOC_DYN", None, syntax, top))
        builder.note_dynamic_stack()
        return builder.stack_pointer()

    def builtin(self, call: ir.Call) -> Builtin | None:
        return register_variable(self.function, call) or super().builtin(call)

    def stack_state(self) -> Type:
        return MEMORY.type

    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        return Return((), operands, opcode="PseudoRET")

    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        t = term.type.element
        if t.is_float or t is i1:
            each = [(t, BIT if t is i1 else float_bank(t, self.target.features))]
        else:
            each = [(i32, GPR)] if t.width <= 32 else [(i64, GPR)] * -(-t.width // 64)
        return each * (term.type.lanes or 1)

    def joins_stores(self, state: Type) -> bool:
        return self.target.has(MISALIGNED)

    def build(self, term: Term, operands: tuple[Term, ...]) -> Term:
        built = super().build(term, operands)
        is_access = term.op.operation in (LOAD, STORE)
        return (
            self.builder.realigned(built)
            if is_access and not self.target.has(MISALIGNED)
            else built
        )

    def scales_index(self) -> bool:
        return self.target.has(ZBA)

    def jump_through(self, address: Term) -> Pseudo:
        return jump_instr(held_in(self.builder, address, JUMP))

    def table_instrs(self, instr: TableJump) -> Iterable[MachineInstr]:
        return through_table(instr)

    def compare_strictly(self, a: Term, b: Term, condition: str, *, signals: bool) -> Term:
        return compare(self.builder, a, b, condition, signals=signals)

    def fence(self, mem_flags: ir.State) -> None:
        if mem_flags.scope:
            ordered("MEMBARRIER", self.builder)
        elif mem_flags.ordering == "acq_rel":
            ordered("FENCE_TSO", self.builder)
        else:
            ordered("FENCE", self.builder, FENCES[str(mem_flags.ordering)])

    def effect(self, effect: ir.Effect) -> None:
        """An atomic load or store is a plain one between fences, as the psABI maps them."""
        term, mem_flags = effect.term, effect.state
        accessed = term.args[-1] if term.op.operation is STORE else term
        if mem_flags.ordering and (mem_flags.align or accessed.type.bits > 64):
            raise Unsupported("an atomic access that is misaligned or wider than 64 bits")
        before, after = _AROUND.get((term.op.operation, mem_flags.ordering), (None, None))
        if before:
            ordered("FENCE", self.builder, FENCES[before])
        super().effect(effect)
        if after:
            ordered("FENCE", self.builder, FENCES[after])

    def enter(self) -> None:
        for feature in sorted(self.target.features):
            if f"-{feature}" in self.function.features:
                raise Unsupported(f"the feature `-{feature}`: egsel uses what the CPU of `-t` has")
        if (abi := self.function.module.flags.get("target-abi", "lp64d")) != "lp64d":
            raise Unsupported(f"the ABI {abi}; only lp64d is supported")
        super().enter()
        if "va_start" in self.builder.intrinsics:
            self._save_arguments()

    def _save_arguments(self) -> None:
        """The registers that may hold unnamed arguments go just below those on the stack."""
        where = self.builder.code.placement
        assert isinstance(where, Layout)
        saved = [self.builder.plan.read(register(number)) for number in ARGUMENTS[where.integers :]]
        values = [self.builder.plan.given(each, i64) for each in saved]
        if not values:
            self.builder.on_entry["unnamed"] = self.builder.keep(
                self.builder.incoming(where.named_bytes)
            )
            return
        size = 8 * (len(values) + len(values) % 2)
        self.builder.code.header.append(f"machineFunctionInfo: {{ varArgsSaveSize: {size} }}")
        self.builder.code.slots.append(area := ir.Slot(size, STACK_ALIGN, -size))
        start = self.address(area, i64) + (size - 8 * len(values))
        self.builder.on_entry["unnamed"] = self.builder.keep(start)
        for i, value in enumerate(values):
            self.builder.store(start + 8 * i, value)

    def finish(self) -> None:
        parts = (part for instr in self.code.instructions for part in expanded(instr))
        expands_to_call = any(isinstance(x, Pseudo) and x.opcode == "PseudoCALL" for x in parts)
        if self.code.has_calls or expands_to_call:
            self.code.frame |= {"hasCalls": True, "adjustsStack": True}
        self.code.align = 4 if {"-c", "-zca"} <= self.function.features else 2
        if self.code.has_tail_calls:  # Otherwise `+save-restore` returns through its routine.
            self.code.frame["hasTailCall"] = True
        self.code.header.append("noPhis: false")  # llc expands a select into branches and a phi.
