"""Which values of the input are live in which blocks, and so what registers and copies will cost.

These are estimates: they are made before any instruction is chosen.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import product

from ..ir.analysis.cfg import Loop
from ..ir.types import i1
from ..lower.region import Region
from ..machine.cpu import RegisterFile
from ..machine.instruction import Bank
from ..machine.plan import Held, Plan
from ..rewrite.egraph.graph import Graph

_SPARE = 1
"""A register for what the input does not show, such as a constant."""


class Liveness:
    """Sets of classes are integers, with a bit for each class that crosses an edge."""

    def __init__(
        self,
        region: Region,
        graph: Graph,
        files: Sequence[RegisterFile],
        fits: Callable[[int, Bank], bool],
    ) -> None:
        self._region, self._graph, self._files, self._fits = region, graph, files, fits
        self._file_of = {bank: file for file in reversed(files) for bank in file.banks}
        class_of = graph.class_of
        self.uses: dict[Plan, Counter[int]] = {}
        """How often the input uses each class in each block."""
        made: dict[Plan, set[int]] = defaultdict(set)
        for plan, terms in region.own.items():
            nodes = {class_of[term]: term for term in terms}
            made[plan].update(nodes)
            self.uses[plan] = Counter(class_of[a] for term in nodes.values() for a in term.args)
            self.uses[plan].update(class_of[term] for term in region.roots(plan))
        for c, data in graph.leaves.items():
            if isinstance(data, Held):
                made[region.plan_at(region.since(data))].add(c)
        values = set().union(*made.values()) - graph.constants.keys()
        wanted = {plan: (own.keys() & values) - made[plan] for plan, own in self.uses.items()}
        self._bit = {c: 1 << i for i, c in enumerate(sorted(set().union(*wanted.values())))}
        self._in = {plan: self._bits(own) for plan, own in wanted.items()}
        self._out = dict.fromkeys(region.plans, 0)
        self._spread({plan: ~self._bits(made[plan]) for plan in region.plans})
        self._homes: dict[int, tuple[RegisterFile | None, int]] = {}
        self._crowded: dict[tuple[Loop[Plan] | Plan, RegisterFile], bool] = {}

    def _bits(self, classes: set[int]) -> int:
        return sum(self._bit.get(c, 0) for c in classes)

    def _spread(self, passes: Mapping[Plan, int]) -> None:
        changed = bool(self._bit)
        while changed:
            changed = False
            for plan in reversed(self._region.plans):
                live = self._out[plan]
                for successor in self._region.cfg.successors[plan]:
                    live |= self._in[successor]
                if live != self._out[plan]:
                    self._out[plan], changed = live, True
                    self._in[plan] |= live & passes[plan]

    def is_out(self, c: int, plan: Plan) -> bool:
        return bool(self._out[plan] & self._bit.get(c, 0))

    def outlives(self, c: int, plan: Plan) -> float:
        """The chance that a value is still wanted after one of its uses in a block."""
        if self.is_out(c, plan):
            return 1
        return 1 - 1 / max(self.uses[plan][c], 1)

    def is_crowded(self, plan: Plan, bank: Bank) -> bool:
        """Whether the block, or the loop that it is in, has no register of a bank to spare."""
        if (file := self._file_of.get(bank)) is None:
            return False
        loop = self._region.cfg.loop_of.get(plan)
        if (key := (loop or plan, file)) not in self._crowded:
            blocks = loop.blocks if loop else [plan]
            self._crowded[key] = any(self._is_full(block, file) for block in blocks)
        return self._crowded[key]

    def _is_full(self, plan: Plan, file: RegisterFile) -> bool:
        def count(live: int) -> int:
            return sum(n * (live & bits).bit_count() for n, bits in self._sizes[file].items())

        if plan.has_call and count(self._in[plan] & self._out[plan]) + _SPARE > file.saved:
            return True
        class_of, out = self._graph.class_of, self._out[plan]
        seen: set[int] = set()

        def newly_live(c: int) -> int:
            is_new = c not in seen and not out & self._bit.get(c, 0)
            seen.add(c)
            return self._size(c, file) if is_new else 0

        for_phis = (self._region.needs[need] for need in plan.needs if need.phi)
        live = count(out) + sum(newly_live(class_of[term]) for term in for_phis)
        most = live
        for term in reversed(self._region.own[plan]):
            live += newly_live(class_of[term]) - self._size(class_of[term], file)
            live += sum(newly_live(class_of[a]) for a in term.args)
            most = max(most, live)
        return most + _SPARE > file.size

    def _size(self, c: int, file: RegisterFile) -> int:
        """How many registers of a file a class takes."""
        if c not in self._homes:
            homes = ((f, n) for f in self._files for b, n in f.banks.items() if self._fits(c, b))
            is_free = c in self._graph.constants or self._graph.types[c] is i1
            self._homes[c] = (None, 0) if is_free else next(homes, (None, 0))
        return self._homes[c][1] if self._homes[c][0] is file else 0

    @cached_property
    def _sizes(self) -> dict[RegisterFile, Counter[int]]:
        """For each file, the classes that take so many of its registers."""
        found = {file: Counter[int]() for file in self._files}
        for (c, bit), file in product(self._bit.items(), self._files):
            found[file][self._size(c, file)] |= bit
        return found
