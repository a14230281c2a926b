"""Finding the rules and the instructions that are missing, from windows of selected code."""

from .instructions import Proposals, discover_instructions
from .loop import discover
from .pairs import Generalised, generalise
from .report import Discovery, Find

__all__ = [
    "Discovery",
    "Generalised",
    "Find",
    "Proposals",
    "discover",
    "discover_instructions",
    "generalise",
]
