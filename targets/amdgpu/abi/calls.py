"""Calls, and stack memory whose size is known only at run time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import BUILD_PAIR
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i8, i32, i64
from egraph_backend.machine import Bank
from egraph_backend.machine.code import (
    Copy,
    Jump,
    MachineBlock,
    Physical,
    Pseudo,
    Register,
    Return,
    Value,
)
from egraph_backend.machine.convention import Passing, Place

from ..inputs import INPUTS, ITEM_IDS
from ..instructions.addresses import STACK_BUFFER
from ..instructions.operands import S32, S64, V32, scalar_bank
from ..nodes.integers import BASE, LANE_ADDRESS
from ..types import PRIVATE, words
from . import convention
from .control import Control
from .convention import Layout
from .entry import aligned

_STACK_POINTER = Physical("$sgpr32", S32)
_ADJUSTS = "implicit-def dead $scc, implicit-def $sgpr32, implicit $sgpr32"
_NOT_SAVED = Bank("ccr_sgpr_64", i64, uniform=True)
"""The scalar registers that the epilogue leaves alone."""
_STACK_ALIGN = 16
_LARGEST_BYVAL = 4096


class CallSite(NamedTuple):
    call: ir.Call
    layout: Layout
    is_tail: bool


class Calls(Control):
    _tail_call: ir.Call | None = None
    has_calls = has_tail_calls = False

    def _stack_top(self) -> Term:
        pointer = self.plan.given(self.plan.read(_STACK_POINTER), i32)
        return BASE(pointer) if self.chip.has_flat_scratch else LANE_ADDRESS(pointer)

    def set_stack_top(self, address: Term) -> None:
        pointer = address if self.chip.has_flat_scratch else address * self.chip.wave
        self.plan.line(Copy((_STACK_POINTER,), (self.plan.need(pointer, S32),)))

    def allocate(self, call: ir.Call) -> None:
        """All lanes share the stack pointer."""
        (size,), (result,) = call.arguments[0], call.results
        if not self.is_uniform(size) or result.type is not i32:
            raise Unsupported("an `alloca` whose size differs between lanes")
        align, start = call.state and call.state.align or 1, self._stack_top()
        if align > _STACK_ALIGN:
            start = start + align - 1 & -align
        start = self.hold(result, start)
        self.bind(result, start)
        self.set_stack_top(start + (self.value(size) + _STACK_ALIGN - 1 & -_STACK_ALIGN))
        self.code.slots.append(ir.Slot(-1, align))

    def save_stack(self, call: ir.Call) -> None:
        self.bind(call.results[0], self.hold(call.results[0], self._stack_top()))

    def _is_tail(self, call: ir.Call, layout: Layout) -> bool:
        """Only a call that needs no frame, and whose results are already where ours must be."""
        later = self.source.body[self.source.body.index(call) + 1 :]
        end, own = self.source.terminator, self.function.signature
        return (
            call.tail in ("tail", "musttail")
            and self.layout.kind == "function"
            and self.is_uniform(call.callee)
            and not (layout.stack_bytes or layout.result_pointer)
            and all(isinstance(statement, ir.Define) for statement in later)
            and end.opcode == "ret"
            and (
                not end.operands
                or end.operands == call.results
                and layout.results == self.layout.results
            )
            and not any("byval" in parameter.attributes for parameter in own.parameters)
        )

    def call_function(self, call: ir.Call) -> None:
        if self.layout.kind == "shader":
            raise Unsupported("a call from a shader")
        layout = convention.of_function(self.chip, call.signature)
        if self._is_tail(call, layout):
            self._tail_call = call
        elif call.tail == "musttail":
            raise Unsupported("a `musttail` call that needs the stack")
        else:
            self._call(call, layout)

    def leave(self, values: Sequence[Term]) -> None:
        call, self._tail_call = self._tail_call, None
        if call is None:
            return super().leave(values)
        layout = convention.of_function(self.chip, call.signature)
        registers = self._in_registers(call, layout)
        callee = self.plan.need(self.value(call.callee), S64)
        self.plan.line(Copy((address := Register(_NOT_SAVED),), (callee,)))
        operands, self.has_tail_calls = (address, *self._copied(registers)), True
        syntax, detail = f"{{0}}, {self._callee(call)}, 0, csr_amdgpu", CallSite(call, layout, True)
        return self.plan.line(
            Return((), operands, opcode="SI_TCRETURN", syntax=syntax, detail=detail)
        )

    def _callee(self, call: ir.Call) -> str:
        symbol = call.callee.data
        is_direct = isinstance(symbol, ir.Symbol) and symbol.is_function
        return call.name.replace("{", "{{").replace("}", "}}") if is_direct else "0"

    def _inputs_for(self, call: ir.Call) -> Iterator[tuple[Physical, Term]]:
        wanted = self.surroundings.inputs_of(call.name)
        for name, place in INPUTS.items():
            is_given = (
                name in self.layout.inputs or self.layout.kind == "kernel" and "implicit" in name
            )
            if name in wanted and name not in ITEM_IDS and is_given:
                yield Physical(place.register, place.bank), self.input(name)
        ids = [name for name in ITEM_IDS if name in wanted]
        given = [name for name in ids if name in self.layout.inputs]
        if given and (self.layout.kind == "function" or self.chip.is_rdna):
            yield Physical(INPUTS[ids[0]].register, V32), self.input_register(given[0])
        elif ids:
            packed = const(0, i32)
            for name in ids:
                packed |= self.input(name) << INPUTS[name].shift
            yield Physical(INPUTS[ids[0]].register, V32), packed

    def _parts(self, call: ir.Call, layout: Layout) -> Iterator[tuple[Place, Term]]:
        for terms, parameter, members in zip(
            call.arguments, call.signature.parameters, layout.arguments, strict=True
        ):
            for term, passing in zip(terms, members, strict=True):
                if "byval" in parameter.attributes:
                    yield from self._pointee(self.value(term), parameter, passing)
                else:
                    yield from zip(passing.places, self.pack(term, passing), strict=True)

    def _pointee(
        self, pointer: Term, parameter: ir.Parameter, passing: Passing
    ) -> Iterator[tuple[Place, Term]]:
        if parameter.size > _LARGEST_BYVAL:
            raise Unsupported(f"a `byval` argument past the limit of {_LARGEST_BYVAL} bytes")
        whole = parameter.size & -4
        for offset in (*range(0, whole, 4), *range(whole, parameter.size)):
            t = i32 if offset < whole else i8
            state = self.plan.state(PRIVATE, ir.State(0, aligned(offset, parameter.align, t.bytes)))
            yield (
                Place(t, offset=passing.places[0].offset + offset),
                LOAD(state, BASE(pointer) + offset, t),
            )

    def _in_registers(self, call: ir.Call, layout: Layout) -> dict[Physical, Register]:
        """Store the arguments that go on the stack, and compute the others."""
        given, parts = dict(self._inputs_for(call)), list(self._parts(call, layout))
        given |= {Physical(p.register, p.bank): x for p, x in parts if p.register and p.bank}
        top = self._stack_top() if layout.stack_bytes else None
        for place, part in parts:
            if top is not None and not place.register and not isinstance(part.data, ir.Undefined):
                self.store_on_stack(top + place.offset, part)
        return {physical: self.plan.need(term, physical.bank) for physical, term in given.items()}

    def _copied(self, registers: dict[Physical, Register]) -> tuple[Value, ...]:
        for physical, register in registers.items():
            self.plan.line(Copy((physical,), (register,)))
        return tuple(registers)

    def _call(self, call: ir.Call, layout: Layout) -> None:
        self.has_calls, result = True, call.signature.result
        self.plan.line(Pseudo(opcode="ADJCALLSTACKUP", syntax=f"0, 0, {_ADJUSTS}"))
        registers = self._in_registers(call, layout)
        slot = ir.Slot(result.size, max(result.align, 4), name="results")
        if layout.result_pointer:
            physical = Physical(str(layout.result_pointer.register), V32)
            registers[physical] = self.plan.need(self.address(slot, i32), V32)
        self.plan.barrier()
        if self.is_uniform(call.callee):
            callee = self.plan.need(self.value(call.callee), S64)
            results = self._jump_and_link(call, layout, callee, registers)
        else:
            results = self._call_each_target(call, layout, registers)
        self.plan.line(
            Pseudo(opcode="ADJCALLSTACKDOWN", syntax=f"0, {layout.stack_bytes}, {_ADJUSTS}")
        )
        if layout.result_pointer:
            for term, offset in zip(call.results, result.offsets, strict=True):
                state = self.plan.state(PRIVATE, ir.State(0, aligned(offset, 4, term.type.bytes)))
                if term.type.bits % 8:
                    raise Unsupported(f"a result of type {term.type} in memory")
                self.bind(term, LOAD(state, self.address(slot, i32) + offset, term.type))
            return
        held = iter(results)
        for term, passing in zip(call.results, layout.results, strict=True):
            sent = passing.pack(self.plan.given(Register(V32), passing.type))
            parts = [self.plan.given(next(held), x.type, self.plan.facts(x)) for x in sent]
            self.bind(term, passing.unpack(parts))

    def _jump_and_link(
        self, call: ir.Call, layout: Layout, callee: Register, registers: dict[Physical, Register]
    ) -> list[Register]:
        results = tuple(Physical(str(p.register), V32) for x in layout.results for p in x.places)
        buffer = f", implicit {STACK_BUFFER}" * (not self.chip.has_flat_scratch)
        operands = (callee, *self._copied(registers))
        line = Pseudo(
            results, operands, opcode="$sgpr30_sgpr31 = SI_CALL",
            detail=CallSite(call, layout, False),
            syntax=f"{{0}}, {self._callee(call)}, csr_amdgpu{buffer}",
        )  # fmt: skip
        self.plan.line(line)
        return [self.plan.read(physical) for physical in results]

    def _call_each_target(
        self, call: ir.Call, layout: Layout, registers: dict[Physical, Register]
    ) -> list[Register]:
        """Each turn calls the first lane's target, with all the lanes that have the same."""
        wave, active, saved = (
            self.chip.wave,
            self.chip.exec,
            scalar_bank(words(self.chip.wave // 32)),
        )
        pointer = self.value(call.callee)
        halves = [self.plan.need(half, V32) for half in (pointer.lo, pointer.hi)]
        everyone = self.emit(saved, f"S_MOV_B{wave}", active)
        turn, after = MachineBlock("each target"), MachineBlock("called")
        self.plan.line(Jump(target=turn))
        self.start(turn)
        low, high = (self.held(half, i32) for half in halves)
        first = BUILD_PAIR(self.first_lane(low), self.first_lane(high))
        callee, same = (
            self.plan.need(first, S64),
            self.plan.need(first.eq(BUILD_PAIR(low, high)), self.mask),
        )
        syntax = "{0}, implicit-def $exec, implicit-def $scc, implicit $exec"
        waiting = self.emit(saved, f"S_AND_SAVEEXEC_B{wave}", syntax, same)
        self.plan.line(Jump(target=(body := MachineBlock("one target"))))
        self.start(body)
        results = self._jump_and_link(call, layout, callee, registers)
        opcode, syntax = f"{active} = S_XOR_B{wave}_term", f"{active}, {{0}}, implicit-def $scc"
        self.plan.line(Pseudo((), (waiting,), opcode=opcode, syntax=syntax, detail=opcode))
        self.plan.line(
            Pseudo(target=turn, opcode="SI_WATERFALL_LOOP", syntax="{target}, implicit $exec")
        )
        self.plan.line(Jump(target=after))
        self.start(after)
        self.plan.line(Copy((Physical(active, saved),), (everyone,)))
        return results
