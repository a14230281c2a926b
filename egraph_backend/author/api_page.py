"""The reference of the Python API, made from signatures and docstrings."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from typing import Any

_PACKAGES = ("", ".rewrite", ".extract", ".machine", ".emit", ".explain", ".study", ".author")


def api_page(notice: str) -> str:
    lines = ["# Reference: the Python API", "", notice, ""]
    lines += ["A name that a package lists in `__all__` keeps working in later releases.", ""]
    seen: set[int] = set()
    for suffix in _PACKAGES:
        package = import_module(f"egraph_backend{suffix}")
        lines += [f"## `{package.__name__}`", "", inspect.getdoc(package) or "", ""]
        values = {name: getattr(package, name) for name in package.__all__}
        plain = [name for name, value in values.items() if not _is_defined(value)]
        for name, value in values.items():
            if name not in plain and id(value) not in seen:
                seen.add(id(value))
                lines += _entry(name, value)
        if plain:
            lines += [f"Also: {', '.join(f'`{name}`' for name in plain)}.", ""]
    return "\n".join(lines)


def _is_defined(value: Any) -> bool:
    return inspect.isfunction(value) or inspect.isclass(value)


def _call(name: str, value: Any) -> str:
    """Without annotations, and with only the defaults that are plain data."""
    if inspect.isclass(value) and issubclass(value, BaseException):
        return name
    words: list[str] = []
    for p in inspect.signature(value).parameters.values():
        stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(p.kind.name, "")
        if p.kind is p.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        is_plain = isinstance(p.default, str | int | float | None) or p.default == ()
        default = "" if p.default is p.empty else f"={p.default!r}" if is_plain else "=..."
        if p.name not in ("self", "cls"):
            words.append(f"{stars}{p.name}{default}")
    return f"{name}({', '.join(words)})"


def _own_doc(value: Any) -> str:
    """A dataclass without a docstring gets its signature as one."""
    doc = inspect.cleandoc(value.__doc__ or "")
    return "" if doc.startswith(f"{getattr(value, '__name__', '')}(") else doc


def _entry(name: str, value: Any) -> Iterator[str]:
    yield from (f"### `{name}`", "", f"`{_call(name, value)}`", "")
    docs = [_own_doc(value)]
    if inspect.isclass(value) and inspect.isfunction(value.__init__):
        docs.append(_own_doc(value.__init__))
    yield from (f"{doc}\n" for doc in docs if doc)
    members = list(_members(value)) if inspect.isclass(value) else []
    yield from [*members, ""] if members else []


def _members(owner: type) -> Iterator[str]:
    for name, member in vars(owner).items():
        member = getattr(member, "__func__", member)
        is_value = isinstance(member, property | cached_property)
        if not name.startswith("_") and (is_value or inspect.isfunction(member)):
            shown = name if is_value else _call(name, member)
            yield f"- `{shown}` {' '.join(_own_doc(member).split())}".rstrip()
