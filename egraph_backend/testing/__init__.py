"""Testing rules and targets with pytest and Hypothesis."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .arithmetic import expressions
    from .programs import functions

__all__ = ["expressions", "functions"]
_MODULES = {"expressions": ".arithmetic", "functions": ".programs"}


def __getattr__(name: str) -> object:
    """Every run of pytest loads the plug-in, so Hypothesis is imported only when it is needed."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
