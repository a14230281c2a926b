"""Comparing selection strategies."""

from .results import Study
from .run import compare

__all__ = ["Study", "compare"]
