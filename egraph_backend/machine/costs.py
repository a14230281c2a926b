"""Cost models: any function from an instruction and the kinds of its operands to a number."""

from collections.abc import Callable, Mapping, Sequence

from ..ir.analysis import frequency
from .instruction import Bank, Instruction, Kind

CostModel = Callable[[Instruction, Sequence[Kind]], float]

_BYTE = 1 / 256
"""So that bytes decide only between choices of as many instructions."""
TIE_BREAK = 16 * _BYTE
"""Added to an instruction's count, it outweighs the bytes of any one instruction and no more."""
COPY = 1
"""Of a register, before an instruction overwrites it."""
HELD = TIE_BREAK
"""Of a value that comes into a block in a register, while there are registers to spare."""
RELOAD = 3 / 4
"""Of the same, where there are none. Some reloads become the memory operand of their user."""
TAKEN = _BYTE
"""Of the register that a constant takes: where it is as short, an immediate wins."""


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
    """Marks a cost model as one of time, to which latency on a loop's recurrences is added."""
    model.__dict__["by_frequency"] = True
    return model


def is_by_frequency(model: CostModel) -> bool:
    return getattr(model, "by_frequency", False)


def weight(model: CostModel, runs: float) -> float:
    """What a model's costs are multiplied by, in a block that runs so often for each call."""
    return 1 if getattr(model, "unweighted", False) else frequency.weight(runs)


@by_frequency
def speed(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """Time in slots, of which a plain instruction takes one. See `model`."""
    return size(instruction, kinds) + instruction.stall


MODELS: Mapping[str, CostModel] = {"speed": speed, "size": size, "latency": latency}
