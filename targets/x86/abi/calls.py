"""The instructions of a call, and of a jump through a table."""

from collections.abc import Iterator

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i32, i64
from egraph_backend.machine import Bank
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

from ..instructions.library import CLOBBERS, KEPT
from ..instructions.operands import DEAD_FLAGS, GR32, GR64, INDEX
from .convention import STACK_ALIGN, layout

_TAIL = Bank("gr64_tc", i64)
"""The registers that the epilogue leaves alone."""


def _callee(builder: HostedBuilder, site: CallSite) -> Value:
    if symbol := direct_callee(site.call):
        return symbol
    address = builder.value(site.call.callee)
    return (
        builder.in_class(address, GR64, _TAIL) if site.is_tail else builder.plan.need(address, GR64)
    )


def _spelling(builder: HostedBuilder, site: CallSite) -> tuple[str, str]:
    symbol = direct_callee(site.call)
    callee = "target-flags(x86-plt) {0}" if symbol and not symbol.local else "{0}"
    if site.is_tail:
        return "TCRETURNdi64" if symbol else "TCRETURNri64", f"{callee}, 0, {KEPT}"
    return "CALL64pcrel32" if symbol else "CALL64r", f"{callee}, {CLOBBERS}"


def _brackets(stack_bytes: int) -> tuple[MachineInstr, MachineInstr]:
    rest = f"implicit-def dead $rsp, {DEAD_FLAGS}, implicit-def dead $ssp, "
    rest += "implicit $rsp, implicit $ssp"
    return (
        plain("ADJCALLSTACKDOWN64", None, f"{stack_bytes}, 0, 0, {rest}"),
        plain("ADJCALLSTACKUP64", None, f"{stack_bytes}, 0, {rest}"),
    )


def _count_of_vectors(builder: HostedBuilder, call: ir.Call) -> dict[Physical, Term]:
    """A variadic callee learns in `al` whether it must save the vector registers."""
    if call.signature.fixed is None:
        return {}
    return {Physical("$eax", GR32): const(layout(call.signature).vectors, i32)}


def _may_jump(builder: HostedBuilder, site: CallSite) -> bool:
    """Whether a tail call is possible.

    It is not if we must return an address in rax, if the callee would leave a value on the x87
    stack, or if it is variadic and indirect.
    """
    results = [place.register for passing in site.layout.results for place in passing.places]
    is_dropped = (
        "$fp0" in results
        and builder.function.signature.result.types != site.call.signature.result.types
    )
    is_crowded = site.call.signature.fixed is not None and not direct_callee(site.call)
    return not ("returned" in builder.on_entry or is_dropped or is_crowded)


def _with_aligned_frame(builder: HostedBuilder, call: ir.Call) -> ir.Call:
    """llc realigns a frame whose outgoing arguments need more than the stack's alignment."""
    frame, align = builder.code.frame, layout(call.signature).align
    if align > frame.get("maxAlignment", STACK_ALIGN):
        if "alloca" in builder.intrinsics:
            raise Unsupported(f"a stack argument aligned to {align} bytes after a dynamic `alloca`")
        frame["maxAlignment"] = align
    return call


CALLS = CallTable(
    prepare=_with_aligned_frame,
    placement=lambda builder, signature: layout(signature),
    brackets=_brackets,
    outgoing=lambda builder: builder.stack_pointer(),
    callee=_callee,
    spelling=_spelling,
    hidden=_count_of_vectors,
    may_jump=_may_jump,
    align=STACK_ALIGN,
    stores_inside=True,  # The opening pseudo may move the stack pointer.
)


def through_table(instr: TableJump) -> Iterator[MachineInstr]:
    """Position-independent entries are words, which count from the start of the table."""
    index, table, offset, target = Register(INDEX), *(Register(GR64) for _ in range(3))
    name = f"%jump-table.{instr.number}"
    yield Copy((index,), instr.operands)
    if instr.kind == "block-address":
        entry = f"$noreg, 8, {{0}}, {name}, $noreg :: (load (s64) from jump-table)"
        yield plain("JMP64m", None, entry, index)
        return
    entry = "{0}, 4, {1}, 0, $noreg :: (load (s32) from jump-table)"
    yield plain("LEA64r", table, f"$rip, 1, $noreg, {name}, $noreg")
    yield plain("MOVSX64rm32", offset, entry, table, index)
    yield plain("ADD64rr", target, f"{{0}}, {{1}}, {DEAD_FLAGS}", offset, table)
    yield plain("JMP64r", None, "{0}", target)
