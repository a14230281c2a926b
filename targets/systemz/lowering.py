"""The code around the e-graph for SystemZ."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f64, i32, i64, i128
from egraph_backend.machine import Bank
from egraph_backend.machine.code import Jump, MachineBlock

from . import frames, storage
from .atomics import lower_atomic
from .branches import junction
from .builtins import as_library_call, fence, lower_builtin
from .calls import STACK_ALIGN, Calls
from .convention import vector_registers
from .finish import finish
from .instructions.operands import BANKS, GR32, GR64, GR128, VECTOR_BANKS
from .instructions.symbols import thread_model
from .undefined import filled

_PROTECTED = frozenset(("ssp", "sspstrong", "sspreq"))


class SystemZLowering(Calls):
    _sibling: ir.Call | None = None
    """The call that takes the place of the current block's terminator."""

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
        calls = (s for block in self.function.blocks for s in block.body if isinstance(s, ir.Call))
        if any(call.name.startswith("@llvm.va_start") for call in calls):
            frames.save_arguments(self, f64)

    def call(self, call: ir.Call) -> None:
        later = reversed(self.source.body)
        is_last = call is next(s for s in later if not isinstance(s, ir.Define))
        call = as_library_call(call)
        if lower_builtin(self, call):
            return
        call = storage.with_copies(self, call)
        if is_last and self.can_jump_to(call):
            self._sibling = call
        elif call.tail == "musttail":
            raise Unsupported("a `musttail` call with arguments or results in memory or in r6")
        else:
            self.invoke(call)

    def terminate(self, terminator: ir.Terminator) -> None:
        if self._sibling:
            self.jump_to(self._sibling)
            self._sibling = None
        elif terminator.opcode == "br" and len(set(terminator.successors)) == 2:
            self._branch(
                terminator.operands[0], *map(self.blocks.__getitem__, terminator.successors)
            )
        else:
            super().terminate(terminator)

    def _branch(self, condition: Term, taken: MachineBlock, otherwise: MachineBlock) -> None:
        if not (parts := junction(condition)):
            self.plan.branch(self.value(condition), taken)
            self.plan.line(Jump(target=otherwise))
            return
        (needs_both, first, second), rest = parts, MachineBlock(self.source.name)
        for phi in (phi for block in self.source.terminator.successors for phi in block.phis):
            for line in self._phi_lines(phi):
                line.operands += line.operands[-1:]
                line.sources += (rest,)
        self._branch(first, *((rest, otherwise) if needs_both else (taken, rest)))
        self.start(rest)
        self._branch(second, taken, otherwise)

    def effect(self, effect: ir.Effect) -> None:
        operation, manner = effect.term.op.operation, effect.state
        accessed = effect.term.args[-1] if operation is STORE else effect.term
        if manner.ordering and (manner.align or accessed.type.bits > 128):
            raise Unsupported("an atomic access that is misaligned or wider than 128 bits")
        if operation.writes:
            lower_atomic(self, effect)
            return
        super().effect(effect)
        if operation is STORE and manner.ordering == "seq_cst":
            fence(self, manner)

    def finish(self) -> None:
        finish(self.code)
