"""Exponentials and logarithms: the hardware's estimates, and what the IR's intrinsics promise."""

import math
from collections.abc import Callable

from egraph_backend.ir import ieee
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.floats import FMUL, any_nan, fconst
from egraph_backend.ir.operation import Operation, operation
from egraph_backend.ir.powers import BASES, NEAREST_LOGARITHM, NEAREST_POWER
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f16, f32
from egraph_backend.rewrite import F32

from ...amd.nodes import estimate, magnitude, within

EXP = estimate("exp_estimate", lambda a: any_nan(NEAREST_POWER(a, "2")))
LOG = estimate("log_estimate", lambda a: any_nan(NEAREST_LOGARITHM(a, "2")))
LOG2_OF = {base: math.log2(value) for base, value in BASES.items()}


def _bounded(name: str, nearest: Callable[..., Term], base: str) -> Operation:
    bound = 1 if base == "2" else 3

    @operation(name=name, result=ieee.same_float, errors=dict.fromkeys((f16, f32), bound))
    def node(a: Term) -> Term:
        """Within 1 unit of the last place in base 2, and 3 in the others, as OpenCL asks."""
        return within(any_nan(nearest(a, base)), bound)

    return node


FEXP = {base: _bounded(f"fexp{base.strip('e')}", NEAREST_POWER, base) for base in BASES}
FLOG = {base: _bounded(f"flog{base.strip('e')}", NEAREST_LOGARITHM, base) for base in BASES}
"""By base."""


@operation(commutative=True, result=lambda *types: f32)
def FMUL_LEGACY(a: F32, b: F32) -> Term:
    """Zero times anything is zero, even a NaN."""
    return SELECT(magnitude(a).eq(0) | magnitude(b).eq(0), fconst(0.0, f32), FMUL(a, b))
