"""R600's part of the pipeline.

It adds no control flow: the hardware runs only the conditions and loops that `prepare` has nested.
"""

from functools import partial

from egraph_backend.ir import function as ir
from egraph_backend.ir.floats import FDIV, FFLOOR, FSQRT, FSUB
from egraph_backend.ir.types import f32
from egraph_backend.machine import MachinePass
from egraph_backend.passes import Writer, expanding
from egraph_backend.passes.contraction import allows

from ...amd.nodes import ROUGH_DIV, ROUGH_SUB
from ...amd.permissions import in_each_lane
from ..nodes import ROUGH_SQRT
from .channels import assign_demanded
from .clauses import limit_hidden_literals
from .packing import pack

_UNDER_AFN = {FDIV: ROUGH_DIV, FSQRT: ROUGH_SQRT}
"""Division and roots exist only as estimates, which the IR must allow."""


def _permitted(_: ir.Function, define: ir.Statement) -> Writer | None:
    """Fast-math flags pick distinct operations, which rules implement."""
    if not isinstance(define, ir.Define) or define.term.type.element is not f32:
        return None
    operation, operands = define.term.op.operation, define.term.args
    if operation in _UNDER_AFN and allows(define, "afn"):
        picked = _UNDER_AFN[operation]
    elif operation is FSUB and "fast" in define.flags and operands[1].op.operation is FFLOOR:
        picked = ROUGH_SUB  # Other differences stay open to the rules for sums.
    else:
        return None
    return lambda builder: [builder.define(in_each_lane(picked, *operands))]


PASSES = (expanding("permissions", _permitted),)


def machine_passes(has_trans: bool) -> list[MachinePass]:
    return [
        *([] if has_trans else [MachinePass("hidden-literals", limit_hidden_literals)]),
        MachinePass("channels", assign_demanded),
        MachinePass("groups", partial(pack, has_trans=has_trans)),
    ]
