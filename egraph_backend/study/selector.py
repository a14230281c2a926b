"""The selector of a cell: it shares e-graphs with other cells, and gives each function its time."""

import faulthandler
import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil

from ..decided import Decided
from ..errors import Unsupported
from ..extract.phased import Phased
from ..ir.function import Function
from ..machine.lowering import Lowering
from ..machine.region import Region
from ..rewrite.engine import _shape
from ..rewrite.graph import Graph
from ..selection import Job, Selector

LOST = "its worker died or passed the time limit"
_GRACE = 10
"""Python cannot interrupt egglog or a solver, so this many seconds later the worker is ended."""

Graphs = dict[Hashable, tuple[Graph, float]]
"""By the shape of its input, an e-graph and the seconds that it took."""


def _strike(*_: object) -> None:
    raise TimeoutError(LOST)


@contextmanager
def limited(seconds: int | None) -> Iterator[None]:
    if seconds is None:
        yield
        return
    has_alarm = threading.current_thread() is threading.main_thread()
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(seconds + _GRACE * has_alarm, exit=True, file=nowhere)
        if has_alarm:
            signal.signal(signal.SIGALRM, _strike)
            signal.alarm(seconds)
        try:
            yield
        finally:
            signal.alarm(0)
            faulthandler.cancel_dump_traceback_later()


class CellSelector(Selector):
    """A function's `seconds` include the rewriting, even if another cell has done it."""

    limit: int | None = None

    def share(self, graphs: Graphs) -> None:
        """Take e-graphs from here, and add the new ones."""
        self._graphs, self._spent = graphs, dict[Region, float]()
        self._covering = defaultdict[Lowering, float](float)

    def lower(self, function: Function) -> Lowering:
        with limited(self.limit):
            return super().lower(function)

    def _timed(self, regions: Sequence[Region]) -> list[tuple[Graph, float]]:
        start = time.perf_counter()
        with limited(self.limit):
            graphs = super()._rewrite(regions)
        per_node = (time.perf_counter() - start) / max(sum(graph.size for graph in graphs), 1)
        return [(graph, per_node * graph.size) for graph in graphs]

    def _rewrite(self, regions: Sequence[Region]) -> list[Graph]:
        if isinstance(self.strategy, Phased):  # It commits the regions as it goes.
            found = self._timed(regions)
        else:
            shapes = {region: _shape(region.dag) for region in regions}
            new = [region for region in regions if shapes[region] not in self._graphs]
            self._graphs |= zip(map(shapes.get, new), self._timed(new), strict=True)
            shared = ((region, *self._graphs[shapes[region]]) for region in regions)
            found = [(graph.copy_for(region.dag), seconds) for region, graph, seconds in shared]
        self._spent |= zip(regions, (seconds for _, seconds in found), strict=True)
        return [graph for graph, _ in found]

    def _cover(self, lowering: Lowering, region: Region, graph: Graph) -> Decided:
        """The regions of a function share its limit."""
        left = None if self.limit is None else ceil(self.limit - self._covering[lowering])
        if left is not None and left <= 0:
            _strike()
        start = time.perf_counter()
        try:
            with limited(left):
                return super()._cover(lowering, region, graph)
        finally:
            self._covering[lowering] += time.perf_counter() - start

    def _decide(self, batch: list[Job]) -> Iterator[Decided | Unsupported]:
        for job, decided in zip(batch, super()._decide(batch), strict=True):
            if isinstance(decided, Decided):
                decided.seconds["rewrite"] = self._spent[job.region]
            yield decided
