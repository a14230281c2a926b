"""The code around the e-graph for SystemZ."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f64, i32, i64, i128
from egraph_backend.machine import Bank, Lowering, stack
from egraph_backend.machine.code import Copy, Physical, Register, Return, TableJump

from ..instructions.operands import ADDRESS, BANKS, GR32, GR64, GR128, VECTOR_BANKS, memory_type
from ..instructions.symbols import thread_model
from . import frames, storage
from .builtins import fence, lower_builtin
from .calls import CALLS, through_table
from .convention import STACK_ALIGN, Layout, layout, vector_registers
from .finish import finish
from .undefined import filled

_PROTECTED = frozenset(("ssp", "sspstrong", "sspreq"))


class SystemZLowering(Lowering):
    calling = CALLS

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
        if t.is_float:
            return [(t, BANKS[t])]
        if t.lanes and (parts := vector_registers(t)):
            return [(part, VECTOR_BANKS[part]) for part in parts]
        each = [(i32, GR32)] if t.width <= 32 else [(i64, GR64)] * -(-t.width // 64)
        return each * (t.lanes or 1)

    def joins_stores(self, state: Type) -> bool:
        return True

    @cached_property
    def _padded(self) -> dict[ir.Slot, ir.Slot]:
        return {}

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        if isinstance(place, ir.Symbol):
            model = place.thread_local and thread_model(place, pic=self.linking.pic)
            return super().address(replace(place, thread_local=model) if model else place, t)
        if place.offset is None and not _PROTECTED.isdisjoint(self.function.attributes):
            raise Unsupported("a stack protector")
        if place.align <= STACK_ALIGN:
            return super().address(place, t)
        # The frame is never realigned, so the slot is made larger and its address rounded up.
        padding = place.align - STACK_ALIGN if place.offset is None else 0
        larger = replace(place, size=place.size + padding, align=STACK_ALIGN)
        start = super().address(self._padded.setdefault(place, larger), t)
        return frames.aligned(start, STACK_ALIGN + padding)

    def build(self, term: Term, operands: tuple[Term, ...]) -> Term:
        chosen = filled(term, self.value) if term.type in VECTOR_BANKS else None
        return super().build(term, operands) if chosen is None else chosen

    def enter(self) -> None:
        if self.function.attributes.get("use-soft-float") == "true":
            raise Unsupported("software floating point")
        super().enter()
        calls = (s for s in self.function.statements if isinstance(s, ir.Call))
        if any(call.name.startswith("@llvm.va_start") for call in calls):
            frames.save_arguments(self, f64)

    def call(self, call: ir.Call) -> None:
        if not lower_builtin(self, call):
            super().call(storage.with_copies(self, call))

    def terminate(self, terminator: ir.Terminator) -> None:
        if terminator.opcode != "table":
            return super().terminate(terminator)
        index = self.plan.need(self.value(terminator.operands[0]), GR64)
        is_pic = self.linking.pic or "PIC Level" in self.function.module.flags
        line = TableJump(
            operands=(index,),
            others=tuple(self.blocks[block] for block in terminator.successors),
            opcode="BR",
            syntax="{0}",
            number=next(self._tables),
            kind="label-difference32" if is_pic else "block-address",
            expand=through_table,
        )
        return self.plan.line(line)

    @cached_property
    def _tables(self) -> Iterator[int]:
        return count()

    def effect(self, effect: ir.Effect) -> None:
        term, manner = effect.term, effect.state
        accessed = term.args[-1] if term.op.operation is STORE else term
        if manner.ordering and (manner.align or accessed.type.bits > 128):
            raise Unsupported("an atomic access that is misaligned or wider than 128 bits")
        if term.op.operation.writes:
            return self._update(term)
        super().effect(effect)
        if term.op.operation is STORE and manner.ordering == "seq_cst":
            fence(self, manner)
        return None

    def _update(self, term: Term) -> None:
        """A swap stays a term, so that a test of its result can use the code that it sets."""
        old = self.value(term)
        self.plan.barrier()
        register = self.plan.need(old, BANKS[term.type])
        is_swap = term.op.operation is ATOMIC_CMP_SWAP
        self.bind(term, old if is_swap else self.plan.given(register, term.type))

    def finish(self) -> None:
        finish(self.code)

    # What the other modules of this folder share. They take terms of the current plan.

    @property
    def layout(self) -> Layout:
        assert isinstance(self.code.placement, Layout)
        return self.code.placement

    def load(self, address: Term, t: Type, align: int = STACK_ALIGN) -> Term:
        return stack.load(self, address, t, align)

    def store(self, address: Term, value: Term, align: int = STACK_ALIGN) -> None:
        stack.store(self, address, value, align)

    def stack_pointer(self) -> Term:
        return self.plan.given(self.plan.read(frames.STACK_POINTER), i64, STACK_ALIGN - 1)

    def base_register(self, address: Term) -> Register:
        """As a base, register 0 stands for no register."""
        register = Register(ADDRESS)
        self.plan.line(Copy((register,), (self.plan.need(address, GR64),)))
        return register
