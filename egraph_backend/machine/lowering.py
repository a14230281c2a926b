"""What a target says of the code around the e-graph: conventions, control flow and registers.

A target subclasses `Lowering`, and chooses no instruction in it but those of its conventions.
`planner` walks the function and calls on it.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ..errors import Unsupported
from ..ir import core, floats, integers, known
from ..ir import function as ir
from ..ir.frequency import Frequencies, frequencies_of
from ..ir.memory import LOAD
from ..ir.pieces import pieces
from ..ir.term import Term, const_bits, leaf, postorder
from ..ir.types import Type, i1, integer
from ..rewrite.catalog import Catalog
from ..rewrite.rule import Instance
from . import calls, stack
from .calls import CallSite, CallTable
from .code import Copy, Jump, MachineBlock, MachineFunction, Phi, Physical, Register, Return
from .convention import ByValue, Indirect, Passing, Place, Placement, join, split
from .instruction import Bank
from .plan import Plan
from .planner import plan_function
from .region import Region
from .values import Values

if TYPE_CHECKING:
    from .target import Target

_PART_OF_A_LOAD = (core.ZERO_EXTEND, core.SIGN_EXTEND, core.BITCAST, integers.BSWAP)
"""A volatile load may be selected together with one of these, if nothing else uses it."""
LARGEST_PIECE = 4000
"""A function of more statements is cut into pieces, each with an e-graph of its own."""


@dataclass(frozen=True)
class Linking:
    pic: bool = False
    """Whether the code must be position-independent."""


class Lowering(ABC):
    """Terms of the source are turned by `value` into terms of the current `plan`."""

    calling: CallTable | None = None
    """How calls are made. Without it, each is refused."""

    def __init__(self, function: ir.Function, target: "Target", linking: Linking) -> None:
        self.function, self.target, self.linking = function, target, linking
        self.code = MachineFunction(function, self.convention(function.signature))
        self.plans: list[Plan] = []
        self.blocks = {block: MachineBlock(block.name) for block in function.blocks}
        self.source = function.blocks[0]
        """The block that is being lowered."""
        self.values = Values(self)
        self.tail_calls: dict[ir.Block, CallSite] = {}
        self.has_calls = False
        self.catalog: Catalog | None = None
        """Of the rules that may use the input's promises. Set it before `run`."""
        self.promised: list[tuple[int, Instance]] = []
        """Those that did, each with the IR instruction that it replaced."""
        self.by_block = False
        """Whether each block is selected alone. Set it before `run`."""
        self.piece_of: dict[Plan, Hashable] = {}
        """Plans of the same piece are selected together."""
        self._phis: dict[ir.Phi, list[Phi]] = {}

    def run(self) -> None:
        """Fill `plans`, in the order of the blocks."""
        plan_function(self)

    # What a target must say.

    @abstractmethod
    def convention(self, signature: ir.Signature) -> Placement:
        """Where arguments and results are."""

    @abstractmethod
    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        """The parts in which a source term is kept as a phi or across an effect."""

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
        """Whether another region computes this source term again."""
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
        if placement.result_pointer:
            self._result_area = self.keep(self._pointer(placement.result_pointer))
        for terms, parameter, members in zip(
            self.function.arguments, signature.parameters, placement.arguments, strict=True
        ):
            for term, passing in zip(terms, members, strict=False):
                self.bind(term, self.receive(passing, parameter, str(term.data)))

    def leave(self, values: Sequence[Term]) -> None:
        """Return these source terms."""
        if self.code.placement.result_pointer and self.calling:
            area, result = self.value(self._result_area), self.function.signature.result
            for offset, term in zip(result.offsets, values, strict=True):
                if not isinstance(term.data, ir.Undefined):
                    align = ir.alignment_at(offset, self.calling.align)
                    stack.store(self, area + offset, self.value(term), align)
            values = ()
        self.plan.line(self.return_line(self.send(values, self.code.placement.results)))

    def call(self, call: ir.Call) -> None:
        """A call, or an intrinsic that is no term."""
        if call.is_intrinsic or not self.calling:
            raise Unsupported(f"a call to {call.name}")
        calls.call(self, call)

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

    @cached_property
    def frequencies(self) -> Frequencies:
        return frequencies_of(self.function)

    @cached_property
    def regions(self) -> list[Region]:
        """Read it once the function is planned."""
        plans = defaultdict(list)
        for plan, piece in self.piece_of.items():
            plans[piece].append(plan)
        return list(map(Region, plans.values()))

    @property
    def plan(self) -> Plan:
        return self.plans[-1]

    def start(self, block: MachineBlock) -> None:
        """Go on in a new block. The last one must have been given its branches."""
        self.code.blocks.append(block)
        self.plans.append(Plan(block, self.plan if self.plans else None))
        self.plan.frequency = self.frequencies[self.source]
        self.piece_of[self.plan] = self.plan if self.by_block else self._pieces[self.source]

    def close(self) -> None:
        """Compute here what other blocks need of the current one. Only branches may follow."""
        self.plan.closing = len(self.plan.steps)
        self.plan.steps.append(self.values.exports[self.plan])

    def value(self, term: Term) -> Term:
        """A source term in the current plan. `undef` becomes 0, since its uses must agree."""
        return self.values[term]

    def bind(self, term: Term, value: Term) -> None:
        """Let a source term stand for a term of the current plan."""
        self.values.bind(term, value)

    def keep(self, value: Term) -> Term:
        """A source term for a value, so that later blocks can have it too."""
        term = leaf(ir.Named(""), value.type)
        self.bind(term, value)
        return term

    def phi_lines(self, phi: ir.Phi) -> list[Phi]:
        """One for each register of a phi of the source."""
        if phi not in self._phis:
            self._phis[phi] = [Phi((Register(bank),)) for _, bank in self.registers_for(phi.result)]
        return self._phis[phi]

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
        first = passing.places[0]
        if isinstance(passing, ByValue):
            return self.address(ir.Slot(passing.size, first.type.bytes, first.offset), passing.type)
        if isinstance(passing, Indirect):
            pointer, t = self._pointer(first), passing.stored
            return passing.restored(stack.load(self, pointer, t, first.type.bytes, invariant=True))
        pairs = zip(passing.places, self.facts_of(passing, parameter), strict=True)
        return passing.unpack([self._read(place, facts, name) for place, facts in pairs])

    def facts_of(self, passing: Passing, parameter: ir.Parameter) -> list[int]:
        """What is known of each place in which a value arrives."""
        facts = 0
        if parameter.range and passing.type.is_int:
            facts = known.of_range(*parameter.range, passing.type)
        sent = passing.pack(self.plan.given(Register(_NOWHERE), passing.type, facts))
        return list(map(self.plan.facts, sent))

    def _pointer(self, place: Place) -> Term:
        return self._read(place, 0, "")

    def _read(self, place: Place, facts: int, name: str) -> Term:
        if place.register and place.bank:
            register = self.plan.read(Physical(place.register, place.bank))
            return self.plan.given(register, place.type, facts, name=name)
        memory, size = self.stack_state(), place.type.bytes
        slot = ir.Slot(size, ir.alignment_at(place.offset, size), place.offset)
        state = self.plan.state(memory, ir.State(0, invariant=True))
        return LOAD(state, self.address(slot, integer(memory.width)), place.type)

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

    @cached_property
    def _pieces(self) -> dict[ir.Block, ir.Block]:
        """A block that is never reached goes with the entry, whose region leaves it out."""
        cfg = self.frequencies.cfg
        reached = pieces(cfg, lambda block: len(block.body) + 1, LARGEST_PIECE)
        return dict.fromkeys(self.function.blocks, cfg.entry) | reached

    @cached_property
    def _users(self) -> dict[Term, list[Term]]:
        return _users(self.function)


_NOWHERE = Bank("nowhere", i1)


def _users(function: ir.Function) -> dict[Term, list[Term]]:
    """The terms that use each term. A use by a statement is listed as the term itself."""
    users: dict[Term, list[Term]] = defaultdict(list)
    statements = list(function.statements)
    for term in postorder(t for s in statements for t in ir.operands_of(s)):
        for operand in term.args:
            users[operand].append(term)
    for statement in statements:
        if not isinstance(statement, ir.Define | ir.Effect):
            for term in ir.operands_of(statement):
                users[term].append(term)
    return users
