"""What clang emits for everyday C and C++ runs as it does when clang compiles it all."""

import subprocess
from pathlib import Path

import pytest
from support import select
from systemz.running import CLANG, emulate, link, needs_qemu

from egraph_backend.emit import assembly

pytestmark = needs_qemu

PROGRAMS = Path(__file__).parent / "programs"
HARDENED = "-g -fstack-protector-strong -fstack-clash-protection -fPIC -DPROTECTED=1"
STRICT = "-ffp-model=strict -DSTRICT=1"
QUICK = [
    ("exceptions.cpp", "z15", "-std=c++14 -fPIC"),
    ("assembly.c", "z15", ""),
    ("frames.c", "z15", HARDENED),
]
SLOW = [
    ("exceptions.cpp", "z13", f"-std=c++14 -O0 {HARDENED}"),
    ("exceptions.cpp", "z15", "-std=c++14 -Os -fno-pic -ffunction-sections"),
    ("assembly.c", "z13", "-O0"),
    ("frames.c", "z14", "-O0 -mbackchain -fstack-protector-all -DPROTECTED=1"),
    ("frames.c", "z15", "-O3 -DPROTECTED=0"),
    ("floats.c", "z15", "-DSTRICT=0 -fno-math-errno"),
    ("floats.c", "z13", "-DSTRICT=0 -O1"),
    ("floats.c", "z15", f"{STRICT} -fno-math-errno"),
    ("floats.c", "z13", f"{STRICT} -O0"),
]


@pytest.mark.parametrize(
    ("name", "cpu", "flags"), [*QUICK, *(pytest.param(*x, marks=pytest.mark.slow) for x in SLOW)]
)
def test_program(name, cpu, flags, tmp_path):
    compile_ = [*CLANG, f"-march={cpu}", "-O2", *flags.split(), PROGRAMS / name]
    subprocess.run([*compile_, "-S", "-emit-llvm", "-o", tmp_path / "in.ll"], check=True)
    subprocess.run([*compile_, "-c", "-o", tmp_path / "theirs.o"], check=True)
    selection = select((tmp_path / "in.ll").read_text(), cpu, pic="-fPIC" in flags)
    assert not selection.refused, "\n".join(map(str, selection.refused))
    (tmp_path / "ours.s").write_text(assembly(selection, "-verify-machineinstrs"))
    libraries = ["-no-pie" if "-fno-pic" in flags else "-pie", "-lstdc++"]
    ours, theirs = (emulate(link(tmp_path, x, *libraries)) for x in ("ours.s", "theirs.o"))
    assert ours.decode().splitlines() == theirs.decode().splitlines()
    assert (b"smashed" in ours) == (name == "frames.c" and "PROTECTED=1" in flags)
