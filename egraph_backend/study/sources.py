"""The inputs of a study: IR, dumps, C and C++ files, and the suite that comes with the package."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from ..api import read_module
from ..emit.llvm_tools import locate, run
from ..errors import InputError, ToolError
from ..frontend.builder.module import DagModule
from ..frontend.llvm.module import Module, read_bytes
from ..machine.target import Target

_SUITE = Path(__file__).parent / "suite"
_COMPILED = (".c", ".cc", ".cpp", ".cxx")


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
    if Path(file).suffix in _COMPILED:
        data = _compiled(Path(file), target, cflags)
    else:
        data = _standard_input() if file == "-" else read_bytes(file)
    module = read_module(data, name, target)
    return Source(name, data if isinstance(module, DagModule) else module.text)


@cache
def _standard_input() -> bytes:
    """Each CPU reads it."""
    return read_bytes("-")


@cache
def clang_for(target: Target) -> tuple[str, ...]:
    """The command. clang takes the CPU by one flag on some architectures, by another elsewhere."""
    command = (locate("clang"), f"--target={target.dialect.triple}")
    try:
        run([*command, f"-mcpu={target.name}", "-fsyntax-only", "-nogpulib", "-xc", "-"], "")
    except ToolError:
        return (*command, f"-march={target.name}")
    return (*command, f"-mcpu={target.name}", "-nogpulib")


def _compiled(path: Path, target: Target, cflags: Sequence[str]) -> bytes:
    read_bytes(path)
    folder = ["-working-directory", str(_SUITE)] if path.parent == _SUITE else []
    command = [*clang_for(target), *folder, "-O2", "-w", *cflags, "-S", "-emit-llvm", "-o", "-"]
    try:
        return run([*command, "--", path.name if folder else str(path)], "")
    except ToolError as error:
        lines = str(error).splitlines()
        raise InputError(next((x for x in lines if "error:" in x), lines[0])) from None
