"""The registers and the memory of the machine code."""

from __future__ import annotations

from ..ir import function as ir
from ..ir.memory import LOAD, STORE
from ..ir.types import Type, integer
from ..machine import code
from ..machine.target import Target
from ..smt.expand import Value
from ..smt.gates import Gate
from .memory import Memory, Spaces
from .source import Counterpart
from .world import World, Wrong


class RegisterMachine(Counterpart):
    """Each lane has a copy of every register and of memory."""

    def __init__(
        self, world: World, function: code.MachineFunction, source: ir.Function, target: Target
    ) -> None:
        super().__init__(world, function, source, target)
        self.active = list(range(self.lanes))
        """The lanes that run."""
        self.registers: dict[object, list[Gate]] = {}
        self.memory = [Spaces(world, world.unwritten) for _ in self.active]

    def _key(self, register: code.Register | code.Physical) -> object:
        return register.bank.fixed or (
            register.name if isinstance(register, code.Physical) else register
        )

    def get(self, operand: code.Value, t: Type | None = None, lane: int = 0) -> Value:
        """An operand as type `t`, or a register whole."""
        c = self.circuit
        if isinstance(operand, code.Register | code.Physical):
            if self._key(operand) not in self.registers:
                if isinstance(operand, code.Register):
                    raise Wrong(f"a register of {operand.bank} is read before it is written")
                self.clobber(operand)
            return self.fit(self.registers[self._key(operand)][lane], (t or operand.bank.type).bits)
        assert not isinstance(operand, code.Apply)
        t = t or integer(self.stack.width)
        if isinstance(operand, code.Literal):
            return c.const(operand.bits, t.bits)
        if isinstance(operand, ir.State):
            return self.memory[lane][self.space(t.space)].view()
        return self.address(operand, t.width)

    def fit(self, value: Gate, bits: int) -> Gate:
        """The low bits, or the value below arbitrary ones."""
        if bits <= value.width:
            return self.circuit.slice(value, 0, bits)
        return self.circuit.concat([value, self.world.junk(bits - value.width)])

    def put(self, register: code.Register | code.Physical, values: dict[int, Gate]) -> None:
        """Write some lanes. A uniform register takes the first lane's value for all."""
        bits, key = register.bank.type.bits, self._key(register)
        if register.bank.uniform or self.lanes == 1:
            self.registers[key] = [self.fit(next(iter(values.values())), bits)] * self.lanes
            return
        if key not in self.registers:
            self.registers[key] = [self.world.junk(bits)] * self.lanes
        for lane, value in values.items():
            self.registers[key][lane] = self.fit(value, bits)

    def clobber(self, register: code.Register | code.Physical) -> None:
        self.put(register, {i: self.world.junk(register.bank.type.bits) for i in range(self.lanes)})

    def forget_physical(self) -> None:
        """A callee may change any register that is not virtual."""
        self.registers = {k: v for k, v in self.registers.items() if not isinstance(k, str)}

    def stack_memory(self, lane: int) -> Memory:
        return self.memory[lane][self.space(self.stack.space)]

    def load(self, address: Gate, t: Type, lane: int) -> Gate:
        op = LOAD.at((self.stack, integer(address.width)), (t,))
        value: Gate = self.world.apply(op, [self.stack_memory(lane).view(), address])
        return value

    def store(self, address: Gate, value: Gate, t: Type, lane: int) -> None:
        op, memory = STORE.at((self.stack, integer(address.width), t)), self.stack_memory(lane)
        memory.commit(self.world.apply(op, [memory.view(), address, value]))
