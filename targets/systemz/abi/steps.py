"""The instructions that have no meaning as a term, and what a simulator must know of each."""

from collections.abc import Sequence
from typing import NamedTuple

from egraph_backend.ir.term import Term
from egraph_backend.machine.code import MachineInstr, Pseudo, Register
from egraph_backend.machine.hosted import HostedBuilder

from ..instructions.operands import ADDRESS, GR64

CLOBBERS = "csr_systemz_elf, implicit-def dead $r14d, implicit-def dead $cc, implicit $fpc"
"""The operands of a call: what it keeps, and what it changes besides its results."""


class Storage(NamedTuple):
    """`copy`, `and`, `or`, `xor` or `compare`: byte by byte, into the first operand."""

    kind: str
    length: int
    offsets: tuple[int, int]


class String(NamedTuple):
    """`compare`, `copy` or `search`, up to the byte in the last operand."""

    kind: str


class Opaque(NamedTuple):
    """A step that no simulator follows."""

    what: str


def brackets(stack_bytes: int) -> tuple[MachineInstr, MachineInstr]:
    """The pseudos around a call, from which LLVM learns how large a frame the calls need."""
    syntax = f"{stack_bytes}, 0"
    return Pseudo(opcode="ADJCALLSTACKDOWN", syntax=syntax), Pseudo(
        opcode="ADJCALLSTACKUP", syntax=syntax
    )


def call_sequence(call: MachineInstr, copies: Sequence[MachineInstr]) -> list[MachineInstr]:
    """The whole sequence for a call that is part of an instruction's expansion."""
    opening, closing = brackets(0)
    return [opening, *copies, call, closing]


def base_register(builder: HostedBuilder, address: Term) -> Register:
    """An address in a register other than r0. As a base, r0 means no register."""
    return builder.in_class(address, GR64, ADDRESS)
