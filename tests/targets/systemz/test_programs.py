"""Whole C programs, selected by us, print under qemu what the host's build prints."""

import subprocess
from pathlib import Path

import pytest
from support import select
from systemz.running import CLANG, THOROUGH, emulate, link, needs_header, needs_qemu

from egraph_backend.emit import object_file

pytestmark = needs_qemu

PROGRAMS = Path(__file__).parent / "programs"
_INCLUDES = ["-idirafter", "/usr/include"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def on_host(source, folder, *flags):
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
    return run(folder / "host", timeout=60)


def selected(source, folder, *flags, cpu="z15", pic=False):
    ir = run(
        *CLANG, f"-march={cpu}", "-O2", *_INCLUDES, *flags, "-S", "-emit-llvm", source, "-o", "-"
    )
    selection = select(ir.decode(), cpu, pic=pic)
    assert not selection.refused, "\n".join(map(str, selection.refused))
    (folder / "ours.o").write_bytes(object_file(selection))
    return folder / "ours.o"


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


if THOROUGH:

    @pytest.mark.parametrize(
        ("name", "header"), [("hashes", "xxhash.h"), ("picture", "stb/stb_image.h")]
    )
    def test_library(name, header, tmp_path):
        needs_header(header)
        source = PROGRAMS / f"{name}.c"
        assert emulate(link(tmp_path, selected(source, tmp_path))) == on_host(source, tmp_path)
