"""Sharing the regions of a module among processes.

Functions are planned first, and the processes are forked after that. A process sends back only the
lines that it has chosen. Those refer to instructions, registers and blocks that it has inherited,
and each of these goes by its number in a table that both sides have.
"""

import io
import multiprocessing
import pickle
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from .decided import Decided
from .errors import Unsupported
from .machine.code import Line
from .machine.instruction import BRANCH, EFFECT
from .machine.plan import Held
from .machine.region import Region
from .selection import Job, Selector

_LEAST_SHARE = 1000
"""Terms for each process. With fewer, declaring the rules again costs more than it saves."""


class SharingSelector(Selector):
    """It selects the same code as a `Selector`. Its own process must not have run egglog."""

    jobs = 1

    def _batch_limit(self) -> int:
        return super()._batch_limit() * self.jobs

    def _decide(self, batch: list[Job]) -> Iterator[Decided | Unsupported]:
        count = min(self.jobs, len(batch), sum(job.size for job in batch) // _LEAST_SHARE)
        if self.jobs == 1 or not batch:
            return super()._decide(batch)
        shares: list[list[Job]] = [[] for _ in range(max(count, 1))]
        for job in sorted(batch, key=lambda job: -job.size):
            min(shares, key=lambda share: sum(job.size for job in share)).append(job)
        table = _inherited(self, [job.region for job in batch])
        context, given = multiprocessing.get_context("fork"), (self, shares, table)
        with ProcessPoolExecutor(len(shares), context, _Process.start, given) as pool:
            answers = list(pool.map(_Process.decide, range(len(shares))))
        found: dict[Job, Decided | Unsupported] = {}
        for share, answer in zip(shares, answers, strict=True):
            found.update(zip(share, _Reader(answer, table).load(), strict=True))
        return map(found.__getitem__, batch)


class _Process:
    """What a forked process has been given."""

    selector: Selector
    shares: list[list[Job]]
    table: list[Any]

    @classmethod
    def start(cls, selector: SharingSelector, shares: list[list[Job]], table: list[Any]) -> None:
        cls.selector, cls.shares, cls.table, selector.jobs = selector, shares, table, 1

    @classmethod
    def decide(cls, index: int) -> bytes:
        answer = io.BytesIO()
        _Writer(answer, cls.table).dump(list(cls.selector._decide(cls.shares[index])))
        return answer.getvalue()


def _inherited(selector: Selector, regions: Sequence[Region]) -> list[Any]:
    table: list[Any] = [BRANCH, EFFECT]
    for instruction in selector.target.instructions:
        table += [instruction, *instruction.banks]
        table += [kind for operand in instruction.operands for kind in operand.kinds]
    for region in regions:
        for plan in region.plans:
            table += [plan.block, *(step for step in plan.steps if isinstance(step, Line))]
            table += [each for need in plan.needs for each in (need.register, need.register.bank)]
            table += plan.successors
        leaves = (term.data for term in region.dag if not term.args)
        table += [data.register if isinstance(data, Held) else data for data in leaves]
    return table


class _Writer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, table: list[Any]) -> None:
        super().__init__(file)
        self._numbers = {id(each): i for i, each in enumerate(table)}

    def persistent_id(self, value: Any) -> int | None:
        return None if isinstance(value, int) else self._numbers.get(id(value))


class _Reader(pickle.Unpickler):
    def __init__(self, answer: bytes, table: list[Any]) -> None:
        super().__init__(io.BytesIO(answer))
        self._table = table

    def persistent_load(self, number: int) -> Any:
        return self._table[number]
