"""egsel: an instruction selector on an e-graph."""

from typing import TYPE_CHECKING

from .api import check, load, parse, select, verify
from .errors import EgselError
from .selection import Selection, Selector

if TYPE_CHECKING:
    from .study import compare

__all__ = [
    "EgselError",
    "Selection",
    "Selector",
    "check",
    "compare",
    "load",
    "parse",
    "select",
    "verify",
]


def __getattr__(name: str) -> object:
    """`compare` brings pandas, which is too slow to load for every command."""
    if name != "compare":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .study import compare

    return compare
