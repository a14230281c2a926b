"""The interpreter of the source IR, for one lane."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from ..frontend.llvm.intrinsics import base_name
from ..ir import function as ir
from ..ir.atomics import ATOMIC_CMP_SWAP, ATOMIC_RMW, UPDATES
from ..ir.floats import FADD, FMA, FMUL, FNEG, FSUB
from ..ir.memory import LOAD, STORE
from ..ir.operation import Operation, Operator
from ..ir.term import Term, leaf, postorder, var
from ..ir.types import Type, integer
from ..smt.gates import Gate, split_offset
from . import poison
from .environment import Environment
from .memory import Memory, Spaces
from .poison import Datum, exact
from .trace import Event, Marked
from .world import Skip, Undefined, World

_SPECIAL = {ir.Assembly: "inline assembly", ir.Strict: "a strict float operation"}
_CONTRACTS = frozenset(("contract", "fast"))
_IDENTITIES = {"or": 0, "xor": 0, "add": 0, "sub": 0, "umax": 0, "and": -1, "umin": -1}


def _only_reads(update: Operator, operand: Gate, mem_flags: ir.State) -> bool:
    """Whether an atomic update changes nothing and releases nothing, so that a load will do."""
    identity = _IDENTITIES.get(update.attrs[0])
    is_idle = identity is not None and operand.value == identity & update.type.mask
    return is_idle and not mem_flags.volatile and mem_flags.ordering in ("monotonic", "acquire")


class Counterpart(Environment):
    """The machine code's side, which gives the source's calls their meanings."""

    def library_call(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        """The results of a call that means the same on every target, such as `memcpy`."""
        return None

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        """The results of a call in the source that only this target gives a meaning."""
        return None


class Source:
    def __init__(self, function: ir.Function, machine: Counterpart, lane: int) -> None:
        self.function, self.machine, self.lane = function, machine, lane
        self.world: World = machine.world
        self.values: dict[Term, Datum] = {}
        self.memory = Spaces(self.world, self.world.unwritten)
        self.loose = Spaces(self.world, self._unwritten)
        self.events: list[Event] = []
        self.loads: list[tuple[Memory, Gate, int]] = []
        """The memory, address and size of each load."""
        self._escaped: frozenset[ir.Slot] = frozenset()
        self._places: dict[ir.Slot, range] = {}
        self._invariant: list[tuple[int, Gate, int]] = []
        self._pad: ir.Block | None = None
        """Where the next call goes if it throws."""
        self._before = function.blocks[0]
        self._marked: list[Marked] = []

    def _unwritten(self, memory: str, address: Gate) -> Gate:
        """Fresh stack memory is undef. What a callee may have written is not."""
        c = self.world.circuit
        fresh = [
            p for slot, p in self._places.items() if slot not in self._escaped or not self.events
        ]
        return c.fill(c.any(self._inside(address, 1, part) for part in fresh), 8)

    def _inside(self, address: Gate, size: int, part: range) -> Gate:
        c = self.world.circuit
        offset = c.gate("sub", address, c.const(part.start, address.width))
        return c.gate("ult", offset, c.const(max(len(part) - size + 1, 0), address.width))

    def enter(self) -> None:
        for index, terms in enumerate(self.function.arguments):
            for member, term in enumerate(terms):
                bits = self.machine.argument(index, member, self.lane)
                self.values[term] = exact(self.world, bits)

    def run(self) -> list[Event]:
        self.enter()
        block = self.function.blocks[0]
        while ways := self.through(block):
            *others, last = ways
            before, block = block, next((b for b in others if self.world.decide(ways[b])), last)
            self.arrive(block, before)
        return self.events

    def through(self, block: ir.Block) -> dict[ir.Block, Gate]:
        """Run a block, and give the condition under which each successor comes next."""
        self.world.spend(len(block.body) + 1)
        for statement in block.body:
            self._statement(statement)
        pad, self._pad = self._pad, None
        ways = self._terminate(block.terminator)
        if pad is None:
            self._before = block
            return ways
        throws = self.machine.throws(len(self.events))
        return {**dict.fromkeys(ways, self.world.circuit.invert(throws)), pad: throws}

    def arrive(self, block: ir.Block, before: ir.Block) -> None:
        """The edge to a landing pad leaves the block before that of the call."""
        edges = (
            (phi, phi.incoming[before if before in phi.incoming else self._before])
            for phi in block.phis
        )
        self.values |= {phi.result: self.value(term) for phi, term in edges}

    def compute(
        self, op: Operator, args: Sequence[Datum], flags: frozenset[str] = frozenset()
    ) -> Datum:
        return poison.apply(self.world, op, args, flags)

    def copies(self, target: Gate, origin: Gate, size: int) -> None:
        """Assume that the two sides of a `memcpy` are the same, or do not overlap."""
        c = self.world.circuit
        gaps = c.gate("sub", target, origin), c.gate("sub", origin, target)
        apart = (c.invert(c.gate("ult", gap, c.const(size, gap.width))) for gap in gaps)
        self.world.assume(c.any([c.equals(gaps[0], 0), c.all(apart)]))

    def value(self, root: Term, flags: frozenset[str] = frozenset()) -> Datum:
        """Terms that no statement defines are parts of an instruction, and are not remembered."""
        if root in self.values:
            return self.values[root]
        found: dict[Term, Datum] = {}
        for term in postorder([root], stop=self.values):
            if term.type.is_memory and not term.args:
                continue
            args = [self.values.get(a) or found[a] for a in term.args if not a.type.is_memory]
            if not term.args:
                found[term] = self._leaf(term)
            elif term.args[0].type.is_memory:
                found[term] = self.access(term, args)
            else:
                found[term] = self.operate(term, args, flags if term is root else frozenset())
        return found[root]

    def operate(self, term: Term, args: Sequence[Datum], flags: frozenset[str]) -> Datum:
        """Where fast math allows several results, the bits in which they differ are loose.

        What depends on those bits is then not compared, so such a run proves nothing.
        """
        exactly = datum = self.compute(term.op, args, flags)
        if poison.is_approximate(term.op, flags):
            datum = datum._replace(loose=self.world.circuit.const(-1, term.type.bits))
        for fused in self.contractions(term, flags):
            datum = poison.allow(self.world, datum, self.value(fused).bits)
        if "fast" in flags:
            datum = poison.allow_fraction(self.world, term, datum)
        if datum != exactly or term.op.operation.errors and term in self._operands:
            self.world.notes["only tested"] = True
        return datum

    @cached_property
    def _operands(self) -> set[Term]:
        """The values that are more than stored, passed on or returned."""
        statements = list(self.function.statements)
        merged = {t for s in statements if isinstance(s, ir.Phi) for t in s.incoming.values()}
        return merged | {t for s in statements if isinstance(s, ir.Define) for t in s.term.args}

    def contractions(self, term: Term, flags: frozenset[str]) -> Iterator[Term]:
        """The ways to fuse a sum with a product, if both have the flag `contract`."""
        if term.op.operation not in (FADD, FSUB) or not flags & _CONTRACTS:
            return
        (a, b), subtracts = term.args, term.op.operation is FSUB
        for product, addend, is_negated in (
            (a, FNEG(b) if subtracts else b, False),
            (b, a, subtracts),
        ):
            while product.op.operation is FNEG:
                product, is_negated = product.args[0], not is_negated
            own = getattr(self.world.definitions.get(product), "flags", ())
            if product.op.operation is FMUL and _CONTRACTS.intersection(own):
                x, y = product.args
                yield FMA(FNEG(x) if is_negated else x, y, addend)
                if is_negated:
                    yield FMA(x, FNEG(y), addend)

    def _leaf(self, term: Term) -> Datum:
        c, data = self.world.circuit, term.data
        if isinstance(data, ir.Undefined):
            return Datum(c.const(0, term.type.bits), c.const(-1, term.type.bits))
        if isinstance(data, ir.Slot):
            address = self.machine.address(data, term.width)
            self._places[data] = range(address.data, address.data + data.size)
            return exact(self.world, address)._replace(slots=frozenset([data]))
        if isinstance(data, ir.Symbol):
            return exact(self.world, self.machine.address(data, term.width))
        return exact(self.world, c.const(data, term.type.bits))

    def reach(self, address: Datum, size: int, align: int = 1) -> Gate:
        """Assume that an access is aligned, and lies in an object that its pointer came from."""
        world, c, at = self.world, self.world.circuit, address.bits
        world.assume(c.equals(address.loose, 0))
        world.assume(c.equals(c.gate("and", at, c.const(align - 1, at.width)), 0))
        last = c.gate("add", at, c.const(size - 1, at.width))
        outside = c.invert(c.any([world.on_stack(at), world.on_stack(last)]))
        own = [self._inside(at, size, self._places[s]) for s in self._places if s in address.slots]
        own += [
            self._inside(at, size, p) for p in self.machine.readable if split_offset(at)[1] in p
        ]
        is_local = address.slots and not address.slots <= self._escaped
        world.assume(c.any(own if is_local else [outside, *own]))
        return at

    def memories(self, access: Term, space: int) -> tuple[Memory, Memory]:
        """The bytes that an access reaches, and which of their bits are loose."""
        return self.memory[space], self.loose[space]

    def access(self, term: Term, args: Sequence[Datum]) -> Datum:
        world, op = self.world, term.op
        state, mem_flags = term.args[0].type, term.args[0].data
        t = term.args[-1].type if term.type.is_memory else term.type
        address = self.reach(args[0], t.bytes, mem_flags.align or 1 << (t.bytes - 1).bit_length())
        space = self.machine.space(state.space)
        memory, loose = self.memories(term, space)
        if not mem_flags.is_plain and self.machine.is_shared(space):
            verb = "store" if term.type.is_memory else "load" if op.written is None else "update"
            if op.operation is ATOMIC_RMW and _only_reads(op, args[1].bits, mem_flags):
                verb = "load"
            if op.operation is ATOMIC_CMP_SWAP and t.bytes < 4:
                # One that fails only reads. For a part of a word, the code may find that out first.
                old = world.apply(LOAD.at(op.operands[:2], (t,)), [memory.view(), address])
                if not world.decide(world.circuit.gate("eq", old, args[1].bits)):
                    verb, mem_flags = "load", mem_flags.for_load
            self._marked.append(Marked(verb, address, t.bytes, mem_flags))
        self._escaped = self._escaped.union(*(a.slots for a in args[1:]))
        operands = [address, *(a.bits for a in args[1:])]
        if op.operation is STORE:
            memory.commit(world.apply(op, [memory.view(), *operands]))
            loose.commit(world.apply(op, [loose.view(), address, args[1].loose]))
            return args[0]
        world.expect(memory.name, address, t, big_endian=state.big_endian)
        self.loads.append((memory, address, t.bytes))
        bits = world.apply(op, [memory.view(), *operands])
        mask = world.apply(LOAD.at(op.operands[:2], (t,)), [loose.view(), address])
        if mem_flags.invariant:
            self._invariant.append((space, address, t.bytes))
        if op.written is not None:
            self._update(term, space, operands, [mask, *(a.loose for a in args[1:])])
        elif op.operation is not LOAD:
            raise Skip(f"the access `{op.operation}`")
        return Datum(bits, mask, self._escaped if t.width == address.width else frozenset())

    def store(self, pointer: Datum, offset: int, value: Gate) -> None:
        """A plain store that an intrinsic makes."""
        c, width = self.world.circuit, pointer.bits.width
        state = leaf(ir.State(0), self.function.module.state_type(0))
        access = STORE(state, var("p", integer(width)), var("value", integer(value.width)))
        at = pointer._replace(bits=c.gate("add", pointer.bits, c.const(offset, width)))
        self.access(access, [at, exact(self.world, value)])

    def _update(self, term: Term, space: int, operands: list[Gate], masks: list[Gate]) -> None:
        """An atomic update. What it leaves is loose if it is open, or if an operand is loose."""
        world, c, op, t = self.world, self.world.circuit, term.op, term.type
        memory, loose, address = self.memory[space], self.loose[space], operands[0]
        load, store = LOAD.at(op.operands[:2], (t,)), STORE.at((*op.operands[:2], t))
        if op.operation is ATOMIC_RMW and isinstance(update := UPDATES[op.attrs[0]], Operation):
            pair = (world.apply(load, [memory.view(), address]), operands[1])
            opened = poison.apply(world, update.at((t, t)), [exact(world, x) for x in pair]).loose
        else:
            zeros, ones = (
                world.apply(op, [memory.view(), *operands], policy=policy, written=True)
                for policy in ("zeros", "ones")
            )
            opened = c.gate(
                "xor", *(world.apply(load, [after, address]) for after in (zeros, ones))
            )
        poisoned = c.fill(c.invert(c.all(c.equals(mask, 0) for mask in masks)), t.bits)
        memory.commit(world.apply(op, [memory.view(), *operands], written=True))
        loose.commit(world.apply(store, [loose.view(), address, c.gate("or", opened, poisoned)]))

    def _statement(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Define(term=term) | ir.Effect(term=term):
                if term.args and self.world.definitions.setdefault(term, statement) is statement:
                    if isinstance(statement, ir.Effect):
                        for align in statement.metadata.get("egsel.align", ()):
                            self.reach(self.value(term.args[1]), 1, align)
                    before, after = self._fences(statement)
                    self.fence(*before)
                    self.values.pop(term, None)
                    self.values[term] = self.value(term, getattr(statement, "flags", frozenset()))
                    self.fence(*after)
            case ir.Freeze(result=result, operand=operand):
                # Which value was frozen cannot be told from here, so it stays loose.
                self.values[result] = self.value(operand)
            case ir.Call():
                self.values |= zip(statement.results, self._call(statement), strict=True)

    def _fences(self, statement: ir.Statement) -> tuple[Sequence[str], Sequence[str]]:
        if not isinstance(statement, ir.Effect) or not statement.state.ordering:
            return (), ()
        operation = statement.term.op.operation
        verb = "load" if operation is LOAD else "store" if operation is STORE else "update"
        return self.machine.fences(verb, statement.state)

    def fence(self, *names: str) -> None:
        """Instructions that the code must have here. A proof holds every access to its side."""
        for name in names:
            if self.world.orders_effects:
                self.effect(name)
            else:
                self.world.notes["only tested"] = True
                self._marked.append(Marked.fence(self.world, name))

    def _call(self, call: ir.Call) -> Sequence[Datum]:
        if isinstance(call, ir.Landing):
            return [exact(self.world, bits) for bits in self.machine.caught(call, len(self.events))]
        if isinstance(call, ir.Assembly | ir.Strict):
            raise Skip(f"{_SPECIAL[type(call)]} has no meaning in the checker")
        arguments = [self.value(term) for argument in call.arguments for term in argument]
        name = base_name(call.name).removeprefix("@")
        results = self.machine.intrinsic(name, call, arguments, self)
        if results is None:
            results = self.machine.library_call(name, call, arguments, self)
        if results is not None:
            return results
        if not call.name.startswith(("@", "a pointer")) or call.name.startswith("@llvm."):
            raise Skip(f"`{call.name.removeprefix('@')}` has no meaning in the checker")
        return self.unknown_call(self.value(call.callee), arguments, call.signature.result)

    def unknown_call(
        self, callee: Datum, arguments: Sequence[Datum], result: ir.Parameter
    ) -> list[Datum]:
        self.world.assume(self.world.circuit.equals(callee.loose, 0))
        self._escaped = self._escaped.union(*(a.slots for a in arguments))
        self._observe("call", [callee, *arguments])
        shared = self.events[-1].shared
        self.world.notes["shared", self.lane, len(self.events)] = shared
        self.memory, self.loose = (
            spaces.renewed(lambda at: not any(at in part for part in shared))
            for spaces in (self.memory, self.loose)
        )
        values = self.machine.returned(len(self.events), result, self.lane)
        return [exact(self.world, value)._replace(slots=self._escaped) for value in values]

    def effect(
        self, name: str, arguments: Sequence[Datum] = (), types: Sequence[Type] = ()
    ) -> list[Datum]:
        """Something that both sides must do alike and in the same order, such as a barrier."""
        world, result = self.world, ir.Parameter(tuple(types))
        callee = exact(world, world.routine(name))
        if world.orders_effects:
            return self.unknown_call(callee, arguments, result)
        world.notes["only tested"] = True
        self._observe("effect", [callee, *arguments])
        return [exact(world, v) for v in self.machine.returned(len(self.events), result, self.lane)]

    def _observe(self, kind: str, values: list[Datum]) -> None:
        self._keep_invariants()
        shared = [self._places[slot] for slot in self._escaped if kind == "call"]
        self.events.append(Event(kind, values, self.memory, self._marked, self.loose, shared))
        self._marked = []

    def _keep_invariants(self) -> None:
        """Nothing writes what an invariant load reads."""
        c = self.world.circuit
        for space, start, size in self._invariant:
            for address, _ in self.memory[space].writes():
                distance = c.gate("sub", address, start)
                self.world.assume(c.invert(c.gate("ult", distance, c.const(size, start.width))))

    def _condition(self, term: Term) -> Gate:
        datum = self.value(term)
        self.world.assume(self.world.circuit.equals(datum.loose, 0))
        return datum.bits

    def _terminate(self, terminator: ir.Terminator) -> dict[ir.Block, Gate]:
        c, successors = self.world.circuit, terminator.successors
        if terminator.opcode == "ret":
            self._observe("return", [self.value(term) for term in terminator.operands])
            return {}
        if terminator.opcode == "unreachable":
            if self.events:  # The last callee may never return.
                return {}
            raise Undefined
        if terminator.opcode == "invoke":
            self._pad = successors[1] if len(successors) == 2 else None
            return {successors[0]: c.true}
        if terminator.opcode == "indirectbr":
            blocks, to = {b.name: b for b in successors}, self._condition(*terminator.operands)
            jumps = self.machine.jumps(to, self.function, blocks)
            self.world.assume(c.any(jumps.values()))
            return {blocks[name]: bit for name, bit in jumps.items()}
        if terminator.opcode not in ("br", "switch"):
            raise Skip(f"`{terminator.opcode}` has no meaning in the checker")
        if not terminator.operands:
            return {successors[0]: c.true}
        value, *cases = map(self._condition, terminator.operands)
        if terminator.opcode == "br":
            bits = [value, c.invert(value)]
        else:
            hits = [c.gate("eq", value, case) for case in cases]
            bits = [c.invert(c.any(hits)), *hits]
        ways: dict[ir.Block, Gate] = {}
        for successor, bit in zip(successors, bits, strict=True):
            ways[successor] = c.any([ways.get(successor, c.false), bit])
        return ways
