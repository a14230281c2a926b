"""What the name of a routine in the compiler's support library says that it does.

libgcc's names are an operation and the modes of its operands and its result. They are read here a
second time, apart from the table in `machine/support.py`.
"""

import re
from collections.abc import Callable

from ..ir import floats, integers, quads
from ..ir.term import Term
from ..ir.types import f16, f32, f64, i32, i64, i128

_MODES = {"si": i32, "di": i64, "ti": i128, "hf": f16, "sf": f32, "df": f64, "tf": i128}
"""A quad is kept as its bits."""
_PLAIN: dict[str, Callable[..., Term]] = {
    "__divti3": integers.SDIV,
    "__udivti3": integers.UDIV,
    "__modti3": integers.SREM,
    "__umodti3": integers.UREM,
    "__addtf3": quads.QUAD_ADD,
    "__subtf3": quads.QUAD_SUB,
    "__multf3": quads.QUAD_MUL,
    "__divtf3": quads.QUAD_DIV,
    "fmal": quads.QUAD_FMA,
    "sqrtl": quads.QUAD_SQRT,
}
_CONVERSIONS = {
    "extend": (floats.FP_EXTEND, quads.QUAD_EXTEND),
    "trunc": (floats.FP_ROUND, quads.QUAD_ROUND),
    "fix": (floats.FP_TO_SINT, quads.QUAD_TO_SINT),
    "fixuns": (floats.FP_TO_UINT, quads.QUAD_TO_UINT),
    "float": (floats.SINT_TO_FP, quads.SINT_TO_QUAD),
    "floatun": (floats.UINT_TO_FP, quads.UINT_TO_QUAD),
}
"""The operation without a quad, and with one."""
_CONVERSION = re.compile(
    "__({})({modes})({modes})2?".format("|".join(_CONVERSIONS), modes="|".join(_MODES))
)


def meaning_of(name: str) -> Callable[..., Term] | None:
    if not (found := _CONVERSION.fullmatch(name)):
        return _PLAIN.get(name)
    verb, source, result = found.groups()
    operation = _CONVERSIONS[verb]["tf" in (source, result)]

    def convert(a: Term) -> Term:
        if a.type is not _MODES[source]:
            raise TypeError(f"{name} takes no {a.type}")
        return operation(a) if result == "tf" else operation(a, _MODES[result])

    return convert
