"""Warnings for Python that runs, but does not mean what the author of a rule meant."""

import sys
import warnings

_PACKAGE = __name__.partition(".")[0]
_BUILDERS = {
    f"{_PACKAGE}.{name}"
    for name in (
        *("ir.slips", "ir.term", "ir.operation"),
        *("rewrite.rule", "machine.instruction", "frontend.dag"),
    )
}
"""These pass a user's constants on. The slip is on the line that called them."""


class SlipWarning(UserWarning):
    """A term is probably not the one that was meant."""


def slip(message: str) -> None:
    """Warn at the user's line. egsel's own meanings wrap constants on purpose, and are proved."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__") in _BUILDERS:
        frame, level = frame.f_back, level + 1
    if not frame.f_globals.get("__name__", "").startswith(f"{_PACKAGE}."):
        warnings.warn(message, SlipWarning, stacklevel=level)
