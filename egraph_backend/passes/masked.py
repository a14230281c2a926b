"""Masked loads, stores, gathers and scatters: a branch around the access of each lane."""

from functools import partial

from ..frontend.llvm.intrinsics import base_name
from ..ir import function as ir
from ..ir.builder import Builder
from ..ir.core import BUILD_VECTOR
from ..ir.term import Term
from ..ir.vectors import lanes
from . import Writer, expanding

_READS = ("masked.load", "masked.gather")
_WRITES = ("masked.store", "masked.scatter")


def _plan(function: ir.Function, call: ir.Statement) -> Writer | None:
    if not isinstance(call, ir.Call) or not call.name.startswith("@llvm.masked."):
        return None
    operands, name = [term for (term,) in call.arguments], base_name(call.name)
    if name not in (*_READS, *_WRITES):
        return None
    data = operands.pop(2 if name in _READS else 0)
    pointer, mask = operands
    if data.width % 8:
        return None  # Such lanes have no address.
    space = call.signature.parameters[0 if name in _READS else 1].space or 0
    state = function.module.state_type(space)
    mem_flags = ir.State(0, align=1, invariant=function.module.is_constant(space))

    def access(builder: Builder, i: int, lane: Term) -> list[Term]:
        address = pointer.lane(i) if pointer.type.lanes else pointer + i * lane.type.bytes
        if name in _READS:
            return [builder.load(state, address, lane.type, mem_flags)]
        builder.store(state, address, lane, mem_flags)
        return []

    def write(builder: Builder) -> list[Term]:
        found = []
        for i, lane in enumerate(lanes(data)):
            kept = [lane] if name in _READS else []
            if mask.value is None:
                found += builder.if_then(mask.lane(i), partial(access, builder, i, lane), kept)
            else:
                found += access(builder, i, lane) if mask.value >> i & 1 else kept
        return [builder.define(BUILD_VECTOR(*found))] if found else []

    return write


MASKED_ACCESSES = expanding("masked-accesses", _plan)
