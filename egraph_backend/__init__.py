"""egsel: an instruction selector on an e-graph."""

from typing import TYPE_CHECKING

from .api import Selector, check, load, parse, select, verify
from .author import notebook
from .conveniences import Top
from .errors import EgselError
from .frontend.builder.dag import Dag
from .isel.results import Selection
from .rewrite.egraph.engine import Budget

if TYPE_CHECKING:
    from .discovery import discover, discover_instructions, generalise
    from .explain import Explanation, diff, rule_statistics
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
    "diff",
    "discover",
    "discover_instructions",
    "generalise",
    "load",
    "parse",
    "rule_statistics",
    "select",
    "verify",
]

Top.conveniences = notebook


def __getattr__(name: str) -> object:
    """These are too slow to load for every command."""
    match name:
        case "Explanation" | "diff" | "rule_statistics":
            from .explain import Explanation, diff, rule_statistics

            return {"Explanation": Explanation, "diff": diff}.get(name, rule_statistics)
        case "compare":
            from .study import compare

            return compare
        case "discover" | "discover_instructions" | "generalise":
            from . import discovery

            return getattr(discovery, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
