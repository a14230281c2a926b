"""The lines that have no meaning as a term, and what a simulator must know of each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from egraph_backend.ir import function as ir
from egraph_backend.machine.code import Line, Physical, Pseudo, Value
from egraph_backend.machine.convention import Place, Placement

CLOBBERS = "csr_systemz_elf, implicit-def dead $r14d, implicit-def dead $cc, implicit $fpc"
"""The operands of a call: what it keeps, and what it changes besides its results."""


class CallSite(NamedTuple):
    """The first operand is the callee, and the others hold arguments."""

    call: ir.Call
    layout: Placement
    is_tail: bool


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


def physical(place: Place) -> Physical:
    assert place.register and place.bank
    return Physical(place.register, place.bank)


def call_sequence(call: Line, copies: Sequence[Line], stack_bytes: int = 0) -> Iterator[Line]:
    """From these brackets LLVM learns how large a frame the calls need."""
    yield Pseudo(opcode="ADJCALLSTACKDOWN", syntax=f"{stack_bytes}, 0")
    yield from copies
    yield call
    yield Pseudo(opcode="ADJCALLSTACKUP", syntax=f"{stack_bytes}, 0")


def plain(opcode: str, result: Value | None, syntax: str = "", *operands: Value) -> Pseudo:
    """One line of an expansion."""
    results = () if result is None else (result,)
    return Pseudo(results, operands, opcode=opcode, syntax=syntax)  # type: ignore[arg-type]
