"""The values of addresses and memory accesses."""

from dataclasses import replace

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis import known
from egraph_backend.ir.analysis.uses import is_offset
from egraph_backend.ir.atomics import ATOMIC_RMW
from egraph_backend.ir.core import ADD
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i32, i64

from .builder import GcnBuilder
from .instructions.moves import is_aperture
from .nodes.integers import ABSOLUTE, BASE
from .types import CONSTANT, FLAT, LOCAL, PRIVATE


def address(builder: GcnBuilder, place: ir.Symbol | ir.Slot, t: Type) -> Term:
    if isinstance(place, ir.Symbol):
        if place.space == LOCAL.space and place.name in builder.surroundings.locals:
            return const(builder.surroundings.locals[place.name], t)
        if t is not i64 or place.thread_local:
            raise Unsupported(f"the address of {place}, in address space {place.space}")
        if builder.surroundings.is_absolute and not is_aperture(place):
            return ABSOLUTE(builder.plan.address(place, t))
    elif t is not i32:
        raise Unsupported("an `alloca` outside address space 5")
    return builder.plan.address(place, t)


def access(builder: GcnBuilder, term: Term, state: Term, at: Term, *data: Term) -> Term:
    """The plan's term for an access of the source, given those of its operands."""
    mem_flags = state.data.mem_flags
    if mem_flags.align and (
        mem_flags.ordering or not builder.surroundings.is_hsa and mem_flags.align < 4
    ):
        raise Unsupported("a misaligned access that is atomic, or is not for amdhsa")
    if mem_flags.align and state.type is LOCAL:
        mem_flags = _as_laid_out(builder, mem_flags, at, (*data, term)[0].type)
        state = builder.plan.state(LOCAL, mem_flags)
    if builder.homes.is_unchanged(term):
        state = builder.plan.state(CONSTANT, mem_flags)
    elif state.type is FLAT or state.type is PRIVATE and builder.chip.has_flat_scratch:
        at = _marked(builder, term.args[1], at)
    operation, attrs = term.op.operation, term.op.attrs
    if operation is ATOMIC_RMW and attrs == ("xchg",) and not term.type.is_int:
        bits = data[0].bitcast(i32.with_width(term.type.bits))
        return operation(state, at, bits, *attrs).bitcast(term.type)
    return operation(state, at, *data, *attrs)


def _as_laid_out(builder: GcnBuilder, mem_flags: ir.State, at: Term, t: Type) -> ir.State:
    """Raise an access's alignment to what its address shows.

    We align LDS variables further than the IR says.
    """
    unknown = ~known.unpack(builder.plan.facts(at), at.type)[0] & at.type.mask
    align = max(ir.alignment_at(unknown, t.bytes), mem_flags.align or 1)
    return replace(mem_flags, align=align if align < t.bytes else None)


def _marked(builder: GcnBuilder, source: Term, at: Term) -> Term:
    """Mark an address as `BASE`.

    If it is an `inbounds` constant offset, mark the pointer before the offset, which is then inside
    the object too.
    """
    flags = builder.homes.flags
    if is_offset(source) and at.op.operation is ADD:
        is_whole_step = not source.args[0].args or source.args[0] in flags
        if is_whole_step and "inbounds" in flags.get(source, ()):
            return BASE(at.args[0]) + at.args[1]
    return BASE(at)
