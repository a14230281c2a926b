"""Cost models: any function from an instruction and the kinds of its operands to a number."""

from collections.abc import Callable, Mapping, Sequence

from ..ir.analysis import frequency
from .instruction import Bank, Instruction, Kind

CostModel = Callable[[Instruction, Sequence[Kind]], float]

_BYTE = 1 / 256
"""The cost of a byte of code. It is so small that it only breaks ties between equal counts."""
TIE_BREAK = 16 * _BYTE
"""Add it to an instruction's `count` to make it lose a tie, even against a longer instruction."""
COPY = 1
"""The cost of copying a live register before a two-address instruction overwrites it."""
HELD = TIE_BREAK
"""The cost of a value that enters a block in a register, while there are registers to spare."""
RELOAD = 3 / 4
"""The cost of such a value when there are none.

It is below 1 since some reloads fold into their user.
"""
TAKEN = _BYTE
"""The cost of the register that a constant occupies. It makes an immediate win a tie."""


def encoded_size(instruction: Instruction, kinds: Sequence[Kind]) -> int:
    return instruction.size + sum(kind.size for kind in kinds if not isinstance(kind, Bank))


def unweighted(model: CostModel) -> CostModel:
    """Marks a cost model as one that is paid once, however often an instruction runs."""
    model.__dict__["unweighted"] = True
    return model


@unweighted
def size(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """The number of instructions, with ties broken by bytes."""
    return instruction.count + encoded_size(instruction, kinds) * _BYTE


@unweighted
def latency(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """The sum of latencies, with ties broken by bytes."""
    return instruction.latency * bool(instruction.count) + encoded_size(instruction, kinds) * _BYTE


def by_frequency(model: CostModel) -> CostModel:
    """Marks a cost model as one of time. Latency on a loop's recurrences is then added to it."""
    model.__dict__["by_frequency"] = True
    return model


def is_by_frequency(model: CostModel) -> bool:
    return getattr(model, "by_frequency", False)


def weight(model: CostModel, runs: float) -> float:
    """The factor for a model's costs, in a block that runs `runs` times for each call."""
    return 1 if getattr(model, "unweighted", False) else frequency.weight(runs)


@by_frequency
def speed(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """Time in dispatch slots, of which a simple instruction takes one. See `machine/model.py`."""
    return size(instruction, kinds) + instruction.stall


MODELS: Mapping[str, CostModel] = {"speed": speed, "size": size, "latency": latency}
