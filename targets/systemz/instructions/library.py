"""Operations that the compiler's support library does. Each is an instruction to the selector."""

from collections.abc import Callable, Iterator

from egraph_backend.ir import floats, integers, quads
from egraph_backend.ir.function import Slot
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i128
from egraph_backend.machine import Instruction
from egraph_backend.machine.code import Apply, Copy, Line, Physical, Pseudo, Register

from ..abi.steps import CLOBBERS, call_sequence, plain
from .operands import BANKS, CC, GR64, VECTOR_BANKS, R, V, float_register

_DIVISIONS = {
    "div": integers.SDIV,
    "udiv": integers.UDIV,
    "mod": integers.SREM,
    "umod": integers.UREM,
}
_WHOLE = "{0}, 0, $noreg :: (%s (s128), align 8)"


def _call(line: Apply) -> Iterator[Line]:
    """An i128 is passed by its address. That of such a result comes first."""
    (result,), copies, area = line.results, [], Slot(16, 8)
    slots = [area] if result.bank.type is i128 else []
    for value, operand in zip(line.operands, line.instruction.operands, strict=True):
        if operand.type is i128:
            slots.append(Slot(16, 8))
            yield plain("VST", None, "{1}, " + _WHOLE % "store", slots[-1], value)
        else:
            copies.append(Copy((float_register(0, operand.type),), (value,)))
    for number, slot in enumerate(slots, 2):
        yield plain("LA", address := Register(GR64), "{0}, 0, $noreg", slot)
        copies.append(Copy((Physical(f"$r{number}d", GR64),), (address,)))
    results = () if area in slots else (float_register(0, result.bank.type),)
    arguments = tuple(copy.results[0] for copy in copies)
    syntax = f"&{line.instruction.opcode}, {CLOBBERS}"
    yield from call_sequence(Pseudo(results, arguments, opcode="CallBRASL", syntax=syntax), copies)
    yield Copy((result,), results) if results else plain("VL", result, _WHOLE % "load", area)


def _function(name: str, meaning: Callable[..., Term], to: Type, *types: Type) -> Instruction:
    count = 3 + 2 * (to, *types).count(i128)
    return Instruction(
        name, meaning, [V.get(t) or R[t] for t in types], VECTOR_BANKS.get(to) or BANKS[to],
        expand=_call, clobbers=[CC], count=count, size=6 * count, latency=60,
    )  # fmt: skip


def _conversion(name: str, convert: Callable[..., Term], t: Type, to: Type) -> Instruction:
    return _function(name, lambda a: convert(a, to), to, t)


def instructions() -> Iterator[Instruction]:
    for name, divide in _DIVISIONS.items():
        yield _function(f"__{name}ti3", divide, i128, i128, i128)
    for t, mode in ((f32, "sf"), (f64, "df")):
        yield _conversion(f"__extendhf{mode}2", floats.FP_EXTEND, f16, t)
        yield _conversion(f"__trunc{mode}hf2", floats.FP_ROUND, t, f16)
        yield _conversion(f"__fix{mode}ti", floats.FP_TO_SINT, t, i128)
        yield _conversion(f"__fixuns{mode}ti", floats.FP_TO_UINT, t, i128)
        yield _conversion(f"__floatti{mode}", floats.SINT_TO_FP, i128, t)
        yield _conversion(f"__floatunti{mode}", floats.UINT_TO_FP, i128, t)
    yield _function("fmal", quads.QUAD_FMA, i128, i128, i128, i128)
    yield _function("__floattitf", quads.SINT_TO_QUAD, i128, i128)
    yield _function("__floatuntitf", quads.UINT_TO_QUAD, i128, i128)
    yield _conversion("__fixtfti", quads.QUAD_TO_SINT, i128, i128)
    yield _conversion("__fixunstfti", quads.QUAD_TO_UINT, i128, i128)
    yield _conversion("__trunctfhf2", quads.QUAD_ROUND, i128, f16)
