"""Generated functions, with memory, branches and loops, through selection and the checker."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support import select

from egraph_backend import check
from egraph_backend.machine.target import cpus
from egraph_backend.testing import functions


@pytest.mark.parametrize("cpu", cpus())
@settings(max_examples=3, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(st.data())
def test_generated_functions_select_and_check(cpu, data):
    space = int(cpu in ("cypress", "redwood", "cayman"))  # R600 has no flat addresses.
    text = "".join(data.draw(functions(name=f"f{i}", steps=4, space=space)) for i in range(3))
    faults = [str(c) for c in check(select(text, cpu)) if c.verdict not in ("proved", "tested")]
    assert not faults
