"""What a target says of a call. `lower/calls.py` writes the call sequence from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..ir import function as ir
from ..ir.term import Term
from .code import MachineInstr, Physical, Register, Value
from .convention import Place, Placement


class CallSite(NamedTuple):
    """The `detail` of a call instruction.

    That instruction's first operand is the callee, and the others are the arguments.
    """

    call: ir.Call
    layout: Placement
    is_tail: bool


Link = Callable[[Value], list[Register]]
"""Makes the call to a callee, and gives the registers of the results."""


@dataclass(frozen=True, kw_only=True)
class CallTable:
    """How a convention makes a call. Most of these functions take the builder first."""

    placement: Callable[..., Placement]
    """Gives the places of the arguments and results, for the callee's signature."""
    brackets: Callable[[int], tuple[MachineInstr, MachineInstr]]
    """The instructions before and after a call with so many bytes of stack arguments."""
    outgoing: Callable[..., Term]
    """The address of the first stack argument."""
    callee: Callable[..., Value]
    """For a `CallSite`, the operand that names the callee."""
    spelling: Callable[..., tuple[str, str]]
    """For a `CallSite`, the opcode and the syntax of its instruction."""
    align: int
    """The alignment of the stack arguments, and of the copies of those passed by address."""
    prepare: Callable[..., ir.Call] = lambda builder, call: call
    """Runs first. It may refuse the call, or give another in its place."""
    may_jump: Callable[..., bool] = lambda builder, site: True
    """Whether the convention allows this tail call.

    It is asked only if no argument or result is in memory.
    """
    hidden: Callable[..., Mapping[Physical, Term]] = lambda builder, call: {}
    """The values that the callee gets beside its arguments, by register."""
    around: Callable[..., list[Register]] | None = None
    """Makes the call itself, from a `CallSite` and a `Link`.

    It may link more than once, as a GPU does for each callee that its lanes name.
    """
    stores_inside: bool = False
    """Whether stack arguments are stored after the opening bracket."""
    start_of_object: Callable[[Term], Term] = lambda pointer: pointer
    """Wraps the address of a `byval` argument, to tell that offsets from it stay in one object."""


def physical(place: Place) -> Physical:
    assert place.register and place.bank
    return Physical(place.register, place.bank)


def direct_callee(call: ir.Call) -> ir.Symbol | None:
    """The function that is called, unless the call goes through a pointer."""
    symbol = call.callee.data
    return symbol if isinstance(symbol, ir.Symbol) and symbol.is_function else None
