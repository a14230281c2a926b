"""The plug-in for pytest, and the strategy for whole functions."""

import re
import subprocess
import sys

import pytest
from hypothesis import find, settings

from egraph_backend.testing import functions

RULES = """
from egraph_backend.rewrite import I32, Const, Rewrite, nuw, rule

@rule
def right(a: I32, m: Const[I32]):
    return Rewrite(a ^ m, a + m, when=[a.is_zero_in(m), m.is_power_of_two()])

@rule
def promised(a: I32, n: Const[I32]):
    return Rewrite(a << n >> n, a, when=[nuw(a << n)])

@rule
def wrong(a: I32, b: I32):
    return Rewrite(a + b, a)

@rule
def vacuous(a: I32, c: Const[I32]):
    return Rewrite(a + c, a, when=[c.ult(0)])

@rule
def idle(a: I32):
    return Rewrite((a + 0) * 3, a * 3)
"""


@pytest.mark.slow
def test_it_catches_a_rule_that_is_wrong_or_vacuous_or_never_fires(tmp_path):
    (tmp_path / "mine.py").write_text(RULES)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--egsel-rules",
        "mine.py",
        "--egsel-examples=6",
    ]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    failed = set(re.findall(r"FAILED mine.py::(\w+)::(\w+)", out))
    tests = ("is_proved", "holds_on_inputs", "fires", "functions_check")
    expected = {("vacuous", test) for test in tests} | {("idle", "fires")}
    assert failed == expected | {("wrong", test) for test in tests if test != "fires"}, out
    assert "12 passed" in out and "Traceback" not in out and out.count("\n") < 110


def test_a_drawn_function_shrinks_to_a_few_lines():
    least = find(functions(), lambda text: " mul " in text, settings=settings(max_examples=300))
    assert least.count("\n") <= 6
    assert find(functions(), lambda text: "phi i32 [0" in text and "store" in text)
