"""The code around the e-graph for SystemZ."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from egraph_backend.ir import function as ir
from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f64, i32, i64, i128
from egraph_backend.machine import Bank
from egraph_backend.machine.code import (
    MachineInstr,
    Physical,
    Pseudo,
    Return,
    TableJump,
)
from egraph_backend.machine.hosted import (
    Builtin,
    HostedBuilder,
    StoreOrderedLowering,
)

from ..instructions.operands import BANKS, GR32, GR64, GR128, VECTOR_BANKS, memory_type
from . import frames
from .builtins import BUILTINS, c_function
from .calls import CALLS, through_table
from .constraints import CONSTRAINTS
from .convention import STACK_ALIGN, Layout, layout, vector_registers
from .steps import base_register
from .strict import compare
from .undefined import filled


class SystemZLowering(StoreOrderedLowering):
    calling, constraints, builtins = CALLS, CONSTRAINTS, BUILTINS
    stack_register, stack_align = Physical("$r15d", GR64), STACK_ALIGN
    full_fence = ("Serialize", "")
    link_register = Physical("$r14d", GR64)
    exception_registers = (Physical("$r6d", GR64), Physical("$r7d", GR64))

    def convention(self, signature: ir.Signature) -> Layout:
        return layout(signature)

    def stack_state(self) -> Type:
        return memory_type

    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        return Return((), operands, opcode="Return")

    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        t = term.type
        if t is i128 and term.op.operation is LOAD:
            return [(t, GR128 if term.args[0].data.ordering else VECTOR_BANKS[t])]
        if t is i128 and term in self._swapped:
            return [(t, GR128)]
        if t.is_float:
            return [(t, BANKS[t])]
        if t.lanes and (parts := vector_registers(t)):
            return [(part, VECTOR_BANKS[part]) for part in parts]
        each = [(i32, GR32)] if t.width <= 32 else [(i64, GR64)] * -(-t.width // 64)
        return each * (t.lanes or 1)

    @cached_property
    def _swapped(self) -> set[Term]:
        """The phis that a compare-and-swap feeds.

        At 128 bits it works on pairs of general registers.
        """
        phis = (phi for block in self.function.blocks for phi in block.phis)
        return {
            phi.result
            for phi in phis
            if any(term.op.operation is ATOMIC_CMP_SWAP for term in phi.incoming.values())
        }

    @cached_property
    def _padded(self) -> dict[ir.Slot, ir.Slot]:
        return {}

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        if (
            isinstance(place, ir.Symbol)
            or place.align <= STACK_ALIGN
            or place in self.function.guarded
        ):
            return super().address(place, t)
        # The frame is never realigned, so the slot is made larger and its address rounded up.
        padding = place.align - STACK_ALIGN if place.offset is None else 0
        larger = replace(place, size=place.size + padding, align=STACK_ALIGN)
        start = super().address(self._padded.setdefault(place, larger), t)
        return self.builder.aligned(start, STACK_ALIGN + padding)

    def build(self, term: Term, operands: tuple[Term, ...]) -> Term:
        chosen = filled(term, self.builder.value) if term.type in VECTOR_BANKS else None
        return super().build(term, operands) if chosen is None else chosen

    def enter(self) -> None:
        if frames.has_backchain(self.builder):
            self.builder.code.attributes["backchain"] = ""
        super().enter()
        if "va_start" in self.builder.intrinsics:
            frames.save_arguments(self.builder, f64)

    def builtin(self, call: ir.Call) -> Builtin | None:
        if (
            call.name == "@llvm.read_register.i64"
            and "r15" in call.signature.parameters[0].attributes
        ):
            return HostedBuilder.stack_pointer
        return super().builtin(call) or c_function(self.builder, call)

    def jump_through(self, address: Term) -> Pseudo:
        return Pseudo((), (base_register(self.builder, address),), opcode="BR", syntax="{0}")

    def table_instrs(self, instr: TableJump) -> Iterable[MachineInstr]:
        return through_table(instr)

    def compare_strictly(self, a: Term, b: Term, condition: str, *, signals: bool) -> Term:
        return compare(self.builder, a, b, condition, signals=signals)

    def next_argument(self, cursor: Term, t: Type) -> Term:
        return frames.next_argument(self.builder, cursor, t)

    def grow_stack(self, size: Term) -> Term:
        return frames.grow(self.builder, size)

    def access(self, effect: ir.Effect) -> None:
        """The result of a compare-and-swap stays a term, so that a test of it can use the condition
        code."""
        if not (term := effect.term).op.operation.writes:
            super().access(effect)
            return
        old = self.builder.value(term)
        self.builder.plan.barrier()
        register = self.builder.plan.need(old, BANKS[term.type])
        is_swap = term.op.operation is ATOMIC_CMP_SWAP
        self.builder.bind(term, old if is_swap else self.builder.plan.given(register, term.type))
