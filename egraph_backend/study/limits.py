"""The time limit of a study, by the clock."""

import faulthandler
import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil

from ..lower.region import Planned

LOST = "its worker died or passed the time limit"
_GRACE = 10
"""Python cannot interrupt egglog or a solver, so this many seconds later the worker is ended."""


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


class StageLimit:
    """A `Run.guard`. Each stage gets the limit, but those of a function's regions share it."""

    def __init__(self, seconds: int | None) -> None:
        self._seconds, self._spent = seconds, defaultdict[Planned, float](float)

    @contextmanager
    def __call__(self, function: Planned | None) -> Iterator[None]:
        left = self._seconds
        if function and left is not None and (left := ceil(left - self._spent[function])) <= 0:
            _strike()
        start = time.perf_counter()
        try:
            with limited(left):
                yield
        finally:
            if function:
                self._spent[function] += time.perf_counter() - start
