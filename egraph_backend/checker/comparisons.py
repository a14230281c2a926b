"""The meaning of the calls that `passes/comparisons.py` makes inline."""

from collections.abc import Sequence

from ..ir import function as ir
from ..passes.comparisons import (
    COMPARISONS_BY_LENGTH,
    SHORT_COMPARISONS,
    SIZES,
    is_short_comparison,
    may_be_short_comparison,
)
from ..smt.gates import Gate
from .hosted import HostedMachine
from .library import places
from .poison import Datum, exact
from .source import Source


class ComparingMachine(HostedMachine):
    def _spans(self, call: ir.Call, length: Datum) -> list[tuple[Gate, int]]:
        """The bytes that are compared inline on this path, by offset and count."""
        c, passes, n = self.circuit, self.target.passes, length.bits
        start = c.const(0, n.width)
        if SHORT_COMPARISONS in passes and is_short_comparison(self.source, call):
            return [(start, n.data)]
        if COMPARISONS_BY_LENGTH in passes and may_be_short_comparison(self.source, call):
            self.world.assume(c.equals(length.loose, 0))
            for size in SIZES:
                last = self.offset(n, -size)
                if self.world.decide(c.gate("ult", last, c.const(size + 1, n.width))):
                    return [(start, n.value)] if n.value else [(start, size), (last, size)]
        return []

    def intrinsic(
        self, name: str, call: ir.Call, arguments: Sequence[Datum], source: Source
    ) -> Sequence[Datum] | None:
        """A comparison of memory that is only tested for zero gives whether any byte differs."""
        if len(arguments) != 3 or not (spans := self._spans(call, arguments[2])):
            return super().intrinsic(name, call, arguments, source)
        c, memory = self.circuit, source.memory[0]

        def compared(pointer: Datum, offset: Gate, count: int) -> list[Gate]:
            start = pointer._replace(bits=c.gate("add", pointer.bits, offset))
            return places(memory, source.reach(start, count), count)

        sides = [[p for span in spans for p in compared(a, *span)] for a in arguments[:2]]
        self.world.assume(
            c.all(c.equals(source.loose[0].read(p), 0) for side in sides for p in side)
        )
        left, right = (c.concat(map(memory.read, side)) for side in sides)
        differs = c.gate("ult", c.const(0, left.width), c.gate("xor", left, right))
        return [exact(self.world, c.resize(differs, 32))]
