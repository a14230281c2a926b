"""egsel: an instruction selector on an e-graph."""

from .api import load, parse, select
from .errors import EgselError
from .selection import Selection, Selector

__all__ = ["EgselError", "Selection", "Selector", "load", "parse", "select"]
