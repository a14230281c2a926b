"""Which registers hold a function's values, and how its addresses and accesses are written."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir import known
from egraph_backend.ir.atomics import ATOMIC_RMW
from egraph_backend.ir.core import ADD
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i32, i64
from egraph_backend.machine import Bank

from ..instructions.moves import is_aperture
from ..instructions.operands import scalar_bank, vector_bank
from ..nodes.integers import ABSOLUTE, BASE
from ..types import CONSTANT, FLAT, GLOBAL, LOCAL, PRIVATE
from .convention import parts
from .uniformity import Uniformity

if TYPE_CHECKING:
    from .lowering import GcnLowering


_UNCLOBBERED = {"amdgpu.noclobber", "invariant.load"}


def _kept_as(t: Type) -> list[Type]:
    """Unlike a call, a function keeps pairs whole and small lanes packed."""
    if t.width % 64 == 0:
        return [t.element if t.width == 64 else i64] * (t.bits // 64)
    if t.lanes and t.width == 8 and t.bits % 32 == 0:
        return [i32] * (t.bits // 32)
    return [t] if t.is_int and t.width in (8, 16) else parts(t)


class Homes:
    def __init__(self, function: ir.Function, uniformity: Uniformity) -> None:
        defines = [s for s in function.statements if isinstance(s, ir.Define)]
        self.flags = {define.term: define.flags for define in reversed(defines)}
        self._unclobbered = {d.term for d in defines if d.metadata.keys() & _UNCLOBBERED}
        self._in_vector_unit = uniformity.in_vector_unit(self._is_scalar_load)

    def _is_scalar_load(self, access: Term) -> bool:
        """A part of a word is, where its place in the word is known, as for a group's size."""
        is_whole = access.type.bits >= 32 or access.args[0].type is CONSTANT
        return is_whole and self.is_unchanged(access)

    def is_unchanged(self, access: Term) -> bool:
        """Whether it reads what the kernel was started with, as the scalar cache has it."""
        state = access.args[0]
        if access.op.operation is not LOAD or not state.data.is_plain:
            return False
        is_kept = state.data.invariant or access in self._unclobbered
        return state.type is CONSTANT or state.type is GLOBAL and is_kept

    def of(self, term: Term) -> list[tuple[Type, Bank]]:
        bank = vector_bank if term in self._in_vector_unit else scalar_bank
        return [(t, bank(t)) for t in _kept_as(term.type)]


def address(code: GcnLowering, place: ir.Symbol | ir.Slot, t: Type) -> Term:
    if isinstance(place, ir.Symbol):
        if place.space == LOCAL.space and place.name in code.surroundings.locals:
            return const(code.surroundings.locals[place.name], t)
        if t is not i64 or place.thread_local:
            raise Unsupported(f"the address of {place}, in address space {place.space}")
        if code.surroundings.is_absolute and not is_aperture(place):
            return ABSOLUTE(code.plan.address(place, t))
    elif t is not i32:
        raise Unsupported("an `alloca` outside address space 5")
    return code.plan.address(place, t)


def access(code: GcnLowering, term: Term, state: Term, at: Term, *data: Term) -> Term:
    """The plan's term for an access of the source, given those of its operands."""
    manner = state.data.manner
    if manner.align and (manner.ordering or not code.surroundings.is_hsa and manner.align < 4):
        raise Unsupported("a misaligned access that is atomic, or is not for amdhsa")
    if manner.align and state.type is LOCAL:
        manner = _as_laid_out(code, manner, at, (*data, term)[0].type)
        state = code.plan.state(LOCAL, manner)
    if code.homes.is_unchanged(term):
        state = code.plan.state(CONSTANT, manner)
    elif state.type is FLAT or state.type is PRIVATE and code.chip.has_flat_scratch:
        at = _marked(code, term.args[1], at)
    operation, attrs = term.op.operation, term.op.attrs
    if operation is ATOMIC_RMW and attrs == ("xchg",) and not term.type.is_int:
        bits = data[0].bitcast(i32.with_width(term.type.bits))
        return operation(state, at, bits, *attrs).bitcast(term.type)
    return operation(state, at, *data, *attrs)


def _as_laid_out(code: GcnLowering, manner: ir.State, at: Term, t: Type) -> ir.State:
    """The variables of LDS are aligned further than the IR says."""
    unknown = ~known.unpack(code.plan.facts(at), at.type)[0] & at.type.mask
    align = max(ir.alignment_at(unknown, t.bytes), manner.align or 1)
    return replace(manner, align=align if align < t.bytes else None)


def _marked(code: GcnLowering, source: Term, at: Term) -> Term:
    """An `inbounds` step by a constant starts within the object too."""
    flags = code.homes.flags
    if source.op.operation is ADD is at.op.operation and source.args[1].value is not None:
        is_whole_step = not source.args[0].args or source.args[0] in flags
        if is_whole_step and "inbounds" in flags.get(source, ()):
            return BASE(at.args[0]) + at.args[1]
    return BASE(at)
