"""Types, terms, operations with their meanings, and whole functions.

Every operation, every named type and `fconst` can be imported from here.
"""

from typing import Any

from . import atomics, core, floats, integers, memory, types, vectors
from .operation import Operation

_OFFERED = {
    name: value
    for module in (types, atomics, vectors, memory, floats, integers, core)
    for name, value in vars(module).items()
    if isinstance(value, Operation | types.Type) or value is floats.fconst
    if not name.startswith("_")
}
__all__ = sorted(_OFFERED)


def __getattr__(name: str) -> Any:
    if name not in _OFFERED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _OFFERED[name]


def __dir__() -> list[str]:
    return [*globals(), *_OFFERED]
