"""What instructions and registers cost on GCN."""

from collections.abc import Mapping, Sequence

from egraph_backend.machine import Instruction, costs
from egraph_backend.machine.costs import CostModel, by_frequency
from egraph_backend.machine.cpu import RegisterFile
from egraph_backend.machine.instruction import Kind

from .features import Chip
from .instructions.encodings import VECTOR_LATENCY
from .instructions.operands import MASKS, WIDTHS, scalar_bank, vector_bank
from .instructions.traits import Trait, is_scalar
from .types import words

_VECTOR_WORDS = {vector_bank(words(count)): count for count in WIDTHS}
_SCALAR_WORDS = {scalar_bank(words(count)): count for count in WIDTHS}
_SCALAR = 1 / 2
"""Of an instruction of the scalar unit, which works for one wave while the vector unit serves
another."""
_REGISTER = 1 / 2
"""Of each vector register that is written. Those limit how many waves can hide a latency."""
_ACCESS = 4
"""Of an access with an address for each lane. Four vector units share what serves it."""
_SCALARS, _SAVED_SCALARS = 96, 64


@by_frequency
def speed(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """What an instruction takes from the other waves, in turns of the vector unit."""
    cost = costs.speed(instruction, kinds)
    if not instruction.count:
        return cost
    if is_scalar(instruction) or Trait.SCALAR_LOOP in instruction.traits:
        return cost * _SCALAR
    cost += _REGISTER * sum(_VECTOR_WORDS.get(bank, 0) for bank in instruction.banks)
    if instruction.accesses:
        return cost + (_ACCESS - 1)
    return cost + max(instruction.latency / VECTOR_LATENCY - instruction.count, 0)


MODELS: Mapping[str, CostModel] = {**costs.MODELS, "speed": speed}


def registers(chip: Chip) -> tuple[RegisterFile, ...]:
    """No vector register is free: each may cost a wave, or the room for a load under way."""
    scalars = {**_SCALAR_WORDS, MASKS[chip.wave]: chip.wave // 32}
    return (
        RegisterFile(scalars, size=_SCALARS, saved=_SAVED_SCALARS),
        RegisterFile(_VECTOR_WORDS, size=0, saved=0),
    )
