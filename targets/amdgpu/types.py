"""Address spaces, and the vector types that registers hold."""

from egraph_backend.ir.types import Type, f16, i16, i32, i64, memory

FLAT, GLOBAL, CONSTANT = memory(64, 0), memory(64, 1), memory(64, 4)
REGION, LOCAL, PRIVATE = memory(32, 2), memory(32, 3), memory(32, 5)

v2i16, v2f16 = i16.with_lanes(2), f16.with_lanes(2)
PACKED = (v2i16, v2f16)


def words(count: int) -> Type:
    """The type in which so many registers are loaded, stored and put together."""
    return {1: i32, 2: i64}.get(count) or i32.with_lanes(count)
