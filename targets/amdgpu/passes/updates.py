"""Which form each atomic update takes."""

from dataclasses import replace
from functools import partial

from egraph_backend.ir.builder import Builder
from egraph_backend.ir.term import Term, const
from egraph_backend.passes.atomics import Atomic, Form, as_load, in_loop, natively, plainly

from ..dialect import is_private
from ..features import Chip
from ..instructions.atomics import updates
from ..types import FLAT, GLOBAL, LOCAL, PRIVATE, REGION


def _may_be_stack(atomic: Atomic) -> bool:
    """Whether this is a 64-bit flat atomic that may point to the stack, where the hardware drops
    it."""
    bounds = atomic.metadata.get("noalias.addrspace", ())
    pairs = zip(bounds[::2], bounds[1::2], strict=True)
    is_excluded = any(low <= PRIVATE.space < end for low, end in pairs)
    return atomic.space is FLAT and atomic.type.bits == 64 and not is_excluded


def _has_instruction(chip: Chip, atomic: Atomic) -> bool:
    """Whether one instruction can do the update.

    Unless metadata says otherwise, the memory may be across PCIe, which has only a few atomics.
    """
    kind, t, marks = atomic.kind, atomic.type, atomic.metadata
    if t.bits < 32 or t.lanes:
        return False
    is_near = (
        atomic.space in (LOCAL, REGION)
        or "amdgpu.no.fine.grained.memory" in marks
        or "amdgpu.no.remote.memory" in marks
        and not t.is_float
    )
    exists = (kind, t) in updates(chip, atomic.space)
    return kind in ("cmpxchg", "xchg", "add") or exists and is_near


def _by_aperture(elsewhere: Form, builder: Builder, atomic: Atomic) -> Term:
    on_stack = builder.define(is_private(atomic.address))
    near = replace(atomic, space=PRIVATE, address=atomic.address.lo)
    old = builder.if_then(on_stack, lambda: [plainly(builder, near)], [const(0, atomic.type)])
    return builder.if_then(~on_stack, lambda: [elsewhere(builder, atomic)], old)[0]


def _adding_zero(builder: Builder, atomic: Atomic) -> Term:
    """An update that changes nothing but must still write, as an add of 0, which every bus has."""
    adding = replace(atomic, kind="add", operands=(const(0, atomic.type),))
    form = natively if atomic.type.bits >= 32 else in_loop
    return _by_aperture(form, builder, adding) if _may_be_stack(adding) else form(builder, adding)


def form_of(chip: Chip, atomic: Atomic) -> Form | None:
    if atomic.space not in (FLAT, GLOBAL, REGION, LOCAL, PRIVATE) or atomic.type.bits > 64:
        return None  # Leave it as it is: selection then reports it as unsupported.
    if atomic.space is PRIVATE:
        return plainly
    if atomic.changes_nothing and not _has_instruction(chip, atomic):
        return as_load if atomic.mem_flags.ordering in ("monotonic", "acquire") else _adding_zero
    form = natively if _has_instruction(chip, atomic) else in_loop
    if _may_be_stack(atomic):
        return partial(_by_aperture, form)
    return None if form is natively else form
