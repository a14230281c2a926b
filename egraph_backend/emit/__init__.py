"""Selected code as a listing, JSON, MIR, assembly or an object file."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..isel.results import Selection
from .listing import json_lines, listing
from .llvm_tools import assembly, object_file, refusing_rejected
from .mir import mir


class Format(NamedTuple):
    suffix: str
    render: Callable[[Selection], str | bytes]
    tools: tuple[str, ...] = ()


FORMATS = {
    "listing": Format(".txt", listing),
    "json": Format(".json", json_lines),
    "mir": Format(".mir", mir),
    "asm": Format(".s", partial(refusing_rejected, assembly), ("llc",)),
    "obj": Format(".o", partial(refusing_rejected, object_file), ("llc", "llvm-mc")),
}

__all__ = ["FORMATS", "assembly", "json_lines", "listing", "mir", "object_file"]
