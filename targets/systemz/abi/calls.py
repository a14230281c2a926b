"""The instructions of a call, and of a jump through a table."""

from collections.abc import Iterator

from egraph_backend.machine.calls import CallSite, CallTable, direct_callee
from egraph_backend.machine.code import (
    Copy,
    MachineInstr,
    Physical,
    Register,
    TableJump,
    Value,
    plain,
)
from egraph_backend.machine.hosted import HostedBuilder

from ..instructions.operands import ADDRESS, GR64
from .convention import SAVE_AREA, STACK_ALIGN, Layout, layout
from .steps import CLOBBERS, base_register, brackets
from .storage import with_copies


def _callee(builder: HostedBuilder, site: CallSite) -> Value:
    """An indirect tail call goes through r1, which the epilogue does not restore."""
    if symbol := direct_callee(site.call):
        return symbol
    address = builder.value(site.call.callee)
    if not site.is_tail:
        return base_register(builder, address)
    builder.plan.add(Copy((r1 := Physical("$r1d", GR64),), (builder.plan.need(address, GR64),)))
    return r1


def _spelling(builder: HostedBuilder, site: CallSite) -> tuple[str, str]:
    if site.is_tail:
        return "CallJG" if direct_callee(site.call) else "CallBR", "{0}, csr_systemz_elf"
    return "CallBRASL" if direct_callee(site.call) else "CallBASR", f"{{0}}, {CLOBBERS}"


def _keeps_r6(builder: HostedBuilder, site: CallSite) -> bool:
    """The fifth argument is passed in r6. That is callee-saved, so a tail call cannot set it."""
    assert isinstance(site.layout, Layout)
    return site.layout.integers <= 4


CALLS = CallTable(
    prepare=with_copies,
    placement=lambda builder, signature: layout(signature),
    brackets=brackets,
    outgoing=lambda builder: builder.stack_pointer() + SAVE_AREA,
    callee=_callee,
    spelling=_spelling,
    may_jump=_keeps_r6,
    align=STACK_ALIGN,
)


def through_table(instr: TableJump) -> Iterator[MachineInstr]:
    """Position-independent entries are words, which count from the start of the table."""
    table, offset, target = (Register(ADDRESS) for _ in range(3))
    is_relative = instr.kind != "block-address"
    yield plain("LARL", table, f"%jump-table.{instr.number}")
    yield Copy((offset,), instr.operands)
    if is_relative:
        syntax = "{0}, {0}, 0, {1}, implicit-def dead $cc :: (load (s32) from jump-table)"
        yield plain("AGF", target, syntax, table, offset)
    else:
        yield plain("LG", target, "{0}, 0, {1} :: (load (s64) from jump-table)", table, offset)
    yield plain("BR", None, "{0}", target)
