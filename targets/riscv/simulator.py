"""What `egsel check` must know of RISC-V."""

from collections.abc import Sequence
from dataclasses import replace

from egraph_backend.checker.convention import Convention
from egraph_backend.checker.hosted import HostedMachine
from egraph_backend.checker.library import places
from egraph_backend.checker.poison import Datum, exact
from egraph_backend.checker.source import Source
from egraph_backend.ir import function as ir
from egraph_backend.machine import code
from egraph_backend.passes.comparisons import SHORT_COMPARISONS, is_short_comparison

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


class Simulator(HostedMachine):
    without_effect = ("ADJCALLSTACKDOWN", "ADJCALLSTACKUP", "PREFETCH_R", "PREFETCH_W")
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

    def promised(self, instr: code.Apply, mem_flags: ir.State) -> ir.State:
        if not instr.instruction.opcode.startswith("AMO"):
            return mem_flags
        bits = "".join(instr.instruction.opcode.split("_")[2:])
        return replace(mem_flags, ordering=_ORDERING_BITS[bits])

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        """A comparison of memory that is only tested for zero gives whether any byte differs."""
        if SHORT_COMPARISONS not in self.target.passes or not is_short_comparison(
            self.source, call
        ):
            return super().intrinsic(name, call, arguments, source)
        c, memory, count = self.circuit, source.memory[0], call.arguments[2][0].data
        sides = [places(memory, source.reach(a, count), count) for a in arguments[:2]]
        self.world.assume(
            c.all(c.equals(source.loose[0].read(p), 0) for side in sides for p in side)
        )
        left, right = (c.concat(map(memory.read, side)) for side in sides)
        return [
            exact(
                self.world,
                c.resize(c.gate("ult", c.const(0, left.width), c.gate("xor", left, right)), 32),
            )
        ]
