"""One path of both sides, from a cut point to the next or to the function's end."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from ..ir import floats
from ..ir import function as ir
from ..ir.integers import SDIV, SREM, UDIV, UREM
from ..ir.operation import Operator
from ..ir.term import Term
from ..machine.code import MachineBlock
from ..smt.gates import Gate, conjuncts
from . import poison
from .epochs import Constants, Epochs, Follower, Generations, Image, Looseness
from .lemmas import exact_quotient
from .lockstep import Lockstep, Place
from .machine import Machine
from .memory import Memory
from .poison import Datum, exact
from .source import Source
from .trace import Event, effects
from .world import TooLong, Undefined, Wrong

_QUOTIENTS = {UREM: UDIV, SREM: SDIV}


@dataclass
class State:
    """What both sides hold at a cut point, as gates over unknowns of which the facts hold."""

    values: dict[Term, Datum] = field(default_factory=dict)
    registers: dict[object, list[Gate]] = field(default_factory=dict)
    facts: Sequence[Gate] = ()
    epoch: Hashable = "entry"
    images: dict[int, Image] = field(default_factory=dict)
    """Those spaces that have been accessed since that epoch."""
    private: dict[int, Gate] = field(default_factory=dict)
    """The bytes of those stack objects that only the machine code has."""
    constants: frozenset[tuple[int, Place]] = frozenset()
    """The space and place of each constant byte that the source has read."""


class _Source(Source):
    world: Lockstep

    def __init__(self, machine: Machine, state: State) -> None:
        super().__init__(machine.source, machine, 0)
        self.values, self.constants = dict(state.values), set(state.constants)
        self._word = machine.word
        self._constant_loads, self._estimates = machine.constant_loads(), machine.estimates

    def memories(self, access: Term, space: int) -> tuple[Memory, Memory]:
        if access not in self._constant_loads:
            return super().memories(access, space)
        none = self.world.circuit.const(0, 8)
        return Constants(self.world, space, self.constants), Memory(self.world, "", lambda *_: none)

    def operate(self, term: Term, args: Sequence[Datum], flags: frozenset[str]) -> Datum:
        """Where fast math allows several results, the source takes the one that the code has."""
        others = [*self.contractions(term, flags), *self._estimates(term, flags)] if flags else []
        if not others:
            return self.compute(term.op, args, flags)
        world, c, t = self.world, self.world.circuit, term.type
        results = [world.apply(x.op, list(map(self._part, x.args))) for x in (term, *others)]
        bits, loose = [], []
        for at in range(0, t.bits, t.width):
            bits.append(world.choice([c.slice(result, at, t.width) for result in results]))
            lanes = (
                Datum(c.slice(a.bits, at, t.width), c.slice(a.loose, at, t.width)) for a in args
            )
            loose.append(
                c.fill(c.any(poison.is_poison(world, a, t.element) for a in lanes), t.width)
            )
        return Datum(world.settled(c.concat(bits), t, in_source=True), c.concat(loose))

    def _part(self, term: Term) -> Gate:
        """An operand of such a result, computed as an instruction would."""
        if term in self.values or not term.args:
            return self.value(term).bits
        bits = self.world.apply(term.op, list(map(self._part, term.args)))
        return self.world.settled(bits, term.type, in_source=True)

    def reach(self, address: Datum, size: int, align: int = 1) -> Gate:
        """Which object an address lies in does not matter, since no access changes its place."""
        c, at = self.world.circuit, address.bits
        self.world.assume(c.equals(address.loose, 0))
        self.world.assume(c.equals(c.gate("and", at, c.const(align - 1, at.width)), 0))
        return at

    def copies(self, target: Gate, origin: Gate, size: int) -> None:
        world = self.world
        world.copies[len(self.events)].append((world.locate(target), world.locate(origin), size))

    def compute(
        self, op: Operator, args: Sequence[Datum], flags: frozenset[str] = frozenset()
    ) -> Datum:
        """Of the results that the source allows, the fused one is what a target gives."""
        world = self.world
        if op.operation is floats.FMULADD:
            op = floats.FMA.at(op.operands)
        if op.operation.errors:
            return self._estimated(op, args)
        datum = poison.apply(world, op, args, flags)
        if "exact" in flags and op.operation in (UDIV, SDIV) and self._multiplies(op, args[1].bits):
            # Where the operand is no multiple the result is poison, so these bits will do.
            signed, divisor = op.operation is SDIV, args[1].bits.data
            divisor = op.type.signed(divisor) if signed else divisor
            quotient = exact_quotient(world.circuit, args[0].bits, divisor, signed=signed)
            return datum._replace(bits=world.settled(quotient, op.type, in_source=True))
        if op.operation in _QUOTIENTS and args[1].bits.value:
            # The code is likely to compute the quotient first, which then has a twin.
            quotient = world.apply(_QUOTIENTS[op.operation].at(op.operands), [a.bits for a in args])
            world.settled(quotient, op.type, in_source=True)
        bits = world.settled(datum.bits, op.type, in_source=True)
        if op.type.is_int and op.type.width == 2 * self._word:
            world.offer_halves(bits)
        if op.is_open:
            plain = poison.apply(world, op, [exact(world, a.bits) for a in args])
            if earlier := world.openings.earlier(bits, plain.loose):
                return datum._replace(bits=earlier)
            for at in range(0, op.type.bits, op.type.width) if op.type.lanes else ():
                lanes = (world.circuit.slice(x, at, op.type.width) for x in (bits, plain.loose))
                world.openings.add(*lanes)
            world.openings.add(bits, plain.loose)
        return datum._replace(bits=bits)

    def _multiplies(self, op: Operator, divisor: Gate) -> bool:
        """Whether the code is likely to multiply by this divisor's inverse."""
        is_small = self.function.attributes.keys() & {"optsize", "minsize"}
        return not (op.lanes or is_small) and (divisor.value or 0).bit_count() > 1

    def _estimated(self, op: Operator, args: Sequence[Datum]) -> Datum:
        """The code must make the same estimate. Loose bits would excuse all that follows."""
        world, c = self.world, self.world.circuit
        bits = world.settled(world.apply(op, [a.bits for a in args]), op.type, in_source=True)
        if op.lanes:
            return exact(world, bits)
        poisons = (poison.is_poison(world, a, t) for a, t in zip(args, op.operands, strict=True))
        return Datum(bits, c.fill(c.any(poisons), bits.width))

    def access(self, term: Term, args: Sequence[Datum]) -> Datum:
        datum = super().access(term, args)
        if term.type.is_memory:
            return datum
        return datum._replace(bits=self.world.settled(datum.bits, term.type, in_source=True))

    def _observe(self, kind: str, values: list[Datum]) -> None:
        self._escaped = frozenset()
        super()._observe(kind, values)
        self.world.horizons.append(len(self.world.facts))

    def _keep_invariants(self) -> None:
        pass

    def until(self, block: ir.Block, cuts: Mapping[ir.Block, MachineBlock]) -> dict[ir.Block, Gate]:
        """Run from a block, and give the condition of each cut point that may come next."""
        seen = set()
        while block not in seen:
            seen.add(block)
            self.block = block
            ways = self.through(block)
            inner = (b for b, bit in ways.items() if b not in cuts and self.world.decide(bit))
            if (after := next(inner, None)) is None:
                return {b: bit for b, bit in ways.items() if b in cuts}
            self.arrive(after, block)
            block = after
        raise TooLong


