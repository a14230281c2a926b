"""Whole C programs, selected by us, print under qemu what the host's build prints."""

import itertools
import os
import subprocess
from pathlib import Path

import pytest
from support import select
from systemz.running import CLANG, THOROUGH, emulate, link, needs_qemu

from egraph_backend.emit import object_file

pytestmark = needs_qemu

PROGRAMS = Path(__file__).parent / "programs"
CSMITH_PROGRAMS = 100
FIRST_SEED = int(os.environ.get("EGSEL_CSMITH_SEED", "1"))
_INCLUDES = ["-I/usr/include/csmith", "-idirafter", "/usr/include"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def on_host(source, folder, *flags, patience=60):
    run(
        "clang-22",
        "-O1",
        "-w",
        "-funsigned-char",
        *_INCLUDES,
        *flags,
        source,
        "-lm",
        "-o",
        folder / "host",
    )
    return run(folder / "host", timeout=patience)


def selected(source, folder, *flags, cpu="z15", pic=False):
    ir = run(
        *CLANG, f"-march={cpu}", "-O2", *_INCLUDES, *flags, "-S", "-emit-llvm", source, "-o", "-"
    )
    selection = select(ir.decode(), cpu, pic=pic)
    assert not selection.refused, "\n".join(map(str, selection.refused))
    (folder / "ours.o").write_bytes(object_file(selection))
    return folder / "ours.o"


def needs_header(name):
    if not Path("/usr/include", name).exists():
        (pytest.fail if os.environ.get("EGSEL_REQUIRE_TOOLS") else pytest.skip)(
            f"{name} is not installed"
        )


@pytest.mark.parametrize("name", ["calls", "memory"])
def test_own_program(name, tmp_path):
    source = PROGRAMS / f"{name}.c"
    assert emulate(link(tmp_path, selected(source, tmp_path))) == on_host(
        source, tmp_path, "-mcx16"
    )


@pytest.mark.parametrize("pic", [False, True])
def test_table_and_thread_local_storage(pic, tmp_path):
    """In a program the models are the two static ones, and in a shared library the dynamic."""
    ours = selected(PROGRAMS / "threads.c", tmp_path, "-fPIC" if pic else "-fPIE", pic=pic)
    library = [*CLANG, "--ld-path=ld.lld-22", "-shared", "-fPIC", PROGRAMS / "threads_outside.c"]
    run(*library, *[ours] * pic, "-o", tmp_path / "outside.so")
    program = link(tmp_path, tmp_path / "outside.so", *[ours] * (not pic))
    assert emulate(program) == on_host(
        PROGRAMS / "threads.c", tmp_path, PROGRAMS / "threads_outside.c"
    )


def csmith(seed, folder, *options):
    """What a union's other members hold depends on the byte order, so there are none."""
    needs_header("csmith/csmith.h")
    source = folder / f"random{seed}.c"
    source.write_bytes(run("csmith", "--seed", str(seed), "--no-unions", *options, cwd=folder))
    return source


@pytest.mark.needs("csmith")
@pytest.mark.parametrize(("seed", "cpu"), [(7, "z14"), (8, "z15")])
def test_csmith(seed, cpu, tmp_path):
    source = csmith(seed, tmp_path, "--max-funcs", "2")
    assert emulate(link(tmp_path, selected(source, tmp_path, cpu=cpu))) == on_host(source, tmp_path)


if THOROUGH:

    @pytest.mark.timeout(0)
    def test_many_csmith_programs(tmp_path):
        """Those that do not end on the host are passed over."""
        ended = 0
        for seed in itertools.count(FIRST_SEED):
            source = csmith(seed, tmp_path)
            try:
                expected = on_host(source, tmp_path, patience=1)
            except subprocess.TimeoutExpired:
                continue
            assert emulate(link(tmp_path, selected(source, tmp_path))) == expected, source
            print(f"seed {seed} agrees", flush=True)
            if (ended := ended + 1) == CSMITH_PROGRAMS:
                return

    @pytest.mark.parametrize(
        ("name", "header"), [("hashes", "xxhash.h"), ("picture", "stb/stb_image.h")]
    )
    def test_library(name, header, tmp_path):
        needs_header(header)
        source = PROGRAMS / f"{name}.c"
        assert emulate(link(tmp_path, selected(source, tmp_path))) == on_host(source, tmp_path)
