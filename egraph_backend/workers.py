"""Work in child processes, since LLVM and egglog abort the process on some faults."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

_Item = TypeVar("_Item")
_Outcome = TypeVar("_Outcome")


def in_workers(
    work: Callable[[Sequence[_Item]], list[_Outcome]],
    batches: Sequence[Sequence[_Item]],
    jobs: int,
    crashed: Callable[[_Item], _Outcome],
) -> Iterator[_Outcome]:
    """The outcome of each item, in order. After a crash, batches are halved to find the item."""
    done = 0
    # Ctrl-C ends a worker at once and without a traceback, even inside a solver.
    quiet = (signal.SIGINT, signal.SIG_DFL)
    pool = ProcessPoolExecutor(min(jobs, len(batches)) or 1, None, signal.signal, quiet)
    try:
        for outcomes in pool.map(work, batches):
            done += 1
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
        pool.shutdown(cancel_futures=True)
