"""GCN's nodes in SelectionDAG dumps."""

from dataclasses import replace
from functools import reduce

from egraph_backend.frontend.dumps.table import DumpNode, alike, untyped
from egraph_backend.ir.floats import FP_ROUND, bits_of
from egraph_backend.ir.integers import SMAX, SMIN, UMAX, UMIN
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.types import f16

from ..amd.dumps import SHARED
from .nodes import division, floats, integers, powers


def _of_three(node: Operation) -> DumpNode:
    return alike(lambda a, b, c: reduce(node, (a, b, c)))


def _packing(node: Operation) -> DumpNode:
    """LLVM has the pair in an i32 where such vectors are not legal."""
    return DumpNode(lambda t, a, b: node(a, b).bitcast(t))


_ALIKE = (
    *(integers.FFBH_U32, integers.FFBH_I32, integers.FFBL_B32, integers.PERM),
    *(integers.SMED3, integers.UMED3, floats.FMED3, division.DIV_FMAS, division.DIV_FIXUP),
    powers.FMUL_LEGACY,
)
_PACKING = (
    *(floats.CVT_PKRTZ_F16_F32, floats.CVT_PKNORM_I16_F32, floats.CVT_PKNORM_U16_F32),
    *(integers.CVT_PK_I16_I32, integers.CVT_PK_U16_U32),
)
_VALUES = {
    **{node.name: alike(node) for node in _ALIKE},
    **{node.name: _packing(node) for node in _PACKING},
    **{f"{node.name}3": _of_three(node) for node in (SMIN, SMAX, UMIN, UMAX)},
    **{node.name: untyped(node) for node in floats.CVT_F32_UBYTE},
    **{node.name: untyped(node) for node in (integers.MAD_U64_U32, integers.MAD_I64_I32)},
    "fmin3": _of_three(floats.FMINNUM_IEEE),
    "fmax3": _of_three(floats.FMAXNUM_IEEE),
    "fp_class": untyped(floats.FP_CLASS),
    "fp_to_fp16": DumpNode(lambda t, a: bits_of(FP_ROUND(a, f16)).zext(t)),
    "exp": alike(powers.EXP),
    "log": alike(powers.LOG),
    "div_scale": alike(lambda *args: (division.DIV_SCALE(*args), division.DIV_SCALE_FLAG(*args))),
}

DUMPS = replace(SHARED, values={**SHARED.values, **_VALUES})
