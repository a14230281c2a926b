"""Entering, calling and returning."""

from collections.abc import Sequence
from dataclasses import replace

from egraph_backend.ir import function as ir
from egraph_backend.ir.core import TRUNCATE
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term, leaf
from egraph_backend.ir.types import Type, i32, i64, integer
from egraph_backend.ir.vectors import bitcast
from egraph_backend.machine import Lowering
from egraph_backend.machine.code import Copy, Line, Physical, Pseudo, Register, Return, Value
from egraph_backend.machine.convention import Passing, Place, extension

from .convention import SAVE_AREA, Indirect, Layout, layout
from .instructions.operands import ADDRESS, GR64, memory_type
from .steps import CLOBBERS, CallSite, call_sequence, physical

STACK_POINTER = Physical("$r15d", GR64)
STACK_ALIGN = 8
_TWICE = "exposesReturnsTwice: true"


class Calls(Lowering):
    """Its methods take terms of the current plan, unless they say otherwise."""

    def convention(self, signature: ir.Signature) -> Layout:
        return layout(signature)

    def stack_state(self) -> Type:
        return memory_type

    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        return Return((), operands, opcode="Return")

    @property
    def layout(self) -> Layout:
        assert isinstance(self.code.placement, Layout)
        return self.code.placement

    def keep(self, value: Term) -> Term:
        """A source term for a value, so that later blocks can have it too."""
        term = leaf(ir.Named(""), value.type)
        self.bind(term, value)
        return term

    def _state(self, t: Type, align: int, *, invariant: bool = False) -> Term:
        manner = ir.State(0, align if align < t.bytes else None, invariant=invariant)
        return self.plan.state(memory_type, manner)

    def load(self, address: Term, t: Type, align: int = STACK_ALIGN) -> Term:
        if t.bits % 8:
            bits = self.load(address, integer(8 * t.bytes), align).trunc(t.bits)
            return bitcast(bits, t, big_endian=True)
        return LOAD(self._state(t, align), address, t)

    def store(self, address: Term, value: Term, align: int = STACK_ALIGN) -> None:
        t = value.type
        if t.bits % 8:
            value = bitcast(value, integer(t.bits), big_endian=True).zext(8 * t.bytes)
        self.plan.store(STORE(self._state(t, align), address, value))

    def stack_pointer(self) -> Term:
        return self.plan.given(self.plan.read(STACK_POINTER), i64, STACK_ALIGN - 1)

    def base_register(self, address: Term) -> Register:
        """As a base, register 0 stands for no register."""
        register = Register(ADDRESS)
        self.plan.line(Copy((register,), (self.plan.need(address, GR64),)))
        return register

    def temporary(self, size: int, align: int = STACK_ALIGN) -> Term:
        return self.address(ir.Slot(size, align, name="temporary"), i64)

    def _pointer(self, place: Place) -> Term:
        return super().receive(Passing(i64, (place,)), ir.Parameter((i64,)))

    def receive(self, passing: Passing, parameter: ir.Parameter, name: str = "") -> Term:
        if not isinstance(passing, Indirect):
            return super().receive(passing, parameter, name)
        state = self._state(passing.stored, STACK_ALIGN, invariant=True)
        return LOAD(state, self._pointer(passing.places[0]), passing.stored).trunc(passing.type)

    def enter(self) -> None:
        if self.layout.result_pointer:
            self._result_area = self.keep(self._pointer(self.layout.result_pointer))
        super().enter()

    def leave(self, values: Sequence[Term]) -> None:
        if self.layout.result_pointer:
            area, result = self.value(self._result_area), self.function.signature.result
            for offset, term in zip(result.offsets, values, strict=True):
                if not isinstance(term.data, ir.Undefined):
                    self.store(area + offset, self.value(term), _alignment(offset))
            values = ()
        super().leave(values)

    def _place_arguments(self, call: ir.Call, where: Layout, area: Term | None) -> list[Line]:
        """Store what goes to memory, and give the copies that fill the argument registers."""
        parts = [(where.result_pointer, area)] if where.result_pointer and area is not None else []
        for terms, members in zip(call.arguments, where.arguments, strict=True):
            for term, passing in zip(terms, members, strict=True):
                if isinstance(passing, Indirect):
                    copy = self.temporary(passing.stored.bytes)
                    self.store(copy, passing.image(self.value(term)))
                    parts.append((passing.places[0], copy))
                else:
                    parts += zip(passing.places, self.pack(term, passing), strict=True)
        if on_stack := [(place, part) for place, part in parts if not place.register]:
            stack = self.stack_pointer()
            for place, part in on_stack:
                self.store(stack + (SAVE_AREA + place.offset), part)
        return [
            Copy((physical(place),), (self.plan.need(part, place.bank),))
            for place, part in parts
            if place.bank
        ]

    def invoke(self, call: ir.Call) -> None:
        """Make a call of the source, and bind its results."""
        where, result = layout(call.signature), call.signature.result
        if "returns_twice" in call.attributes and _TWICE not in self.code.header:
            self.code.header.append(_TWICE)
        area = self.temporary(result.size) if where.result_pointer else None
        copies = self._place_arguments(call, where, area)
        callee: Value = _direct(call) or self.base_register(self.value(call.callee))
        self.plan.barrier()
        line = Pseudo(
            tuple(physical(place) for passing in where.results for place in passing.places),
            (callee, *(copy.results[0] for copy in copies)),
            opcode="CallBRASL" if _direct(call) else "CallBASR",
            syntax=f"{{0}}, {CLOBBERS}",
            detail=CallSite(call, where, False),
        )
        self.plan.steps += call_sequence(line, copies, where.stack_bytes)
        for term, passing in zip(call.results, where.results, strict=False):
            self.bind(term, self.receive(passing, result))
        for term, offset in zip(call.results, result.offsets, strict=False):
            if area is not None:
                self.bind(term, self.load(area + offset, term.type, _alignment(offset)))

    def can_jump_to(self, call: ir.Call) -> bool:
        """Whether the callee of a call that ends the current block can return in our place."""
        if call.tail not in ("tail", "musttail"):
            return False
        returned, where = _returned(self.source), layout(call.signature)
        if returned is None or self.function.attributes.get("disable-tail-calls") == "true":
            return False
        passings = [passing for members in where.arguments for passing in members]
        # The callee would find our frame gone, and our caller r6 changed.
        needs_us = where.stack_bytes or where.result_pointer or where.integers > 4
        if needs_us or any(isinstance(passing, Indirect) for passing in passings):
            return False
        if all(isinstance(term.data, ir.Undefined) for term in returned):
            return extension(self.function.signature.result) is Term.anyext
        extend = extension(self.function.signature.result)
        if extend is Term.anyext and len(returned) == 1:
            returned = (_untruncated(returned[0]),)
        return returned == call.results and extend in (
            Term.anyext,
            extension(call.signature.result),
        )

    def jump_to(self, call: ir.Call) -> None:
        where = layout(call.signature)
        copies = self._place_arguments(call, where, None)
        arguments = [copy.results[0] for copy in copies]
        callee: Value = _direct(call) or Physical("$r1d", GR64)
        if isinstance(callee, Physical):
            copies.append(Copy((callee,), (self.plan.need(self.value(call.callee), GR64),)))
        self.plan.steps += copies
        opcode, site = "CallJG" if _direct(call) else "CallBR", CallSite(call, where, True)
        syntax = "{0}, csr_systemz_elf"
        self.plan.line(Return((), (callee, *arguments), opcode=opcode, syntax=syntax, detail=site))


