"""What both simulators of GCN share: what a wave is given, its calls and its other effects."""

from collections.abc import Sequence

from egraph_backend.checker.convention import Convention
from egraph_backend.checker.machine import Machine
from egraph_backend.checker.poison import Datum, exact
from egraph_backend.checker.source import Source
from egraph_backend.checker.world import AREA, ARGUMENTS, Skip, World, Wrong
from egraph_backend.ir import function as ir
from egraph_backend.ir.types import Type, i64, integer
from egraph_backend.machine import Target, code
from egraph_backend.machine.calls import CallSite
from egraph_backend.smt.expand import Value
from egraph_backend.smt.gates import Gate

from ..abi.convention import Layout
from ..abi.inputs import IMPLICIT, INPUTS, ITEM_IDS, KERNARG
from ..features import CHIPS
from ..instructions.operands import S32
from ..types import CONSTANT, FLAT, GLOBAL, PRIVATE
from . import effects
from .banks import is_mask

_VECTORS = [f"vgpr{i}" for i in range(31)]
_STACK_POINTER = code.Physical("$sgpr32", S32)


def _passes_by_value(signature: ir.Signature) -> bool:
    return any("byval" in parameter.attributes for parameter in signature.parameters)


def kernel_offsets(signature: ir.Signature) -> list[int]:
    """Under HSA the arguments lie as the members of a structure would."""
    found, end = [], 0
    for parameter in signature.parameters:
        start = end + -end % parameter.align
        found += [start + offset for offset in parameter.offsets[: len(parameter.types)]]
        end = start + parameter.size
    return found


