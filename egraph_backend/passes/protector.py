"""The stack protector: a secret word after a function's buffers, which is checked before it leaves.

The buffers and the word become one slot, so that no later pass can put anything between them. The
largest arrays lie next to the word, and variables whose address is taken lie farthest from it.
"""

from dataclasses import replace

from ..errors import Unsupported
from ..ir import function as ir
from ..ir.builder import Builder, rebuilt
from ..ir.core import ADD
from ..ir.term import Term, leaf, postorder
from ..ir.types import integer
from . import Pass
from .library import call_library

_RARELY = 1 << 20


def _escaping(function: ir.Function) -> dict[ir.Slot, bool]:
    """For each slot, whether its address is more than the place of a load or a store."""
    statements = list(function.statements)
    places: dict[Term, ir.Slot] = {}
    uses = [t for s in statements if not isinstance(s, ir.Define) for t in ir.operands_of(s)]
    for term in postorder(t for s in statements for t in ir.operands_of(s)):
        if isinstance(term.data, ir.Slot):
            places[term] = term.data
        elif term.op.operation is ADD and term.args[0] in places and term.args[1].value is not None:
            places[term] = places[term.args[0]]
        else:
            uses += term.args[2:] if term.args and term.args[0].type.is_memory else term.args
    escaping = {places[term] for term in uses if term in places}
    return {slot: slot in escaping for slot in places.values()}


def _buffers(function: ir.Function) -> list[ir.Slot] | None:
    """The slots to protect, or None if the function needs no protector."""
    attributes = function.attributes
    if attributes.keys().isdisjoint(("ssp", "sspstrong", "sspreq")) or "naked" in attributes:
        return None
    slots = _escaping(function)
    if "sspstrong" in attributes or "sspreq" in attributes:
        found = [slot for slot, escapes in slots.items() if slot.array or escapes]
    else:
        least = int(attributes.get("stack-protector-buffer-size", 8))
        found = [slot for slot in slots if slot.array >= least]
    grows = any(isinstance(s, ir.Call) and s.name == "alloca" for s in function.statements)
    return found if found or grows or "sspreq" in attributes else None


def _is_exit(statement: ir.Statement, musttails: set[int]) -> bool:
    """A call that only throws, such as `__cxa_throw`, leaves the frame as a return does."""
    if isinstance(statement, ir.Call):
        throws = statement.attributes & {"noreturn", "nounwind", "invoke"} == {"noreturn"}
        return throws or statement.tail == "musttail"
    is_return = isinstance(statement, ir.Terminator) and statement.opcode == "ret"
    return is_return and statement.position - 1 not in musttails


def _protect(function: ir.Function) -> ir.Function:
    if (buffers := _buffers(function)) is None:
        return function
    for flag, value in function.module.flags.items():
        if flag.startswith("stack-protector-guard") and value != "tls":
            raise Unsupported(f"a stack protector with the module flag `{flag}`")
    memory = function.module.state_type(0)
    word, offsets, end = integer(memory.width), {}, 0
    for slot in sorted(buffers, key=lambda slot: slot.array):
        offsets[slot] = end + -end % slot.align
        end = offsets[slot] + max(slot.size, 1)
    end += -end % word.bytes
    whole = ir.Slot(
        end + word.bytes, max([word.bytes, *(s.align for s in buffers)]), name="guarded"
    )
    calls = (s for s in function.statements if isinstance(s, ir.Call))
    musttails = {call.position for call in calls if call.tail == "musttail"}
    mem_flags, failed, started = ir.State(0, volatile=True), ir.Block("%smashed"), False

    def secret(builder: Builder) -> Term:
        return builder.call("@llvm.stackguard", [], [word])[0]

    def expand(builder: Builder, statement: ir.Statement) -> list[Term] | None:
        nonlocal started
        if not started:
            started = True
            builder.store(memory, leaf(whole, word) + end, secret(builder), mem_flags)
        if _is_exit(statement, musttails):
            expected, intact = secret(builder), ir.Block("%intact")
            found = builder.load(memory, leaf(whole, word) + end, word, mem_flags)
            builder.branch(found.eq(expected), intact, failed, ir.weighted([_RARELY, 1]))
            builder.enter(intact)
        return None

    call_library(Builder(failed), "__stack_chk_fail", [], [])
    guarded = {slot: (whole, offset) for slot, offset in offsets.items()}
    return replace(rebuilt(function, expand), guarded=guarded)


STACK_PROTECTOR = Pass("stack-protector", _protect)
