"""Testing rules and targets with pytest and Hypothesis."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .programs import functions

__all__ = ["functions"]


def __getattr__(name: str) -> object:
    """Every run of pytest loads the plug-in, so Hypothesis waits until it is asked for."""
    if name != "functions":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .programs import functions

    return functions
