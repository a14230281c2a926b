"""Builds programs for x86-64, and runs them on the host."""

import platform
from pathlib import Path

import pytest
from riscv.running import run
from support import select

from egraph_backend.emit import assembly

CPU = "x86-64-v3"
CLANG = ["clang-22", f"-march={CPU}", "-w"]


def _runs_here():
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return False
    return {"avx2", "fma", "bmi2", "movbe"} <= set(Path("/proc/cpuinfo").read_text().split())


needs_host = [
    pytest.mark.skipif(not _runs_here(), reason=f"this host does not run {CPU} code for Linux"),
    pytest.mark.needs("llc-22", "clang-22"),
]


def by_egsel(ir, *flags):
    selection = select(ir, CPU)
    assert not selection.refused, "\n".join(map(str, selection.refused))
    return assembly(selection, "-verify-machineinstrs", *flags)


def by_llc(ir, level="-O2"):
    flags = ["-mtriple=x86_64-linux-gnu", f"-mcpu={CPU}", "-relocation-model=pic", level]
    return run("llc-22", *flags, data=ir.encode()).decode()


def output_of(folder, *assemblies, more=(), data=b"", timeout=60):
    names = [f"part{i}.s" for i in range(len(assemblies))]
    for name, text in zip(names, assemblies, strict=True):
        (folder / name).write_text(text)
    run(*CLANG, "-no-pie", *names, *more, "-lm", "-o", "program", folder=folder)
    return run("./program", folder=folder, data=data, timeout=timeout)