class GcnMachine(Machine):
    stack, word = PRIVATE, 32
    keeps_accesses = False
    convention = Convention(
        integers=_VECTORS,
        integer_results=_VECTORS,
        word=32,
        extends_to=32,
        floats_fall_back=True,
        has_stack=False,
    )

    def __init__(
        self, world: World, function: code.MachineFunction, source: ir.Function, target: Target
    ) -> None:
        super().__init__(world, function, source, target)
        assert isinstance(function.placement, Layout)
        self.layout = function.placement
        self.chip = CHIPS[target.name]
        if _passes_by_value(source.signature):
            raise Skip("`byval` has no meaning in the checker")
        if self.layout.kind == "kernel":
            self._fill_segment()

    # What a wave is given.

    def space(self, space: int) -> int:
        return FLAT.space if space in (GLOBAL.space, CONSTANT.space) else space

    def is_shared(self, space: int) -> bool:
        return space != PRIVATE.space

    def unit(self, space: int) -> int | None:
        """The scalar unit loads whole words."""
        return 4

    def is_uniform(self, parameter: ir.Parameter) -> bool:
        return self.layout.kind == "kernel" or "inreg" in parameter.attributes

    def address(self, place: ir.Symbol | ir.Slot, width: int) -> Gate:
        if isinstance(place, ir.Symbol) and place.name in self.layout.locals:
            return self.circuit.const(self.layout.locals[place.name], width)
        return super().address(place, width)

    def _segment(self, offset: int = 0) -> Gate:
        start = self.world.slot(ARGUMENTS, ir.Slot(AREA, 16), 64)
        return self.circuit.const(start.data + offset, 64)

    def argument(self, index: int, member: int, lane: int) -> Gate:
        if "byref" in self.source.signature.parameters[index].attributes and self.readable:
            return self._segment(self.layout.arguments[index][0].places[0].offset)
        return super().argument(index, member, lane)

    def _fill_segment(self) -> None:
        c, start = self.circuit, self._segment().data
        self.readable.append(range(start, start + AREA))
        if self.world.fixed:
            return
        parameters = self.source.signature.parameters
        for index, members in enumerate(self.layout.arguments):
            for member, passing in enumerate(members):
                if "byref" not in parameters[index].attributes:
                    value = c.resize(self.argument(index, member, 0), 8 * passing.type.bytes)
                    for i in range(passing.type.bytes):
                        at = start + passing.places[0].offset + i
                        self.world.fixed[at] = c.slice(value, 8 * i, 8)

    def _given(self, name: str, lane: int) -> Gate:
        c, world = self.circuit, self.world
        if name == KERNARG:
            return self._segment()
        if name == IMPLICIT and self.layout.kind == "kernel":
            return self._segment(-(-self.layout.stack_bytes // 8) * 8)
        if name in ITEM_IDS:
            limit = self.layout.limits[ITEM_IDS.index(name)]
            bits = integer(max((limit - 1).bit_length(), 1))
            value = c.resize(world.input(f"{name} in lane {lane}", bits), 32)
            return c.gate("ite", c.gate("ult", value, c.const(limit, 32)), value, c.const(0, 32))
        if name.endswith(".ptr"):
            return world.aligned(name, 64, 8)
        return world.input(name, integer(INPUTS[name].bits))

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        if (given := name.removeprefix("amdgcn.")) in (*INPUTS, KERNARG):
            return [exact(self.world, self._given(given, source.lane))]
        if name == "amdgcn.s.waitcnt":
            return ()
        return effects.in_source(self.chip, name, call, arguments, source)

    def enter(self) -> None:
        c = self.circuit
        registers = {code.Physical(i.register, i.bank): None for i in self.layout.inputs.values()}
        for register in registers:
            width, values = register.bank.type.bits, {}
            for lane in self.active:
                values[lane] = c.const(0, width)
                for name, given in self.layout.inputs.items():
                    if given.register == register.name and name in (*INPUTS, KERNARG):
                        value = c.resize(self._given(name, lane), width)
                        value = c.gate("shl", value, c.const(given.shift, width))
                        values[lane] = c.gate("or", values[lane], value)
            self.put(register, values)
        self._set_stack_pointer()
        if self.layout.result_pointer:
            self.put_place(
                self.layout.result_pointer, dict.fromkeys(self.active, self.area("results"))
            )
        if self.layout.kind != "kernel":
            super().enter()
        elif "amdhsa" in self.source.module.triple:
            places = [p.places[0].offset for members in self.layout.arguments for p in members]
            if places != kernel_offsets(self.source.signature):
                raise Wrong("an argument of the kernel is not where the runtime puts it")

    def _set_stack_pointer(self) -> None:
        """Without flat scratch it counts the bytes of all 64 lanes."""
        start = self.area("outgoing").data
        self.put(_STACK_POINTER, {0: self.circuit.const(start * self._stack_scale, 32)})

    def forget_physical(self) -> None:
        super().forget_physical()
        self._set_stack_pointer()

    @property
    def _stack_scale(self) -> int:
        return 1 if self.chip.has_flat_scratch else self.chip.wave

    def leave(self) -> None:
        if not self.layout.result_pointer:
            return super().leave()
        c, result, area = self.circuit, self.source.signature.result, self.area("results")
        for lane in range(self.lanes):
            values = [
                c.slice(self.load(self.offset(area, at), integer(8 * t.bytes), lane), 0, t.bits)
                for at, t in zip(result.offsets, result.types, strict=True)
            ]
            self.observe("return", [(value, c.true) for value in values], lane)
        return None

    def _call(self, instr: code.Pseudo, site: CallSite) -> None:
        layout, result, area = site.layout, site.call.signature.result, self.area("outgoing")
        if _passes_by_value(site.call.signature):
            raise Skip("`byval` has no meaning in the checker")
        self.hold_to_convention(site.call.signature, layout)
        values = {}
        for lane in self.active:
            arguments = [
                self.receive(p, lane, area) for members in layout.arguments for p in members
            ]
            pointer = layout.result_pointer and self.get_place(layout.result_pointer, lane, area)
            callee = self.get(instr.operands[0], i64, lane)
            values[lane] = self.called(site.call, callee, arguments, lane)
            for at, t, value in zip(result.offsets, result.types, values[lane], strict=False):
                if pointer:
                    whole = self.circuit.resize(value, 8 * t.bytes)
                    self.store(self.offset(pointer, at), whole, integer(whole.width), lane)
        self.forget_physical()
        for i, passing in enumerate(layout.results):
            self.send(passing, {lane: each[i] for lane, each in values.items()})

    # Instructions.

    def get(self, operand: code.Value, t: Type | None = None, lane: int = 0) -> Value:
        if isinstance(operand, code.Physical) and operand.name.startswith("$exec"):
            if not is_mask(operand.bank):
                raise Skip("EXEC as a number has no meaning in the checker")
            return self.circuit.const(lane in self.active, 1)
        return super().get(operand, t, lane)

    def pseudo(self, instr: code.Pseudo) -> bool:
        if isinstance(instr.detail, CallSite):
            self._call(instr, instr.detail)
        elif not effects.in_code(self.chip, instr, self) and instr.detail is not None:
            raise Skip(f"{instr.detail} has no meaning in the checker")
        if isinstance(instr, code.Return):
            self.leave()
        return False
