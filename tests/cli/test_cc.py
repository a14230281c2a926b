"""`egsel cc` and `egsel c++` stand in for clang."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT
from x86.running import needs_host

pytestmark = needs_host

EGSEL = str(Path(sys.executable).with_name("egsel"))
HELLO = '#include <stdio.h>\nint main(void) { printf("%s\\n", WORD); }\n'
PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.19)
        project(greeting C CXX)
        add_library(counter SHARED counter.c)
        add_executable(greet greet.cpp)
        target_link_libraries(greet counter)
    """,
    "counter.c": "__thread int calls; int base = 40; int count(void) { return base + ++calls; }",
    "greet.cpp": """
        #include <cstdio>
        extern "C" int count(void);
        int main() {
          try { count(); throw count(); } catch (int n) { std::printf("%d\\n", n); }
        }
    """,
}


def run(folder, *command, text="", **environment):
    return subprocess.run(
        command,
        cwd=folder,
        input=text,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


def cc(folder, *arguments, **options):
    return run(folder, EGSEL, "cc", *arguments, **options)


@pytest.mark.slow
@pytest.mark.needs("cmake", "make")
def test_cmake_builds_a_shared_library_and_its_user(tmp_path):
    for name, text in PROJECT.items():
        (tmp_path / name).write_text(text)
    compilers = {"CC": f"{EGSEL} cc", "CXX": f"{EGSEL} c++"}
    for command in (["-B", "build", "-DCMAKE_BUILD_TYPE=RelWithDebInfo"], ["--build", "build"]):
        done = run(tmp_path, "cmake", *command, **compilers)
        assert done.returncode == 0 and "failed" not in done.stdout, done.stdout + done.stderr
    assert run(tmp_path, "build/greet").stdout == "42\n"


def test_a_response_file_odd_names_and_dependencies(tmp_path):
    (tmp_path / "my $file.c").write_text(HELLO)
    (tmp_path / "flags").write_text("-O2 -MD -MF deps '-DWORD=\"a $b\\\\\\\\\"'")
    assert cc(tmp_path, "@flags", "-ffunction-sections", "-c", "my $file.c").stderr == ""
    assert cc(tmp_path, "my $file.o").returncode == 0
    assert run(tmp_path, "./a.out").stdout == "a $b\\\n"
    assert (tmp_path / "deps").read_text().startswith("my\\ $$file.o: my\\ $$file.c")
    assert b".text.main" in (tmp_path / "my $file.o").read_bytes()


def test_standard_input_is_preprocessed_for_the_host(tmp_path):
    assert cc(tmp_path, "-E", "-P", "-xc", "-", text="__AVX2__").stdout.strip() == "1"


def test_the_variable_passes_rules(tmp_path):
    arguments = ("-O0", "-S", "-o", "-", "-xir")
    plain = cc(tmp_path, *arguments, ROOT / "examples/sum.ll")
    flags = f"--rules {ROOT / 'examples/my_rules.py'}"
    ruled = cc(tmp_path, *arguments, ROOT / "examples/sum.ll", EGSEL_FLAGS=flags)
    assert "andl" in plain.stdout
    assert "leal" in ruled.stdout and "andl" not in ruled.stdout


def test_another_cpu_follows_from_the_options(tmp_path):
    arguments = ("--target=s390x-linux-gnu", "-march=z15", "-O2", "-S", "-o-", "-xc", "-")
    assert "agr" in cc(tmp_path, *arguments, text="long f(long a, long b) { return a + b; }").stdout


@pytest.mark.parametrize(
    ("option", "source", "message"),
    [
        ("-flto", "", "-flto"),
        ("-march=skylake", "", "lacks the CPU skylake"),
        ("-fno-such-option", "", "unknown argument"),
        ("-O1", "int f( {", "error: expected"),
        ("-O1", "__float128 half(__float128 a) { return a / 2; }", "in.c: cannot select half"),
    ],
)
def test_a_refusal_fails_the_build_by_name(option, source, message, tmp_path):
    (tmp_path / "in.c").write_text(source)
    done = cc(tmp_path, option, "-c", "in.c")
    assert done.returncode and message in done.stderr
    assert not (tmp_path / "in.o").exists()
