"""Whole registers: their channels, indexing by a variable, exports and textures."""

from collections.abc import Iterator
from functools import partial

from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f32, i32, integer
from egraph_backend.ir.vectors import EXTRACT_VECTOR_ELT, INSERT_VECTOR_ELT
from egraph_backend.machine import EFFECT, Bank, Immediate, Instruction, Operand
from egraph_backend.machine.code import Apply, Literal, Pseudo
from egraph_backend.machine.tables import free, sequence, split_words

from ..dialect import EXPORTS, TEXTURES
from ..nodes import EXPORT, IN_LANE, SAMPLE, SWIZZLE
from ..registers import GPR, PAIR, QUAD, VERTICAL, v2i32, v4f32, v4i32
from .operands import Alu, Outside, Unit

SWIZZLED = Bank("swizzled", v4f32, inline=True)
SETTINGS = integer(72)
"""A texture read's nine settings, a byte each: three offsets, two ids, four coordinate types."""


def _bytes(bits: int, count: int) -> list[int]:
    return list(bits.to_bytes(count, "little"))


def _selectors(bits: int, _: object) -> str:
    return ", ".join(map(str, _bytes(bits, 4)))


def _settings(bits: int, _: object) -> str:
    """The swizzle of the result lies between the offsets and the rest."""
    given = _bytes(bits, 9)
    return ", ".join(map(str, [*given[:3], 0, 1, 2, 3, *given[3:]]))


def _channels() -> Iterator[Instruction]:
    naming = partial(Outside, count=0, size=0)
    for t, bank in ((v2i32, PAIR), (v4i32, QUAD), (v4f32, QUAD), (v4i32, VERTICAL)):
        is_vertical = bank is VERTICAL
        for i in range(t.lanes):
            lane, place = partial(Term.lane, index=i), None if is_vertical else i
            yield naming(
                "COPY", lane, [Operand(t, bank)], GPR, syntax=f"{{0}}.sub{i}", result_channel=place
            )
        words, channels = [Operand(t.element, GPR)] * t.lanes, () if is_vertical else range(t.lanes)
        yield Outside(
            "REG_SEQUENCE",
            BUILD_VECTOR,
            words,
            bank,
            syntax=sequence(t.lanes),
            channels=channels,
            count=2 * is_vertical,
            size=0,
            builds=partial(split_words, t.lanes),
        )


def instructions() -> Iterator[Instruction]:
    yield from _channels()
    for i in range(4):
        yield Outside(
            "INSERT_SUBREG",
            partial(lambda i, a: IN_LANE(a, i), i),
            [Operand(f32, GPR)],
            QUAD,
            syntax=f"{{undef}}, {{0}}, %subreg.sub{i}",
            channels=[i],
            count=0,
            size=0,
        )
    vertical, word = Operand(v4i32, VERTICAL), Operand(i32, GPR)
    indexing = partial(Alu, unit=Unit.WHOLE, count=2)
    yield indexing("R600_EXTRACT_ELT_V4", EXTRACT_VECTOR_ELT, [vertical, word], GPR)
    yield indexing("R600_INSERT_ELT_V4", INSERT_VECTOR_ELT, [vertical, word, word], VERTICAL)

    quad, swizzled = Operand(v4f32, QUAD), Operand(v4f32, SWIZZLED)
    selectors = Operand(
        i32, Immediate("swizzle", lambda bits, _: max(_bytes(bits, 4)) <= 5, _selectors)
    )
    yield free("whole", lambda v: v, [quad], SWIZZLED, syntax="{0}, 0, 1, 2, 3")
    yield free("swizzle", SWIZZLE, [quad, selectors], SWIZZLED)
    place = Operand(i32, Immediate("place", encode=lambda bits, _: f"{bits >> 8}, {bits & 255}"))
    yield Outside(
        "EG_ExportSwz", EXPORT, [Operand(EXPORTS), place, swizzled], EFFECT, expand=_export
    )
    settings = Operand(SETTINGS, Immediate("settings", encode=_settings))
    yield Outside(
        "TEX_SAMPLE",
        SAMPLE,
        [Operand(TEXTURES), swizzled, settings],
        QUAD,
        is_fetch=True,
        reads=False,
    )


def _export(instr: Apply) -> list[Pseudo]:
    """MIR has the place between the register and its swizzle."""
    _, place, vector = instr.operands
    assert isinstance(place, Literal) and isinstance(vector, Apply)
    register, *swizzle = vector.operands
    selectors = next((s.bits for s in swizzle if isinstance(s, Literal)), 0x03020100)
    syntax = f"{{0}}, {place.bits >> 8}, {place.bits & 255}, {_selectors(selectors, f32)}, 83, 0"
    return [Pseudo((), (register,), opcode=instr.instruction.opcode, syntax=syntax)]
