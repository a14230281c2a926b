"""Exponentials, logarithms and sines: the hardware's estimates, and what intrinsics promise."""

import math
from collections.abc import Callable

from egraph_backend.ir import ieee
from egraph_backend.ir.core import SELECT, UNSPECIFIED
from egraph_backend.ir.floats import (
    FABS,
    FADD,
    FCOPYSIGN,
    FMUL,
    FP_TO_SINT_SAT,
    FSETCC,
    FTRUNC,
    any_nan,
    bits_of,
    fconst,
    is_nan,
)
from egraph_backend.ir.operation import Operation, operation
from egraph_backend.ir.powers import BASES, NEAREST_LOGARITHM, NEAREST_POWER, NEAREST_WAVE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import f16, f32, i32
from egraph_backend.rewrite import F32

from ...amd.nodes import FRACT, estimate, magnitude, within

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


_POWER_ERROR = 512
"""In units of the last place. An exponent of up to 150 scales the error of the logarithm."""


def _power(name: str, exp2: Operation, log2: Operation) -> Operation:
    @operation(name=name, result=lambda *types: f32, errors={f32: _POWER_ERROR})
    def node(a: F32, b: F32) -> Term:
        """C's `pow`, with the error of an estimate of 2 ** (b * log2 |a|).

        A finite negative base has no power but a whole one, and an odd power keeps its sign.
        """
        size = exp2(FMUL_LEGACY(b, log2(FABS(a))))
        has_fraction = magnitude(b).ult(ieee.to_bits(2.0**23, f32)) & FSETCC(FTRUNC(b), b, "one")
        is_whole = ~has_fraction & ~is_nan(b)
        is_small = magnitude(b).ult(ieee.to_bits(2.0**24, f32))  # Each larger float is even.
        is_odd = is_whole & is_small & FP_TO_SINT_SAT(b, i32).trunc(1)
        is_negative = bits_of(a).slt(0) & (magnitude(a) - 1).ult(ieee.infinity(f32) - 1)
        signed = SELECT(is_odd, FCOPYSIGN(size, a), size)
        return SELECT(is_negative & ~is_whole, fconst(math.nan, f32), signed)

    return node


POWER_STEPS = {
    _power(name, *steps): steps
    for name, steps in (("fpow", (FEXP["2"], FLOG["2"])), ("fpow_ftz", (EXP, LOG)))
}
"""The nodes for `pow`, each with its exponential and logarithm. The second flushes denormals."""
FPOW, FPOW_FTZ = POWER_STEPS

WAVE_ERROR = 2.0**-11
"""The absolute error of a sine or cosine. AMD states none, so this is what Vulkan allows."""
_ANY_DIGITS = {f32: 1 << 30}
"""Near a zero, an absolute error may change every bit of the result."""


def _waves(name: str) -> tuple[Operation, Operation]:
    @operation(name=f"{name}_turns", result=lambda _: f32, errors=_ANY_DIGITS)
    def anywhere(turns: F32) -> Term:
        """Of an angle in turns, within `WAVE_ERROR`."""
        part = FRACT(turns)
        near = SELECT(is_nan(part), fconst(math.nan, f32), NEAREST_WAVE(part, name))
        other = UNSPECIFIED(1, near)
        low, high = (FADD(near, fconst(error, f32)) for error in (-WAVE_ERROR, WAVE_ERROR))
        is_close = FSETCC(low, other, "ole") & FSETCC(other, high, "ole")
        return SELECT(is_close | is_nan(near) & is_nan(other), other, near)

    @operation(name=f"{name}_hw", result=lambda _: f32, errors=_ANY_DIGITS)
    def limited(turns: F32) -> Term:
        """The same for up to 256 turns, and open beyond."""
        return UNSPECIFIED(FSETCC(FABS(turns), fconst(256.0, f32), "ogt"), anywhere(turns))

    return anywhere, limited


WAVES = {name: _waves(name) for name in ("sin", "cos")}
"""For each: the node for any angle, which RDNA has, and that for the range which GFX9 takes."""
