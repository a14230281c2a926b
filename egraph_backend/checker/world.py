"""One run's inputs, which the source and the machine code share.

Both are interpreted on circuits. In a proof the inputs are variables and a run follows one path; in
a test they are constants, and every gate folds.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import Any

from ..ir.evaluate import evaluator
from ..ir.function import Slot, Statement
from ..ir.operation import Operator
from ..ir.term import Term, var
from ..ir.types import Kind, Type, i8, integer
from ..smt.decide import GLANCE, relevant, satisfy
from ..smt.expand import Contents, Expander, Policy, Value
from ..smt.gates import Gate
from ..smt.samples import draw, draw_float

STACK_BITS = 24
"""The stack is one region of this many address bits, which no other object shares."""
ARGUMENTS, AREA = "kernel arguments", 1 << 16
"""The key of the slot that holds them, and the size of such a slot of the convention."""


class Skip(Exception):
    """The function holds something that has no meaning here."""


class Undefined(Exception):
    """The source has undefined behaviour on this path."""


class TooLong(Exception):
    """This run cannot be finished: it loops too long, or a proof needs a value to be constant."""


class Wrong(Exception):
    """The machine code breaks a rule of the machine."""


class World(Expander):
    """All inputs at once, along the path that begins with `decisions`."""

    steps = 4000
    """How many statements or lines may run."""
    gates = 40_000
    follows_lengths = True
    """Whether a block move of unknown length ends the run. Otherwise it counts as a call."""
    orders_effects = False
    """Whether accesses to memory are held to their side of a barrier or a fence."""
    knows_alignment = False
    """Whether a misaligned access counts even if the preparation may have raised an alignment.
    A proof may fail for that, but a test must not call the code wrong."""
    scope = ""
    """What sets the results of this run's calls apart from those of others."""

    def __init__(self, decisions: Sequence[bool] = ()) -> None:
        super().__init__()
        self.inputs: dict[str, Gate] = {}
        self.path = self.defined = self.circuit.true
        self.decisions, self._made = list(decisions), 0
        self.others: list[list[bool]] = []
        """The paths that branch off this one."""
        self.slots: dict[Any, int] = {}
        self.notes: dict[Any, Any] = {}
        """What the source's run leaves for the machine's."""
        self.analyses: dict[Any, Any] = {}
        """What a simulator has found out about the whole function."""
        self.fixed: dict[int, Gate] = {}
        """Bytes that nothing writes, by address, such as a kernel's arguments."""
        self.saved: dict[int, Gate] = {}
        """What the code has stored at such addresses. It must put some of those bytes there."""
        self.definitions: dict[Term, Statement] = {}
        """A no-op such as a pointer cast names a term again, which does not compute it again."""
        self._contents: dict[str, Contents] = {}
        self._decided: dict[Gate, bool] = {}
        self._top = 0

    def input(self, name: str, t: Type, *, is_pointer: bool = False) -> Gate:
        if name not in self.inputs:
            self.inputs[name] = self.fresh(name, t)
        return self.inputs[name]

    def aligned(self, name: str, width: int, align: int) -> Gate:
        """An address that is a multiple of `align`."""
        address = self.input(name, integer(width), is_pointer=True)
        return self.circuit.gate("and", address, self.circuit.const(-align, width))

    def routine(self, name: str) -> Gate:
        """What stands for the callee of a known function that is compared as a call."""
        return self.aligned(f"@{name}", 64, 1)

    def junk(self, width: int) -> Gate:
        value: Gate = self.fresh("junk", integer(width))
        return value

    def settled(self, value: Gate, t: Type, *, in_source: bool = False) -> Gate:
        """A result as it is to be kept."""
        return value

    def unwritten(self, memory: str, address: Gate) -> Gate:
        if address.value in self.fixed:
            return self.fixed[address.data]
        return self.initial(memory, address)

    def saves(self, address: Gate, byte: Gate) -> bool:
        """Note a store to a fixed byte, and say whether it is one."""
        if address.value in self.fixed:
            self.saved[address.data] = byte
        return address.value in self.fixed

    def initial(self, memory: str, address: Gate) -> Gate:
        return self.read(self._contents.setdefault(memory, Contents(memory)), address)

    def cells(self) -> list[tuple[str, Gate, Gate]]:
        """The memory, address and value of each byte that was read before it was written."""
        return [(n, *cell) for n, memory in self._contents.items() for cell in memory.reads.items()]

    def expect(self, memory: str, address: Gate, t: Type, *, big_endian: bool) -> None:
        """A hint that the source is about to load this type."""

    def stack_base(self, width: int) -> int:
        """Low enough that a stack pointer may count the bytes of 64 lanes."""
        return 3 << STACK_BITS if width <= 32 else 0x7D << width - 8

    def slot(self, key: Any, slot: Slot, width: int) -> Gate:
        """Each object has a fixed address, aligned no more than it asks for."""
        if key not in self.slots:
            self.slots[key] = (self._top + 64) // slot.align + 1 | 1
            self.slots[key] *= slot.align
            self._top = self.slots[key] + slot.size
            if self._top >> STACK_BITS:
                raise Skip(f"more than {1 << STACK_BITS} bytes of stack")
        return self.circuit.const(self.stack_base(width) + self.slots[key], width)

    def on_stack(self, address: Gate) -> Gate:
        c, width = self.circuit, address.width
        high = c.slice(address, STACK_BITS, width - STACK_BITS)
        return c.equals(high, self.stack_base(width) >> STACK_BITS)

    def assume(self, bit: Gate) -> None:
        """Where this does not hold, the source has undefined behaviour."""
        self.defined = self.circuit.gate("and", self.defined, bit)
        if self.defined.value == 0:
            raise Undefined

    def decide(self, bit: Gate) -> bool:
        c = self.circuit
        if bit.value is not None:
            return bool(bit.value)
        if bit not in self._decided:
            if self._made == len(self.decisions):
                possible = [way for way in (True, False) if self._may(bit, way)] or [True]
                self.others += [[*self.decisions, way] for way in possible[1:]]
                self.decisions.append(possible[0])
            way, self._made = self.decisions[self._made], self._made + 1
            self._decided |= {bit: way, c.invert(bit): not way}
            self.path = c.gate("and", self.path, bit if way else c.invert(bit))
        return self._decided[bit]

    def _may(self, bit: Gate, way: bool) -> bool:
        c = self.circuit
        bit = bit if way else c.invert(bit)
        given = relevant(c, c.all([self.path, self.defined]), bit)
        return given is c.true and not bit.args or satisfy(c, given, bit, GLANCE) is not False

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0 or len(self.circuit) > self.gates:
            raise TooLong

    def number(self, gate: Gate, most: int) -> int:
        """A count that the run must know."""
        if gate.value is None or gate.value > most:
            raise TooLong
        return gate.value

    def compute(self, build: Any, *operands: tuple[Gate, Type]) -> list[Gate]:
        """The terms that `build` makes of these values."""
        values: dict[Term, Value] = {var("x", t): gate for gate, t in operands}
        made = build(*values)
        return [self.term(term, values) for term in ([made] if isinstance(made, Term) else made)]


