"""What instructions and registers cost on GCN."""

from collections.abc import Mapping, Sequence

from egraph_backend.machine import Instruction, costs
from egraph_backend.machine.costs import CostModel, by_frequency
from egraph_backend.machine.cpu import RegisterFile
from egraph_backend.machine.instruction import Kind

from .features import Chip
from .instructions.encodings import VECTOR_LATENCY
from .instructions.operands import MASKS, WIDTHS, scalar_bank, vector_bank
from .types import words

_VECTOR_WORDS = {vector_bank(words(count)): count for count in WIDTHS}
_SCALAR_WORDS = {scalar_bank(words(count)): count for count in WIDTHS}
_REGISTER = 1 / 2
"""Of each vector register that is written. Those limit how many waves can hide a latency, so an
instruction more on the scalar unit is better than two registers more."""
_TURN = 1 / 2
"""Of each further turn that a slow instruction holds the vector unit. It issues only once, and
meanwhile the other units serve other waves."""
_ACCESS = 1
"""Of an access with an address for each lane. All the waves of four units share what serves it."""
_SCALARS, _SAVED_SCALARS = 96, 64


@by_frequency
def speed(instruction: Instruction, kinds: Sequence[Kind]) -> float:
    """Beside the instructions that run, what they take from the other waves of the unit."""
    if not instruction.count:
        return costs.speed(instruction, kinds)
    cost = costs.speed(instruction, kinds)
    cost += _REGISTER * sum(_VECTOR_WORDS.get(bank, 0) for bank in instruction.banks)
    if instruction.opcode.startswith("V_"):
        return cost + _TURN * max(instruction.latency / VECTOR_LATENCY - instruction.count, 0)
    return (
        cost + _ACCESS if instruction.accesses and not instruction.opcode.startswith("S_") else cost
    )


MODELS: Mapping[str, CostModel] = {**costs.MODELS, "speed": speed}


def registers(chip: Chip) -> tuple[RegisterFile, ...]:
    """No vector register is free: each may cost a wave, or the room for a load under way."""
    scalars = {**_SCALAR_WORDS, MASKS[chip.wave]: chip.wave // 32}
    return (
        RegisterFile(scalars, size=_SCALARS, saved=_SAVED_SCALARS),
        RegisterFile(_VECTOR_WORDS, size=0, saved=0),
    )
