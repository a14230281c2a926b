"""The stack as a program sees it: dynamic allocation and variable arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i64
from egraph_backend.machine.calls import physical
from egraph_backend.machine.code import Copy, Physical, Pseudo, Register

from ..instructions.operands import GR64
from .convention import FLOATS, INTEGERS, SAVE_AREA, STACK_ALIGN, register
from .steps import Opaque

if TYPE_CHECKING:
    from .lowering import SystemZLowering

STACK_POINTER = Physical("$r15d", GR64)
_SAVED_INTEGERS, _SAVED_FLOATS = 16, 128
"""Where the argument registers go in the save area."""


def aligned(address: Term, align: int) -> Term:
    """The next multiple of `align`, from one of the stack's own alignment."""
    return address + (align - STACK_ALIGN) & -align if align > STACK_ALIGN else address


def set_stack_pointer(code: SystemZLowering, address: Term) -> None:
    attributes = code.function.attributes
    if "probe-stack" in attributes:
        raise Unsupported("a dynamic `alloca` with stack probes")
    link = SAVE_AREA - 8 if "packed-stack" in attributes else 0
    chain = code.load(code.stack_pointer() + link, i64)
    code.plan.barrier()
    code.plan.line(Copy((STACK_POINTER,), (code.plan.need(address, GR64),)))
    if "backchain" in attributes:
        code.store(address + link, chain)
    if not any(slot.size < 0 for slot in code.code.slots):
        code.code.slots.append(ir.Slot(-1, 1))


def allocate(code: SystemZLowering, size: Term, align: int) -> Term:
    """The new memory lies above the arguments of calls, whose size only LLVM knows."""
    size = size + (STACK_ALIGN - 1) & -STACK_ALIGN if code.plan.facts(size) & 7 != 7 else size
    top = code.stack_pointer() - size - max(align - STACK_ALIGN, 0)
    set_stack_pointer(code, top)
    result, operands, what = Register(GR64), (code.base_register(top),), Opaque("a dynamic alloca")
    code.plan.line(
        Pseudo((result,), operands, opcode="ADJDYNALLOC", syntax="{0}, 0, $noreg", detail=what)
    )
    return aligned(code.plan.given(result, i64, STACK_ALIGN - 1), align)


def _incoming(code: SystemZLowering, offset: int) -> Term:
    return code.address(ir.Slot(8, STACK_ALIGN, offset), i64)


def save_arguments(code: SystemZLowering, t: Type) -> None:
    """A variadic function's prologue saves the general registers, but not the floating ones."""
    first = code.layout.floats
    saved = [code.plan.read(physical(register(number, t))) for number in FLOATS[first:]]
    for i, value in enumerate(saved, first):
        code.store(_incoming(code, _SAVED_FLOATS + 8 * i - SAVE_AREA), code.plan.given(value, t))


def start_arguments(code: SystemZLowering, cursor: Term) -> None:
    """A `va_list` counts the registers of each kind, and points to the stack and the save area."""
    layout = code.layout
    code.plan.line(Pseudo(opcode="MEMBARRIER", detail=Opaque("va_start")))
    code.store(cursor, const(layout.integers, i64))
    code.store(cursor + 8, const(layout.floats, i64))
    code.store(cursor + 16, _incoming(code, layout.stack_bytes))
    code.store(cursor + 24, _incoming(code, -SAVE_AREA))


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
