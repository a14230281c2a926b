"""Strategies and cost models by name."""

import inspect
import runpy
from collections.abc import Callable, Mapping
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from ..errors import UsageError

_Part = TypeVar("_Part")


def _defined_in(file: str) -> dict[str, Any]:
    try:
        names = runpy.run_path(file, run_name=Path(file).stem)
    except SystemExit as error:
        raise UsageError(f"{file}: it called exit({error.code!r}) as it was loaded") from None
    except Exception as error:
        raise UsageError(f"{file}: {error}") from error
    return {name: value for name, value in names.items() if callable(value) and name[0] != "_"}


def _without_exit(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """An exit would end the command with the plug-in's status, and none of the results."""

    @wraps(function)
    def guarded(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except SystemExit as error:
            fault = RuntimeError(f"{name} called exit({error.code!r})")
            raise fault.with_traceback(error.__traceback__) from None

    return guarded


def _with_settings(name: str, function: Any, settings: list[str]) -> Any:
    """A setting is a parameter that has a default, and takes the type that it is annotated with."""
    parameters = list(inspect.signature(function).parameters.values())
    types = {p.name: p.annotation for p in parameters if p.default is not p.empty}
    values = {}
    for key, _, text in (setting.partition("=") for setting in settings):
        if key not in types:
            raise UsageError(f"{name} has no setting {key!r}; it has {', '.join(types) or 'none'}")
        try:
            values[key] = types[key](text)
            if not (isinstance(values[key], str) or values[key] >= 0):
                raise ValueError
        except ValueError:
            raise UsageError(f"{key} of {name} must be a number from 0, not {text!r}") from None
    return partial(function, **values)


def file_of(given: object) -> Path | None:
    """The file in `FILE.py:NAME`, if that is what was given."""
    path = Path(given.rpartition(":")[0]) if isinstance(given, str) else Path()
    return path if path.is_file() else None


def named(what: str, given: str | _Part, known: Mapping[str, _Part]) -> _Part:
    """A built-in as `NAME` or `NAME:KEY=VALUE:...`, a user's as `FILE.py:NAME`, or the object."""
    if not isinstance(given, str):
        return given
    name, *settings = given.split(":")
    if settings and name in known:
        return cast(_Part, _with_settings(name, known[name], settings))
    file, colon, name = given.rpartition(":")
    if colon:
        known = _defined_in(file)
    if name not in known:
        raise UsageError(f"unknown {what} {name!r}; the known ones are {', '.join(known)}")
    found = known[name]
    if colon and inspect.isfunction(found) and not found.__module__.startswith("egraph_backend."):
        return cast(_Part, _without_exit(found, given))
    return found
