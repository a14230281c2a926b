"""The instructions of a call, and stack memory whose size is known only at run time."""

from collections.abc import Collection, Iterator

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import BUILD_PAIR
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i32, i64
from egraph_backend.machine import Bank
from egraph_backend.machine.calls import CallSite, CallTable, Link, direct_callee
from egraph_backend.machine.code import Copy, MachineInstr, Physical, Pseudo, Register
from egraph_backend.machine.convention import Placement

from ..builder import GcnBuilder
from ..instructions.addresses import STACK_BUFFER
from ..instructions.operands import S32, S64, V32
from ..intrinsics.waterfall import for_each_value
from ..nodes.integers import BASE, LANE_ADDRESS
from ..surroundings import inputs_of
from . import convention, entry
from .inputs import INPUTS, ITEM_IDS, denial

_STACK_POINTER = Physical("$sgpr32", S32)
_ADJUSTS = "implicit-def dead $scc, implicit-def $sgpr32, implicit $sgpr32"
_NOT_SAVED = Bank("ccr_sgpr_64", i64, uniform=True)
"""The scalar registers that the epilogue leaves alone."""
_STACK_ALIGN = 16


def _stack_top(builder: GcnBuilder) -> Term:
    pointer = builder.plan.given(builder.plan.read(_STACK_POINTER), i32)
    return BASE(pointer) if builder.chip.has_flat_scratch else LANE_ADDRESS(pointer)


def _set_stack_top(builder: GcnBuilder, address: Term) -> None:
    pointer = address if builder.chip.has_flat_scratch else address * builder.chip.wave
    builder.plan.add(Copy((_STACK_POINTER,), (builder.plan.need(pointer, S32),)))


def allocate(builder: GcnBuilder, call: ir.Call) -> None:
    """A dynamic `alloca`.

    All lanes share the stack pointer, so it moves by the largest size of any lane.
    """
    (size,), (result,) = call.arguments[0], call.results
    if result.type is not i32:
        raise Unsupported("an `alloca` outside address space 5")
    amount = builder.value(size)
    if not builder.hooks.is_uniform(size):
        asked = builder.plan.need(amount, V32)
        most = builder.emit(S32, "WAVE_REDUCE_UMAX_PSEUDO_U32", "{0}, 0, implicit $exec", asked)
        amount = builder.plan.given(most, i32)
    align, start = call.state and call.state.align or 1, _stack_top(builder)
    if align > _STACK_ALIGN:
        start = start + align - 1 & -align
    start = builder.hold(result, start)
    builder.bind(result, start)
    _set_stack_top(builder, start + (amount + _STACK_ALIGN - 1 & -_STACK_ALIGN))
    builder.code.slots.append(ir.Slot(-1, align))


def save_stack(builder: GcnBuilder, call: ir.Call) -> None:
    builder.bind(call.results[0], builder.hold(call.results[0], _stack_top(builder)))


def restore_stack(builder: GcnBuilder, call: ir.Call) -> None:
    _set_stack_top(builder, builder.uniform_word(call.arguments[0][0]))


def _note_denials(builder: GcnBuilder, call: ir.Call) -> ir.Call:
    builder.denied = denied_by(builder, call)
    return call


def _placement(builder: GcnBuilder, signature: ir.Signature) -> Placement:
    if builder.layout.kind == "shader":
        raise Unsupported("a call from a shader")
    return convention.of_function(builder.chip, signature, builder.denied)


def _brackets(stack_bytes: int) -> tuple[MachineInstr, MachineInstr]:
    return (
        Pseudo(opcode="ADJCALLSTACKUP", syntax=f"0, 0, {_ADJUSTS}"),
        Pseudo(opcode="ADJCALLSTACKDOWN", syntax=f"0, {stack_bytes}, {_ADJUSTS}"),
    )


def _may_jump(builder: GcnBuilder, site: CallSite) -> bool:
    """A tail call needs a uniform callee, whose results are in the same registers as ours."""
    end, own = builder.source.terminator, builder.function.signature
    return (
        builder.layout.kind == "function"
        and builder.hooks.is_uniform(site.call.callee)
        and end.opcode == "ret"
        and (not end.operands or site.layout.results == builder.layout.results)
        and not any("byval" in parameter.attributes for parameter in own.parameters)
    )


def _name(call: ir.Call) -> str | None:
    return symbol.name if (symbol := direct_callee(call)) else None


def denied_by(builder: GcnBuilder, call: ir.Call) -> Collection[str]:
    """The attributes by which a callee says which inputs it does not need.

    They decide where its arguments are.
    """
    name = _name(call)
    return builder.function.module.entity(name).attributes if name else call.attributes


def _callee(builder: GcnBuilder, site: CallSite) -> Register:
    address = builder.value(site.call.callee)
    if site.is_tail:
        return builder.in_class(address, S64, _NOT_SAVED)
    return builder.plan.need(address, S64)


def _spelling(builder: GcnBuilder, site: CallSite) -> tuple[str, str]:
    name = (_name(site.call) or "0").replace("{", "{{").replace("}", "}}")
    if site.is_tail:
        return "SI_TCRETURN", f"{{0}}, {name}, 0, csr_amdgpu"
    buffer = "" if builder.chip.has_flat_scratch else f", implicit {STACK_BUFFER}"
    return "$sgpr30_sgpr31 = SI_CALL", f"{{0}}, {name}, csr_amdgpu{buffer}"


def _inputs_for(builder: GcnBuilder, call: ir.Call) -> Iterator[tuple[Physical, Term]]:
    layout, denied = builder.layout, denied_by(builder, call)
    wanted = {n for n in inputs_of(builder.function.module, _name(call)) if denial(n) not in denied}
    for name, place in INPUTS.items():
        if name in wanted and name not in ITEM_IDS and entry.has_input(builder, name):
            yield Physical(place.register, place.bank), entry.input_value(builder, name)
    ids = [name for name in ITEM_IDS if name in wanted]
    given = [name for name in ids if name in layout.inputs]
    if given and (layout.kind == "function" or builder.chip.is_rdna):
        yield Physical(INPUTS[ids[0]].register, V32), entry.input_register(builder, given[0])
    elif ids:
        packed = const(0, i32)
        for name in ids:
            packed |= entry.input_value(builder, name) << INPUTS[name].shift
        yield Physical(INPUTS[ids[0]].register, V32), packed


def _each_target(builder: GcnBuilder, site: CallSite, link: Link) -> list[Register]:
    if builder.hooks.is_uniform(site.call.callee):
        return link(_callee(builder, site))
    pointer = builder.value(site.call.callee)
    return for_each_value(
        builder,
        [pointer.lo, pointer.hi],
        lambda first: link(builder.plan.need(BUILD_PAIR(*first), S64)),
    )


CALLS = CallTable(
    prepare=_note_denials,
    placement=_placement,
    brackets=_brackets,
    outgoing=_stack_top,
    callee=_callee,
    spelling=_spelling,
    may_jump=_may_jump,
    hidden=lambda builder, call: dict(_inputs_for(builder, call)),
    around=_each_target,
    stores_inside=True,
    start_of_object=BASE,
    align=4,
)
