"""Programs written against a release keep working.

Each folder here is a release: its interface as `surface.py` saw it, its examples, and the code of
its manual and notebooks. Nothing in such a folder is ever changed.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from released.surface import flags, signatures

HERE = Path(__file__).parent
INTERFACES = sorted(HERE.glob("*/interface.json"))


def accepts_the_same_calls(old, new):
    def in_order(parameters):
        return [p.rstrip("=") for p in parameters if not p.startswith("*")]

    def needed(parameters):
        return {p.lstrip("*") for p in parameters if not p.endswith("=")}

    return (
        in_order(new)[: len(in_order(old))] == in_order(old)
        and {p.strip("*=") for p in old} <= {p.strip("*=") for p in new}
        and needed(new) <= needed(old)
    )


def test_the_comparison_notices_a_break():
    assert accepts_the_same_calls(["a", "*b="], ["a", "c=", "*b=", "*d="])
    for new in (["c", "*b="], ["a"], ["a", "*b"], ["a", "c", "*b="], ["c=", "a", "*b="]):
        assert not accepts_the_same_calls(["a", "*b="], new)


@pytest.mark.parametrize("interface", INTERFACES, ids=lambda path: path.parent.name)
def test_names_arguments_and_flags_stay(interface):
    released, broken = json.loads(interface.read_text()), []
    for name, members in released["names"].items():
        now = signatures(name)
        for member, old in members.items():
            if member not in now or not accepts_the_same_calls(old, now[member]):
                broken.append(f"{name} {member}")
    commands = flags()
    for command, old in released["commands"].items():
        broken += [f"{command} {flag}" for flag in old if flag not in commands[command]]
    assert not broken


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
