"""The meaning of the calls that the pass `short-comparisons` makes inline."""

from collections.abc import Sequence

from ..ir import function as ir
from ..passes.comparisons import SHORT_COMPARISONS, is_short_comparison
from .hosted import HostedMachine
from .library import places
from .poison import Datum, exact
from .source import Source


class ComparingMachine(HostedMachine):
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
