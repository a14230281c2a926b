"""Input files. clang turns those in C, C++ or OpenCL into IR, at -O2."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..emit.llvm_tools import locate, run
from ..errors import InputError, ToolError
from ..frontend.llvm.module import read_bytes
from ..machine.target import Target

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cl")


def read_input(path: str | Path, target: Target, cflags: Sequence[str] = ()) -> bytes:
    """Raises `InputError`, or `ToolError` if the file needs clang and there is none."""
    data = read_bytes(path)
    return compiled(str(path), target, cflags) if Path(path).suffix in _COMPILED else data


@cache
def cpu_flags(target: Target) -> tuple[str, ...]:
    """clang takes the CPU by one flag on some architectures, and by another elsewhere."""
    flags = (f"-mcpu={target.name}", "-nogpulib")
    try:
        run([*_clang(target), *flags, "-fsyntax-only", "-xc", "-"], "")
    except ToolError:
        return (f"-march={target.name}",)
    return flags


def _clang(target: Target) -> tuple[str, str]:
    return locate("clang"), f"--target={target.dialect.triple}"


def clang_for(target: Target) -> tuple[str, ...]:
    return *_clang(target), *cpu_flags(target)


def compiled(path: str, target: Target, cflags: Sequence[str]) -> bytes:
    command = [*clang_for(target), "-O2", "-w", *cflags, "-S", "-emit-llvm", "-o", "-"]
    try:
        return run([*command, "--", path], "")
    except ToolError as error:
        lines = str(error).splitlines()
        raise InputError(next((x for x in lines if "error:" in x), lines[0])) from None
