"""Programs written against a release keep working.

Each folder here is a release: its examples, its stored files, and the code of its manual and
notebooks. Nothing in such a folder is ever changed.
"""

import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def run(*arguments, folder):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("program", sorted(HERE.glob("*/docs-*.txt")), ids=lambda path: path.stem)
def test_the_manual_of_a_release_runs(program):
    assert "V_BFE_U32" in run(program, folder=program.parent)


@pytest.mark.slow
@pytest.mark.parametrize("program", sorted(HERE.glob("*/notebooks/*.txt")), ids=lambda p: p.stem)
def test_the_notebooks_of_a_release_run(program):
    run(program, folder=program.parent)


def test_the_examples_of_the_first_release_run():
    select = ["-m", "egraph_backend", "select", "pixels.ll", "-t", "gfx900"]
    for option in (["--rules", "my_rules.py"], ["--strategy", "my_strategy.py:shallow"]):
        assert "V_MAD_U32_U24" in run(*select, *option, folder=HERE / "d889b7a" / "examples")
