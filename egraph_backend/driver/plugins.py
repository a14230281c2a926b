"""Strategies and cost models by name."""

import ast
import inspect
from collections.abc import Callable, Mapping
from functools import partial, update_wrapper, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from ..errors import UsageError
from ..user_files import run_file

_Part = TypeVar("_Part")
_READERS: dict[Any, Callable[[str], Any]] = {
    int: int,
    float: float,
    str: str,
    bool: lambda text: {"true": True, "false": False}[text.lower()],
}


def _defined_in(file: str) -> dict[str, Any]:
    try:
        names = run_file(file)
    except SystemExit as error:
        raise UsageError(f"{file}: it called exit({error.code!r}) as it was loaded") from None
    except Exception as error:
        raise UsageError(f"{file}: {error}") from error
    return {name: value for name, value in names.items() if callable(value) and name[0] != "_"}


def _without_exit(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """An exit would end the command with the plug-in's status, and none of the results."""

    @wraps(function)
    def guarded(*arguments: Any, **settings: Any) -> Any:
        try:
            return function(*arguments, **settings)
        except SystemExit as error:
            fault = RuntimeError(f"{name} called exit({error.code!r})")
            raise fault.with_traceback(error.__traceback__) from None

    return guarded


def _with_settings(name: str, function: Any, settings: list[str]) -> Any:
    """A setting is a parameter that has a default. It has its annotated type, or the default's."""
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    types = {
        p.name: p.annotation if p.annotation in _READERS else type(p.default)
        for p in parameters
        if p.default is not p.empty
    }
    values = {}
    for key, _, text in (setting.partition("=") for setting in settings):
        if key not in types:
            raise UsageError(f"{name} has no setting {key!r}; it has {', '.join(types) or 'none'}")
        try:
            values[key] = _READERS.get(types[key], ast.literal_eval)(text)
            if isinstance(values[key], int | float) and not values[key] >= 0:
                raise ValueError
        except (ValueError, SyntaxError, KeyError):
            wanted = "true or false" if types[key] is bool else "a number from 0"
            raise UsageError(f"{key} of {name} must be {wanted}, not {text!r}") from None
    return update_wrapper(partial(function, **values), function)


def _parts(given: str) -> tuple[str, str, list[str]]:
    """The file, the name and the settings in `[FILE.py:]NAME[:KEY=VALUE]...`."""
    parts = given.split(":")
    last = max((i for i, part in enumerate(parts) if "=" not in part), default=0)
    return ":".join(parts[:last]), parts[last], parts[last + 1 :]


def file_of(given: object) -> Path | None:
    """The file in `FILE.py:NAME`, if that is what was given."""
    path = Path(_parts(given)[0]) if isinstance(given, str) else Path()
    return path if path.is_file() else None


def named(what: str, given: str | _Part, known: Mapping[str, _Part]) -> _Part:
    """A built-in as `NAME` or a user's as `FILE.py:NAME`, each with any settings; or the object."""
    if not isinstance(given, str):
        return given
    file, name, settings = _parts(given)
    if given.partition(":")[0] in known:
        file, (name, *settings) = "", given.split(":")
    if file:
        known = _defined_in(file)
    if name not in known:
        raise UsageError(f"unknown {what} {name!r}; the known ones are {', '.join(known)}")
    found: Any = known[name]
    if file and inspect.isfunction(found) and not found.__module__.startswith("egraph_backend."):
        found = _without_exit(found, given)
    return cast(_Part, _with_settings(name, found, settings) if settings else found)
