"""The inputs of a study: IR, dumps, C and C++ files, and the suite that comes with the package."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from ..api import read_module
from ..driver.inputs import compiled, read_input
from ..frontend.builder.module import DagModule
from ..frontend.llvm.module import Module, read_bytes
from ..machine.target import Target

_SUITE = Path(__file__).parent / "suite"


@dataclass(frozen=True, eq=False)
class Source:
    """A file with its contents, so that a worker on another machine needs no shared disk."""

    name: str
    content: str | bytes | DagModule
    """IR as LLVM prints it, a dump, or DAGs that only this process has."""

    def module(self, target: Target) -> Module:
        if isinstance(self.content, str):
            return Module(self.content, self.name, target.dialect)
        if isinstance(self.content, bytes):
            return read_module(self.content, self.name, target)
        return self.content

    @cached_property
    def digest(self) -> str:
        content = self.content.dags if isinstance(self.content, DagModule) else self.content
        return hashlib.sha256(repr(content).encode()).hexdigest()


def suite() -> list[Path]:
    """Small whole programs in C. They include no header, so their IR depends on clang alone."""
    return sorted(_SUITE.glob("*.c"))


def name_of(file: str | Path | Module) -> str:
    if isinstance(file, Module):
        return file.name
    if Path(file).parent == _SUITE:
        return f"suite/{Path(file).name}"
    return "<stdin>" if file == "-" else str(file)


def read_source(file: str | Path | Module, target: Target, cflags: Sequence[str] = ()) -> Source:
    """Raises `InputError`, or `ToolError` if the file needs clang and there is none."""
    name = name_of(file)
    if isinstance(file, Module):
        return Source(name, file if isinstance(file, DagModule) else file.text)
    if Path(file).parent == _SUITE:  # The IR names its source, and must not depend on this folder.
        data = compiled(Path(file).name, target, ["-working-directory", str(_SUITE), *cflags])
    else:
        data = _standard_input() if file == "-" else read_input(file, target, cflags)
    module = read_module(data, name, target)
    return Source(name, data if isinstance(module, DagModule) else module.text)


@cache
def _standard_input() -> bytes:
    """Each CPU reads it."""
    return read_bytes("-")
