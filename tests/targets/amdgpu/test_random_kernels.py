"""Random kernels do what their IR says, as it was given. EGSEL_KERNELS=N asks for more of them."""

import os

import pytest
from amdgpu.random_kernels import module
from support import select

from egraph_backend import check
from egraph_backend.checker import validate
from egraph_backend.emit import assembly

COUNT = int(os.environ.get("EGSEL_KERNELS", "60"))
FOUND_FAULTS = (252,)
"""The first seeds of batches that once went wrong. These are the quick tests."""
BATCHES = [*FOUND_FAULTS, *(pytest.param(s, marks=pytest.mark.slow) for s in range(0, COUNT, 6))]


@pytest.mark.needs("llc-22")
@pytest.mark.parametrize("start", BATCHES)
def test_the_code_does_what_the_ir_says(start, monkeypatch):
    monkeypatch.setattr(validate, "_MOST_PATHS", 0)  # Runs find such faults sooner than a proof.
    monkeypatch.setattr(validate, "_ENOUGH", 12)
    selection = select(module(range(start, start + 6)), ("gfx900", "gfx1100")[start // 6 % 2])
    assert [str(each) for each in check(selection) if each.verdict != "tested"] == []
    assembly(selection, "-verify-machineinstrs")
