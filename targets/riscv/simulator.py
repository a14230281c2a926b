"""What `egsel check` must know of RISC-V."""

from collections.abc import Sequence

from egraph_backend.checker.hosted import HostedMachine
from egraph_backend.checker.library import places
from egraph_backend.checker.poison import Datum, exact
from egraph_backend.checker.source import Source
from egraph_backend.ir import function as ir
from egraph_backend.passes.comparisons import SHORT_COMPARISONS, is_short_comparison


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
