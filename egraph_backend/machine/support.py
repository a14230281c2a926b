"""The functions of the compiler's support library (libgcc or compiler-rt), each with its meaning.

A target makes an instruction of each that its hardware lacks, which expands to the call.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..ir import floats, integers, quads
from ..ir.term import Term
from ..ir.types import Type, f16, f32, f64, i32, i64, i128
from .model import Timing


class Routine(NamedTuple):
    name: str
    meaning: Callable[..., Term]
    result: Type
    operands: tuple[Type, ...]


def _conversion(name: str, convert: Callable[..., Term], t: Type, to: Type) -> Routine:
    return Routine(name, lambda a: convert(a, to), to, (t,))


def _usual() -> Iterator[Routine]:
    divisions = {"div": integers.SDIV, "udiv": integers.UDIV}
    for name, divide in (divisions | {"mod": integers.SREM, "umod": integers.UREM}).items():
        yield Routine(f"__{name}ti3", divide, i128, (i128, i128))
    for t, mode in ((f32, "sf"), (f64, "df")):
        yield _conversion(f"__extendhf{mode}2", floats.FP_EXTEND, f16, t)
        yield _conversion(f"__trunc{mode}hf2", floats.FP_ROUND, t, f16)
        yield _conversion(f"__fix{mode}ti", floats.FP_TO_SINT, t, i128)
        yield _conversion(f"__fixuns{mode}ti", floats.FP_TO_UINT, t, i128)
        yield _conversion(f"__floatti{mode}", floats.SINT_TO_FP, i128, t)
        yield _conversion(f"__floatunti{mode}", floats.UINT_TO_FP, i128, t)


def _usual_quads() -> Iterator[Routine]:
    yield Routine("fmal", quads.QUAD_FMA, i128, (i128, i128, i128))
    yield _conversion("__trunctfhf2", quads.QUAD_ROUND, i128, f16)
    yield from _between_quads_and(i128, "ti")


def _between_quads_and(t: Type, mode: str) -> Iterator[Routine]:
    yield Routine(f"__float{mode}tf", quads.SINT_TO_QUAD, i128, (t,))
    yield Routine(f"__floatun{mode}tf", quads.UINT_TO_QUAD, i128, (t,))
    yield _conversion(f"__fixtf{mode}", quads.QUAD_TO_SINT, i128, t)
    yield _conversion(f"__fixunstf{mode}", quads.QUAD_TO_UINT, i128, t)


def _soft_quads() -> Iterator[Routine]:
    for operation in (quads.QUAD_ADD, quads.QUAD_SUB, quads.QUAD_MUL, quads.QUAD_DIV):
        yield Routine(
            f"__{operation.name.removeprefix('quad_f')}tf3", operation, i128, (i128, i128)
        )
    yield Routine("sqrtl", quads.QUAD_SQRT, i128, (i128,))
    for t, mode in ((f32, "sf"), (f64, "df")):
        yield Routine(f"__extend{mode}tf2", quads.QUAD_EXTEND, i128, (t,))
        yield _conversion(f"__trunctf{mode}2", quads.QUAD_ROUND, i128, t)
    yield from _between_quads_and(i32, "si")
    yield from _between_quads_and(i64, "di")


WITHOUT_QUADS = tuple(_usual())
"""The usual routines, less those for 128-bit floats."""
USUAL = (*WITHOUT_QUADS, *_usual_quads())
"""The routines that any 64-bit CPU needs."""
SOFT_QUADS = tuple(_soft_quads())
"""The routines for a CPU without 128-bit floats."""
QUAD_COMPARISONS = {
    "oeq": ("__eqtf2", "eq"),
    "une": ("__netf2", "ne"),
    "olt": ("__lttf2", "slt"),
    "uge": ("__lttf2", "sge"),
    "ole": ("__letf2", "sle"),
    "ugt": ("__letf2", "sgt"),
    "ogt": ("__gttf2", "sgt"),
    "ule": ("__gttf2", "sle"),
    "oge": ("__getf2", "sge"),
    "ult": ("__getf2", "slt"),
    "uno": ("__unordtf2", "ne"),
    "ord": ("__unordtf2", "eq"),
}
"""For a condition: the function, and how its result compares with 0. `one` and `ueq` take two."""


def timings(division: float) -> tuple[Timing, ...]:
    """The routines' rows for a machine model. `division` is the cycles of a 64-bit division.

    The slots are rough lengths of each routine's usual path, with the call. A routine is assumed to
    run two instructions in a cycle.
    """
    lengths = {"fmal sqrtl": 400, "__divtf3": 200, "__(add|sub|mul)tf3": 100, r"__\w+": 40}
    return (
        Timing("__u?(div|mod)ti3", 2 * division + 25, f"divider:{2 * division}", slots=50),
        *(Timing(names, length / 2, slots=length) for names, length in lengths.items()),
    )
