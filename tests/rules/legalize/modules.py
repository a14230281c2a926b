"""Modules of drawn functions, for tests that must link and run each example."""

import subprocess

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from egraph_backend.testing import expressions
from egraph_backend.testing.arithmetic import KINDS

once = settings(max_examples=1, phases=[Phase.generate], suppress_health_check=list(HealthCheck))


def modules(vectors):
    """A function for each kind of operation. Hypothesis starts with all of one type: skip that."""
    each = (expressions(name=kind, vectors=vectors, first=kind) for kind in KINDS)
    varied = st.tuples(*each).filter(lambda texts: len({t.split("@")[0] for t in texts}) > 7)
    return varied.map("".join)


def scalarized(text):
    """The same functions lane by lane, as a reference: LLVM 22 miscompiles some odd vectors.

    Examples are a shifted `llvm.smul.fix.sat` of <1 x i33>, and i16 lanes multiplied as i70.
    """
    command = ["opt-22", "-S", "-passes=scalarizer"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