class Trial(World):
    """One drawn input. Every third is tame: small and aligned, so that loops end and loads fit."""

    steps = 6000
    gates = 10_000_000

    def __init__(self, seed: int, constants: Sequence[int] = ()) -> None:
        super().__init__()
        self._random, self._is_tame = Random(seed), seed % 3 == 0
        self._related = list(constants)
        self._pointers: list[int] = []
        self.bytes: dict[tuple[str, int | None], int] = {}

    def _lane(self, t: Type) -> int:
        random = self._random
        if t.kind is Kind.FLOAT:
            return draw_float(random, t.width)
        if self._is_tame:
            return random.randrange(6) * random.choice((1, 1, 16)) & t.element.mask
        value = draw(random, t.width, self._related)
        self._related.append(value)
        return value & -16 if t.width == 64 and random.random() < 0.2 else value

    def _bits(self, t: Type) -> int:
        return sum(self._lane(t) << i * t.width for i in range(t.lanes or 1))

    def fresh(self, name: str, t: Type) -> Value:
        return self.circuit.const(self._random.getrandbits(t.bits), t.bits)

    def input(self, name: str, t: Type, *, is_pointer: bool = False) -> Gate:
        if name not in self.inputs:
            value = self._pointer(t.width) if is_pointer and not t.lanes else self._bits(t)
            self.inputs[name] = self.circuit.const(value, t.bits)
        return self.inputs[name]

    def _pointer(self, width: int) -> int:
        random = self._random
        if self._pointers and random.random() < 0.25:
            return random.choice(self._pointers) + random.choice((0, 0, 0, 4, 16, 64, -64))
        self._pointers.append(random.getrandbits(width - 2) & -256)
        return self._pointers[-1]

    def initial(self, memory: str, address: Gate) -> Gate:
        if (memory, address.value) not in self.bytes:
            is_zero = self._random.random() < 0.1  # Strings end.
            self.bytes[memory, address.value] = 0 if is_zero else self._lane(i8)
        return self.circuit.const(self.bytes[memory, address.value], 8)

    def cells(self) -> list[tuple[str, Gate, Gate]]:
        const = self.circuit.const
        return [(n, const(at or 0, 64), const(byte, 8)) for (n, at), byte in self.bytes.items()]

    def expect(self, memory: str, address: Gate, t: Type, *, big_endian: bool) -> None:
        if (memory, address.value) not in self.bytes and t.width % 8 == 0:
            lanes = (self._lane(t).to_bytes(t.width // 8) for _ in range(t.lanes or 1))
            data = b"".join(lane if big_endian else lane[::-1] for lane in lanes)
            for at, byte in enumerate(data, address.data):
                self.bytes.setdefault((memory, at), byte)

    def apply(
        self, op: Operator, args: Sequence[Value], *, policy: Policy = "any", written: bool = False
    ) -> Value:
        if op.operands[0].is_memory or op.type.is_memory or op.is_open:
            return super().apply(op, args, policy=policy, written=written)
        return self.circuit.const(evaluator(op)(*[a.value for a in args]), op.type.bits)
