"""The stack: a convention's accesses to it, in terms of the current plan, and its objects."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from ..ir import function as ir
from ..ir.memory import LOAD, STORE
from ..ir.term import Term
from ..ir.types import Type, integer
from ..ir.vectors import bitcast
from .code import MachineFunction, flattened

if TYPE_CHECKING:
    from .lowering import Lowering


def _state(code: Lowering, t: Type, align: int, *, invariant: bool = False) -> Term:
    manner = ir.State(0, align if align < t.bytes else None, invariant=invariant)
    return code.plan.state(code.stack_state(), manner)


def load(code: Lowering, address: Term, t: Type, align: int, *, invariant: bool = False) -> Term:
    if t.bits % 8:
        bits = load(code, address, integer(8 * t.bytes), align, invariant=invariant).trunc(t.bits)
        return bitcast(bits, t, big_endian=code.stack_state().big_endian)
    return LOAD(_state(code, t, align, invariant=invariant), address, t)


def store(code: Lowering, address: Term, value: Term, align: int) -> None:
    t = value.type
    if t.bits % 8:
        bits = bitcast(value, integer(t.bits), big_endian=code.stack_state().big_endian)
        value = bits.zext(8 * t.bytes)
    code.plan.store(STORE(_state(code, t, align), address, value))


def temporary(code: Lowering, size: int, align: int) -> Term:
    """The address of a new stack object."""
    return code.address(ir.Slot(size, align, name="temporary"), integer(code.stack_state().width))


def in_frame_order(code: MachineFunction) -> list[ir.Slot]:
    """The function's own objects, those with most uses for their size last.

    llc lays them out downwards, so the last ones are within a short reach of the stack pointer.
    """
    operands = (v for block in code.blocks for x in block.lines for v in flattened(x.operands))
    uses = Counter(v for v in operands if isinstance(v, ir.Slot) and v.offset is None)
    return sorted(uses, key=lambda slot: uses[slot] / max(slot.size, 1))
