"""Selected code gives what LLVM's JIT makes of the same IR."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from legalize.modules import modules, once, scalarized
from systemz import running
from systemz.test_against_host import _FLOATS, _INTEGERS, _LANES, family, shuffles
from x86.running import CPU, needs_host, output_of

from egraph_backend.ir.evaluate import evaluate
from egraph_backend.ir.term import const_bits
from egraph_backend.ir.vectors import lanes
from egraph_backend.targets.x86.nodes.vectors import INTEGER_VECTORS
from egraph_backend.targets.x86.shuffles import shuffle_lanes

pytestmark = needs_host
slow = pytest.mark.slow


def differences(text, folder, reference=None):
    def execute(folder, arguments, data):
        return output_of(folder, more=arguments, data=data)

    return running.differences(
        text, CPU, folder, 60, execute=execute, order="<", reference=reference
    )


@pytest.mark.parametrize(
    ("integers", "floats", "vectors"),
    [
        (["i64"], ["float"], ["<8 x i32>"]),
        pytest.param(
            ["i8", "i32"], ["double", "<8 x float>"], ["<32 x i8>", "<4 x i64>"], marks=slow
        ),
        pytest.param(["i16", "i128"], ["<2 x double>"], ["<8 x i16>", "<4 x i8>"], marks=slow),
    ],
)
def test_operations(integers, floats, vectors, tmp_path):
    text = family(_INTEGERS, *integers) + family(_FLOATS, *floats) + family(_LANES, *vectors)
    assert differences(text + "".join(map(shuffles, vectors)), tmp_path) == {}


@pytest.mark.slow
@pytest.mark.needs("opt-22")
@pytest.mark.parametrize("vectors", [False, True], ids=["scalars", "vectors"])
@once
@given(st.data())
def test_random_functions(vectors, tmp_path, data):
    text = data.draw(modules(vectors))
    assert differences(text, tmp_path, scalarized(text)) == {}


@pytest.mark.parametrize("t", INTEGER_VECTORS, ids=str)
def test_any_mask_has_a_sequence(t):
    rng = random.Random(0)
    a, b = (const_bits(rng.getrandbits(t.bits), t) for _ in range(2))
    both = [evaluate(lane) for lane in lanes(a) + lanes(b)]
    for _ in range(25):
        choices = rng.sample(range(-1, 2 * t.lanes), rng.choice([2, 3, 2 * t.lanes]))
        mask = rng.choices(choices, k=t.lanes)
        found = lanes(const_bits(evaluate(shuffle_lanes(a, b, mask)), t))
        assert all(n < 0 or evaluate(x) == both[n] for x, n in zip(found, mask, strict=True)), mask


CROSSINGS = ["i40", "i128", "i200", "half", "<4 x i1>", "<3 x i1>", "<32 x i1>", "<2 x i8>"]
CROSSINGS += ["<3 x i8>", "<3 x i16>", "<3 x i64>", "<1 x i128>", "<3 x float>", "<4 x i3>"]
CROSSINGS += ["<16 x i32>", "<4 x i33>", "<2 x i65>", "<4 x half>", "<3 x half>", "<6 x double>"]


@slow
def test_every_kind_of_type_crosses_a_call_as_llc_passes_it(tmp_path):
    text = family({"last": "%r = select i1 true, T %c, T %a"}, *CROSSINGS)
    assert differences(text, tmp_path) == {}
