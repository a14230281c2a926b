"""The last guard on work that does not end. Solvers stop by their own count of steps first."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


class OutOfTime(BaseException):
    """It passes through the handlers of a user's code, as Ctrl-C does."""


def can_interrupt() -> bool:
    """Python runs the handlers of signals only in the main thread."""
    return hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()


@contextmanager
def limited(
    seconds: int,
    title: str = "",
    *,
    by_clock: bool = False,
    error: Callable[[], BaseException] = OutOfTime,
) -> Iterator[None]:
    """Raise `error` after so much processor time, or so much time by the clock.

    With a title, show a bar from the second second on.
    """
    if not can_interrupt():
        yield
        return

    now, timer, alarm = time.process_time, signal.ITIMER_PROF, signal.SIGPROF
    if by_clock:
        now, timer, alarm = time.monotonic, signal.ITIMER_REAL, signal.SIGALRM
    start, bars = now(), list[Any]()

    def tick(*_: object) -> None:
        spent = round(now() - start)
        if spent >= seconds:
            raise error()
        if title and not bars:
            from tqdm import tqdm

            shape = "{desc} |{bar}| {n} of at most {total} s"
            bar = tqdm(desc=title, total=seconds, bar_format=shape, disable=None, leave=False)
            bars.append(stack.enter_context(bar))
        for bar in bars:
            bar.update(spent - bar.n)

    with ExitStack() as stack:
        handler = signal.signal(alarm, tick)
        earlier = signal.setitimer(timer, 1, 1)
        try:
            yield
        finally:
            signal.setitimer(timer, *earlier)
            signal.signal(alarm, handler)
