"""The time limit of a study, by the clock."""

import faulthandler
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import ceil

from ..lower.region import Planned
from ..verify.limit import can_interrupt, limited

LOST = "its worker died or passed the time limit"
_GRACE = 10
"""Python cannot interrupt egglog or a solver, so this many seconds later the worker is ended."""
_lost = partial(TimeoutError, LOST)


@contextmanager
def watched(seconds: int | None) -> Iterator[None]:
    """A limit that ends the worker if it cannot be interrupted."""
    if seconds is None:
        yield
        return
    with open(os.devnull, "w") as nowhere, limited(seconds, by_clock=True, error=_lost):
        last = seconds + _GRACE * can_interrupt()
        faulthandler.dump_traceback_later(last, exit=True, file=nowhere)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


class StageLimit:
    """A `Run.guard`. Each stage gets the limit, but those of a function's regions share it."""

    def __init__(self, seconds: int | None) -> None:
        self._seconds, self._spent = seconds, defaultdict[Planned, float](float)

    @contextmanager
    def __call__(self, function: Planned | None) -> Iterator[None]:
        left = self._seconds
        if function and left is not None and (left := ceil(left - self._spent[function])) <= 0:
            raise _lost()
        start = time.perf_counter()
        try:
            with watched(left):
                yield
        finally:
            if function:
                self._spent[function] += time.perf_counter() - start
