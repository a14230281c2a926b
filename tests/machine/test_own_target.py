"""A target in a user's file, on the command line."""

import subprocess
import sys

import pytest

SOURCE = """
from dataclasses import replace
from egraph_backend.machine.target import find

base = find("sifive-u54")
lame = replace(base, instructions=[x for x in base.instructions if x.opcode != "FDIV_D"])
"""


def egsel(folder, *arguments):
    (folder / "mine.py").write_text(SOURCE)
    (folder / "f.ll").write_text("define i64 @f(i64 %a) {\n%r = xor i64 %a, 9\nret i64 %r\n}")
    command = [sys.executable, "-m", "egraph_backend", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_select_takes_a_file(tmp_path):
    done = egsel(tmp_path, "select", "f.ll", "-t", "mine.py:lame")
    assert done.returncode == 0 and "xori" in done.stdout.lower()


def test_a_wrong_name_lists_the_targets(tmp_path):
    done = egsel(tmp_path, "select", "f.ll", "-t", "mine.py:tame")
    assert done.returncode == 2 and "base, lame" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", ["check", "explain", "compare"])
def test_other_commands_take_a_file(command, tmp_path):
    done = egsel(tmp_path, command, "f.ll", "-t", "mine.py:lame")
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_check_names_what_is_lacking(tmp_path):
    done = egsel(tmp_path, "targets", "--check", "mine.py:lame")
    assert done.returncode == 1
    assert [line for line in done.stdout.splitlines() if line.startswith("operation")] == [
        "operation  fdiv: double"
    ]
