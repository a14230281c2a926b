"""Sharing the regions of a module among processes.

Functions are planned first, and the processes are forked after that. A process sends back only the
code that it has chosen. That refers to instructions, registers and blocks which it has inherited,
and each of these goes by its number in a table that both sides have.
"""

import io
import multiprocessing
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from ..lower.region import Region
from ..machine.code import MachineInstr
from ..machine.instruction import BRANCH, EFFECT
from ..machine.plan import Held
from ..machine.target import Target

_LEAST_SHARE = 1000
"""Terms for each process. With fewer, declaring the rules again costs more than it saves."""


_Outcome = TypeVar("_Outcome")
Work = Callable[[Sequence[Region]], Iterable[_Outcome]]


def in_processes(
    work: Work[_Outcome], regions: Sequence[Region], target: Target, jobs: int
) -> Iterator[_Outcome]:
    """As `work(regions)`. It forks even for one share, so that this process never runs egglog."""
    count = min(jobs, len(regions), sum(len(region.dag) for region in regions) // _LEAST_SHARE)
    shares: list[list[Region]] = [[] for _ in range(max(count, 1))]
    for region in sorted(regions, key=lambda region: -len(region.dag)):
        min(shares, key=lambda share: sum(len(each.dag) for each in share)).append(region)
    table = _inherited(target, regions)
    context, given = multiprocessing.get_context("fork"), (work, shares, table)
    with ProcessPoolExecutor(len(shares), context, _Process.start, given) as pool:
        answers = list(pool.map(_Process.answer, range(len(shares))))
    found: dict[Region, _Outcome] = {}
    for share, answer in zip(shares, answers, strict=True):
        found.update(zip(share, _Reader(answer, table).load(), strict=True))
    return map(found.__getitem__, regions)


class _Process:
    """What a forked process has been given."""

    given: tuple[Work[Any], list[list[Region]], list[Any]]

    @classmethod
    def start(cls, work: Work[Any], shares: list[list[Region]], table: list[Any]) -> None:
        cls.given = work, shares, table

    @classmethod
    def answer(cls, index: int) -> bytes:
        (work, shares, table), answer = cls.given, io.BytesIO()
        _Writer(answer, table).dump(list(work(shares[index])))
        return answer.getvalue()


def _inherited(target: Target, regions: Sequence[Region]) -> list[Any]:
    table: list[Any] = [BRANCH, EFFECT, *regions]
    for instruction in target.instructions:
        table += [instruction, *instruction.banks]
        table += [kind for operand in instruction.operands for kind in operand.kinds]
    for region in regions:
        for plan in region.plans:
            table += [plan.block, *(step for step in plan.steps if isinstance(step, MachineInstr))]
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
