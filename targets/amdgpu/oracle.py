"""What each instruction's meaning is tested against."""

import re

from egraph_backend.ir import core, integers
from egraph_backend.ir.types import i1
from egraph_backend.machine import Instruction

from ..amd.nodes import CLAMP
from .nodes.floats import FCANONICALIZE

PSEUDOCODE = "AMD's pseudocode"
"""For a memory access it covers only the data. The manuals describe addresses in prose."""

_WITHOUT_PSEUDOCODE = re.compile(
    "|".join(
        (
            "COPY|REG_SEQUENCE|INSERT_SUBREG|SI_|V_INDIRECT",  # These are LLVM's own.
            "V_READFIRSTLANE|V_MOVRELS|S_CBRANCH",  # These work on the wave, not on a lane.
            "V_MA[DC]_F32|V_MAD_MIX|V_FMA_MIX|V_CVT_PK(RTZ|NORM|_U8|_.16_F32)",  # Prose rounds.
            # Their published pseudocode cannot give the right quotients or digits.
            "V_DIV_|V_TRIG_PREOP",
        )
    )
)
_BY_CLAMP = (CLAMP, integers.UADDSAT, integers.USUBSAT, integers.SADDSAT, integers.SSUBSAT)


def oracle(instruction: Instruction) -> str | None:
    """The reference for an instruction, or None.

    There is none for modifiers, for sequences, or for the high half of a 16-bit instruction's
    result.
    """
    meaning, opcode = instruction.meanings[0], instruction.opcode
    operation = meaning.op.operation
    is_modified = instruction.is_inline or operation in (*_BY_CLAMP, FCANONICALIZE)
    clears_high_half = operation is core.ZERO_EXTEND and not instruction.accesses
    is_idiom = len(instruction.operands) == 1 and instruction.operands[0].type is i1
    is_sequence = instruction.count > 1 and not instruction.accesses
    if is_modified or clears_high_half or is_idiom or is_sequence:
        return None
    return None if _WITHOUT_PSEUDOCODE.match(opcode) else PSEUDOCODE
