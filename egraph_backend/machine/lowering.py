"""The hooks through which a target shapes the code around the e-graph.

They cover conventions, control flow and the registers that keep values. A hook writes through
`self.builder`, and chooses no instruction but those of a convention. `lower/planner.py` calls them.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

from ..errors import Unsupported
from ..ir import core, floats, integers
from ..ir import function as ir
from ..ir.analysis.uses import is_offset, uses_of
from ..ir.memory import LOAD
from ..ir.term import Term, const_bits, leaf
from ..ir.types import Type
from .assembly import AssemblyTable
from .builder import PlanBuilder
from .calls import CallTable
from .code import Jump, MachineFunction, Physical, Return
from .convention import Passing, Placement
from .cpu import Cpu, Linking
from .instruction import Bank

_PART_OF_A_LOAD = (core.ZERO_EXTEND, core.SIGN_EXTEND, core.BITCAST, integers.BSWAP)
"""A volatile load may be selected together with one of these, if nothing else uses it."""


class Lowering(ABC):
    """A target's subclass gives the four abstract methods. One instance serves one function."""

    calling: CallTable | None = None
    """How calls are made. If None, every call is refused."""
    constraints: AssemblyTable | None = None
    """The constraints of inline assembly. If None, inline assembly is refused."""
    code: MachineFunction
    """The selected code. Only `finish` has it."""

    def __init__(self, function: ir.Function, target: Cpu, linking: Linking) -> None:
        self.function, self.target, self.linking = function, target, linking

    @cached_property
    def builder(self) -> PlanBuilder:
        """The builder through which the hooks write instructions and values."""
        return PlanBuilder(self, self.function, self.target, self.linking)

    # What a target must say.

    @abstractmethod
    def convention(self, signature: ir.Signature) -> Placement:
        """Where arguments and results are."""

    @abstractmethod
    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        """The type and bank of each register that holds a source term as a phi, between regions or
        across a side effect."""

    @abstractmethod
    def stack_state(self) -> Type:
        """The type of the memory that holds the stack."""

    @abstractmethod
    def return_line(self, operands: tuple[Physical, ...]) -> Return:
        """The return instruction, for results in these registers."""

    # How values are held.

    def is_uniform(self, term: Term) -> bool:
        """Whether all lanes of a GPU's wave agree on a source term."""
        return False

    def rebuilds(self, term: Term) -> bool:
        """Whether another region should compute this source term again, and not get it in a
        register."""
        if is_offset(term):
            return isinstance(term.args[0].data, ir.Symbol | ir.Slot)
        return term.op.operation in (core.SETCC, floats.FSETCC) and not term.type.lanes

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        """The value of a global's or a stack object's address."""
        return self.builder.plan.address(place, t)

    def source_leaf(self, term: Term) -> Term:
        """The value of a leaf of the input that nothing has bound, such as a constant."""
        match term.data:
            case ir.Symbol() | ir.Slot():
                return self.address(term.data, term.type)
            case ir.State():
                return self.builder.plan.state(term.type, term.data)
        return const_bits(term.value or 0, term.type)

    def build(self, term: Term, operands: tuple[Term, ...]) -> Term:
        """The value of a source term, given those of its operands."""
        return Term(term.op, operands)

    def pack(self, term: Term, passing: Passing) -> list[Term]:
        """The value for each place in which a source term is passed."""
        if isinstance(term.data, ir.Undefined) and passing.extend is Term.anyext:
            return [leaf(term.data, place.type) for place in passing.places]
        return passing.pack(self.builder.value(term))

    def joins_stores(self, state: Type) -> bool:
        """Whether adjacent stores to this memory may become one wider store, even if misaligned."""
        return False

    # How statements are lowered.

    def enter(self) -> None:
        """Give each argument its value."""
        builder, placement = self.builder, self.builder.code.placement
        if placement.result_pointer:
            builder.on_entry["results"] = builder.keep(builder.read(placement.result_pointer))
        parameters = self.function.signature.parameters
        for terms, parameter, members in zip(
            self.function.arguments, parameters, placement.arguments, strict=True
        ):
            for term, passing in zip(terms, members, strict=False):
                builder.bind(term, builder.receive(passing, parameter, str(term.data)))

    def intrinsic(self, call: ir.Call) -> bool:
        """Lower a call that needs no callee, and tell whether it was one."""
        return False

    def effect(self, effect: ir.Effect) -> None:
        """Lower a store, or a volatile or atomic access."""
        builder, term = self.builder, effect.term
        if term.type.is_memory:
            builder.plan.store(builder.value(term))
            return
        if term.op.operation is LOAD:
            match [use.user for use in uses_of(self.function)[term] if use.user is not effect]:
                case [Term() as user] if user.op.operation in _PART_OF_A_LOAD:
                    term = user
        value = builder.value(term)
        builder.plan.barrier()
        builder.bind(term, builder.hold(term, value))

    def terminate(self, terminator: ir.Terminator) -> None:
        """Lower the last statement of a block."""
        builder = self.builder
        if terminator.opcode == "ret":
            self._leave(terminator.operands)
        elif terminator.opcode == "br":
            *taken, otherwise = (builder.blocks[block] for block in terminator.successors)
            if taken and taken[0] is not otherwise:
                builder.plan.branch(builder.value(terminator.operands[0]), taken[0])
            builder.plan.add(Jump(target=otherwise))
        elif terminator.opcode != "unreachable":
            raise Unsupported(f"`{terminator.opcode}`")

    def finish(self) -> None:  # noqa: B027
        """Add to `self.code` what llc must know of the selected function, such as its frame."""

    def _leave(self, terms: Sequence[Term]) -> None:
        builder, placement = self.builder, self.builder.code.placement
        if placement.result_pointer and self.calling:
            area = builder.value(builder.on_entry["results"])
            for offset, term in zip(self.function.signature.result.offsets, terms, strict=True):
                if not isinstance(term.data, ir.Undefined):
                    align = ir.alignment_at(offset, self.calling.align)
                    builder.store(area + offset, builder.value(term), align)
            terms = ()
        builder.plan.add(self.return_line(builder.send(terms, placement.results)))
