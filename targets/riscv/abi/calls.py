"""The lines of a call, and of a jump through a table."""

from collections.abc import Iterator

from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i64
from egraph_backend.machine import Bank, Lowering
from egraph_backend.machine.calls import CallSite, CallTable
from egraph_backend.machine.code import Copy, Line, Pseudo, Register, TableJump, Value, plain

from ..instructions.library import CLOBBERS
from ..instructions.operands import GPR
from .convention import STACK_ALIGN, layout

JUMP = Bank("gprjalr", i64)
"""All but the link registers, through which a jump is predicted to be a return."""
_TAIL = Bank("gprtc", i64)
"""Those that the epilogue leaves alone."""


def held_in(code: Lowering, address: Term, bank: Bank) -> Register:
    code.plan.line(Copy((result := Register(bank),), (code.plan.need(address, GPR),)))
    return result


def _direct(call: ir.Call) -> ir.Symbol | None:
    symbol = call.callee.data
    return symbol if isinstance(symbol, ir.Symbol) and symbol.is_function else None


def _callee(code: Lowering, site: CallSite) -> Value:
    bank = _TAIL if site.is_tail else JUMP
    return _direct(site.call) or held_in(code, code.value(site.call.callee), bank)


def _spelling(code: Lowering, site: CallSite) -> tuple[str, str]:
    opcode, rest = ("PseudoTAIL", "implicit $x2") if site.is_tail else ("PseudoCALL", CLOBBERS)
    if _direct(site.call):
        return opcode, f"target-flags(riscv-call) {{0}}, {rest}"
    return f"{opcode}Indirect", f"{{0}}, {rest}"


def _brackets(stack_bytes: int) -> tuple[Line, Line]:
    syntax = f"{stack_bytes}, 0, implicit-def dead $x2, implicit $x2"
    return plain("ADJCALLSTACKDOWN", None, syntax), plain("ADJCALLSTACKUP", None, syntax)


CALLS = CallTable(
    placement=lambda code, signature: layout(signature, code.target.features),
    brackets=_brackets,
    outgoing=lambda code: code.stack_pointer(),
    callee=_callee,
    spelling=_spelling,
    align=STACK_ALIGN,
    stores_inside=True,  # After a dynamic `alloca`, the bracket itself moves the stack pointer.
)


def jump_line(address: Register) -> Pseudo:
    return plain("PseudoBRIND", None, "{0}, 0", address)


def through_table(line: TableJump) -> Iterator[Line]:
    """Position-independent entries are words, which count from the start of the table."""
    table, entry, offset, target = Register(GPR), Register(GPR), Register(GPR), Register(JUMP)
    is_relative = line.kind != "block-address"
    scaling = "SH2ADD" if is_relative else "SH3ADD"
    yield plain("PseudoLLA", table, f"%jump-table.{line.number}")
    yield plain("ADD" if line.shift else scaling, entry, "{0}, {1}", *line.operands, table)
    if is_relative:
        yield plain("LW", offset, "{0}, 0 :: (load (s32) from jump-table)", entry)
        yield plain("ADD", target, "{0}, {1}", offset, table)
    else:
        yield plain("LD", target, "{0}, 0 :: (load (s64) from jump-table)", entry)
    yield jump_line(target)
