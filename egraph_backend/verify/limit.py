"""The last guard on a proof that does not end. Solvers stop by their own count of steps first."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


class OutOfTime(BaseException):
    """It passes through the handlers of a user's code, as Ctrl-C does."""


@contextmanager
def limited(seconds: int, title: str) -> Iterator[None]:
    """Raise `OutOfTime` after so much processor time. From the second second on, show a bar."""
    if not hasattr(signal, "SIGPROF") or threading.current_thread() is not threading.main_thread():
        yield
        return

    start, bars = time.process_time(), list[Any]()

    def tick(*_: object) -> None:
        spent = int(time.process_time() - start)
        if spent >= seconds:
            raise OutOfTime
        if not bars:
            from tqdm import tqdm

            shape = "{desc} |{bar}| {n} of at most {total} s"
            bar = tqdm(desc=title, total=seconds, bar_format=shape, disable=None, leave=False)
            bars.append(stack.enter_context(bar))
        bars[0].update(spent - bars[0].n)

    with ExitStack() as stack:
        handler = signal.signal(signal.SIGPROF, tick)
        timer = signal.setitimer(signal.ITIMER_PROF, 1, 1)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, *timer)
            signal.signal(signal.SIGPROF, handler)
