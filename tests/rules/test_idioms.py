"""Idioms reach their short forms, and still compute what the IR says."""

import re

import pytest
from support import ROOT, opcodes, select

from egraph_backend import check

TEXT = (ROOT / "tests/rules/idioms.ll").read_text()


@pytest.mark.parametrize("cpu", ["gfx900", "gfx1100", "z15"])
def test_idioms(cpu):
    found = re.findall(rf"^; {cpu} (.*)\n(?:;.*\n)*define [^@]*@(\w+)", TEXT, re.M)
    expected = {name: sorted(wanted.split()) for wanted, name in found}
    selection = select(TEXT, cpu)
    assert expected
    assert not selection.refused
    assert {name: sorted(opcodes(selection[name])) for name in expected} == expected
    assert {checked.verdict for checked in check(selection)} <= {"proved", "tested"}


@pytest.mark.parametrize(
    "file", sorted(ROOT.glob("tests/rules/reported/*.ll")), ids=lambda f: f.stem
)
def test_cases_that_public_reports_describe(file):
    """The comment before each function bounds its instructions, less the return."""
    text = file.read_text()
    bounds = re.findall(r"^; At most (\d+):.*\ndefine [^@]*@(\w+)", text, re.M)
    selection = select(text, file.stem)
    assert bounds
    assert not selection.refused
    assert not [name for most, name in bounds if len(opcodes(selection[name])) > int(most)]
    assert {checked.verdict for checked in check(selection)} <= {"proved", "tested"}
