"""The register files, and the passes that shape loops for this target's costs."""

from egraph_backend.ir.types import i32, i64
from egraph_backend.machine.cpu import RegisterFile
from egraph_backend.passes import Pass
from egraph_backend.passes.counters import Counting, counters
from egraph_backend.passes.edges import RARE_EDGES
from egraph_backend.passes.phis import DERIVED_PHIS, widened_phis
from egraph_backend.rewrite import Legality

from .instructions.operands import BANKS, GR32, GR64, GR128, VECTOR_BANKS

_FLOATS = [bank for t, bank in BANKS.items() if t.is_float]

REGISTERS = (
    # r15 is the stack pointer, and r0 cannot be part of an address. A call keeps r6 to r13.
    RegisterFile({GR32: 1, GR64: 1, GR128: 2}, size=15, saved=8),
    # A call keeps no whole vector register, and saving a float register is an instruction.
    RegisterFile(dict.fromkeys([*_FLOATS, *VECTOR_BANKS.values()], 1), size=32, saved=0),
)


def shaping(legal: Legality) -> list[Pass]:
    """The passes that choose the form of each phi."""
    counting = Counting(index=i64, counts_down=(i32, i64))
    return [DERIVED_PHIS, counters(counting), widened_phis(legal, adds_in_place=True), RARE_EDGES]
