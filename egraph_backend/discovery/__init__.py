"""Finding the rules that are missing: from windows of selected code to a file of proved rules."""

from .loop import discover
from .report import Discovery, Find

__all__ = ["Discovery", "Find", "discover"]
