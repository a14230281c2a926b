"""The nodes in SelectionDAG dumps that all of AMD's GPUs have."""

from egraph_backend.frontend.dumps.table import ADDRESS, DumpTable, alike
from egraph_backend.ir.integers import UADDO, USUBO

from . import nodes

_ALIKE = (
    *(nodes.BFE_U32, nodes.BFE_I32, nodes.BFI, nodes.BFM, nodes.MAD_U24, nodes.MAD_I24),
    *(nodes.MUL_U24, nodes.MUL_I24, nodes.MULHI_U24, nodes.MULHI_I24, nodes.URECIP),
    *(nodes.FRACT, nodes.CLAMP, nodes.RCP, nodes.RSQ, nodes.RCP_IFLAG),
)

SHARED = DumpTable(
    namespace="amdgpuisd",
    values={
        **{node.name: alike(node) for node in _ALIKE},
        **dict.fromkeys(("pc_add_rel_offset", "const_data_ptr", "lds"), ADDRESS),
        "rsq_clamp": alike(nodes.RSQ_CLAMPED),
        "fmad_ftz": alike(nodes.FMAD),
        "carry": alike(lambda a, b: UADDO(a, b).zext(a.type)),
        "borrow": alike(lambda a, b: USUBO(a, b).zext(a.type)),
    },
    returns=frozenset(("endpgm", "return_to_epilog", "si_return_to_epilog")),
    tail_calls=frozenset(("tc_return", "tc_return_gfx")),
)
