"""Functions of floats that take several steps, and that a GPU has no library for."""

import math
from collections.abc import Callable
from functools import partial

from egraph_backend.errors import Unsupported
from egraph_backend.ir import floats
from egraph_backend.ir import function as ir
from egraph_backend.ir.builder import Builder, Turn
from egraph_backend.ir.core import BUILD_VECTOR, SELECT
from egraph_backend.ir.floats import FABS, FCOPYSIGN, FLDEXP, FMUL, FSETCC, FTRUNC, fconst
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f16, f32, f64
from egraph_backend.ir.vectors import lanes
from egraph_backend.passes import Pass, Writer, expanding

from ...amd.nodes import FRACT
from ..divergence.uniformity import intrinsic
from ..features import Chip
from ..nodes.floats import FREXP_EXP
from ..nodes.powers import FEXP, FLOG, FMUL_LEGACY


def _remainder(builder: Builder, a: Term, b: Term) -> Term:
    """Each turn takes away the largest multiple of `b` by a power of two, which is exact."""
    t, size = a.type, builder.define(FABS(b))

    def turn(rest: Term) -> Turn:
        gap = FREXP_EXP(rest) - FREXP_EXP(size)
        part = FLDEXP(size, gap - FSETCC(FLDEXP(size, gap), rest, "ogt").zext(32))
        rest = builder.define(SELECT(FSETCC(rest, size, "oge"), floats.FSUB(rest, part), rest))
        return Turn(FSETCC(rest, size, "oge"), [rest], [rest])

    is_valid = FSETCC(FABS(a), fconst(math.inf, t), "olt") & FSETCC(size, fconst(0, t), "ogt")
    start = builder.define(SELECT(is_valid, FABS(a), fconst(math.nan, t)))
    return FCOPYSIGN(builder.loop([start], turn)[0], a)


def _power(builder: Builder, a: Term, b: Term) -> Term:
    """As accurate as LLVM's, but also right for a negative base."""
    logarithm = builder.define(FLOG["2"](FABS(a)))
    size, half = builder.define(FEXP["2"](FMUL_LEGACY(b, logarithm))), FMUL(b, fconst(0.5, f32))
    is_whole = FSETCC(FTRUNC(b), b, "oeq")
    is_odd = is_whole & FSETCC(FTRUNC(half), half, "one")
    is_negative = FSETCC(a, fconst(0, f32), "olt") & FSETCC(a, fconst(-math.inf, f32), "ogt")
    signed = SELECT(is_odd, FCOPYSIGN(size, a), size)
    return SELECT(is_negative & ~is_whole, fconst(math.nan, f32), signed)


def _of_turns(name: str, builder: Builder, turns: Term) -> Term:
    return builder.call(f"@llvm.amdgcn.{name}.f32", [turns], [f32])[0]


def _of_radians(chip: Chip, name: str, builder: Builder, a: Term) -> Term:
    """Before RDNA the hardware takes only 256 turns."""
    turns = FMUL(a, fconst(0.5 / math.pi, f32))
    return _of_turns(name, builder, turns if chip.is_rdna else FRACT(turns))


def _each_lane(write: Callable[..., Term], call: ir.Call, builder: Builder) -> list[Term]:
    """Halves are done as floats."""
    operands = [term for (term,) in call.arguments]
    t, results = operands[0].type, []
    for lane in zip(*map(lanes, operands), strict=True) if t.lanes else [operands]:
        if t.element is f16:
            wide = (builder.define(floats.FP_EXTEND(a, f32)) for a in lane)
            results.append(builder.define(floats.FP_ROUND(write(builder, *wide), f16)))
        else:
            results.append(builder.define(write(builder, *lane)))
    return [builder.define(BUILD_VECTOR(*results)) if t.lanes else results[0]]


def float_functions(chip: Chip) -> Pass:
    def plan(_: ir.Function, call: ir.Statement) -> Writer | None:
        if not isinstance(call, ir.Call):
            return None
        name = intrinsic(call)
        if name not in ("frem", "pow", "sin", "cos"):
            return None
        t, is_own = call.results[0].type, call.name.startswith("@llvm.amdgcn.")
        if t.element not in (f16, f32) and (name, t.element) != ("frem", f64):
            raise Unsupported(f"`{call.name.removeprefix('@')}` at this type")
        if is_own:
            return partial(_each_lane, partial(_of_turns, name), call) if t is f16 else None
        write = {"frem": _remainder, "pow": _power}.get(name) or partial(_of_radians, chip, name)
        return partial(_each_lane, write, call)

    return expanding("functions", plan)
