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
"""The weight of a scalar instruction.

The scalar unit works for one wave while the vector unit serves another.
"""
_REGISTER = 1 / 2
"""The cost of each vector register that is written.

More registers mean fewer waves to hide latency.
"""
_ACCESS = 4
"""The cost of a vector memory access. Four vector units share one memory pipeline."""
_SCALARS, _SAVED_SCALARS = 96, 64


@by_frequency
def speed(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """The time that an instruction takes from other waves.

    The unit is one full-rate vector instruction.
    """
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
    """Every live vector register has a cost: it may displace a wave, or a load in flight."""
    scalars = {**_SCALAR_WORDS, MASKS[chip.wave]: chip.wave // 32}
    return (
        RegisterFile(scalars, size=_SCALARS, saved=_SAVED_SCALARS),
        RegisterFile(_VECTOR_WORDS, size=0, saved=0),
    )