def to_library(call: ir.Call, name: str, arguments: Sequence[Term]) -> ir.Call:
    """An intrinsic as a call to the C library, with these source terms."""
    parameters = tuple(
        ir.Parameter((a.type,), frozenset(["signext"] * (a.type is i32))) for a in arguments
    )
    return replace(
        call,
        callee=leaf(ir.Symbol(f"&{name}", is_function=True), i64),
        signature=ir.Signature(parameters, call.signature.result),
        arguments=[(a,) for a in arguments],
    )


def _direct(call: ir.Call) -> ir.Symbol | None:
    symbol = call.callee.data
    return symbol if isinstance(symbol, ir.Symbol) and symbol.is_function else None


def _untruncated(term: Term) -> Term:
    return term.args[0] if term.op.operation is TRUNCATE and not term.type.lanes else term


def _alignment(offset: int) -> int:
    return (offset | STACK_ALIGN) & -(offset | STACK_ALIGN)


def _returned(block: ir.Block) -> tuple[Term, ...] | None:
    """What the function returns, if it does nothing else after this block."""
    last = block.terminator
    if last.opcode == "ret":
        return last.operands
    if len(last.successors) != 1 or (after := last.successors[0]).body:
        return None
    incoming = {phi.result: phi.incoming[block] for phi in after.phis}
    returned = tuple(incoming.get(term, term) for term in after.terminator.operands)
    return returned if after.terminator.opcode == "ret" else None
