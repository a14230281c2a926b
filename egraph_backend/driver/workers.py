"""Work in child processes, since LLVM and egglog abort the process on some faults."""

import ctypes
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")

_SET_PARENT_DEATH_SIGNAL = 1


def die_with_parent() -> None:
    """Linux then ends this process with its parent, even one that is killed outright."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def _obey_signals() -> None:
    """Ctrl-C or an alarm ends a worker at once and without a traceback, even inside a solver."""
    for name in {"SIGINT", "SIGALRM"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.SIG_DFL)
    die_with_parent()
    if sys.platform == "linux":
        os.register_at_fork(after_in_child=die_with_parent)


def can_fork() -> bool:
    """A fork is quick, but would hang on egglog's thread, which it does not inherit."""
    return "egglog.bindings" not in sys.modules and sys.platform == "linux"


def _pool(size: int) -> Executor:
    if can_fork():
        return ProcessPoolExecutor(
            size, multiprocessing.get_context("fork"), initializer=_obey_signals
        )
    import loky

    pool: Executor = loky.ProcessPoolExecutor(size, initializer=_obey_signals)
    return pool


def in_workers(
    work: Callable[[Sequence[_Item]], list[_Outcome]],
    batches: Sequence[Sequence[_Item]],
    jobs: int,
    crashed: Callable[[_Item], _Outcome],
) -> Iterator[_Outcome]:
    """The outcome of each item, in order. After a crash, batches are halved to find the item."""
    done = 0
    futures: list[Future[list[_Outcome]]] = []
    pool = _pool(min(jobs, len(batches)) or 1)
    try:
        futures += (pool.submit(work, batch) for batch in batches)
        for future in futures:
            outcomes, done = future.result(), done + 1
            yield from outcomes
    except BrokenProcessPool:
        for batch in batches[done:]:
            if len(batches) > 1:
                yield from in_workers(work, [batch], 1, crashed)
            elif len(batch) > 1:
                half = len(batch) // 2
                yield from in_workers(work, [batch[:half], batch[half:]], 1, crashed)
            else:
                yield crashed(batch[0])
    finally:
        for future in futures:
            future.cancel()
        pool.shutdown()
