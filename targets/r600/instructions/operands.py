"""What an ALU instruction can read, where it can run, and how MIR spells it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from egraph_backend.ir.floats import FABS, FNEG
from egraph_backend.ir.function import State, Symbol
from egraph_backend.ir.types import Type, f32, i32
from egraph_backend.machine import Bank, Immediate, Instruction, Leaf, Operand
from egraph_backend.machine.code import Apply, Literal, MachineInstr, Pseudo, Register, Value
from egraph_backend.machine.instruction import Kind, Meaning
from egraph_backend.machine.tables import inline

from ..dialect import ARGUMENTS, BUFFERS, LOCAL
from ..nodes import CONST_ADDRESS, CONST_DATA_PTR
from ..registers import CHANNELS, GPR

_INLINE = {0: "$zero", 1: "$one_int", 0x3F00_0000: "$half", 0x3F80_0000: "$one"}
INLINE = Immediate("inline", lambda bits, _: bits in _INLINE, lambda bits, _: _INLINE[bits])
LITERAL = Immediate("literal", encode=lambda bits, _: hex(bits), size=4)
SYMBOL = Bank("symbol", i32, inline=True)
CACHED = Bank("constant", i32, lambda t: t is f32, inline=True)
"""A word of a constant buffer, read through the constant cache."""
MODIFIED, NEGATED, MODIFIED_CACHED = (
    Bank(name, f32, inline=True) for name in ("modified", "negated", "modified constant")
)
LITERALS = (LITERAL, SYMBOL)
_BUFFER_WORDS = 1 << 14


def source(t: Type, *, modifiers: Sequence[Bank] = (MODIFIED, MODIFIED_CACHED)) -> Operand:
    return Operand(t, GPR, CACHED, INLINE, LITERAL, *(modifiers if t is f32 else [SYMBOL]))


def fits_one_group(kinds: Sequence[Kind]) -> bool:
    """MIR has room for one literal, and a group reads two halves of constant registers."""
    cached = sum(kind in (CACHED, MODIFIED_CACHED) for kind in kinds)
    return sum(kind in LITERALS for kind in kinds) <= 1 and cached <= 2


class Unit(Enum):
    ANY = "any slot"
    VECTOR = "X, Y, Z or W"
    TRANS = "the trans slot"
    WHOLE = "a group of its own"


@dataclass(eq=False, repr=False, kw_only=True)
class Alu(Instruction):
    unit: Unit = Unit.ANY
    clamps: bool = False
    channels: Sequence[int | None] = ()
    """The channel that each operand must be in."""


@dataclass(eq=False, repr=False, kw_only=True)
class Outside(Instruction):
    """An instruction outside the ALU clauses, or a pseudo that only renames registers."""

    is_fetch: bool = False
    channels: Sequence[int | None] = ()
    result_channel: int | None = None


class Source(NamedTuple):
    """An operand as the hardware has it."""

    register: Register | None = None
    name: str = ""
    """The special register that MIR names, if the operand is no virtual register."""
    literal: int | str | None = None
    selector: int = -1
    negated: bool = False
    absolute: bool = False


def read(value: Value) -> Source:
    match value:
        case Register():
            return Source(value)
        case Literal(bits=bits, kind=kind):
            return (
                Source(name=_INLINE[bits])
                if kind is INLINE
                else Source(None, "$alu_literal_x", i32.signed(bits))
            )
        case Apply(operands=(Symbol(name=name),)):
            return Source(None, "$alu_literal_x", name)
        case Apply(instruction=instruction, operands=(State(), Literal(bits=index))):
            buffer = max(instruction.operands[0].type.space - BUFFERS[0].space, 0)
            return Source(name="$alu_const", selector=2048 + buffer * _BUFFER_WORDS + index)
    assert isinstance(value, Apply)
    syntax = value.instruction.syntax or ""
    return read(value.operands[0])._replace(negated="-" in syntax, absolute="|" in syntax)


def sources(instr: MachineInstr) -> list[Source]:
    return [read(value) for value in instr.operands if not isinstance(value, State)]


def encode(instr: Apply) -> list[Pseudo]:
    """MIR spells out every field of the instruction word."""
    instruction, given = instr.instruction, sources(instr)
    assert isinstance(instruction, Alu)
    registers = tuple(s.register for s in given if s.register)
    names = [f"{{{registers.index(s.register)}}}" if s.register else s.name for s in given]
    fields = [
        [name, int(s.negated), 0, int(s.absolute), s.selector]
        for name, s in zip(names, given, strict=True)
    ]
    literal = next((s.literal for s in given if s.literal is not None), 0)
    head: list[Any] = [0, 0, 1, 0, 0, int(instruction.clamps)]
    tail = [1, "$pred_sel_off", str(literal).replace("{", "{{").replace("}", "}}"), 0]
    parts: list[list[Any]]
    if instruction.operands[0].type is LOCAL:
        parts = [*([name, 0, selector] for name, *_, selector in fields), [1, "$pred_sel_off", 0]]
    elif len(given) == 8:
        slots = zip(fields[:4], fields[4:], strict=True)
        parts = [*([*head, *a, *b, "$pred_sel_off"] for a, b in slots), [0, 0]]
    elif len(given) == 3:
        parts = [head[4:], *([*field[:3], field[4]] for field in fields), tail]
    else:
        parts = [head[2 * (len(given) == 1) :], *fields, tail]
    syntax = ", ".join(str(item) for part in parts for item in part)
    return [Pseudo(instr.results, registers, opcode=instruction.opcode, syntax=syntax)]


def instructions() -> Iterator[Instruction]:
    word = Immediate(
        "word", lambda i, _: i < _BUFFER_WORDS, lambda i, _: f"[{i // 4}].{CHANNELS[i % 4]}"
    )
    for state in (ARGUMENTS, *BUFFERS):
        syntax = f"CB{max(state.space - BUFFERS[0].space, 0)}{{1}}"
        yield inline(CACHED, CONST_ADDRESS, syntax, Operand(state), Operand(i32, word))
    symbol = Leaf("symbol", lambda place: isinstance(place, Symbol))
    yield inline(SYMBOL, CONST_DATA_PTR, "{0}", Operand(i32, symbol))
    signs: dict[str, Meaning] = {"-{0}": FNEG, "|{0}|": FABS, "-|{0}|": lambda a: FNEG(FABS(a))}
    for bank, inner in ((MODIFIED, GPR), (MODIFIED_CACHED, CACHED)):
        for syntax, meaning in signs.items():
            yield inline(bank, meaning, syntax, Operand(f32, inner))
    yield inline(NEGATED, FNEG, "-{0}", Operand(f32, GPR))
