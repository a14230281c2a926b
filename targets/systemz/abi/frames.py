"""The stack as a program sees it: dynamic allocation and variable arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from egraph_backend.errors import Unsupported
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i64
from egraph_backend.machine.calls import physical
from egraph_backend.machine.code import Pseudo, Register

from ..instructions.operands import GR64
from .convention import FLOATS, INTEGERS, SAVE_AREA, STACK_ALIGN, register
from .steps import Opaque

if TYPE_CHECKING:
    from .lowering import SystemZLowering

_SAVED_INTEGERS, _SAVED_FLOATS = 16, 128
"""Where the argument registers go in the save area."""


def chain_offset(code: SystemZLowering) -> int:
    """Where a frame holds the address of the one before, if the function keeps a back chain."""
    return SAVE_AREA - 8 if "packed-stack" in code.function.attributes else 0


def grow(code: SystemZLowering, size: Term) -> Term:
    """The new memory lies above the arguments of calls, whose size only LLVM knows."""
    what = Opaque("a dynamic alloca")
    if "probe-stack" in code.function.attributes:
        top = _probed(code, size)
    else:
        top = code.stack_pointer() - size
        code.set_stack_pointer(top)
    result, operands = Register(GR64), (code.base_register(top),)
    code.plan.line(
        Pseudo((result,), operands, opcode="ADJDYNALLOC", syntax="{0}, 0, $noreg", detail=what)
    )
    return code.plan.given(result, i64, STACK_ALIGN - 1)


def _probed(code: SystemZLowering, size: Term) -> Term:
    """LLVM's pseudo is a loop that touches each page as it lowers the stack pointer."""
    if code.has_backchain:
        raise Unsupported("a dynamic `alloca` with both `probe-stack` and `backchain`")
    operands = code.plan.need(code.stack_pointer(), GR64), code.plan.need(size, GR64)
    syntax = "{0}, {1}, implicit-def $r15d, implicit-def dead $cc, implicit $r15d"
    code.plan.barrier()
    code.plan.line(Pseudo((Register(GR64),), operands, opcode="PROBED_ALLOCA", syntax=syntax))
    code.note_dynamic_stack()
    return code.stack_pointer()


def frame_address(code: SystemZLowering, depth: Term) -> Term:
    """That of the back chain, whether or not one is kept."""
    if depth.value:
        raise Unsupported("the frame address of another function than this one")
    code.code.frame["isFrameAddressTaken"] = True
    return code.incoming(chain_offset(code) - SAVE_AREA)


def save_arguments(code: SystemZLowering, t: Type) -> None:
    """A variadic function's prologue saves the general registers, but not the floating ones."""
    first = code.layout.floats
    saved = [code.plan.read(physical(register(number, t))) for number in FLOATS[first:]]
    for i, value in enumerate(saved, first):
        code.store(code.incoming(_SAVED_FLOATS + 8 * i - SAVE_AREA), code.plan.given(value, t))


def start_arguments(code: SystemZLowering, cursor: Term) -> None:
    """A `va_list` counts the registers of each kind, and points to the stack and the save area."""
    layout = code.layout
    code.plan.line(Pseudo(opcode="MEMBARRIER", detail=Opaque("va_start")))
    code.store(cursor, const(layout.integers, i64))
    code.store(cursor + 8, const(layout.floats, i64))
    code.store(cursor + 16, code.incoming(layout.stack_bytes))
    code.store(cursor + 24, code.incoming(-SAVE_AREA))


def next_argument(code: SystemZLowering, cursor: Term, t: Type) -> Term:
    if t.is_int and t.width > 64:
        return code.load(next_argument(code, cursor, i64), t)
    stack = code.load(cursor + 16, i64)
    if t.lanes:
        code.store(cursor + 16, stack + max(t.bytes, 8))
        return code.load(stack, t)
    counter, start = (cursor + 8, _SAVED_FLOATS) if t.is_float else (cursor, _SAVED_INTEGERS)
    count = code.load(counter, i64)
    is_saved = count.ult(len(FLOATS if t.is_float else INTEGERS))
    saved = code.load(cursor + 24, i64) + (count << 3) + start
    code.store(counter, SELECT(is_saved, count + 1, count))
    code.store(cursor + 16, SELECT(is_saved, stack, stack + 8))
    if t.is_float:  # A short float is at the left of a register, but at the right of a slot.
        return code.load(SELECT(is_saved, saved, stack + (8 - t.bytes)), t)
    return code.load(SELECT(is_saved, saved, stack), i64).trunc(t)
