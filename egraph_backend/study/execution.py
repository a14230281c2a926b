"""Linking a program, running it under qemu, and counting the instructions that it executes."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import IO, NamedTuple

from ..driver.inputs import clang_for
from ..driver.workers import die_with_parent
from ..emit.customs import PREFIX
from ..emit.llvm_tools import RELEASE, cpu_flags, locate, run
from ..errors import ToolError
from ..machine.target import Target
from .cycles import per_instruction


class Execution(NamedTuple):
    ending: str
    """Such as `exit status 0`."""
    output: str
    """A digest of what it printed."""
    total: int = 0
    """With the libraries."""
    counts: dict[str, int] | None = None
    """By function. None if the program did not end by itself."""
    cycles: int | None = None


def can_run(target: Target) -> bool:
    return "linux" in target.dialect.triple


def emulator(target: Target) -> str:
    name = f"qemu-{target.dialect.triple.split('-')[0]}"
    if not (path := shutil.which(name)):
        raise ToolError(f"{name} is not on PATH. Install it with `apt install qemu-user`")
    return path


@cache
def _counter(qemu: str) -> bytes:
    release = re.search(r"version (\d+)", run([qemu, "--version"], "").decode())
    version = 2 if release and int(release[1]) >= 9 else 1
    with tempfile.TemporaryDirectory(prefix="egsel-") as folder:
        source, built = Path(__file__).with_name("counter.c"), Path(folder, "counter.so")
        flags = ["-O2", "-shared", "-fPIC", f"-DVERSION={version}"]
        run([locate("clang"), *flags, str(source), "-o", str(built)], "")
        return built.read_bytes()


def launch(
    command: Sequence[str], folder: Path, output: IO[bytes] | int, seconds: float | None
) -> subprocess.CompletedProcess[bytes]:
    """A program runs with no input, arguments or environment."""
    return subprocess.run(
        command,
        cwd=folder,
        env={},
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.PIPE,
        timeout=seconds,
        preexec_fn=die_with_parent,
    )


def execute(
    assembly: str, target: Target, seconds: float | None, *, cycles: bool = False
) -> Execution:
    """It runs in an empty folder."""
    qemu = emulator(target)
    with tempfile.TemporaryDirectory(prefix="egsel-") as name:
        folder = Path(name)
        assemble(assembly, target, folder / "program.o")
        link([str(folder / "program.o")], assembly, target, folder / "program")
        symbols = _symbols(folder / "program")
        ours = (f"{start} {end}\n" for name, start, end in symbols if name.startswith(PREFIX))
        (folder / "skipped").write_text("".join(ours))
        (folder / "counter.so").write_bytes(_counter(qemu))
        command = [qemu, "-seed", "1", "-plugin", f"./counter.so,folder={folder}", "./program"]
        try:
            with (folder / "output").open("wb") as output:
                done = launch(command, folder, output, seconds)
        except subprocess.TimeoutExpired:
            return Execution("the time limit", "")
        if done.returncode < 0:
            return Execution(f"signal {-done.returncode}", "")
        if not (folder / "counts").exists():
            raise ToolError(f"{qemu} counted nothing: {done.stderr.decode(errors='replace')}")
        with (folder / "output").open("rb") as printed:
            digest = hashlib.file_digest(printed, "sha256").hexdigest()
        total, counts = _counts(folder, symbols)
        modelled = None
        if cycles:
            windows = list(map(str.split, (folder / "windows").read_text().splitlines()))
            modelled = round(total * per_instruction(folder / "program", assembly, windows, target))
        return Execution(f"exit status {done.returncode}", digest, total, counts, modelled)


def assemble(assembly: str, target: Target, output: Path) -> None:
    assembler = [locate("llvm-mc"), f"-triple={target.dialect.triple}", *cpu_flags(target)]
    run([*assembler, "-filetype=obj", "-o", str(output)], assembly)


def link(inputs: Sequence[str], assembly: str, target: Target, program: Path) -> None:
    """The assembly of the inputs tells which libraries they need."""
    linker = f"lld-{RELEASE}" if shutil.which(f"ld.lld-{RELEASE}") else "lld"
    is_cpp = re.search(r"\b(_Z|__cxa_|__gxx_)", assembly)
    flags = ["-static", f"-fuse-ld={linker}", "-lm", *(["-lstdc++"] if is_cpp else [])]
    run([*clang_for(target), *inputs, *flags, "-o", str(program)], "")


def _symbols(program: Path) -> list[tuple[str, int, int]]:
    """The name, start and end of each function, in order."""
    listing = run([locate("llvm-nm"), "-n", "-S", str(program)], "")
    found = re.findall(r"(?m)^(\w+) (\w+) [tTW] (.+)$", listing.decode(errors="backslashreplace"))
    return [(name, int(start, 16), int(start, 16) + int(size, 16)) for start, size, name in found]


def _counts(folder: Path, symbols: list[tuple[str, int, int]]) -> tuple[int, dict[str, int]]:
    lines = map(str.split, (folder / "counts").read_text().splitlines())
    runs = sorted((int(address), int(count)) for address, count in lines)
    before = list(accumulate((count for _, count in runs), initial=0))
    counts: dict[str, int] = {}
    for name, *bounds in symbols:
        first, end = (bisect_left(runs, (address, 0)) for address in bounds)
        # The program comes before the libraries, which may have a static function of this name.
        counts.setdefault(name, before[end] - before[first])
    return before[-1], counts
