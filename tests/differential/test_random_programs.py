"""Random programs print under qemu what they print when llc compiles them.

A C program is cut into two modules. Each is compiled by both, and all four pairs are linked, so
that calls go both ways between our code and llc's. The seed picks the CPU and clang's flags.

For a long run, give a range of seeds: `EGSEL_SEEDS=100:400 pytest -n auto tests/differential`.
"""

import os
import subprocess
from itertools import product

import pytest
from differential import signatures, stress
from support import select
from systemz.running import CLANG, emulate, link, needs_header, needs_qemu

from egraph_backend.emit import assembly

pytestmark = needs_qemu

CPUS = ("z15", "z13", "z14")
FLAGS = (
    "-O2",
    "-O1 -fno-inline",
    "-Os -fPIC",
    "-O3 -fno-inline-functions -g -fstack-protector-strong",
    "-O0",
)


def seeds(quick, slow):
    if stated := os.environ.get("EGSEL_SEEDS"):
        chosen = range(*map(int, stated.split(":")))
    else:
        chosen = [*quick, *(pytest.param(seed, marks=pytest.mark.slow) for seed in slow)]
    return pytest.mark.parametrize("seed", chosen)


def cpu_of(seed):
    return CPUS[seed % len(CPUS)]


def run(*command, folder, text=None):
    return subprocess.run(
        command, cwd=folder, input=text, text=True, check=True, stdout=subprocess.PIPE
    ).stdout


def by_egsel(ir, cpu):
    selection = select(ir, cpu)
    assert not selection.refused, "\n".join(map(str, selection.refused))
    return assembly(selection, "-verify-machineinstrs", "-relocation-model=pic")


def by_llc(ir, cpu, level="-O2"):
    flags = ["-mtriple=s390x-linux-gnu", f"-mcpu={cpu}", "-relocation-model=pic", level]
    return run("llc-22", *flags, folder=None, text=ir)


def printed(folder, *assemblies, timeout=60):
    names = [f"part{i}.s" for i in range(len(assemblies))]
    for name, text in zip(names, assemblies, strict=True):
        (folder / name).write_text(text)
    return emulate(link(folder, "-static", *names), timeout=timeout).decode().splitlines()


def compare_c(source, seed, folder):
    cpu, flags = cpu_of(seed), FLAGS[seed % len(FLAGS)].split()
    (folder / "random.c").write_text(source)
    flags += [f"-march={cpu}", "-I/usr/include/csmith", "-idirafter", "/usr/include"]
    run(*CLANG, *flags, "-c", "-emit-llvm", "random.c", folder=folder)
    run("llvm-split-22", "-j2", "--round-robin", "-o", "half", "random.bc", folder=folder)
    halves = [run("llvm-dis-22", f"half{i}", "-o", "-", folder=folder) for i in range(2)]
    theirs = [by_llc(half, cpu) for half in halves]
    try:
        expected = printed(folder, *theirs, timeout=3)
    except subprocess.TimeoutExpired:
        pytest.skip("the program does not end")
    ours = [by_egsel(half, cpu) for half in halves]
    for pair in list(product(*zip(ours, theirs, strict=True)))[:-1]:
        assert printed(folder, *pair) == expected


@pytest.mark.needs("csmith", "llvm-split-22")
@seeds(quick=[8], slow=[7, 9, 12, 14])
def test_csmith(seed, tmp_path):
    needs_header("csmith/csmith.h")
    source = run("csmith", "--seed", str(seed), "--max-funcs", "3", folder=tmp_path)
    compare_c(source, seed, tmp_path)


@pytest.mark.needs("llvm-split-22")
@seeds(quick=[], slow=[0, 4])
def test_signatures(seed, tmp_path):
    compare_c(signatures.program(seed), seed, tmp_path)


@pytest.mark.needs("llvm-stress-22")
@seeds(quick=[0], slow=range(1, 6))
def test_stress(seed, tmp_path):
    """llc is no oracle on such code, so it is enough to agree with one of its two levels."""
    cpu, (function, main) = cpu_of(seed), stress.tamed(seed)
    driver = by_llc(main, cpu)
    ours = printed(tmp_path, by_egsel(function, cpu), driver)
    if ours != printed(tmp_path, by_llc(function, cpu, "-O0"), driver):
        assert ours == printed(tmp_path, by_llc(function, cpu), driver)


@pytest.mark.needs("llvm-stress-22")
@seeds(quick=[], slow=[11, 25, 45])
def test_stress_with_its_undefined_values_selects(seed):
    assert by_egsel(stress.raw(seed), cpu_of(seed))
