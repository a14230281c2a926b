"""Programs print on the host what they print when llc compiles them.

A C program is cut into two modules, and each of ours is linked with the other of llc's, so that
calls go both ways. The seed picks clang's flags. `EGSEL_SEEDS=0:100` gives a long run.
"""

import subprocess
from pathlib import Path

import pytest
from differential import signatures
from differential.test_random_programs import FLAGS, seeds
from riscv.running import run
from riscv.test_programs import EVERYDAY
from systemz.running import needs_header
from x86.running import CLANG, CPU, by_egsel, by_llc, needs_host, output_of

from egraph_backend import compare

pytestmark = needs_host

OWN, SYSTEMZ = (Path(__file__).parent.parent / name / "programs" for name in ("x86", "systemz"))
slow = pytest.mark.slow


def compare_c(source, seed, folder):
    (folder / "random.c").write_text(source)
    flags = [*FLAGS[seed % len(FLAGS)].split(), "-I/usr/include/csmith"]
    run(*CLANG, *flags, "-c", "-emit-llvm", "random.c", folder=folder)
    run("llvm-split-22", "-j2", "--round-robin", "-o", "half", "random.bc", folder=folder)
    halves = [run("llvm-dis-22", f"half{i}", "-o", "-", folder=folder).decode() for i in range(2)]
    theirs = list(map(by_llc, halves))
    try:
        expected = output_of(folder, *theirs, timeout=1)
    except subprocess.TimeoutExpired:
        pytest.skip("the program does not end")
    if output_of(folder, *(by_llc(half, "-O0") for half in halves)) != expected:
        pytest.skip("llc's own builds disagree")
    first, second = (by_egsel(half, "-relocation-model=pic") for half in halves)
    assert output_of(folder, first, theirs[1]) == expected
    assert output_of(folder, theirs[0], second) == expected


@pytest.mark.needs("csmith", "llvm-split-22")
@seeds(quick=[], slow=[7, 8, 9, 12])
def test_csmith(seed, tmp_path):
    needs_header("csmith/csmith.h")
    source = run("csmith", "--seed", str(seed), "--max-funcs", "3", folder=tmp_path).decode()
    compare_c(source, seed, tmp_path)


@pytest.mark.needs("llvm-split-22")
@seeds(quick=[], slow=[0, 1, 4])
def test_signatures(seed, tmp_path):
    compare_c(signatures.program(seed), seed, tmp_path)


def agrees(folder, source, *flags, libraries=()):
    ir = run(*CLANG, *flags, "-S", "-emit-llvm", source, "-o-").decode()
    ours, theirs = (output_of(folder, x(ir), more=libraries) for x in (by_egsel, by_llc))
    assert ours and ours.decode().splitlines() == theirs.decode().splitlines()


@pytest.mark.parametrize("model", ["-fno-pic", pytest.param("-fPIC", marks=slow)])
def test_everyday_c(model, tmp_path):
    (tmp_path / "everyday.c").write_text(EVERYDAY)
    flags = ["-O2", "-fno-math-errno", "-fstack-protector-strong", model]
    agrees(tmp_path, tmp_path / "everyday.c", *flags)


@pytest.mark.parametrize("level", ["-O2", pytest.param("-O0", marks=slow)])
@pytest.mark.parametrize(
    "source",
    [
        *(OWN / name for name in ("assembly.c", "intrinsics.c", "long_double.c")),
        *(
            pytest.param(SYSTEMZ / name, marks=slow)
            for name in ("calls.c", "memory.c", "exceptions.cpp")
        ),
    ],
    ids=lambda source: source.stem,
)
def test_program(source, level, tmp_path):
    agrees(
        tmp_path,
        source,
        level,
        *["-std=c++14"] * (source.suffix == ".cpp"),
        libraries=["-lstdc++", "-latomic"],
    )


SPIN = """
int main(void) {{
  volatile unsigned x = 1;
  for (int i = 0; i < {turns}; i++) x = x * 3 + 1;
  return 3;
}}
"""


@pytest.mark.slow
@pytest.mark.needs("qemu-x86_64", "ld.lld-22")
def test_a_study_times_programs_on_the_host(tmp_path):
    programs = [tmp_path / "brief.c", tmp_path / "long.c"]
    for program, turns in zip(programs, (10**4, 10**6), strict=True):
        program.write_text(SPIN.format(turns=turns))
    study = compare(programs, CPU, ["greedy"], run=True, jobs=1)
    brief, long = (row["program_nanoseconds"] for row in study.rows)
    assert 0 < 5 * brief < long
    assert study.headline == ("nanoseconds", "program")
