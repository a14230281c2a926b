"""Which registers hold a function's values, and how its addresses and accesses are written."""

from collections.abc import Sequence
from functools import cached_property

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.atomics import ATOMIC_RMW
from egraph_backend.ir.core import ADD
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i1, i32, i64
from egraph_backend.machine import Bank, Lowering
from egraph_backend.machine.code import Copy, Pseudo, Register, Value

from ..chips import CHIPS, Chip
from ..instructions.indexing import M0
from ..instructions.operands import MASKS, S32, V32, scalar_bank, vector_bank
from ..nodes.integers import BASE
from ..prepare.surroundings import Surroundings
from ..types import CONSTANT, FLAT, GLOBAL, LOCAL, PRIVATE, REGION
from .convention import KERNELS, parts
from .permissions import Permissions
from .uniformity import Uniformity


def _kept_as(t: Type) -> list[Type]:
    """Unlike a call, a function keeps pairs whole and small lanes packed."""
    if t.width % 64 == 0:
        return [t.element if t.width == 64 else i64] * (t.bits // 64)
    if t.lanes and t.width == 8 and t.bits % 32 == 0:
        return [i32] * (t.bits // 32)
    return [t] if t.is_int and t.width in (8, 16) else parts(t)


class Values(Lowering):
    @cached_property
    def chip(self) -> Chip:
        return CHIPS[self.target.name]

    @cached_property
    def mask(self) -> Bank:
        return MASKS[self.chip.wave]

    @cached_property
    def surroundings(self) -> Surroundings:
        return getattr(self.function, "surroundings", Surroundings())

    @cached_property
    def uniformity(self) -> Uniformity:
        signature = self.function.signature
        pairs = zip(self.function.arguments, signature.parameters, strict=True)
        varying = (t for terms, p in pairs if "inreg" not in p.attributes for t in terms)
        return Uniformity(self.function, () if signature.convention in KERNELS else varying)

    @cached_property
    def _permissions(self) -> Permissions:
        errors, users = self.surroundings.errors, self.uniformity.users
        return Permissions(self.chip, self.function, errors, users)

    @cached_property
    def _in_vector_unit(self) -> set[Term]:
        return self.uniformity.in_vector_unit(
            lambda load: self._is_unchanged(load) and load.type.bits >= 32
        )

    @cached_property
    def _unclobbered(self) -> set[Term]:
        defines = (s for b in self.function.blocks for s in b.body if isinstance(s, ir.Define))
        return {d.term for d in defines if d.position in self.surroundings.unclobbered}

    def _is_unchanged(self, access: Term) -> bool:
        """Whether it reads what the kernel was started with, as the scalar cache has it."""
        state = access.args[0]
        if access.op.operation is not LOAD or not state.data.is_plain:
            return False
        is_kept = state.data.invariant or access in self._unclobbered
        return state.type is CONSTANT or state.type is GLOBAL and is_kept

    def is_uniform(self, term: Term) -> bool:
        return term not in self.uniformity.divergent

    def registers_for(self, term: Term) -> Sequence[tuple[Type, Bank]]:
        if term.type is i1:
            return [(i1, self.mask)]
        bank = vector_bank if term in self._in_vector_unit else scalar_bank
        return [(t, bank(t)) for t in _kept_as(term.type)]

    def stack_state(self) -> Type:
        return PRIVATE

    def address(self, place: ir.Symbol | ir.Slot, t: Type) -> Term:
        if isinstance(place, ir.Symbol):
            if place.space == LOCAL.space and place.name in self.surroundings.locals:
                return const(self.surroundings.locals[place.name], t)
            if t is not i64 or place.thread_local:
                raise Unsupported(f"the address of {place}, in address space {place.space}")
        elif t is not i32:
            raise Unsupported("an `alloca` outside address space 5")
        return super().address(place, t)

    def build(self, term: Term, operands: tuple[Term, ...]) -> Term:
        if operands[0].type.is_memory:
            return self._access(term, *operands)
        allowed = self._permissions.operation(term, operands)
        return super().build(term, operands) if allowed is None else allowed

    def _access(self, term: Term, state: Term, address: Term, *data: Term) -> Term:
        manner = state.data.manner
        if manner.align and (manner.ordering or not self.surroundings.is_hsa and manner.align < 4):
            raise Unsupported("a misaligned access that is atomic, or is not for amdhsa")
        if self._is_unchanged(term):
            state = self.plan.state(CONSTANT, manner)
        elif state.type is FLAT or state.type is PRIVATE and self.chip.has_flat_scratch:
            address = self._marked(term.args[1], address)
        operation, attrs = term.op.operation, term.op.attrs
        if operation is ATOMIC_RMW and attrs == ("xchg",) and not term.type.is_int:
            bits = data[0].bitcast(i32.with_width(term.type.bits))
            return operation(state, address, bits, *attrs).bitcast(term.type)
        return operation(state, address, *data, *attrs)

    def _marked(self, source: Term, address: Term) -> Term:
        """An `inbounds` step by a constant starts within the object too."""
        flags = self._permissions.flags
        if source.op.operation is ADD is address.op.operation and source.args[1].value is not None:
            is_whole_step = not source.args[0].args or source.args[0] in flags
            if is_whole_step and "inbounds" in flags.get(source, ()):
                return BASE(address.args[0]) + address.args[1]
        return BASE(address)

    def joins_stores(self, state: Type) -> bool:
        return self.surroundings.is_hsa and state in (FLAT, GLOBAL)

    def effect(self, effect: ir.Effect) -> None:
        if effect.term.args[0].type is REGION:
            self.set_m0(const(int(self.function.attributes.get("amdgpu-gds-size", 0)), i32))
        super().effect(effect)

    def set_m0(self, value: Term) -> None:
        self.plan.line(Copy((M0,), (self.plan.need(value, S32),)))

    def emit(self, bank: Bank, opcode: str, syntax: str, *operands: Value) -> Register:
        """A line that has no meaning as a term, and its result."""
        result = Register(bank)
        self.plan.line(Pseudo((result,), operands, opcode=opcode, syntax=syntax, detail=opcode))
        return result

    def first_lane(self, word: Term) -> Term:
        """A word as the first active lane has it."""
        source = self.plan.need(word, V32)
        result = self.emit(S32, "V_READFIRSTLANE_B32", "{0}, implicit $exec", source)
        return self.plan.given(result, word.type)
