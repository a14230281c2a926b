"""Cost models: any function from an instruction and the kinds of its operands to a number."""

from collections.abc import Callable, Mapping, Sequence

from .instruction import Bank, Instruction, Kind

CostModel = Callable[[Instruction, Sequence[Kind]], float]

_BYTE = 1 / 256
"""So that bytes decide only between choices of as many instructions."""
TIE_BREAK = 16 * _BYTE
"""Added to an instruction's count, it outweighs the bytes of any one instruction and no more."""


def encoded_size(instruction: Instruction, kinds: Sequence[Kind]) -> int:
    return instruction.size + sum(kind.size for kind in kinds if not isinstance(kind, Bank))


def size(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """The number of instructions, with ties broken by bytes."""
    return instruction.count + encoded_size(instruction, kinds) * _BYTE


def latency(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """The sum of latencies, with ties broken by bytes."""
    return instruction.latency * bool(instruction.count) + encoded_size(instruction, kinds) * _BYTE


MODELS: Mapping[str, CostModel] = {"size": size, "latency": latency}
