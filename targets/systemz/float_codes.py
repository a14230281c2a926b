"""The condition code after a comparison of floats: 0 equal, 1 less, 2 greater, 3 unordered."""

from egraph_backend.ir.floats import FLOAT_CONDITIONS
from egraph_backend.ir.operation import operation
from egraph_backend.ir.quads import Quad, as_float
from egraph_backend.ir.term import Term

from .ccmask import CCMask
from .nodes import FCMP


def float_mask(condition: str) -> CCMask:
    outcomes = FLOAT_CONDITIONS[condition]
    return CCMask(15, (outcomes & 1) << 3 | outcomes & 6 | outcomes >> 3)


@operation()
def QUAD_FCMP(a: Quad, b: Quad) -> Term:
    return FCMP(as_float(a), as_float(b))
