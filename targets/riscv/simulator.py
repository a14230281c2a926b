"""What `egsel check` must know of RISC-V."""

from egraph_backend.checker.hosted import HostedMachine


class Simulator(HostedMachine):
    without_effect = (
        "ADJCALLSTACKDOWN",
        "ADJCALLSTACKUP",
        "MEMBARRIER",
        "FENCE",
        "FENCE_TSO",
        "PREFETCH_R",
        "PREFETCH_W",
    )
    traps = ("UNIMP", "EBREAK")
