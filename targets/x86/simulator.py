"""What `egsel check` must know of x86."""

from egraph_backend.checker.comparisons import ComparingMachine


class Simulator(ComparingMachine):
    without_effect = (
        *("ADJCALLSTACKDOWN64", "ADJCALLSTACKUP64", "MEMBARRIER", "OR32mi8Locked"),
        *("PREFETCHNTA", "PREFETCHT0", "PREFETCHT1", "PREFETCHT2"),
    )
    traps = ("TRAP", "INT3")
