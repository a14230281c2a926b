"""egsel: an instruction selector on an e-graph."""

from importlib import import_module
from typing import TYPE_CHECKING

from .api import check, load, parse, select, verify
from .errors import EgselError
from .rewrite.engine import Budget
from .selection import Selection, Selector

if TYPE_CHECKING:
    from .author import Dag
    from .explain import Explanation, rule_statistics
    from .study import compare

__all__ = [
    "Budget",
    "Dag",
    "EgselError",
    "Explanation",
    "Selection",
    "Selector",
    "check",
    "compare",
    "load",
    "parse",
    "rule_statistics",
    "select",
    "verify",
]

_LAZY = {
    "Dag": "author",
    "Explanation": "explain",
    "compare": "study",
    "rule_statistics": "explain",
}
"""These are too slow to load for every command."""


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
