"""What `egsel check` must know of x86."""

from collections.abc import Sequence

from egraph_backend.checker.comparisons import ComparingMachine
from egraph_backend.checker.convention import Convention
from egraph_backend.ir import function as ir


class Simulator(ComparingMachine):
    without_effect = (
        *("ADJCALLSTACKDOWN64", "ADJCALLSTACKUP64"),
        *("PREFETCHNTA", "PREFETCHT0", "PREFETCHT1", "PREFETCHT2"),
    )
    traps = ("TRAP", "INT3")
    fence_opcodes = ("MEMBARRIER", "OR32mi8Locked")
    convention = Convention(
        integers=["[re]?dil?", "[re]?sil?", "[re]?d[xl]", "[re]?c[xl]", "r8[dwb]?", "r9[dwb]?"],
        floats=[f"xmm{i}" for i in range(8)],
        integer_results=["[re]?a[xl]", "[re]?d[xl]"],
        float_results=["xmm0", "xmm1"],
        extends_to=32,
        extends_results=False,
    )

    def fences(self, verb: str, mem_flags: ir.State) -> tuple[Sequence[str], Sequence[str]]:
        """The hardware keeps every order but that of a store and a later load."""
        is_total = mem_flags.ordering == "seq_cst"
        name = "OR32mi8Locked" if is_total and not mem_flags.scope else "MEMBARRIER"
        return [name] * (verb == "fence"), [name] * (verb == "store" and is_total)

    def fence(self, name: str) -> None:
        super().fence(name.split()[0])  # Any locked update is a full fence.
