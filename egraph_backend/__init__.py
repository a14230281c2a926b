"""egsel: an instruction selector on an e-graph."""

from importlib import import_module
from typing import TYPE_CHECKING

from .api import check, load, parse, select, verify
from .errors import EgselError
from .rewrite.engine import Budget
from .selection import Selection, Selector

if TYPE_CHECKING:
    from .discovery import discover
    from .explain import Explanation, diff, rule_statistics
    from .frontend.dag import Dag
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
    "load",
    "parse",
    "rule_statistics",
    "select",
    "verify",
]

_LAZY = {
    "Dag": "frontend.dag",
    "Explanation": "explain",
    "compare": "study",
    "diff": "explain",
    "discover": "discovery",
    "rule_statistics": "explain",
}
"""These are too slow to load for every command."""

_SERVICES = {
    "RuleSet": "rewrite.ruleset",
    "admits": "verify.gate",
    "cases": "verify.testing",
    "check_loadable": "rewrite.encoded",
    "dag_picture": "author.pictures",
    "dump": "frontend.dumps.writer",
    "find": "machine.target",
    "function_listing": "emit.listing",
    "read_dags": "frontend.dumps.reader",
    "report": "study.report",
    **{f"{what}_html": "author.display" for what in ("function", "rules", "selection", "verdicts")},
}
"""What low objects offer as methods, with the module of each. See `services`."""


def __getattr__(name: str) -> object:
    if (module := _LAZY.get(name) or _SERVICES.get(name)) is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{module}", __name__), name)
