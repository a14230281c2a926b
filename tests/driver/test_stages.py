"""File tests of the stages: sum.STAGE.txt holds what that stage makes of sum.ll on a z15.

To accept new output, run with EGSEL_BLESS=1 and read the difference.
"""

from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import ROOT, expect

from egraph_backend import Selector, load
from egraph_backend.cli import main
from egraph_backend.driver.stages import STAGES, between, through
from egraph_backend.driver.stopping import stops
from egraph_backend.machine.target import find

INPUT = Path(__file__).with_name("sum.ll")


def stopped(cpu, name, file=INPUT):
    arguments = ["select", str(file), "-t", cpu, "--stop-after", name]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("name", [*(stage.name for stage in STAGES), "legalize"])
def test_the_stage_gives_the_expected_text(name):
    expect(INPUT.with_suffix(f".{name}.txt"), stopped("z15", name))


def test_a_stop_after_a_machine_pass_leaves_out_the_later_ones():
    names = list(stops(find("cypress")))
    assert names.index("join") < names.index("channels") < names.index("groups")
    pixels = ROOT / "examples/pixels.ll"
    assert "group 0" not in stopped("cypress", "channels", pixels)
    assert "group 0" in stopped("cypress", "groups", pixels)


@pytest.mark.parametrize("strategy", ["greedy", "phased"])
@pytest.mark.parametrize("cpu", ["z15", "sifive-p450", "gfx900", "cypress"])
def test_a_stage_leaves_its_input_alone(cpu, strategy):
    """So it prints as before, and a second run on it gives the same again."""
    setup = replace(Selector(cpu, strategy=strategy).setup, keep=True)
    file = ROOT / "examples" / ("pixels.ll" if cpu == "cypress" else "weighted_sum.ll")
    module = load(file, cpu).prepared(setup.target.prepare)
    value, before = (module, module.functions[0]), STAGES[0]
    for stage in between("read", "mir"):
        text, result = before.show(value), through([stage], value, setup)
        assert before.show(value) == text, stage.name
        assert stage.show(through([stage], value, setup)) == stage.show(result), stage.name
        value, before = result, stage
