"""File tests. NAME.ll opens with `; CPU after PASS:`, and NAME.txt holds what that pass gives.

In refused/, NAME.txt holds the message with which the pass refuses.
To accept new output, run with EGSEL_BLESS=1 and read the difference.
"""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import expect

from egraph_backend import check, load, select
from egraph_backend.cli import main
from egraph_backend.errors import Unsupported
from egraph_backend.ir.printer import function_text
from egraph_backend.ir.verifier import faults
from egraph_backend.machine.target import cpus, find

FILES = sorted(Path(__file__).parent.glob("*.ll"))
REFUSED = sorted(Path(__file__).parent.glob("refused/*.ll"))
each_file = pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)


def heading(file):
    return re.match(r"; (\S+) after (\S+):", file.read_text()).groups()


@each_file
def test_the_pass_gives_the_expected_function(file):
    cpu, name = heading(file)
    result = CliRunner().invoke(main, ["select", str(file), "-t", cpu, "--stop-after", name])
    assert result.exit_code == 0, result.output
    expect(file.with_suffix(".txt"), result.stdout)


@pytest.mark.parametrize("file", REFUSED, ids=lambda file: file.stem)
def test_the_pass_refuses(file):
    cpu, name = heading(file)
    (refusing,) = (each for each in find(cpu).pipeline if each.name == name)
    with pytest.raises(Unsupported) as refusal:
        refusing.run(load(file, cpu).function("@f"))
    expect(file.with_suffix(".txt"), f"{refusal.value}\n")


@each_file
def test_each_pass_gives_a_valid_function_and_leaves_its_input_alone(file):
    cpu, name = heading(file)
    target = find(cpu)
    function, changed = load(file, cpu).prepared(target.prepare).function("@f"), []
    for each in target.pipeline:
        before, result = function_text(function), each.run(function)
        assert function_text(function) == before
        assert not list(faults(result)), each.name
        if function_text(result) != before:
            changed.append(each.name)
        function = result
    assert name in changed


@each_file
def test_the_selected_code_does_what_the_input_says(file):
    (checked,) = check(select(file, heading(file)[0]))
    assert checked.verdict != "wrong", checked


def test_the_verifier_finds_a_phi_without_its_edge():
    function = load(Path(__file__).with_name("split-conditions.ll"), "z15").function("@f")
    function.blocks[-1].phis[0].incoming.popitem()
    assert list(faults(function))


def test_every_pass_has_a_file():
    names = {each.name for cpu in cpus() for each in find(cpu).pipeline}
    assert names <= {heading(file)[1] for file in FILES + REFUSED}
