"""The interpreter of machine code. A target's `simulator` module subclasses it as `Simulator`."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Sequence
from functools import cache
from typing import ClassVar

from ..frontend.llvm.intrinsics import base_name
from ..frontend.llvm.module import Module
from ..ir import function as ir
from ..ir.memory import LOAD, STORE
from ..ir.term import Term, postorder
from ..ir.types import Type, i1, integer, memory
from ..machine import code
from ..machine.convention import Passing, Place, Placement
from ..machine.instruction import BRANCH, EFFECT, Instruction
from ..machine.target import Target
from ..smt.circuit import Gate
from ..smt.expand import Either, State, Value, Written
from ..verify.effects import Access, Effects, has_effects, may_trap
from . import library
from .convention import Convention
from .memory import Memory, Spaces, View
from .poison import Datum, exact
from .source import Source
from .trace import Event, Marked
from .world import AREA, Skip, TooLong, World, Wrong

_BELOW = 256
"""The bytes before such an area's start that belong to it, as where registers are saved."""


class Machine:
    """Each lane has a copy of every register and of memory."""

    lanes = 1
    word = 64
    """The bits of the widest integer that the code adds at once."""
    stack = memory(64)
    """The type of the memory that holds the stack."""
    is_structured = False
    """Whether the target's preparation adds blocks, and phis that steer control through them."""
    convention: ClassVar[Convention | None] = None
    keeps_accesses = True
    """Whether the target's preparation leaves each load as and where it is."""

    def __init__(
        self, world: World, function: code.MachineFunction, source: ir.Function, target: Target
    ) -> None:
        self.world, self.circuit, self.function = world, world.circuit, function
        self.source, self.target = source, target
        self.active = list(range(self.lanes))
        """The lanes that run."""
        self.registers: dict[object, list[Gate]] = {}
        self.memory = [Spaces(world, world.unwritten) for _ in self.active]
        self.events: list[list[Event]] = [[] for _ in self.active]
        self.readable: list[range] = []
        """Parts of the stack's region that the source may read, though they hold no `alloca`."""
        self._marked: list[list[Marked]] = [[] for _ in self.active]
        self._traps: list[list[tuple[str, Gate]]] = [[] for _ in self.active]

    # What the source shares with the machine code.

    def space(self, space: int) -> int:
        """Address spaces that overlap have one number."""
        return space

    def is_shared(self, space: int) -> bool:
        """Whether another thread or a device may see how a space is accessed."""
        return True

    def unit(self, space: int) -> int | None:
        """The code may read the aligned so many bytes around one that the source reads, or any."""
        return 1

    @classmethod
    def reshaped(cls, module: Module, target: Target) -> Module:
        """A module after the target's preparation, less the part that structures control flow."""
        return module.prepared(target.prepare)

    def constant_loads(self) -> Collection[Term]:
        """The loads of the source whose bytes nothing writes while the function runs."""
        return ()

    def estimates(self, term: Term, flags: frozenset[str]) -> Iterable[Term]:
        """What the flags of a float operation let this target compute in its place."""
        return ()

    def fences(self, verb: str, mem_flags: ir.State) -> tuple[Sequence[str], Sequence[str]]:
        """What the target's mapping of atomics puts before and after a `load`, a `store` or an
        `update`, and before a `fence` that is then nothing itself."""
        return (), ()

    def is_uniform(self, parameter: ir.Parameter) -> bool:
        return True

    def argument(self, index: int, member: int, lane: int) -> Gate:
        parameter = self.source.signature.parameters[index]
        name = str(self.source.arguments[index][member].data)
        if len(parameter.types) > 1:
            name += f".{member}"
        if not self.is_uniform(parameter):
            name += f" in lane {lane}"
        return self._input(name, parameter, member)

    def returned(self, call: int, result: ir.Parameter, lane: int) -> list[Gate]:
        """What an unknown callee gives."""
        where = f" in lane {lane}" if self.lanes > 1 else ""
        members = range(len(result.types))
        return [
            self._input(f"result {i} of call {call}{where}{self.world.scope}", result, i)
            for i in members
        ]

    def throws(self, call: int) -> Gate:
        """Whether a callee that is invoked leaves by an exception."""
        return self.world.input(f"whether call {call} throws{self.world.scope}", i1)

    def caught(self, landing: ir.Landing, calls: int) -> list[Gate]:
        """The exception, and the number of its type."""
        names = (f"part {i} of what call {calls} throws{self.world.scope}" for i in range(2))
        return [self.world.input(n, t.type) for n, t in zip(names, landing.results, strict=True)]

    def _input(self, name: str, parameter: ir.Parameter, member: int) -> Gate:
        c, t = self.circuit, parameter.types[member]
        value = self.world.input(name, t, is_pointer=parameter.space is not None)
        if parameter.range and t.is_int:
            low, high = (c.const(limit, t.width) for limit in parameter.range)
            beyond = c.gate("ult", c.gate("sub", high, low), c.gate("sub", value, low))
            return c.gate("ite", beyond, low, value)
        return value

    def address(self, place: ir.Symbol | ir.Slot, width: int) -> Gate:
        c = self.circuit
        if isinstance(place, ir.Symbol):
            return self.world.aligned(place.name, width, 1 if place.is_function else place.align)
        if place.offset is not None:
            return c.gate("add", self.area("incoming"), c.const(place.offset, width))
        is_alloca = place.name.startswith("%")  # It has a twin in the source.
        return self.world.slot(place.name if is_alloca else place, place, width)

    def jumps(self, to: Gate, function: ir.Function, blocks: Iterable[str]) -> dict[str, Gate]:
        """For some blocks by name, whether a computed jump goes there. Their addresses differ."""
        c, symbols = self.circuit, function.module.addressed_blocks(function.symbol.name)
        ways: dict[str, Gate] = {}
        for name in (name for name in blocks if name in symbols):
            hits = c.gate("eq", to, self.address(symbols[name], to.width))
            ways[name] = c.all([hits, *map(c.invert, ways.values())])
        return ways

    def area(self, name: str) -> Gate:
        """The start of some stack memory that the convention provides."""
        start = self.world.slot(name, ir.Slot(AREA, 256), self.stack.width)
        return self.circuit.const(start.data + _BELOW, start.width)

    library_call = staticmethod(library.in_source)

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        """The results of a call in the source that only this target gives a meaning."""
        return None

    def excuse(self, lanes: Sequence[Source]) -> None:
        """After a difference, assume what else a defined run needs, such as that no lanes race."""

    # Registers and memory.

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
        if isinstance(operand, code.Apply):
            return self.evaluate(operand, lane)[0]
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

    def stack_memory(self, lane: int) -> Memory:
        return self.memory[lane][self.space(self.stack.space)]

    def load(self, address: Gate, t: Type, lane: int) -> Gate:
        op = LOAD.at((self.stack, integer(address.width)), (t,))
        value: Gate = self.world.apply(op, [self.stack_memory(lane).view(), address])
        return value

    def store(self, address: Gate, value: Gate, t: Type, lane: int) -> None:
        op, memory = STORE.at((self.stack, integer(address.width), t)), self.stack_memory(lane)
        memory.commit(self.world.apply(op, [memory.view(), address, value]))

    # Calling conventions.

    def _on_stack(self, place: Place, area: Gate) -> Gate:
        return self.circuit.gate("add", area, self.circuit.const(place.offset, area.width))

    def send(self, passing: Passing, values: dict[int, Gate], area: Gate | None = None) -> None:
        """Put a value, by lane, where the convention says."""
        parts = {i: self.world.compute(passing.pack, (v, passing.type)) for i, v in values.items()}
        for i, place in enumerate(passing.places):
            self.put_place(place, {lane: each[i] for lane, each in parts.items()}, area)

    def put_place(self, place: Place, values: dict[int, Gate], area: Gate | None = None) -> None:
        if place.register and place.bank:
            self.put(code.Physical(place.register, place.bank), values)
            return
        for lane, value in values.items():
            self.store(
                self._on_stack(place, area or self.area("incoming")), value, place.type, lane
            )

    def get_place(self, place: Place, lane: int, area: Gate | None = None) -> Gate:
        if place.register and place.bank:
            value: Gate = self.get(code.Physical(place.register, place.bank), place.type, lane)
            return value
        return self.load(self._on_stack(place, area or self.area("incoming")), place.type, lane)

    def receive(self, passing: Passing, lane: int, area: Gate | None = None) -> tuple[Gate, Gate]:
        """A value from its places, and whether it was extended as promised."""
        c, world = self.circuit, self.world
        parts = [(self.get_place(place, lane, area), place.type) for place in passing.places]
        value = world.compute(lambda *terms: passing.unpack(terms), *parts)[0]
        if passing.extend is Term.anyext or not passing.type.is_int:
            return value, c.true
        pairs = zip(world.compute(passing.pack, (value, passing.type)), parts, strict=True)
        return value, c.all(c.gate("eq", wanted, part) for wanted, (part, _) in pairs)

    def hold_to_convention(self, signature: ir.Signature, placement: Placement) -> None:
        if self.convention:
            self.convention.require(signature, placement)

    def enter(self) -> None:
        self.hold_to_convention(self.source.signature, self.function.placement)
        for index, members in enumerate(self.function.placement.arguments):
            for member, passing in enumerate(members):
                self.send(passing, {i: self.argument(index, member, i) for i in self.active})

    def observe(self, kind: str, received: Sequence[tuple[Gate, Gate]], lane: int) -> None:
        values = [exact(self.world, value) for value, _ in received]
        extended = {i: bit for i, (_, bit) in enumerate(received) if bit.value != 1}
        event = Event(kind, values, self.memory[lane], self._marked[lane], extended=extended)
        event.traps, self._traps[lane], self._marked[lane] = self._traps[lane], [], []
        self.events[lane].append(event)

    def leave(self) -> None:
        for lane in range(self.lanes):
            results = self.function.placement.results
            self.observe("return", [self.receive(passing, lane) for passing in results], lane)

    def called(
        self, call: ir.Call, callee: Gate, arguments: Sequence[tuple[Gate, Gate]], lane: int
    ) -> list[Gate]:
        """Run a callee for one lane, and give its results."""
        c = self.circuit
        if kind := library.block_kind(base_name(call.name).lstrip("@&")):
            (target, _), (second, _), (length, _) = arguments[:3]
            if callee not in (self.world.aligned(mark + kind, callee.width, 1) for mark in "&@"):
                raise Wrong(f"a call of `{kind}` goes to another function")
            self.move_block(kind, target, second, length, lane)
            return [target][: len(call.signature.result.types)]
        self.call_out([(callee, c.true), *arguments], lane)
        return self.returned(len(self.events[lane]), call.signature.result, lane)

    def move_block(self, kind: str, target: Gate, second: Gate, length: Gate, lane: int) -> None:
        """`memcpy`, `memmove` or `memset`."""
        c = self.circuit
        if library.is_opaque(self.world, length):
            second = c.slice(second, 0, 8) if kind == "memset" else second
            values = self.world.routine(kind), target, second, c.resize(length, 64)
            self.call_out([(value, c.true) for value in values], lane)
        else:
            memory, count = self.memory[lane][0], self.world.number(length, library.LONGEST)
            library.move(memory, target, None if kind == "memset" else memory, second, count)

    def call_out(self, values: Sequence[tuple[Gate, Gate]], lane: int) -> None:
        self.observe("call", values, lane)
        count = len(self.events[lane])
        shared = self.world.notes.get(("shared", lane, count), ())
        self.memory[lane] = self.memory[lane].renewed(lambda at: not any(at in s for s in shared))

    def effect(
        self, name: str, values: Sequence[Gate] = (), types: Sequence[Type] = (), lane: int = 0
    ) -> list[Gate]:
        """The code's side of `Source.effect`."""
        received = [(each, self.circuit.true) for each in (self.world.routine(name), *values)]
        if self.world.orders_effects:
            self.call_out(received, lane)
        else:
            self.observe("effect", received, lane)
        return self.returned(len(self.events[lane]), ir.Parameter(tuple(types)), lane)

    def fence(self, name: str) -> None:
        """The code's side of `Source.fence`."""
        if self.world.orders_effects:
            self.effect(name)
        else:
            self._marked[0].append(Marked.fence(self.world, name))

    def forget_physical(self) -> None:
        """A callee may change any register that is not virtual."""
        self.registers = {k: v for k, v in self.registers.items() if not isinstance(k, str)}

    # Lines.

    def evaluate(self, instr: code.Apply, lane: int) -> list[Value]:
        """The results of an instruction in one lane. Its writes to memory take effect."""
        instruction, world = instr.instruction, self.world
        values: dict[Term, Value] = {}
        for parameter, operand in zip(instruction.parameters, instr.operands, strict=True):
            if isinstance(operand, code.Literal) and not operand.kind.fits(
                operand.bits, parameter.type
            ):
                raise Wrong(f"{instruction.opcode} cannot encode {operand.bits:#x}")
            values[parameter] = self.get(operand, parameter.type, lane)
            if isinstance(operand, code.Apply) and parameter.type.element.is_float:
                values[parameter] = world.settled(values[parameter], parameter.type)
        for term in _joints(instruction):
            values[term] = world.settled(world.term(term, values), term.type)
        results = [world.term(meaning, values) for meaning in instruction.meanings]
        self._note_effects(instr, values, lane)
        states = [r for r, bank in zip(results, instruction.banks, strict=True) if bank is EFFECT]
        for term in _updates(instruction):
            states.append(world.apply(term.op, [values[a] for a in term.args], written=True))
        for state in states:
            _origin(state).commit(state)
        return results

    def _note_effects(self, instr: code.Apply, values: dict[Term, Value], lane: int) -> None:
        for term, operand in _effectful(instr.instruction):
            mem_flags = None if operand is None else instr.operands[operand]
            state = term.args[0].type
            if not isinstance(mem_flags, ir.State):
                mem_flags = ir.State(0, align=1)
            is_marked = not mem_flags.is_plain and self.is_shared(state.space)
            is_strict = self.keeps_accesses and state in self.target.needs_alignment
            if is_marked or is_strict or may_trap(term.op):
                found = Effects(self.world)
                found.add(term.op, [values[a] for a in term.args], self.circuit.true)
                self._traps[lane] += (("a division traps", trap) for trap in found.traps)
                for access in found.accesses:
                    if is_marked and access.address.value not in self.world.fixed:
                        mem_flags = self.promised(instr, mem_flags)
                        marked = Marked(access.verb, access.address, access.size, mem_flags)
                        self._marked[lane].append(marked)
                    if is_strict:
                        self._require_alignment(access, mem_flags, lane)

    def promised(self, instr: code.Apply, mem_flags: ir.State) -> ir.State:
        """The flags of an access, with the ordering that its instruction really has."""
        return mem_flags

    def _require_alignment(self, access: Access, mem_flags: ir.State, lane: int) -> None:
        """The instruction was chosen for the alignment that its state claims."""
        c, at = self.circuit, access.address
        align = ir.alignment_at(access.size, mem_flags.align or access.size)
        is_aligned = c.equals(c.gate("and", at, c.const(align - 1, at.width)), 0)
        if (wrong := c.all([access.condition, c.invert(is_aligned)])).value != 0:
            self._traps[lane].append(("an access is misaligned", wrong))

    def running(self, instr: code.MachineInstr) -> Sequence[int]:
        """The lanes in which an instruction runs."""
        return self.active

    def apply(self, instr: code.Apply) -> bool:
        results = {lane: self.evaluate(instr, lane) for lane in self.running(instr)}
        for bank in instr.instruction.clobbers:
            self.clobber(code.Register(bank))
        for i, register in enumerate(instr.results):
            values = {lane: each[i] for lane, each in results.items()}
            if register.bank is BRANCH:
                return self.branch(values)
            if register.bank is not EFFECT and (values or not register.bank.uniform):
                t = instr.instruction.meanings[i].type
                self.put(register, {lane: self.world.settled(v, t) for lane, v in values.items()})
        return False

    def branch(self, conditions: dict[int, Gate]) -> bool:
        return self.world.decide(next(iter(conditions.values())))

    def pseudo(self, instr: code.Pseudo) -> bool:
        """Run an instruction that has no meaning as a term, and say whether it branches."""
        if isinstance(instr, code.Return):
            self.leave()
            return False
        raise Skip(f"`{instr.opcode}` has no meaning in the checker")

    def phis(self, phis: Sequence[code.Phi], before: code.MachineBlock) -> None:
        lanes = [self.running(phi) for phi in phis]
        operands = [phi.operands[phi.sources.index(before)] for phi in phis]
        values = [
            {i: self.get(o, None, i) for i in run} for o, run in zip(operands, lanes, strict=True)
        ]
        for phi, value in zip(phis, values, strict=True):
            self.put(phi.results[0], value)

    def arrive(self, block: code.MachineBlock, before: code.MachineBlock) -> None:
        self.phis([phi for phi in block.instrs if isinstance(phi, code.Phi)], before)

    def step(self, instr: code.MachineInstr) -> bool:
        """Run an instruction, and say whether it branches."""
        match instr:
            case code.Apply():
                return self.apply(instr)
            case code.Pseudo(detail=ir.Landing() as landing):
                values = self.caught(landing, len(self.events[0]))
                for register, value in zip(instr.results, values, strict=True):
                    self.put(register, {0: value})
            case code.Pseudo(opcode="EH_LABEL"):
                pass
            case code.Pseudo():
                return self.pseudo(instr)
            case code.Copy():
                lanes = self.running(instr)
                self.put(instr.results[0], {i: self.get(instr.operands[0], None, i) for i in lanes})
            case code.Undefine():
                self.clobber(instr.results[0])
        return isinstance(instr, code.Jump)

    def run(self) -> list[list[Event]]:
        self.enter()
        self.run_from(self.function.blocks[0], ())
        return self.events

    def run_from(
        self, block: code.MachineBlock, stops: Container[code.MachineBlock]
    ) -> code.MachineBlock | None:
        """Run until the function ends, or until it has arrived at one of some blocks."""
        seen = set()
        while True:
            if stops and block in seen:
                raise TooLong  # A loop without a cut point.
            seen.add(block)
            self.world.spend(len(block.instrs) + 1)
            for instr in block.instrs:
                if taken := self.taken(instr):
                    break
                if isinstance(instr, code.Return):
                    return None
            else:
                return None
            before, block = block, taken
            self.arrive(block, before)
            if block in stops:
                return block

    def taken(self, instr: code.MachineInstr) -> code.MachineBlock | None:
        """Run an instruction, and give the block that it branches to."""
        if isinstance(instr, code.Pseudo) and _is_computed_jump(instr):
            blocks = {block.name: block for block in instr.others}
            ways = self.jumps(self.get(instr.operands[0]), self.function.source, blocks)
            if name := next((name for name, bit in ways.items() if self.world.decide(bit)), None):
                return blocks[name]
            raise Wrong("a jump goes to no block that it may")
        if not isinstance(instr, code.TableJump):
            if self.step(instr):
                return instr.target
            is_thrown = instr.others and self.world.decide(self.throws(len(self.events[0])))
            return instr.others[0] if is_thrown else None
        index = self.get(instr.operands[0])
        for number, block in enumerate(instr.others):
            if self.world.decide(self.circuit.equals(index, number << instr.shift)):
                return block
        raise Wrong("a jump leaves its table")


