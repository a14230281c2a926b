"""The lines of a call, and of a jump through a table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from egraph_backend.ir import function as ir
from egraph_backend.machine.calls import CallSite, CallTable
from egraph_backend.machine.code import Copy, Line, Physical, Register, TableJump, Value

from ..instructions.operands import ADDRESS, GR64
from .convention import SAVE_AREA, STACK_ALIGN, Layout, layout
from .steps import CLOBBERS, brackets, plain

if TYPE_CHECKING:
    from .lowering import SystemZLowering


def _direct(call: ir.Call) -> ir.Symbol | None:
    symbol = call.callee.data
    return symbol if isinstance(symbol, ir.Symbol) and symbol.is_function else None


def _callee(code: SystemZLowering, site: CallSite) -> Value:
    """The epilogue that precedes a tail call leaves r1 alone."""
    if symbol := _direct(site.call):
        return symbol
    address = code.value(site.call.callee)
    if not site.is_tail:
        return code.base_register(address)
    code.plan.line(Copy((r1 := Physical("$r1d", GR64),), (code.plan.need(address, GR64),)))
    return r1


def _spelling(code: SystemZLowering, site: CallSite) -> tuple[str, str]:
    if site.is_tail:
        return "CallJG" if _direct(site.call) else "CallBR", "{0}, csr_systemz_elf"
    return "CallBRASL" if _direct(site.call) else "CallBASR", f"{{0}}, {CLOBBERS}"


def _keeps_r6(code: SystemZLowering, site: CallSite) -> bool:
    """The fifth argument goes in a register that our caller expects to get back."""
    assert isinstance(site.layout, Layout)
    return site.layout.integers <= 4


CALLS = CallTable(
    placement=lambda code, signature: layout(signature),
    brackets=brackets,
    outgoing=lambda code: code.stack_pointer() + SAVE_AREA,
    callee=_callee,
    spelling=_spelling,
    may_jump=_keeps_r6,
    align=STACK_ALIGN,
)


def through_table(line: TableJump) -> Iterator[Line]:
    """Position-independent entries are words, which count from the start of the table."""
    table, offset, target = (Register(ADDRESS) for _ in range(3))
    is_relative = line.kind != "block-address"
    yield plain("LARL", table, f"%jump-table.{line.number}")
    yield Copy((offset,), line.operands)
    if is_relative:
        syntax = "{0}, {0}, 0, {1}, implicit-def dead $cc :: (load (s32) from jump-table)"
        yield plain("AGF", target, syntax, table, offset)
    else:
        yield plain("LG", target, "{0}, 0, {1} :: (load (s64) from jump-table)", table, offset)
    yield plain("BR", None, "{0}", target)
