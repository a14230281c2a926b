"""The time that a program takes on this machine.

Where its code lies changes that by more than most choices do. So it is linked at several places,
and its time is the mean over them of the least of many runs.
"""

import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..driver.inputs import clang_for
from ..emit.llvm_tools import run
from ..errors import ToolError
from ..machine.host import host_cpu
from ..machine.target import Target
from .execution import assemble, launch, link

CLOCK_COLUMNS = ("program_nanoseconds", "program_nanoseconds_low", "program_nanoseconds_high")
_PADDINGS = [16 + 464 * place for place in range(8)]
"""They differ within a line of the cache, and within a page."""
_STUDENT = 2.365
"""For 95% and eight samples."""
_TURNS = 3


class Time(NamedTuple):
    """In nanoseconds, with its 95% interval."""

    mean: int
    low: int
    high: int


def can_time(target: Target) -> bool:
    return target.name == host_cpu()


def timed(assembly: str, target: Target, seconds: float | None) -> Time:
    with tempfile.TemporaryDirectory(prefix="egsel-") as name:
        programs = _placed(assembly, target, Path(name))
        turns = [[_least(each, seconds) for each in programs] for _ in range(_TURNS)]
    least = [min(times) for times in zip(*turns, strict=True)]
    mean = statistics.mean(least)
    error = _STUDENT * statistics.stdev(least) / len(least) ** 0.5
    return Time(round(mean), round(mean - error), round(mean + error))


def _placed(assembly: str, target: Target, folder: Path) -> list[Path]:
    timer, code, padding = (folder / f"{name}.o" for name in ("timer", "code", "padding"))
    source = Path(__file__).with_name("timer.c")
    run([*clang_for(target), "-O2", "-c", str(source), "-o", str(timer)], "")
    assemble(assembly, target, code)
    programs = [folder / f"at{size}" for size in _PADDINGS]
    for size, program in zip(_PADDINGS, programs, strict=True):
        assemble(f".text\n.p2align 12\n.skip {size}\n", target, padding)
        link([str(padding), str(code), str(timer), "-Wl,--wrap=main"], assembly, target, program)
    return programs


def _least(program: Path, seconds: float | None) -> int:
    try:
        done = launch([str(program)], program.parent, subprocess.PIPE, seconds)
    except subprocess.TimeoutExpired:
        raise ToolError("its runs reached the time limit") from None
    if done.returncode:
        raise ToolError("it did not end through `exit` or `main`")
    return int(done.stdout)
