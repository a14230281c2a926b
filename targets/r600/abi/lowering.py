"""Kernels, shaders and plain functions, and the places of their local and private memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.llvm.intrinsics import base_name
from egraph_backend.ir import floats
from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis import known
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, f32, f64, i32, integer
from egraph_backend.machine import Bank, Lowering
from egraph_backend.machine.code import Physical, Pseudo, Return
from egraph_backend.machine.convention import Passing, Place, Placement, extension

from ...amd.nodes import FRACT
from ..dialect import ARGUMENTS, CONSTANT, EXPORTS, FIRST_ARGUMENT, GLOBAL, LOCAL, PRIVATE, TEXTURES
from ..instructions.vectors import SETTINGS
from ..nodes import CONST_DATA_PTR, EXPORT, SAMPLE, TRIG
from ..registers import GPR, QUAD

IDS = {
    f"{name}.{axis}": f"$t{number}_{axis}"
    for number, names in enumerate(
        (("r600.read.tidig", "amdgcn.workitem.id"), ("r600.read.tgid", "amdgcn.workgroup.id"))
    )
    for name in names
    for axis in "xyz"
}
"""The register in which a kernel finds each of its ids."""
ITEM_BITS = 10
_KERNELS = ("amdgpu_kernel", "spir_kernel")
_FIRST_SLOT = 8
"""LLVM keeps two registers below private memory."""
_LIMITS = {PRIVATE.space: 4 * 112, LOCAL.space: 32 * 1024}
_ROUGH = frozenset(("afn", "fast"))


@dataclass
class Layout(Placement):
    addresses: dict[str, int] = field(default_factory=dict)
    """Of each `alloca` and local variable, by name."""


def _words(t: Type) -> int:
    return (t.lanes or 1) * -(-t.width // 32)


def _in_registers(parameter: ir.Parameter, numbers: Iterator[int]) -> list[Passing]:
    """A shader's vectors take whole registers, and all else a word at a time."""

    def places(t: Type) -> tuple[Place, ...]:
        if t.lanes == 4 and t.width == 32:
            return (Place(t, QUAD, f"$t{next(numbers)}_xyzw"),)
        return tuple(Place(i32, GPR, f"$t{next(numbers)}_x") for _ in range(_words(t)))

    return [Passing(t, places(t), extension(parameter)) for t in parameter.types]


