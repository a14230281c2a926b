"""The stack as a program sees it: dynamic allocation and variable arguments."""

from egraph_backend.errors import Unsupported
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i64
from egraph_backend.machine.calls import physical
from egraph_backend.machine.code import Pseudo, Register
from egraph_backend.machine.hosted import HostedBuilder, require_own_frame

from ..instructions.operands import GR64
from .convention import FLOATS, INTEGERS, SAVE_AREA, STACK_ALIGN, Layout, register
from .steps import Opaque, base_register

_SAVED_INTEGERS, _SAVED_FLOATS = 16, 128
"""Where the argument registers go in the save area."""


def _layout(builder: HostedBuilder) -> Layout:
    assert isinstance(builder.code.placement, Layout)
    return builder.code.placement


def has_backchain(builder: HostedBuilder) -> bool:
    return "backchain" in builder.function.attributes or "+backchain" in builder.function.features


def chain_offset(builder: HostedBuilder) -> int:
    """The offset in a frame of the *back chain*, the address of the caller's frame."""
    return SAVE_AREA - 8 if "packed-stack" in builder.function.attributes else 0


def set_stack_pointer(builder: HostedBuilder, address: Term) -> None:
    link = chain_offset(builder)
    chain = builder.load(builder.stack_pointer() + link, i64)
    builder.set_stack_pointer(address)
    if has_backchain(builder):
        builder.store(address + link, chain)


def grow(builder: HostedBuilder, size: Term) -> Term:
    """Allocate stack memory.

    It lies above the outgoing arguments, whose size only LLVM knows, so ADJDYNALLOC adds that
    later.
    """
    what = Opaque("a dynamic alloca")
    if "probe-stack" in builder.function.attributes:
        top = _probed(builder, size)
    else:
        top = builder.stack_pointer() - size
        set_stack_pointer(builder, top)
    result, operands = Register(GR64), (base_register(builder, top),)
    builder.plan.add(
        Pseudo((result,), operands, opcode="ADJDYNALLOC", syntax="{0}, 0, $noreg", detail=what)
    )
    return builder.plan.given(result, i64, STACK_ALIGN - 1)


def _probed(builder: HostedBuilder, size: Term) -> Term:
    """LLVM's pseudo is a loop that touches each page as it lowers the stack pointer."""
    if has_backchain(builder):
        raise Unsupported("a dynamic `alloca` with both `probe-stack` and `backchain`")
    operands = builder.plan.need(builder.stack_pointer(), GR64), builder.plan.need(size, GR64)
    syntax = "{0}, {1}, implicit-def $r15d, implicit-def dead $cc, implicit $r15d"
    builder.plan.barrier()
    builder.plan.add(Pseudo((Register(GR64),), operands, opcode="PROBED_ALLOCA", syntax=syntax))
    builder.note_dynamic_stack()
    return builder.stack_pointer()


def frame_address(builder: HostedBuilder, depth: Term) -> Term:
    """The frame's address is that of its back chain's slot, even if no chain is kept."""
    require_own_frame(depth, "frame address")
    builder.code.frame["isFrameAddressTaken"] = True
    return builder.incoming(chain_offset(builder) - SAVE_AREA)


def save_arguments(builder: HostedBuilder, t: Type) -> None:
    """Save the float registers of a variadic function.

    llc's prologue saves only the general ones.
    """
    first = _layout(builder).floats
    saved = [builder.plan.read(physical(register(number, t))) for number in FLOATS[first:]]
    for i, value in enumerate(saved, first):
        builder.store(
            builder.incoming(_SAVED_FLOATS + 8 * i - SAVE_AREA), builder.plan.given(value, t)
        )


def start_arguments(builder: HostedBuilder, cursor: Term) -> None:
    """A `va_list` counts the registers of each kind, and points to the stack and the save area."""
    layout = _layout(builder)
    builder.plan.add(Pseudo(opcode="MEMBARRIER", detail=Opaque("va_start")))
    builder.store(cursor, const(layout.integers, i64))
    builder.store(cursor + 8, const(layout.floats, i64))
    builder.store(cursor + 16, builder.incoming(layout.stack_bytes))
    builder.store(cursor + 24, builder.incoming(-SAVE_AREA))


def next_argument(builder: HostedBuilder, cursor: Term, t: Type) -> Term:
    if t.is_int and t.width > 64:
        return builder.load(next_argument(builder, cursor, i64), t)
    stack = builder.load(cursor + 16, i64)
    if t.lanes:
        builder.store(cursor + 16, stack + max(t.bytes, 8))
        return builder.load(stack, t)
    counter, start = (cursor + 8, _SAVED_FLOATS) if t.is_float else (cursor, _SAVED_INTEGERS)
    count = builder.load(counter, i64)
    is_saved = count.ult(len(FLOATS if t.is_float else INTEGERS))
    saved = builder.load(cursor + 24, i64) + (count << 3) + start
    builder.store(counter, SELECT(is_saved, count + 1, count))
    builder.store(cursor + 16, SELECT(is_saved, stack, stack + 8))
    if t.is_float:  # A short float is at the left of a register, but at the right of a slot.
        return builder.load(SELECT(is_saved, saved, stack + (8 - t.bytes)), t)
    return builder.load(SELECT(is_saved, saved, stack), i64).trunc(t)
