"""The errors that users see. Each message names its cause and needs no traceback."""

import traceback


class EgselError(Exception):
    """The base of every error that egsel raises on purpose."""


class UsageError(EgselError):
    """A request that cannot be met as it is written, such as an unknown CPU."""


class InputError(EgselError):
    """A file that cannot be read."""


class ToolError(EgselError):
    """An external program is missing or failed."""


class Unsupported(EgselError):
    """One function cannot be selected. The others are not affected."""

    def __init__(self, what: str, position: int | None = None) -> None:
        super().__init__(what)
        self.position = position
        """The index, in its function, of the IR instruction at fault."""

    def __reduce__(self) -> tuple[type, tuple[str, int | None]]:
        return Unsupported, (str(self), self.position)


class RuleError(EgselError):
    """A rule is ill-formed or wrong."""


def describe_fault(error: Exception) -> str:
    """An error that was not raised on purpose, with the line that raised it."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"a fault at {frame.filename}:{frame.lineno}: {type(error).__name__}: {error}"
