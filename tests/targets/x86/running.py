"""Builds programs for x86-64, and runs them on the host."""

import pytest
from riscv.running import run
from support import select

from egraph_backend.emit import assembly
from egraph_backend.machine.host import host_cpu

CPU = "x86-64-v3"
CLANG = ["clang-22", f"-march={CPU}", "-w"]


needs_host = [
    pytest.mark.skipif(host_cpu() != CPU, reason=f"this host does not run {CPU} code for Linux"),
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
