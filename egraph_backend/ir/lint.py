"""Warnings for Python that runs, but does not mean what the author of a rule meant."""

import sys
import warnings

_PACKAGE = __name__.partition(".")[0]
_BUILDERS = {
    f"{_PACKAGE}.{name}"
    for name in (
        *("ir.term", "ir.operation"),
        *("rewrite.equation", "rewrite.rule", "machine.instruction", "frontend.builder.dag"),
    )
}
"""Modules that only pass a user's constants on. A warning names the line that called them."""


class LintWarning(UserWarning):
    """A term is probably not the one that was meant."""


def lint(message: str, *, in_caller: bool = False) -> None:
    """Warn at the user's line. egsel's own code is not warned about: it wraps constants on purpose.

    With `in_caller`, only the direct caller of the function that warns can be at fault.
    """
    frame, level = sys._getframe(2), 3
    while not in_caller and frame.f_back and frame.f_globals.get("__name__") in _BUILDERS:
        frame, level = frame.f_back, level + 1
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    if package not in (_PACKAGE, "functools"):
        warnings.warn(message, LintWarning, stacklevel=level)
