"""The instructions of a call, and of a jump through a table."""

import re
from collections.abc import Iterator

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i64
from egraph_backend.machine import Bank
from egraph_backend.machine.calls import CallSite, CallTable, direct_callee
from egraph_backend.machine.code import (
    Copy,
    MachineInstr,
    Pseudo,
    Register,
    TableJump,
    Value,
    plain,
)
from egraph_backend.machine.hosted import HostedBuilder

from ..instructions.library import CLOBBERS
from ..instructions.operands import GPR
from .convention import STACK_ALIGN, Layout, layout

JUMP = Bank("gprjalr", i64)
"""All but the link registers, through which a jump is predicted to be a return."""
_TAIL = Bank("gprtc", i64)
"""Those that the epilogue leaves alone."""


def held_in(builder: HostedBuilder, address: Term, bank: Bank) -> Register:
    builder.plan.add(Copy((result := Register(bank),), (builder.plan.need(address, GPR),)))
    return result


def _callee(builder: HostedBuilder, site: CallSite) -> Value:
    bank = _TAIL if site.is_tail else JUMP
    return direct_callee(site.call) or held_in(builder, builder.value(site.call.callee), bank)


def _spelling(builder: HostedBuilder, site: CallSite) -> tuple[str, str]:
    opcode, rest = ("PseudoTAIL", "implicit $x2") if site.is_tail else ("PseudoCALL", CLOBBERS)
    if direct_callee(site.call):
        return opcode, f"target-flags(riscv-call) {{0}}, {rest}"
    return f"{opcode}Indirect", f"{{0}}, {rest}"


def _brackets(stack_bytes: int) -> tuple[MachineInstr, MachineInstr]:
    syntax = f"{stack_bytes}, 0, implicit-def dead $x2, implicit $x2"
    return plain("ADJCALLSTACKDOWN", None, syntax), plain("ADJCALLSTACKUP", None, syntax)


def _without_byval(builder: HostedBuilder, call: ir.Call) -> ir.Call:
    if any("byval" in parameter.attributes for parameter in call.signature.parameters):
        raise Unsupported("a `byval` argument, which clang never writes for RISC-V")
    return call


def checked_layout(builder: HostedBuilder, signature: ir.Signature) -> Layout:
    """`fastcc` passes arguments in registers that the program may have reserved."""
    where = layout(signature, builder.target.features)
    places = (p for members in where.arguments for passing in members for p in passing.places)
    for name in (place.register[1:] for place in places if place.register):
        if f"+reserve-{name}" in builder.function.features:
            raise Unsupported(f"an argument in {name}, with the feature `+reserve-{name}`")
    return where


CALLS = CallTable(
    prepare=_without_byval,
    placement=checked_layout,
    brackets=_brackets,
    outgoing=lambda builder: builder.stack_pointer(),
    callee=_callee,
    spelling=_spelling,
    align=STACK_ALIGN,
    stores_inside=True,  # After a dynamic `alloca`, the bracket itself moves the stack pointer.
)


_QUOTED_CALL = re.compile(r'^\t(call|tail)\t(".*")$', re.M)


def spell_out_quoted_calls(assembly: str) -> str:
    """LLVM's assembler takes no quoted name after `call` or `tail`, though llc prints one."""

    def spelled(found: re.Match[str]) -> str:
        link, scratch = ("ra", "ra") if found[1] == "call" else ("zero", "t1")
        lines = [".option\tpush", ".option\tnorvc", f".reloc\t., R_RISCV_CALL_PLT, {found[2]}"]
        lines += [f"auipc\t{scratch}, 0", f"jalr\t{link}, 0({scratch})", ".option\tpop"]
        return "\n".join(f"\t{line}" for line in lines)

    return _QUOTED_CALL.sub(spelled, assembly)


def jump_instr(address: Register) -> Pseudo:
    return plain("PseudoBRIND", None, "{0}, 0", address)


def through_table(instr: TableJump) -> Iterator[MachineInstr]:
    """Position-independent entries are words, which count from the start of the table."""
    table, entry, offset, target = Register(GPR), Register(GPR), Register(GPR), Register(JUMP)
    is_relative = instr.kind != "block-address"
    scaling = "SH2ADD" if is_relative else "SH3ADD"
    yield plain("PseudoLLA", table, f"%jump-table.{instr.number}")
    yield plain("ADD" if instr.shift else scaling, entry, "{0}, {1}", *instr.operands, table)
    if is_relative:
        yield plain("LW", offset, "{0}, 0 :: (load (s32) from jump-table)", entry)
        yield plain("ADD", target, "{0}, {1}", offset, table)
    else:
        yield plain("LD", target, "{0}, 0 :: (load (s64) from jump-table)", entry)
    yield jump_instr(target)
