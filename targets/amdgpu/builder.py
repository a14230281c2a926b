"""GCN's builder: it adds the analyses of one function, and instructions on the whole wave."""

from collections.abc import Collection
from functools import cached_property

from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term, leaf
from egraph_backend.ir.types import Type
from egraph_backend.machine import Bank, Lowering
from egraph_backend.machine.builder import PlanBuilder
from egraph_backend.machine.code import Copy, Pseudo, Register, Value
from egraph_backend.machine.plan import Held

from .abi.convention import Layout
from .divergence.homes import Homes
from .divergence.uniformity import Uniformity
from .features import CHIPS
from .instructions.indexing import M0
from .instructions.operands import MASKS, S32, V32
from .surroundings import Surroundings, surroundings_of


class GcnBuilder(PlanBuilder):
    def __init__(self, lowering: Lowering) -> None:
        super().__init__(lowering, lowering.function, lowering.target, lowering.linking)
        self.chip = CHIPS[self.target.name]
        self.mask = MASKS[self.chip.wave]
        self.inputs: dict[str, Register] = {}
        """The hardware's inputs, by the name of their physical register."""
        self.denied: Collection[str] = ()
        """The attributes of the callee of the call that is being lowered. See `calls.denied_by`."""
        self.masked: dict[Term, tuple[ir.Call, tuple[Register, ...]]] = {}
        """For the condition of each divergent branch: its intrinsic, and the registers of the saved
        masks."""
        self._leaves: dict[tuple[object, Register], Term] = {}

    @property
    def layout(self) -> Layout:
        assert isinstance(self.code.placement, Layout)
        return self.code.placement

    @cached_property
    def surroundings(self) -> Surroundings:
        return surroundings_of(self.function)

    @cached_property
    def uniformity(self) -> Uniformity:
        return Uniformity(self.function)

    @cached_property
    def homes(self) -> Homes:
        return Homes(self.function, self.uniformity)

    def held(self, register: Register, t: Type, facts: int = 0, name: str = "") -> Term:
        """What a register holds throughout the current block."""
        new = leaf(Held(register, 0, facts, register.bank.uniform, name), t)
        return self._leaves.setdefault((self.plan, register), new)

    def set_m0(self, value: Term) -> None:
        self.plan.add(Copy((M0,), (self.plan.need(value, S32),)))

    def emit(self, bank: Bank, opcode: str, syntax: str, *operands: Value) -> Register:
        """An instruction that has no meaning as a term, and its result."""
        result = Register(bank)
        self.plan.add(Pseudo((result,), operands, opcode=opcode, syntax=syntax, detail=opcode))
        return result

    def first_lane(self, word: Term) -> Term:
        """A word as the first active lane has it."""
        source = self.plan.need(word, V32)
        result = self.emit(S32, "V_READFIRSTLANE_B32", "{0}, implicit $exec", source)
        return self.plan.given(result, word.type)

    def uniform_word(self, source: Term) -> Term:
        """A source term's value for a scalar register.

        If it is not uniform, the first lane's is taken.
        """
        value = self.value(source)
        return value if self.hooks.is_uniform(source) else self.first_lane(value)
