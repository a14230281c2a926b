import pytest
from hypothesis import given
from hypothesis import strategies as st
from legalize.modules import modules, once, scalarized
from systemz.running import differences, needs_qemu


@needs_qemu
@pytest.mark.needs("opt-22")
@pytest.mark.parametrize("vectors", [False, True], ids=["scalars", "vectors"])
@once
@given(st.data())
def test_random_functions_give_the_hosts_results(vectors, tmp_path, data):
    text = data.draw(modules(vectors))
    assert differences(text, "z15", tmp_path, reference=scalarized(text)) == {}
