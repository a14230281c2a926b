"""Types, terms, operations with their meanings, and whole functions.

Every operation, every named type and `fconst` can be imported from here.
"""

from typing import Any

from . import atomics, core, floats, integers, memory, types, vectors
from .operation import Operation


def __getattr__(name: str) -> Any:
    for module in (core, integers, floats, memory, vectors, atomics, types):
        found = getattr(module, name, None)
        if isinstance(found, Operation | types.Type) or found is floats.fconst:
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
