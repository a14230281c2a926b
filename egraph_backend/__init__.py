"""egsel: an instruction selector on an e-graph."""

from .api import check, load, parse, select, verify
from .errors import EgselError
from .selection import Selection, Selector
from .study.run import compare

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