class R600Lowering(Lowering):
    _tops: dict[int, int]

    def convention(self, signature: ir.Signature) -> Layout:
        layout, numbers, offset = Layout(), count(), 0
        self._tops = {PRIVATE.space: _FIRST_SLOT, LOCAL.space: 0}
        every = (*signature.parameters, signature.result)
        if (
            sum(_words(t) for parameter in every for t in parameter.types) > 120
            and signature.convention not in _KERNELS
        ):
            raise Unsupported("more arguments than there are registers")
        for parameter in signature.parameters:
            if parameter.attributes & {"byval", "byref"}:
                raise Unsupported("an argument passed in memory")
            if signature.convention not in _KERNELS:
                layout.arguments.append(_in_registers(parameter, numbers))
                continue
            offset += -offset % parameter.align
            members = zip(parameter.types, parameter.offsets, strict=True)
            start = FIRST_ARGUMENT + offset
            layout.arguments.append(
                [Passing(t, (Place(_stored(t), offset=start + at),)) for t, at in members]
            )
            offset += parameter.size
        layout.results = _in_registers(signature.result, count())
        self._layout = layout
        return layout

    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        t = term.type
        if term.op.operation is LOAD and t.lanes == 4 and t.width == 32:
            return [(t, QUAD)]
        return [(i32, GPR)] * _words(t)

    def stack_state(self) -> Type:
        return PRIVATE

    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        return Return((), operands, opcode="RETURN")

    def rebuilds(self, term: Term) -> bool:
        """Reading a kernel's argument again costs nothing."""
        return term in self._arguments

    @cached_property
    def _arguments(self) -> dict[Term, Passing]:
        pairs = zip(self.function.arguments, self._layout.arguments, strict=True)
        every = (pair for terms, members in pairs for pair in zip(terms, members, strict=True))
        return {term: passing for term, passing in every if not passing.places[0].register}

    def enter(self) -> None:
        if not self._arguments:
            super().enter()
        self._ids = {}
        for register in (
            dict.fromkeys(IDS.values()) if self.function.signature.convention in _KERNELS else ()
        ):
            self._ids[register] = self.builder.plan.read(Physical(register, GPR))

    def source_leaf(self, term: Term) -> Term:
        if term not in self._arguments:
            return super().source_leaf(term)
        (place,) = self._arguments[term].places
        state = self.builder.plan.state(ARGUMENTS, ir.State(0, invariant=True))
        return self._arguments[term].unpack([LOAD(state, const(place.offset, i32), place.type)])

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        space = place.space if isinstance(place, ir.Symbol) else PRIVATE.space
        if space == CONSTANT.space and getattr(place, "defined", False):
            return CONST_DATA_PTR(super().address(place, t))
        if space not in _LIMITS:
            raise Unsupported(f"the address of {place}")
        if place.name not in self._layout.addresses:
            align = max(place.align, 4)
            start = self._layout.addresses[place.name] = -(-self._tops[space] // align) * align
            self._tops[space] = start + place.size
            if self._tops[space] > _LIMITS[space]:
                raise Unsupported(f"more than {_LIMITS[space]} bytes in address space {space}")
        return const(self._layout.addresses[place.name], t)

    def build(self, term: Term, operands: tuple[Term, ...]) -> Term:
        operation, state = term.op.operation, operands[0].type
        if state is PRIVATE or state is GLOBAL and operation is STORE:
            size = (term.args[-1] if operation is STORE else term).type.bytes
            align = min(operands[0].data.mem_flags.align or 1 << (size - 1).bit_length(), 4)
            operands = (operands[0], operands[1] & -align, *operands[2:])
        if term.type.element is f64 and operation in _ARITHMETIC:
            raise Unsupported(f"{operation} on f64")
        return Term(term.op, operands)

    def intrinsic(self, call: ir.Call) -> bool:
        name, plan = base_name(call.name), self.builder.plan
        arguments = [self.builder.value(term) for argument in call.arguments for term in argument]
        nothing = plan.state(TEXTURES, ir.State(0, invariant=True))
        if name in IDS and IDS[name] in self._ids:
            facts = known.of_range(0, (1 << ITEM_BITS) - 1, i32) if IDS[name][:3] == "$t0" else 0
            self.builder.bind(
                call.results[0], plan.given(self._ids[IDS[name]], i32, facts, name=name)
            )
        elif name == "r600.group.barrier":
            plan.barrier()
            plan.add(Pseudo(opcode="GROUP_BARRIER"))
        elif name == "r600.store.swizzle":
            vector, index, kind = arguments
            plan.store(EXPORT(plan.state(EXPORTS, ir.State(0)), kind << 8 | index, vector))
        elif name == "r600.tex" and all(a.value is not None for a in arguments[1:]):
            settings = int.from_bytes(bytes(a.data & 255 for a in arguments[1:]), "little")
            self.builder.bind(
                call.results[0], SAMPLE(nothing, arguments[0], const(settings, SETTINGS))
            )
        elif name in ("sin", "cos") and call.attributes & _ROUGH and arguments[0].type is f32:
            # The hardware takes turns from -1/2 to 1/2.
            half = floats.fconst(0.5, f32)
            turns = floats.FADD(floats.FMUL(arguments[0], floats.fconst(0.5 / math.pi, f32)), half)
            self.builder.bind(
                call.results[0], TRIG(nothing, floats.FSUB(FRACT(turns), half), name.upper())
            )
        else:
            return False
        return True

    def finish(self) -> None:
        if size := self._tops[PRIVATE.space] - _FIRST_SLOT:
            self.code.slots.append(ir.Slot(size, 4))
        if size := self._tops[LOCAL.space]:
            self.code.attributes["amdgpu-lds-size"] = str(size)


_ARITHMETIC = (floats.FADD, floats.FSUB, floats.FMUL, floats.FDIV, floats.FMA, floats.FSQRT)


def _stored(t: Type) -> Type:
    """An argument as it lies in memory: in whole bytes."""
    return t if t.bits % 8 == 0 else integer(8 * t.bytes)
