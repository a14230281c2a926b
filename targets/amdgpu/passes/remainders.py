"""`frem`, for which a GPU has no library. It is a loop, so no rule can expand it."""

import math
from functools import partial

from egraph_backend.errors import Unsupported
from egraph_backend.ir import floats
from egraph_backend.ir import function as ir
from egraph_backend.ir.builder import Builder, Turn
from egraph_backend.ir.core import BUILD_VECTOR, SELECT
from egraph_backend.ir.floats import FABS, FCOPYSIGN, FLDEXP, FSETCC, fconst
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f16, f32, f64
from egraph_backend.ir.vectors import lanes
from egraph_backend.passes import Writer, expanding

from ..divergence.uniformity import intrinsic
from ..nodes.floats import FREXP_EXP


def _remainder(builder: Builder, a: Term, b: Term) -> Term:
    """Each iteration subtracts the largest `b * 2**k` that fits. That subtraction is exact."""
    t, size = a.type, builder.define(FABS(b))

    def turn(rest: Term) -> Turn:
        gap = FREXP_EXP(rest) - FREXP_EXP(size)
        part = FLDEXP(size, gap - FSETCC(FLDEXP(size, gap), rest, "ogt").zext(32))
        rest = builder.define(SELECT(FSETCC(rest, size, "oge"), floats.FSUB(rest, part), rest))
        return Turn(FSETCC(rest, size, "oge"), [rest], [rest])

    is_valid = FSETCC(FABS(a), fconst(math.inf, t), "olt") & FSETCC(size, fconst(0, t), "ogt")
    start = builder.define(SELECT(is_valid, FABS(a), fconst(math.nan, t)))
    return FCOPYSIGN(builder.loop([start], turn)[0], a)


def _each_lane(call: ir.Call, builder: Builder) -> list[Term]:
    """Apply the remainder to each lane. An f16 is computed as an f32."""
    operands = [term for (term,) in call.arguments]
    t, results = operands[0].type, []
    for lane in zip(*map(lanes, operands), strict=True) if t.lanes else [operands]:
        if t.element is f16:
            wide = (builder.define(floats.FP_EXTEND(a, f32)) for a in lane)
            results.append(builder.define(floats.FP_ROUND(_remainder(builder, *wide), f16)))
        else:
            results.append(builder.define(_remainder(builder, *lane)))
    return [builder.define(BUILD_VECTOR(*results)) if t.lanes else results[0]]


def _plan(_: ir.Function, call: ir.Statement) -> Writer | None:
    if not isinstance(call, ir.Call) or intrinsic(call) != "frem":
        return None
    if call.results[0].type.element not in (f16, f32, f64):
        raise Unsupported("`frem` at this type")
    return partial(_each_lane, call)


REMAINDERS = expanding("remainders", _plan)
