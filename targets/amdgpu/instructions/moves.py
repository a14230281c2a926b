"""Constants, addresses, register tuples, and copies between the two units."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from egraph_backend.ir.core import BUILD_PAIR, BUILD_VECTOR
from egraph_backend.ir.function import Symbol
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i32, i64
from egraph_backend.machine import Bank, Immediate, Instruction, Leaf, Operand
from egraph_backend.machine.code import Apply, MachineInstr
from egraph_backend.machine.tables import addend, free, same, sequence, split_words

from ..features import Chip
from ..nodes.integers import ABSOLUTE
from ..types import PACKED, words
from .encodings import EXEC, VECTOR_LATENCY, salu, step
from .operands import (
    INLINE,
    LITERAL,
    S32,
    S64,
    SLOT,
    V32,
    WIDTHS,
    scalar_bank,
    scalar_register,
    vector,
    vector_bank,
)


def is_aperture(place: object) -> bool:
    """Whether this is the register that tells where flat addresses reach LDS or the stack."""
    return isinstance(place, Symbol) and place.name.startswith("$")


def _symbol(*, local: bool) -> Operand:
    def accepts(place: object) -> bool:
        return isinstance(place, Symbol) and place.local == local and not is_aperture(place)

    return Operand(i64, Leaf("local" if local else "global", accepts))


def _tuples(bank_of: Callable[[Type], Bank]) -> Iterator[Instruction]:
    word, pair = (Operand(t, bank_of(t)) for t in (i32, i64))
    low, both = bank_of(i32), bank_of(i64)
    yield free("COPY", lambda a: a.lo, [pair], low, syntax="{0}.sub0")
    yield free("COPY", lambda a: a.hi, [pair], low, syntax="{0}.sub1")
    halves = partial(split_words, 2)
    yield free("REG_SEQUENCE", BUILD_PAIR, [word] * 2, both, syntax=sequence(2), builds=halves)
    syntax = "{undef}, {0}, %subreg.sub0"
    yield free("INSERT_SUBREG", lambda a: a.anyext(64), [word], both, syntax=syntax)
    for t in PACKED:
        yield free("COPY", lambda v: v.lane(0), [Operand(t, low)], low)
    for count in WIDTHS[1:]:
        t = i32.with_lanes(count)
        yield free(
            "REG_SEQUENCE", BUILD_VECTOR, [word] * count, bank_of(t),
            syntax=sequence(count), builds=partial(split_words, count),
        )  # fmt: skip
        whole = Operand(t, bank_of(t))
        for i in range(count):
            yield free("COPY", partial(Term.lane, index=i), [whole], low, syntax=f"{{0}}.sub{i}")


def _word_by_word(move: Instruction, instr: Apply) -> Iterator[MachineInstr]:
    count = int(instr.instruction.count)
    syntaxes = (f"{{0}}.sub{i}, {EXEC}" for i in range(count))
    moves = [step(move.banks[0], move.opcode, syntax, *instr.operands) for syntax in syntaxes]
    whole = step(V32, "REG_SEQUENCE", sequence(count), *(each.results[0] for each in moves))
    yield from moves
    yield replace(whole, results=instr.results)


def _between_units() -> Iterator[Instruction]:
    """Moves between scalar and vector registers.

    Unlike a COPY, a move tells llc that it depends on the active lanes.
    """
    move = partial(Instruction, meaning=same, implicit=EXEC, latency=VECTOR_LATENCY)
    spread = move("V_MOV_B32_e32", operands=[Operand(i32, INLINE, LITERAL, SLOT, S32)], results=V32)
    gather = move("V_READFIRSTLANE_B32", operands=[vector(i32)], results=S32, size=8, latency=12)
    for one, source, bank in (
        (spread, scalar_register, vector_bank),
        (gather, vector, scalar_bank),
    ):
        yield one
        for count in WIDTHS[1:]:
            t = words(count)
            yield replace(
                one, operands=[source(t)], results=bank(t), count=count, size=count * one.size,
                latency=count * one.latency, expand=partial(_word_by_word, one),
            )  # fmt: skip


def _relative(relocation: str, offset: str = "") -> str:
    parts = (f"target-flags(amdgpu-{relocation}-{half}) {{0}}{offset}" for half in ("lo", "hi"))
    return ", ".join(parts)


def _through_table(instr: Apply) -> Iterator[MachineInstr]:
    syntax = f"{_relative('gotprel32')}, implicit-def dead $scc"
    yield (entry := step(S64, "SI_PC_ADD_REL_OFFSET", syntax, *instr.operands))
    syntax = "{0}, 0, 0 :: (dereferenceable invariant load (s64) from got, addrspace 4)"
    yield replace(step(S64, "S_LOAD_DWORDX2_IMM", syntax, *entry.results), results=instr.results)


def _absolute(instr: Apply) -> Iterator[MachineInstr]:
    syntaxes = (f"target-flags(amdgpu-abs32-{half}) {{0}}" for half in ("lo", "hi"))
    halves = [step(S32, "S_MOV_B32", syntax, *instr.operands) for syntax in syntaxes]
    whole = step(S64, "REG_SEQUENCE", sequence(2), *(half.results[0] for half in halves))
    yield from (*halves, replace(whole, results=instr.results))


def _addresses() -> Iterator[Instruction]:
    offset = addend(lambda value, t: abs(t.signed(value)) < 1 << 30)
    relative = partial(salu, "SI_PC_ADD_REL_OFFSET", result=S64, count=3, size=20, latency=3)
    yield relative(same, [_symbol(local=True)], syntax=_relative("rel32"))
    operands = [_symbol(local=True), Operand(i64, offset)]
    yield relative(Term.__add__, operands, syntax=_relative("rel32", " {1}"))
    yield salu(
        "S_LOAD_DWORDX2_IMM", same, [_symbol(local=False)], S64,
        count=4, size=28, latency=23, expand=_through_table,
    )  # fmt: skip
    for local in (True, False):
        operands = [_symbol(local=local)]
        yield Instruction("S_MOV_B32", ABSOLUTE, operands, S64, count=2, size=16, expand=_absolute)
    yield Instruction("COPY", same, [Operand(i64, Leaf("aperture", is_aperture))], S64)


def instructions(chip: Chip) -> Iterator[Instruction]:
    yield from _tuples(vector_bank)
    yield from _tuples(scalar_bank)
    # llc shortens a move of 16 bits to S_MOVK_I32.
    short = Immediate.signed(16)
    yield Instruction("S_MOV_B32", same, [Operand(i32, INLINE, short, LITERAL, SLOT)], S32)
    yield Instruction("S_MOV_B64", same, [Operand(i64, INLINE, LITERAL)], S64)
    yield from _between_units()
    yield from _addresses()
