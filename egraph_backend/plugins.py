"""Strategies and cost models by name."""

import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from .errors import UsageError

_Part = TypeVar("_Part")


def _defined_in(file: str) -> dict[str, Any]:
    try:
        names = runpy.run_path(file, run_name=Path(file).stem)
    except Exception as error:
        raise UsageError(f"{file}: {error}") from error
    return {name: value for name, value in names.items() if callable(value) and name[0] != "_"}


def named(what: str, given: str | _Part, known: Mapping[str, _Part]) -> _Part:
    """A built-in by name, a user's as `FILE.py:NAME`, or the object itself."""
    if not isinstance(given, str):
        return given
    file, colon, name = given.rpartition(":")
    if colon:
        known, given = _defined_in(file), name
    if given not in known:
        raise UsageError(f"unknown {what} {given!r}; the known ones are {', '.join(known)}")
    return known[given]
