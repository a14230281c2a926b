"""The lines of a call, and stack memory whose size is known only at run time."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import BUILD_PAIR
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i32, i64
from egraph_backend.machine import Bank
from egraph_backend.machine.calls import CallSite, CallTable, Link
from egraph_backend.machine.code import Copy, Line, Physical, Pseudo, Register
from egraph_backend.machine.convention import Placement

from ..inputs import INPUTS, ITEM_IDS, denial
from ..instructions.addresses import STACK_BUFFER
from ..instructions.operands import S32, S64, V32
from ..nodes.integers import BASE, LANE_ADDRESS
from . import convention, entry
from .surroundings import inputs_of
from .waterfall import for_each_value

if TYPE_CHECKING:
    from .lowering import GcnLowering

_STACK_POINTER = Physical("$sgpr32", S32)
_ADJUSTS = "implicit-def dead $scc, implicit-def $sgpr32, implicit $sgpr32"
_NOT_SAVED = Bank("ccr_sgpr_64", i64, uniform=True)
"""The scalar registers that the epilogue leaves alone."""
_STACK_ALIGN = 16


def _stack_top(code: GcnLowering) -> Term:
    pointer = code.plan.given(code.plan.read(_STACK_POINTER), i32)
    return BASE(pointer) if code.chip.has_flat_scratch else LANE_ADDRESS(pointer)


def _set_stack_top(code: GcnLowering, address: Term) -> None:
    pointer = address if code.chip.has_flat_scratch else address * code.chip.wave
    code.plan.line(Copy((_STACK_POINTER,), (code.plan.need(pointer, S32),)))


def allocate(code: GcnLowering, call: ir.Call) -> None:
    """All lanes share the stack pointer, so it moves by the most that any of them asks."""
    (size,), (result,) = call.arguments[0], call.results
    if result.type is not i32:
        raise Unsupported("an `alloca` outside address space 5")
    amount = code.value(size)
    if not code.is_uniform(size):
        asked = code.plan.need(amount, V32)
        most = code.emit(S32, "WAVE_REDUCE_UMAX_PSEUDO_U32", "{0}, 0, implicit $exec", asked)
        amount = code.plan.given(most, i32)
    align, start = call.state and call.state.align or 1, _stack_top(code)
    if align > _STACK_ALIGN:
        start = start + align - 1 & -align
    start = code.hold(result, start)
    code.bind(result, start)
    _set_stack_top(code, start + (amount + _STACK_ALIGN - 1 & -_STACK_ALIGN))
    code.code.slots.append(ir.Slot(-1, align))


def save_stack(code: GcnLowering, call: ir.Call) -> None:
    code.bind(call.results[0], code.hold(call.results[0], _stack_top(code)))


def restore_stack(code: GcnLowering, call: ir.Call) -> None:
    _set_stack_top(code, code.uniform_word(call.arguments[0][0]))


def _placement(code: GcnLowering, signature: ir.Signature) -> Placement:
    if code.layout.kind == "shader":
        raise Unsupported("a call from a shader")
    return convention.of_function(code.chip, signature, code.denied)


def _brackets(stack_bytes: int) -> tuple[Line, Line]:
    return (
        Pseudo(opcode="ADJCALLSTACKUP", syntax=f"0, 0, {_ADJUSTS}"),
        Pseudo(opcode="ADJCALLSTACKDOWN", syntax=f"0, {stack_bytes}, {_ADJUSTS}"),
    )


def _may_jump(code: GcnLowering, site: CallSite) -> bool:
    """All lanes must leave together, with results that are already where ours must be."""
    end, own = code.source.terminator, code.function.signature
    return (
        code.layout.kind == "function"
        and code.is_uniform(site.call.callee)
        and end.opcode == "ret"
        and (not end.operands or site.layout.results == code.layout.results)
        and not any("byval" in parameter.attributes for parameter in own.parameters)
    )


def _direct(call: ir.Call) -> str | None:
    symbol = call.callee.data
    return symbol.name if isinstance(symbol, ir.Symbol) and symbol.is_function else None


def denied_by(code: GcnLowering, call: ir.Call) -> Collection[str]:
    """A function's own attributes say where it looks for its arguments."""
    name = _direct(call)
    return code.function.module.entity(name).attributes if name else call.attributes


def _callee(code: GcnLowering, site: CallSite) -> Register:
    address = code.plan.need(code.value(site.call.callee), S64)
    if site.is_tail:
        code.plan.line(Copy((kept := Register(_NOT_SAVED),), (address,)))
        return kept
    return address


def _spelling(code: GcnLowering, site: CallSite) -> tuple[str, str]:
    name = (_direct(site.call) or "0").replace("{", "{{").replace("}", "}}")
    if site.is_tail:
        return "SI_TCRETURN", f"{{0}}, {name}, 0, csr_amdgpu"
    buffer = "" if code.chip.has_flat_scratch else f", implicit {STACK_BUFFER}"
    return "$sgpr30_sgpr31 = SI_CALL", f"{{0}}, {name}, csr_amdgpu{buffer}"


def _inputs_for(code: GcnLowering, call: ir.Call) -> Iterator[tuple[Physical, Term]]:
    layout, denied = code.layout, denied_by(code, call)
    wanted = {n for n in inputs_of(code.function.module, _direct(call)) if denial(n) not in denied}
    for name, place in INPUTS.items():
        if name in wanted and name not in ITEM_IDS and entry.has_input(code, name):
            yield Physical(place.register, place.bank), entry.input_value(code, name)
    ids = [name for name in ITEM_IDS if name in wanted]
    given = [name for name in ids if name in layout.inputs]
    if given and (layout.kind == "function" or code.chip.is_rdna):
        yield Physical(INPUTS[ids[0]].register, V32), entry.input_register(code, given[0])
    elif ids:
        packed = const(0, i32)
        for name in ids:
            packed |= entry.input_value(code, name) << INPUTS[name].shift
        yield Physical(INPUTS[ids[0]].register, V32), packed


def _each_target(code: GcnLowering, site: CallSite, link: Link) -> list[Register]:
    if code.is_uniform(site.call.callee):
        return link(_callee(code, site))
    pointer = code.value(site.call.callee)
    return for_each_value(
        code, [pointer.lo, pointer.hi], lambda first: link(code.plan.need(BUILD_PAIR(*first), S64))
    )


CALLS = CallTable(
    placement=_placement,
    brackets=_brackets,
    outgoing=_stack_top,
    callee=_callee,
    spelling=_spelling,
    may_jump=_may_jump,
    hidden=lambda code, call: dict(_inputs_for(code, call)),
    around=_each_target,
    stores_inside=True,
    start_of_object=BASE,
    align=4,
)
