import pytest
from legalize.functions import module
from systemz.running import differences, needs_qemu


@needs_qemu
@pytest.mark.parametrize(
    ("count", "vectors"), [(14, False), (14, True)], ids=["scalars", "vectors"]
)
def test_random_functions_give_the_hosts_results(count, vectors, tmp_path):
    assert differences(module(0, count, vectors), "z15", tmp_path) == {}
