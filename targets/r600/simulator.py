"""What `egsel check` must know of R600: where a kernel's inputs are, and its exports."""

from collections.abc import Sequence

from egraph_backend.checker.machine import Machine
from egraph_backend.checker.memory import Memory
from egraph_backend.checker.poison import Datum, exact
from egraph_backend.checker.source import Source
from egraph_backend.frontend.llvm.module import Module
from egraph_backend.ir import function as ir
from egraph_backend.ir.types import Type, i32
from egraph_backend.machine import Target, code
from egraph_backend.machine.convention import Place
from egraph_backend.smt.expand import Value
from egraph_backend.smt.gates import Gate

from .abi.lowering import IDS, ITEM_BITS, Layout
from .dialect import ARGUMENTS, EXPORTS, PRIVATE
from .nodes import EXPORT
from .passes.prepare import prepare
from .registers import GPR, v4f32


class Simulator(Machine):
    stack, word = PRIVATE, 32
    is_structured, keeps_accesses = True, False

    @classmethod
    def reshaped(cls, module: Module, target: Target) -> Module:
        return prepare(module, structured=False)

    def is_shared(self, space: int) -> bool:
        return space != PRIVATE.space

    def unit(self, space: int) -> int | None:
        return None if space == ARGUMENTS.space else 4

    def address(self, place: ir.Symbol | ir.Slot, width: int) -> Gate:
        layout = self.function.placement
        assert isinstance(layout, Layout)
        if place.name in layout.addresses:
            return self.circuit.const(layout.addresses[place.name], width)
        return super().address(place, width)

    def _id(self, register: str) -> Gate:
        value, c = self.world.input(register, i32), self.circuit
        is_item = register.startswith("$t0")
        return c.gate("and", value, c.const((1 << ITEM_BITS) - 1, 32)) if is_item else value

    def enter(self) -> None:
        self.world.notes["uncounted"] = True  # A part of a word is accessed with the whole.
        for register in IDS.values():
            self.put(code.Physical(register, GPR), {0: self._id(register)})
        super().enter()

    def put_place(self, place: Place, values: dict[int, Gate], area: Gate | None = None) -> None:
        if place.register:
            super().put_place(place, values, area)
            return
        for i in range(place.type.bytes):
            self._arguments[place.offset + i] = self.circuit.slice(values[0], 8 * i, 8)

    @property
    def _arguments(self) -> dict[int | None, Gate]:
        """The bytes of the arguments, by address. They are the same at every cut point."""
        given: dict[int | None, Gate] = self.world.analyses.setdefault(ARGUMENTS, {})
        return given

    def get(self, operand: code.Value, t: Type | None = None, lane: int = 0) -> Value:
        value = super().get(operand, t, lane)
        if t is not ARGUMENTS:
            return value
        given = self._arguments
        return Memory(self.world, "", lambda _, at: given.get(at.value) or value.read(at)).view()

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        if name in IDS:
            return [exact(self.world, self._id(IDS[name]))]
        if name == "r600.store.swizzle":
            vector, index, kind = arguments
            place = self.circuit.const(kind.bits.data << 8 | index.bits.data, 32)
            for spaces, value in ((source.memory, vector.bits), (source.loose, vector.loose)):
                memory = spaces[EXPORTS.space]
                memory.commit(
                    self.world.apply(
                        EXPORT.at((EXPORTS, i32, v4f32)), [memory.view(), place, value]
                    )
                )
            return ()
        return source.effect("barrier") if name == "r600.group.barrier" else None

    def pseudo(self, instr: code.Pseudo) -> bool:
        if instr.opcode != "GROUP_BARRIER":
            return super().pseudo(instr)
        self.effect("barrier")
        return False
