"""Commands keep the user's files, end without a traceback, and leave no process behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from egraph_backend.cli import main

FILES = {
    "sum.ll": "define i32 @sum(i32 %a, i32 %b) {\n  %r = add i32 %a, %b\n  ret i32 %r\n}\n",
    "dump.txt": "t3: i32 = xor t1, t2\n",
    "g.json": '{"nodes": {"x": {"eclass": "a"}}, "root_eclasses": ["a"]}',
    "exits.py": "raise SystemExit(0)",
    "mine.py": """
import os, pathlib, sys, time

def flat(instruction, kinds):
    return 1

def raises(problem):
    raise ValueError("out of ideas")

def quits(problem):
    sys.exit(0)

def waits(problem):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(100)
""",
}
EGSEL = [sys.executable, "-m", "egraph_backend"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    os.link("sum.ll", "link.ll")


def egsel(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    "line",
    [
        "select dump.txt -t z15 --out-dir .",
        "select sum.ll -t z15 -o link.ll",
        "select sum.ll -t z15 --cost mine.py:flat -o mine.py",
        "export sum.ll -t z15 -o sum.ll",
        "compare sum.ll -t z15 --journal sum.ll",
        "compare sum.ll -t z15 -s greedy,mine.py:raises --html mine.py",
        "compare sum.ll -t z15 --journal log --csv log",
    ],
)
def test_an_output_never_replaces_an_input(line):
    result = egsel(line)
    assert result.exit_code == 2 and "would overwrite" in result.stderr
    assert {name: Path(name).read_text() for name in FILES} == FILES


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("extract g.json -s mine.py:raises", "out of ideas"),
        ("extract g.json -s mine.py:quits", "mine.py:quits called exit(0)"),
        ("extract g.json -s exits.py:any", "called exit(0)"),
        ("select sum.ll -t z15 --rules exits.py", "exit"),
        ("compare sum.ll -t z15 --journal .", "it is a folder"),
        ("compare sum.ll -t z15 --journal g.json", "not a journal"),
    ],
)
def test_a_fault_is_a_message_and_no_success(line, cause):
    result = egsel(line)
    assert result.exit_code and cause in result.stderr


def test_standard_output_is_appended_to():
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        line = "select sum.ll -t z15 -o /dev/stdout"
        subprocess.run([*EGSEL, *line.split()], stdout=log, check=True)
    assert Path("log").read_text().startswith("earlier\nsum:")


def eventually(condition):
    return any(condition() or time.sleep(0.1) for _ in range(600))


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a child with its parent")
def test_workers_end_with_a_command_that_is_killed():
    with subprocess.Popen([*EGSEL, *"select sum.ll -t z15 -s mine.py:waits".split()]) as process:
        assert eventually(lambda: any(Path().glob("*.pid")))
        process.send_signal(signal.SIGKILL)
    assert eventually(lambda: all(is_gone(path.stem) for path in Path().glob("*.pid")))


def test_a_cost_that_is_no_number_is_refused():
    Path("nan.py").write_text("def cost(instruction, kinds):\n    return float('nan')")
    result = egsel("select sum.ll -t z15 --cost nan.py:cost")
    assert result.exit_code and "nan" in result.stderr