class Segment:
    def __init__(
        self, world: Lockstep, machine: Machine, cuts: Mapping[ir.Block, MachineBlock], state: State
    ) -> None:
        self.world, self.machine, self.cuts, self.state = world, machine, cuts, state
        self.source = source = _Source(machine, state)
        machine.registers = dict(state.registers)
        self._private, self._calls = dict(state.private), 0

        @cache
        def epochs(space: int, calls: int) -> Epochs:
            start = None if calls else state.images.get(space)
            return Epochs(world, start or Image(self._epoch(calls)), space, calls)

        self._epochs: Callable[[int, int], Epochs] = epochs
        self._followers: dict[tuple[int, int], Follower] = {}
        source.memory = Generations(epochs)
        source.loose = Generations(lambda space, calls: Looseness(epochs(space, calls)))
        machine.memory = [Generations(self._follower)]

    def _epoch(self, calls: int) -> Hashable:
        return (self.world.scope, "call", calls) if calls else self.state.epoch

    def _follower(self, space: int, calls: int) -> Follower:
        if (space, calls) not in self._followers:
            self._survive(calls)
            constants = Constants(self.world, space, self.source.constants)
            own = self._epochs(space, calls)
            self._followers[space, calls] = Follower(own, constants, self._private)
        return self._followers[space, calls]

    def _survive(self, calls: int) -> None:
        """A callee may change all that was stored for it. The function's own arguments stay."""
        if calls > self._calls:
            self._calls, given = calls, self.world.given_bytes
            self._private = {at: b for at, b in self._private.items() if given.get(at) is b}

    def run(self, block: ir.Block, *, checks: bool) -> tuple[ir.Block, State] | None:
        """Where it arrives, and with what. Whatever is not proved goes to `world.failures`."""
        world, source, machine = self.world, self.source, self.machine
        is_entry = block is machine.source.blocks[0]
        ways: dict[ir.Block, Gate] = {}
        try:
            if is_entry:
                source.enter()
            ways = source.until(block, self.cuts)
        except Undefined:
            if not source.events:
                return None
        self._taken = world.taken = world.path
        world.is_met = True
        if is_entry:
            machine.enter()
            world.given_bytes = dict(self._private)
        stops = {code: cut for cut, code in self.cuts.items()}
        try:
            end = machine.run_from(self.cuts[block], stops)
            if end is not None:
                machine.observe("cut", [], 0)
        except Wrong as error:
            world.failures.append(str(error))
            return None
        if not ways:
            self._compare(source.events, machine.events[0][: len(source.events)], checks)
            return None
        if end is None or stops[end] not in ways:
            world.failures.append("the code goes on at another block")
            return None
        return stops[end], self._arrive(stops[end], ways[stops[end]], checks)

    def _arrive(self, cut: ir.Block, way: Gate, checks: bool) -> State:
        world, source, machine = self.world, self.source, self.machine
        source.arrive(cut, source.block)
        source._observe("cut", [])
        self._compare(source.events, machine.events[0], checks)
        calls = len(source.events) - 1
        if (
            checks
            and not world.failures
            and not world.names.implies(world.path, way, list(world.facts))
        ):
            world.failures.append(f"the branch to {cut.name}")
        self._survive(calls)
        images = {} if calls else dict(self.state.images)
        images |= {space: self._follower(space, calls).image() for space in source.memory.spaces}
        facts = [*world.facts, *conjuncts(world.path), *conjuncts(way)]
        epoch, constants = self._epoch(calls), frozenset(source.constants)
        return State(
            source.values, machine.registers, facts, epoch, images, self._private, constants
        )

    def _compare(self, wanted: Sequence[Event], got: Sequence[Event], checks: bool) -> None:
        shapes = [[(e.kind, [v.bits.width for v in e.values]) for e in t] for t in (wanted, got)]
        if shapes[0] != shapes[1]:
            self.world.failures.append("the calls and the return are not those of the source")
        for calls, (a, b) in enumerate(zip(wanted, got, strict=False)):
            if checks and not self.world.failures and (what := self._unproved(a, b, calls)):
                self.world.failures.append(what)

    def _unproved(self, wanted: Event, got: Event, calls: int) -> str | None:
        world, c = self.world, self.world.circuit
        names, facts = world.names, world.known(calls)
        for i, (a, b) in enumerate(zip(wanted.values, got.values, strict=True)):
            if not names.agree(a.bits, b.bits, a.loose, facts):
                return "the result" if wanted.kind == "return" else f"argument {i} of a call"
            is_defined = conjuncts(c.equals(a.loose, 0)) if i in got.extended else []
            if not names.implies(c.true, got.extended.get(i, c.true), [*facts, *is_defined]):
                return "the extension of a value"
        for what, wrong in effects(world, wanted, got):
            if not names.implies(wrong, c.false, facts):
                return f"whether {what}"
        for space in {*wanted.memory.spaces, *got.memory.spaces}:
            if not self._follower(space, calls).is_proved():
                return "the stores"
        return None

    def is_impossible(self) -> bool:
        """Whether no defined input takes this path."""
        c, world = self.world.circuit, self.world
        own = c.all(bit for bit in conjuncts(world.path) if bit not in conjuncts(self._taken))
        facts = world.known(len(self.machine.events[0]) - 1 if self.machine.events[0] else 0)
        return world.names.implies(own, c.invert(self._taken), facts)
