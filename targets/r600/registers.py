"""Registers and their channels."""

import re

from egraph_backend.ir.types import Type, f32, i32
from egraph_backend.machine import Bank

CHANNELS = "XYZW"
_FILES = {"T": 128, "C": 100}
_NAME = re.compile(r"([TC])(0|[1-9]\d*)_([XYZW]|XYZW)", re.A)

v2i32, v4i32, v4f32 = i32.with_lanes(2), i32.with_lanes(4), f32.with_lanes(4)


def channel(name: str) -> int:
    """The channel of T0 to T127 or C0 to C99, as in `T3_Z`. A whole `T3_XYZW` counts as 0."""
    found = _NAME.fullmatch(name)
    if not found or int(found[2]) >= _FILES[found[1]] or found[1] == "C" and found[3] == CHANNELS:
        raise ValueError(f"{name!r} is not an R600 register")
    return CHANNELS.index(found[3][0])


def _is_word(t: Type) -> bool:
    return not t.lanes and not t.is_memory and t.bits <= 32


GPR = Bank("r600_reg32", i32, _is_word)
"""Any channel. Packing moves each register to one of `IN_CHANNEL`."""
IN_CHANNEL = tuple(Bank(f"r600_treg32_{name}", i32, _is_word) for name in CHANNELS.lower())
PAIR = Bank("r600_reg64", v2i32)
QUAD = Bank("r600_reg128", v4i32, lambda t: t is v4f32)
VERTICAL = Bank("r600_reg128vertical", v4i32)
"""One channel of four consecutive registers, which the address register can index."""
