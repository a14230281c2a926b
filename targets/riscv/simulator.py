"""What `egsel check` must know of RISC-V."""

from collections.abc import Sequence
from dataclasses import replace

from egraph_backend.checker.comparisons import ComparingMachine
from egraph_backend.checker.convention import Convention
from egraph_backend.checker.frames import Variadic
from egraph_backend.ir import function as ir
from egraph_backend.machine import code

from .instructions.operands import GPR

_READS, _WRITES = 2, 1
_FULL = f"FENCE {_READS | _WRITES}, {_READS | _WRITES}"
_ACQUIRE, _RELEASE = f"FENCE {_READS}, {_READS | _WRITES}", f"FENCE {_READS | _WRITES}, {_WRITES}"
_MAPPING = {
    ("fence", "acquire"): ([_ACQUIRE], []),
    ("fence", "release"): ([_RELEASE], []),
    ("fence", "acq_rel"): (["FENCE_TSO"], []),
    ("fence", "seq_cst"): ([_FULL], []),
    ("load", "acquire"): ([], [_ACQUIRE]),
    ("load", "seq_cst"): ([_FULL], [_ACQUIRE]),
    ("store", "release"): ([_RELEASE], []),
    ("store", "seq_cst"): ([_RELEASE], [_FULL]),
}
"""The psABI's mapping of C's atomics. An update has its ordering in two bits of its own."""
_ORDERING_BITS = {"": "monotonic", "AQ": "acquire", "RL": "release", "AQRL": "seq_cst"}


class Simulator(ComparingMachine):
    without_effect = ("PREFETCH_R", "PREFETCH_W")
    fence_opcodes = ("MEMBARRIER", "FENCE", "FENCE_TSO")
    convention = Convention(
        integers=[f"x{i}" for i in range(10, 18)],
        floats=[f"f{i}_[fd]" for i in range(10, 18)],
        integer_results=["x10", "x11"],
        float_results=["f10_[fd]", "f11_[fd]"],
        floats_fall_back=True,
    )
    traps = ("UNIMP", "EBREAK")

    def fences(self, verb: str, mem_flags: ir.State) -> tuple[Sequence[str], Sequence[str]]:
        if verb == "fence" and mem_flags.scope:
            return ["MEMBARRIER"], []
        return _MAPPING.get((verb, str(mem_flags.ordering)), ([], []))

    def variadic(self, integers: int, floats: int, stack_bytes: int) -> Variadic:
        """The registers that are left lie just below the stack arguments, in one row with them."""
        saved = {8 * (i - 8): code.Physical(f"$x{10 + i}", GPR) for i in range(integers, 8)}
        return Variadic(
            [self.offset(self.area("incoming"), min(saved, default=stack_bytes))], saved
        )

    def promised(self, instr: code.Apply, mem_flags: ir.State) -> ir.State:
        if not instr.instruction.opcode.startswith("AMO"):
            return mem_flags
        bits = "".join(instr.instruction.opcode.split("_")[2:])
        return replace(mem_flags, ordering=_ORDERING_BITS[bits])
