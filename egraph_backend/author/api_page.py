"""The reference of the Python API, made from signatures and docstrings."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from types import ModuleType
from typing import Any

import egraph_backend

from .. import emit, explain, extract, machine, rewrite, study
from ..frontend import dialect
from ..ir import term
from ..machine import builder, convention
from ..verify import testing

_OFFERED: dict[ModuleType, list[str]] = {
    egraph_backend: egraph_backend.__all__,
    rewrite: rewrite.__all__,
    term: ["Term"],
    testing: ["assert_sound"],
    extract: extract.__all__,
    machine: machine.__all__,
    builder: ["PlanBuilder"],
    convention: ["Passing", "Place", "Placement", "extension"],
    dialect: ["Dialect"],
    emit: emit.__all__,
    explain: explain.__all__,
    study: study.__all__,
}
_MEMBERS = {
    "Dag": "of parse argument freeze call load store block enter jump branch ret blocks select",
    "Explanation": "why why_not graph",
    "Selection": "functions refused",
    "Selector": "select select_function",
    "Rule": "verify strategy",
    "RuleSet": "of read matching without trusted",
    "Legality": "has is_legal",
    "Term": "width value",
    "Extraction": "cost",
    "Choice": "instruction",
    "Moves": "after",
    "Problem": "goals scopes tile_size to_networkx",
    "Immediate": "signed unsigned",
    "Lowering": "builder convention registers_for stack_state return_line is_uniform joins_stores"
    " intrinsic effect finish",
    "HostedLowering": "jump_through table_instrs fence compare_strictly",
    "PlanBuilder": "plan value bind hold load store temporary",
    "Target": "rules",
    "Difference": "better worse frame totals text",
    "Study": "from_journal frame reference table ratios summary effects front prediction failures"
    " to_csv to_html",
}
"""The methods and properties of each class that are offered."""


def api_page(notice: str) -> str:
    lines = ["# Reference: the Python API", "", notice, ""]
    lines += ["What this page and the guides show keeps working in later releases.", ""]
    seen: set[int] = set()
    for module, names in _OFFERED.items():
        summary = (inspect.getdoc(module) or "").partition("\n\n")[0]
        lines += [f"## `{module.__name__}`", "", summary, ""]
        values = {name: getattr(module, name) for name in names}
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
    for name in _MEMBERS.get(owner.__name__, "").split():
        member = getattr(owner, name)
        shown = name if isinstance(member, property | cached_property) else _call(name, member)
        yield f"- `{shown}` {' '.join(_own_doc(member).split())}".rstrip()