def _is_computed_jump(instr: code.Pseudo) -> bool:
    is_plain = not isinstance(instr, code.TableJump) and instr.detail is None
    return is_plain and bool(instr.operands) and any(block.is_addressed for block in instr.others)


@cache
def _joints(instruction: Instruction) -> list[Term]:
    """The loads and the floats within a meaning, which the source is likely to have as well."""
    inner = (t for t in postorder(instruction.meanings) if t.args and t not in instruction.meanings)
    return [t for t in inner if t.op.operation is LOAD or t.type.element.is_float]


@cache
def _effectful(instruction: Instruction) -> list[tuple[Term, int | None]]:
    """The terms that touch memory or may trap, each with the operand that is its state."""
    found: list[tuple[Term, int | None]] = []
    for term in postorder(instruction.meanings):
        if term.args and has_effects(term.op):
            state = term.args[0]
            while state.type.is_memory and state.args:
                state = state.args[0]
            if not state.type.is_memory:
                found.append((term, None))
            elif instruction.reads or term.op.operation is not LOAD:
                found.append((term, instruction.parameters.index(state)))
    return found


@cache
def _updates(instruction: Instruction) -> list[Term]:
    return [t for t in postorder(instruction.meanings) if t.args and t.op.written is not None]


def _origin(state: State) -> Memory:
    while isinstance(state, Written | Either):
        state = state.before if isinstance(state, Written) else state.first
    assert isinstance(state, View)
    return state.memory
