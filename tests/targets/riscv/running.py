"""Builds programs for RISC-V, and runs them under qemu."""

import subprocess

import pytest
from support import select

from egraph_backend.emit import assembly

CPUS = ("sifive-p450", "sifive-u54")
CLANG = ["clang-22", "--target=riscv64-linux-gnu", "-w"]
QEMU = ["qemu-riscv64", "-cpu", "rv64,Zfh=true"]
needs_qemu = pytest.mark.needs("llc-22", "clang-22", "ld.lld-22", "qemu-riscv64")


def run(*command, folder=None, data=b"", timeout=200):
    return subprocess.run(
        command, cwd=folder, input=data, check=True, stdout=subprocess.PIPE, timeout=timeout
    ).stdout


def by_egsel(ir, cpu, *flags):
    selection = select(ir, cpu)
    assert not selection.refused, "\n".join(map(str, selection.refused))
    return assembly(selection, "-verify-machineinstrs", *flags)


def by_llc(ir, cpu, level="-O2"):
    flags = ["-mtriple=riscv64-linux-gnu", f"-mcpu={cpu}", "-relocation-model=pic", level]
    return run("llc-22", *flags, data=ir.encode()).decode()


def output_of(folder, *assemblies, more=(), data=b"", timeout=60):
    names = [f"part{i}.s" for i in range(len(assemblies))]
    for name, text in zip(names, assemblies, strict=True):
        (folder / name).write_text(text)
    linking = ["-mcpu=sifive-p450", "--ld-path=ld.lld-22", "-static", *more, *names, "-lm"]
    run(*CLANG, *linking, "-o", "program", folder=folder)
    return run(*QEMU, "program", folder=folder, data=data, timeout=timeout)
