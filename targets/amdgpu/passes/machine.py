"""GCN's machine passes."""

from functools import partial

from egraph_backend.errors import Unsupported
from egraph_backend.ir.term import postorder
from egraph_backend.machine import MachinePass
from egraph_backend.machine.code import MachineFunction, use_counts

from ...amd.nodes import CLAMP
from ..features import Chip
from ..instructions.atomics import without_result
from ..instructions.traits import Trait
from .loads import batch_loads
from .masks import merge_masks
from .peepholes import drop_needless_masking, keep_scalars_out_of_selects, keep_second_literals_out


def _drop_unused_results(code: MachineFunction) -> None:
    used = use_counts(code.instrs)
    for instr in code.instructions:
        if Trait.OPTIONAL_RESULT in instr.instruction.traits and instr.results[0] not in used:
            instr.instruction = without_result(instr.instruction)


def _check_clamps(code: MachineFunction) -> None:
    if code.source.attributes.get("amdgpu-dx10-clamp") == "false":
        meanings = (term for instr in code.instructions for term in instr.instruction.meanings)
        if any(term.op.operation is CLAMP for term in postorder(meanings)):
            raise Unsupported("a clamp with amdgpu-dx10-clamp off")


def machine_passes(chip: Chip) -> list[MachinePass]:
    selects = MachinePass("scalars-in-selects", keep_scalars_out_of_selects)
    literals = MachinePass("second-literals", keep_second_literals_out)
    return [
        MachinePass("merge-masks", partial(merge_masks, chip)),
        MachinePass("unused-results", _drop_unused_results),
        MachinePass("needless-masking", drop_needless_masking),
        MachinePass("batch-loads", partial(batch_loads, chip)),
        MachinePass("clamp-mode", _check_clamps),
        literals if chip.is_rdna else selects,
    ]
