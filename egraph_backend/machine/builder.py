"""The builder with which a `Lowering` writes a function's plans, one for each block.

There are two kinds of term here. A *source term* belongs to the `ir.Function`. A *value* belongs to
the current plan, and its leaves are registers and states of memory. The method `value` turns the
first kind into the second.
"""

from collections.abc import Hashable, Sequence

from ..ir import function as ir
from ..ir.analysis import known
from ..ir.memory import LOAD, STORE
from ..ir.term import Term, leaf
from ..ir.types import Type, i1, integer
from ..ir.vectors import bitcast
from .code import Copy, MachineBlock, MachineFunction, Phi, Physical, Register
from .convention import ByValue, Indirect, Passing, Place, Placement, join, split
from .cpu import Cpu, Linking
from .instruction import Bank
from .plan import Plan
from .values import ValueHooks, Values

_NOWHERE = Bank("nowhere", i1)


class PlanBuilder:
    def __init__(
        self, hooks: ValueHooks, function: ir.Function, target: Cpu, linking: Linking
    ) -> None:
        self.hooks, self.function, self.target, self.linking = hooks, function, target, linking
        self.code = MachineFunction(function, Placement())
        """The function as it is known before selection. Its blocks are still empty."""
        self.plans: list[Plan] = []
        self.blocks = {block: MachineBlock(block.name) for block in function.blocks}
        self.source = function.blocks[0]
        """The block that is being lowered."""
        self.values = Values(hooks)
        self.on_entry: dict[str, Term] = {}
        """Source terms that the entry block keeps for later ones, such as the return address."""
        self._piece: Hashable = None
        self._phis: dict[ir.Phi, list[Phi]] = {}

    # Blocks.

    @property
    def plan(self) -> Plan:
        return self.plans[-1]

    def enter(self, source: ir.Block, frequency: float, piece: Hashable) -> None:
        """Start on a block of the input. See `Plan` for the other arguments."""
        self.source, self._piece = source, piece
        self.start(self.blocks[source], frequency)

    def start(self, block: MachineBlock, frequency: float | None = None) -> None:
        """Continue in a new block. The previous block must already have its branches."""
        self.code.blocks.append(block)
        runs = self.plan.frequency if frequency is None else frequency
        self.plans.append(Plan(block, runs, self._piece, self.plan if self.plans else None))

    def close(self) -> None:
        """Compute, at this point, the values that other blocks use. Only branches may follow."""
        self.plan.closing = len(self.plan.steps)
        self.plan.steps.append(self.values.exports[self.plan])

    # Values.

    def value(self, term: Term) -> Term:
        """The value of a source term. `undef` becomes 0, so that all its uses agree."""
        return self.values.get(self.plan, term)

    def bind(self, term: Term, value: Term) -> None:
        """Give a source term its value."""
        self.values.bind(self.plan, term, value)

    def keep(self, value: Term) -> Term:
        """A new source term for a value, so that later blocks can use it too."""
        term = leaf(ir.Named(""), value.type)
        self.bind(term, value)
        return term

    def machine_phis(self, phi: ir.Phi) -> list[Phi]:
        """One machine phi for each register of a phi of the input."""
        if phi not in self._phis:
            homes = self.hooks.registers_for(phi.result)
            self._phis[phi] = [Phi((Register(bank),)) for _, bank in homes]
        return self._phis[phi]

    def in_class(self, value: Term, bank: Bank, subclass: Bank) -> Register:
        """Compute a value in a bank, and copy it to a register of a subclass of that bank's."""
        self.plan.add(Copy((register := Register(subclass),), (self.plan.need(value, bank),)))
        return register

    def hold(self, term: Term, value: Term) -> Term:
        """Compute `value` exactly once, here, into the registers that `registers_for(term)` names.

        Returns the content of those registers.
        """
        homes, plan = self.hooks.registers_for(term), self.plan
        parts = split(value, [t for t, _ in homes])
        registers = [plan.need(part, bank) for part, (_, bank) in zip(parts, homes, strict=True)]
        facts = [plan.facts(part) if term.args else 0 for part in parts]
        uniform = self.hooks.is_uniform(term)
        held = zip(registers, parts, facts, strict=True)
        return join([plan.given(r, p.type, k, uniform=uniform) for r, p, k in held], value.type)

    # The stack. Addresses and data are values.

    def load(self, address: Term, t: Type, align: int = 8, *, invariant: bool = False) -> Term:
        if t.bits % 8:
            whole = self.load(address, integer(8 * t.bytes), align, invariant=invariant)
            return bitcast(whole.trunc(t.bits), t, big_endian=self.hooks.stack_state().big_endian)
        return LOAD(self._state(t, align, invariant=invariant), address, t)

    def store(self, address: Term, value: Term, align: int = 8) -> None:
        t = value.type
        if t.bits % 8:
            bits = bitcast(value, integer(t.bits), big_endian=self.hooks.stack_state().big_endian)
            value = bits.zext(8 * t.bytes)
        self.plan.store(STORE(self._state(t, align), address, value))

    def temporary(self, size: int, align: int) -> Term:
        """The address of a new stack object."""
        return self.slot(ir.Slot(size, align, name="temporary"))

    def slot(self, slot: ir.Slot) -> Term:
        return self.hooks.address(slot, integer(self.hooks.stack_state().width))

    def _state(self, t: Type, align: int, *, invariant: bool = False) -> Term:
        mem_flags = ir.State(0, align if align < t.bytes else None, invariant=invariant)
        return self.plan.state(self.hooks.stack_state(), mem_flags)

    # Arguments and results.

    def receive(self, passing: Passing, parameter: ir.Parameter, name: str = "") -> Term:
        """The value of an incoming argument."""
        first = passing.places[0]
        if isinstance(passing, ByValue):
            slot = ir.Slot(passing.size, first.type.bytes, first.offset)
            return self.hooks.address(slot, passing.type)
        if isinstance(passing, Indirect):
            image = self.load(self.read(first), passing.stored, first.type.bytes, invariant=True)
            return passing.restored(image)
        pairs = zip(passing.places, self.facts_of(passing, parameter), strict=True)
        return passing.unpack([self.read(place, facts, name) for place, facts in pairs])

    def facts_of(self, passing: Passing, parameter: ir.Parameter) -> list[int]:
        """The known bits of each place in which a value arrives."""
        facts = 0
        if parameter.range and passing.type.is_int:
            facts = known.of_range(*parameter.range, passing.type)
        sent = passing.pack(self.plan.given(Register(_NOWHERE), passing.type, facts))
        return list(map(self.plan.facts, sent))

    def read(self, place: Place, facts: int = 0, name: str = "") -> Term:
        """What a register or a stack argument holds on entry."""
        if place.register and place.bank:
            register = self.plan.read(Physical(place.register, place.bank))
            return self.plan.given(register, place.type, facts, name=name)
        size = place.type.bytes
        slot = ir.Slot(size, ir.alignment_at(place.offset, size & -size), place.offset)
        return self.load(self.slot(slot), place.type, size, invariant=True)

    def send(self, terms: Sequence[Term], passings: Sequence[Passing]) -> tuple[Physical, ...]:
        """Copy source terms to the physical registers in which they are passed.

        Returns those registers.
        """
        copies = []
        for term, passing in zip(terms, passings, strict=True):
            for place, part in zip(passing.places, self.hooks.pack(term, passing), strict=True):
                if place.register and place.bank:
                    physical = Physical(place.register, place.bank)
                    copies.append((physical, self.plan.need(part, place.bank)))
        for physical, register in copies:
            self.plan.add(Copy((physical,), (register,)))
        return tuple(physical for physical, _ in copies)
