"""Which values of the input are live in which blocks, and so what registers and copies will cost.

These are estimates: they are made before any instruction is chosen.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..ir.cfg import Loop
from ..rewrite.graph import Graph
from .code import Phi, Pseudo
from .instruction import Bank
from .plan import Held, Plan
from .region import Region

_TEMPORARIES = 2
"""Registers for the values that never leave their block."""


@dataclass(frozen=True, eq=False)
class RegisterFile:
    """Registers that several banks share."""

    banks: Mapping[Bank, int]
    """How many a value of each bank takes."""
    size: int
    """How many may be in use before one more has a price, such as a spill."""
    saved: int
    """How many of them a call leaves as they are."""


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
        class_of = graph.class_of
        self.uses: dict[Plan, Counter[int]] = {}
        """How often the input uses each class in each block."""
        made: dict[Plan, set[int]] = defaultdict(set)
        for plan, terms in region.own.items():
            nodes = {class_of[term]: term for term in terms}
            made[plan].update(nodes)
            self.uses[plan] = Counter(class_of[a] for term in nodes.values() for a in term.args)
            self.uses[plan].update(class_of[need.term] for need in plan.needs)
        for c, data in graph.leaves.items():
            if isinstance(data, Held):
                made[region.plan_at(region.since(data))].add(c)
        values = set().union(*made.values()) - graph.constants.keys()
        wanted = {plan: (own.keys() & values) - made[plan] for plan, own in self.uses.items()}
        self._bit = {c: 1 << i for i, c in enumerate(sorted(set().union(*wanted.values())))}
        self._in = {plan: self._bits(own) for plan, own in wanted.items()}
        self._out = dict.fromkeys(region.plans, 0)
        self._spread({plan: ~self._bits(made[plan]) for plan in region.plans})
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

    def outlives(self, c: int, plan: Plan) -> float:
        """The chance that a value is still wanted after one of its uses in a block."""
        if self._out[plan] & self._bit.get(c, 0):
            return 1
        return 1 - 1 / max(self.uses[plan][c], 1)

    def is_crowded(self, plan: Plan, bank: Bank) -> bool:
        """Whether the block, or the loop that it is in, has no register of a bank to spare."""
        file = next((file for file in self._files if bank in file.banks), None)
        if file is None:
            return False
        loop = self._region.cfg.loop_of.get(plan)
        if (key := (loop or plan, file)) not in self._crowded:
            blocks = loop.blocks if loop else [plan]
            self._crowded[key] = any(self._is_full(block, file) for block in blocks)
        return self._crowded[key]

    def _is_full(self, plan: Plan, file: RegisterFile) -> bool:
        def count(live: int) -> int:
            return sum(n * (live & bits).bit_count() for n, bits in self._sizes[file].items())

        lines = [step for step in plan.steps if isinstance(step, Phi | Pseudo)]
        phis = sum(file.banks.get(x.results[0].bank, 0) for x in lines if isinstance(x, Phi))
        if plan.has_call and count(self._in[plan] & self._out[plan]) + 1 > file.saved:
            return True
        return max(count(self._in[plan]) + phis, count(self._out[plan])) + _TEMPORARIES >= file.size

    @cached_property
    def _sizes(self) -> dict[RegisterFile, Counter[int]]:
        """For each file, the classes that take so many of its registers."""
        found = {file: Counter[int]() for file in self._files}
        for c, bit in self._bit.items():
            homes = ((f, n) for f in self._files for b, n in f.banks.items() if self._fits(c, b))
            if home := next(homes, None):
                found[home[0]][home[1]] |= bit
        return found
