"""A function's denormal modes."""

from collections.abc import Mapping

from egraph_backend.ir.types import Type, f32

KEEPS, FLUSHES = ("ieee", "ieee"), ("preserve-sign", "preserve-sign")
"""The modes that the hardware has. It keeps denormals in `positive-zero` too, as with LLVM."""


def denormal_modes(attributes: Mapping[str, str], t: Type) -> tuple[str, str]:
    """The denormal mode for results, and that for operands."""
    stated = attributes.get("denormal-fp-math-f32") if t is f32 else None
    output, _, given = (stated or attributes.get("denormal-fp-math") or "ieee").partition(",")
    return output, given or output
