"""From a function to a plan for each block: conventions, control flow, and values between blocks.

This is the code around the e-graph. A target subclasses `Lowering`, and chooses no instruction
in it but those of its conventions.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..errors import Unsupported
from ..ir import core, floats, integers, known
from ..ir import function as ir
from ..ir.memory import LOAD
from ..ir.term import Term, const_bits, leaf, postorder
from ..ir.types import Type, i1, integer
from .code import Copy, Jump, MachineBlock, MachineFunction, Phi, Physical, Register, Return
from .convention import Passing, Place, Placement, join, split
from .instruction import Bank
from .plan import Held, Need, Plan
from .store_runs import runs

if TYPE_CHECKING:
    from .target import Target

_PART_OF_A_LOAD = (core.ZERO_EXTEND, core.SIGN_EXTEND, core.BITCAST, integers.BSWAP)
"""A volatile load may be selected together with one of these, if nothing else uses it."""


@dataclass(frozen=True)
class Linking:
    pic: bool = False
    """Whether the code must be position-independent."""


class Lowering(ABC):
    """Terms of the source are turned by `value` into terms of the current `plan`."""

    def __init__(self, function: ir.Function, target: "Target", linking: Linking) -> None:
        self.function, self.target, self.linking = function, target, linking
        self.code = MachineFunction(function, self.convention(function.signature))
        self.plans: list[Plan] = []
        self.blocks = {block: MachineBlock(block.name) for block in function.blocks}
        self.source = function.blocks[0]
        """The block that is being lowered."""
        self._values: dict[Term, Term] = {}
        self._owners: dict[Term, tuple[Plan, Term]] = {}
        self._exports: dict[Plan, list[Need]] = defaultdict(list)
        self._exported: dict[Term, list[tuple[Register, Type, int]]] = {}
        self._phis: dict[ir.Phi, list[Phi]] = {}
        self._imports: dict[Plan, dict[Term, Term]] = defaultdict(dict)

    # What a target must say.

    @abstractmethod
    def convention(self, signature: ir.Signature) -> Placement:
        """Where arguments and results are."""

    @abstractmethod
    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        """The parts in which a source term is kept between blocks or across an effect."""

    @abstractmethod
    def stack_state(self) -> Type:
        """The type of the memory that holds the stack."""

    @abstractmethod
    def return_line(self, operands: tuple[Physical, ...]) -> Return: ...

    # What a target may change.

    def is_uniform(self, term: Term) -> bool:
        """Whether all lanes agree on a source term."""
        return False

    def rebuilds(self, term: Term) -> bool:
        """Whether another block computes this source term again, in place of keeping it."""
        if term.op.operation is core.ADD and term.args[1].value is not None:
            return isinstance(term.args[0].data, ir.Symbol | ir.Slot)
        return term.op.operation in (core.SETCC, floats.FSETCC) and not term.type.lanes

    def joins_stores(self, state: Type) -> bool:
        """Whether this memory takes one misaligned store in place of several neighbours."""
        return False

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        return self.plan.address(place, t)

    def source_leaf(self, term: Term) -> Term:
        """The plan's term for a leaf of the source that nothing has bound."""
        match term.data:
            case ir.Symbol() | ir.Slot():
                return self.address(term.data, term.type)
            case ir.State():
                return self.plan.state(term.type, term.data)
        return const_bits(term.value or 0, term.type)

    def build(self, term: Term, operands: tuple[Term, ...]) -> Term:
        """The plan's term for a source term, given those of its operands."""
        return Term(term.op, operands)

    def enter(self) -> None:
        """Give each argument its value."""
        signature, placement = self.function.signature, self.code.placement
        for terms, parameter, members in zip(
            self.function.arguments, signature.parameters, placement.arguments, strict=True
        ):
            for term, passing in zip(terms, members, strict=True):
                self.bind(term, self.receive(passing, parameter, str(term.data)))

    def leave(self, values: Sequence[Term]) -> None:
        """Return these source terms."""
        self.plan.line(self.return_line(self.send(values, self.code.placement.results)))

    def call(self, call: ir.Call) -> None:
        raise Unsupported(f"a call to {call.name}")

    def effect(self, effect: ir.Effect) -> None:
        term = effect.term
        if term.type.is_memory:
            self.plan.store(self.value(term))
            return
        if term.op.operation is LOAD and len(users := self._users[term]) == 1:
            term = users[0] if users[0].op.operation in _PART_OF_A_LOAD else term
        value = self.value(term)
        self.plan.barrier()
        self.bind(term, self.hold(term, value))

    def terminate(self, terminator: ir.Terminator) -> None:
        if terminator.opcode == "ret":
            self.leave(terminator.operands)
        elif terminator.opcode == "br":
            *taken, otherwise = (self.blocks[block] for block in terminator.successors)
            if taken and taken[0] is not otherwise:
                self.plan.branch(self.value(terminator.operands[0]), taken[0])
            self.plan.line(Jump(target=otherwise))
        elif terminator.opcode != "unreachable":
            raise Unsupported(f"`{terminator.opcode}`")

    def finish(self) -> None:  # noqa: B027
        """Work on the selected `code`, such as packing it into groups."""

    # What a target may use.

    @property
    def plan(self) -> Plan:
        return self.plans[-1]

    def start(self, block: MachineBlock) -> None:
        """Go on in a new block. The last one must have been given its branches."""
        self.code.blocks.append(block)
        self.plans.append(Plan(block))
        self._values = self._imports[self.plan]

    def bind(self, term: Term, value: Term) -> None:
        """Let a source term stand for a term of the current plan."""
        self._values[term], self._owners[term] = value, (self.plan, value)
        if self.plan.position is not None:
            self.plan.positions.setdefault(value, self.plan.position)

    def hold(self, term: Term, value: Term) -> Term:
        """Compute `value` here, exactly once, into the registers of the source term."""
        homes, plan = self.registers_for(term), self.plan
        parts = split(value, [t for t, _ in homes])
        registers = [plan.need(part, bank) for part, (_, bank) in zip(parts, homes, strict=True)]
        facts = [plan.facts(part) if term.args else 0 for part in parts]
        uniform = self.is_uniform(term)
        held = zip(registers, parts, facts, strict=True)
        return join([plan.given(r, p.type, k, uniform=uniform) for r, p, k in held], value.type)

    def receive(self, passing: Passing, parameter: ir.Parameter, name: str = "") -> Term:
        """An incoming argument, or the result of a call."""
        facts = 0
        if parameter.range and passing.type.is_int:
            facts = known.of_range(*parameter.range, passing.type)
        sent = passing.pack(self.plan.given(Register(_NOWHERE), passing.type, facts))
        pairs = zip(passing.places, sent, strict=True)
        return passing.unpack([self._read(p, self.plan.facts(part), name) for p, part in pairs])

    def _read(self, place: Place, facts: int, name: str) -> Term:
        if place.register and place.bank:
            register = self.plan.read(Physical(place.register, place.bank))
            return self.plan.given(register, place.type, facts, name=name)
        stack, size = self.stack_state(), place.type.bytes
        slot = ir.Slot(size, min(size, place.offset & -place.offset or size), place.offset)
        state = self.plan.state(stack, ir.State(0, invariant=True))
        return LOAD(state, self.address(slot, integer(stack.width)), place.type)

    def send(self, values: Sequence[Term], passings: Sequence[Passing]) -> tuple[Physical, ...]:
        """Put source terms into the registers among their places."""
        copies = []
        for value, passing in zip(values, passings, strict=True):
            for place, part in zip(passing.places, self.pack(value, passing), strict=True):
                if place.register and place.bank:
                    physical = Physical(place.register, place.bank)
                    copies.append((physical, self.plan.need(part, place.bank)))
        for physical, register in copies:
            self.plan.line(Copy((physical,), (register,)))
        return tuple(physical for physical, _ in copies)

    def pack(self, term: Term, passing: Passing) -> list[Term]:
        """What each place holds for a source term."""
        if isinstance(term.data, ir.Undefined) and passing.extend is Term.anyext:
            return [leaf(term.data, place.type) for place in passing.places]
        return passing.pack(self.value(term))

    def value(self, term: Term) -> Term:
        """A source term in the current plan. `undef` becomes 0, since its uses must agree."""
        values, stack = self._values, [term]
        while stack:
            t = stack.pop()
            if t in values:
                continue
            if t in self._owners and not self.rebuilds(t):
                values[t] = self._import(t)
            elif not t.args:
                values[t] = self.source_leaf(t)
            elif missing := [a for a in self._operands(t) if a not in values]:
                stack += [t, *missing]
            else:
                values[t] = self.build(t, self._translated_operands(t))
        return values[term]

    def _is_offset_elsewhere(self, term: Term) -> bool:
        """A memory access rebuilds a constant offset from another block, so that it can fold."""
        if len(term.args) < 2 or not term.args[0].type.is_memory:
            return False
        address = term.args[1]
        foreign = address in self._owners and self._owners[address][0] is not self.plan
        return foreign and address.op.operation is core.ADD and address.args[1].value is not None

    def _operands(self, term: Term) -> tuple[Term, ...]:
        if self._is_offset_elsewhere(term):
            return (term.args[0], *term.args[1].args, *term.args[2:])
        return term.args

    def _translated_operands(self, term: Term) -> tuple[Term, ...]:
        operands = [self._values[a] for a in self._operands(term)]
        if self._is_offset_elsewhere(term):
            operands[1:3] = [operands[1] + operands[2]]
        elif term.args[0].type.is_memory and isinstance(term.args[1].data, ir.Undefined):
            operands[1] = term.args[1]
        return tuple(operands)

    def _import(self, term: Term) -> Term:
        owner, value = self._owners[term]
        if (bits := known.constant(owner.facts(value), value.type)) is not None:
            return const_bits(bits, value.type)
        if term not in self._exported:
            self._exported[term] = self._export(owner, value, self.registers_for(term))
        uniform = self.is_uniform(term)
        held = (
            leaf(Held(r, 0, k, uniform or r.bank.uniform, ""), t)
            for r, t, k in self._exported[term]
        )
        return join(list(held), term.type)

    def _export(
        self, plan: Plan, value: Term, homes: Sequence[tuple[Type, Bank]]
    ) -> list[tuple[Register, Type, int]]:
        if isinstance(value.data, ir.Undefined):
            parts = [leaf(value.data, t) for t, _ in homes]
        else:
            parts = split(value, [t for t, _ in homes])
        position = plan.positions.get(value)
        needs = [Need(p, Register(b), position) for p, (_, b) in zip(parts, homes, strict=True)]
        self._exports[plan] += needs
        return [(need.register, need.term.type, plan.facts(need.term)) for need in needs]

    def run(self) -> None:
        self._users = _users(self.function)
        for self.source in self.function.blocks:  # noqa: B020
            self.start(self.blocks[self.source])
            try:
                self._block(self.source)
            except Unsupported as error:
                error.position = self.plan.position if error.position is None else error.position
                raise

    def close(self) -> None:
        """Compute here what other blocks need of the current one. Only branches may follow."""
        self.plan.steps.append(self._exports[self.plan])

    def _phi_lines(self, phi: ir.Phi) -> list[Phi]:
        if phi not in self._phis:
            self._phis[phi] = [Phi((Register(bank),)) for _, bank in self.registers_for(phi.result)]
        return self._phis[phi]

    def _block(self, block: ir.Block) -> None:
        if block is self.function.blocks[0]:
            self.enter()
        for phi in block.phis:
            self.plan.position, parts = phi.position, []
            for line, (t, _) in zip(
                self._phi_lines(phi), self.registers_for(phi.result), strict=True
            ):
                self.plan.line(line)
                assert isinstance(register := line.results[0], Register)
                uniform = self.is_uniform(phi.result) or register.bank.uniform
                parts.append(leaf(Held(register, 0, 0, uniform, str(phi.result.data)), t))
            self.bind(phi.result, join(parts, phi.result.type))
        joined = (run for run in runs(block) if self.joins_stores(run[0].term.type))
        run_of = {store: run for run in joined for store in run}
        for statement in block.body:
            self.plan.position = statement.position
            match statement:
                case ir.Define(term=term) if term.args and term not in self._owners:
                    self.bind(term, self.value(term))
                case ir.Freeze(result=result, operand=operand):
                    self.bind(result, self.hold(result, self.value(operand)))
                case ir.Effect() if statement in run_of:
                    if statement is run_of[statement][-1]:
                        self._store_together(run_of[statement])
                case ir.Effect():
                    self.effect(statement)
                case ir.Call():
                    self.call(statement)
        self.plan.position = block.terminator.position
        self._feed_phis(block)
        self.close()
        self.terminate(block.terminator)

    def _store_together(self, run: Sequence[ir.Effect]) -> None:
        stores = [self.value(effect.term) for effect in run]
        state = self.plan.state(stores[0].type, ir.State(0, align=1))
        for store in stores:
            state = Term(store.op, (state, *store.args[1:]))
        self.plan.store(state)

    def _feed_phis(self, block: ir.Block) -> None:
        for successor in dict.fromkeys(block.terminator.successors):
            for phi in successor.phis:
                term = phi.incoming[block]
                value = term if isinstance(term.data, ir.Undefined) else self.value(term)
                parts = self._export(self.plan, value, self.registers_for(phi.result))
                for line, (register, _, _) in zip(self._phi_lines(phi), parts, strict=True):
                    line.operands += (register,)
                    line.sources += (self.plan.block,)


_NOWHERE = Bank("nowhere", i1)


def _users(function: ir.Function) -> dict[Term, list[Term]]:
    """The terms that use each term. A use by a statement is listed as the term itself."""
    users: dict[Term, list[Term]] = defaultdict(list)
    statements = [s for b in function.blocks for s in (*b.phis, *b.body, b.terminator)]
    if any(isinstance(s, ir.Effect) and not s.term.type.is_memory for s in statements):
        for term in postorder(t for s in statements for t in ir.operands_of(s)):
            for operand in term.args:
                users[operand].append(term)
        for statement in statements:
            if not isinstance(statement, ir.Define | ir.Effect):
                for term in ir.operands_of(statement):
                    users[term].append(term)
    return users
