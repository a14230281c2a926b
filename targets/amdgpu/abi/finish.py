"""What is left to do once a function's instructions are chosen."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import postorder
from egraph_backend.machine.code import MachineFunction, flattened

from ...amd.nodes import CLAMP
from ..instructions.atomics import without_result
from ..types import PRIVATE
from . import header
from .peepholes import drop_needless_masking, keep_scalars_out_of_selects

if TYPE_CHECKING:
    from .lowering import GcnLowering


def finish(code: GcnLowering) -> None:
    function, layout = code.code, code.layout
    _drop_unused_results(function)
    drop_needless_masking(function)
    _check_modes(code)
    _reserve_stack_buffer(code)
    if not code.chip.is_rdna:
        keep_scalars_out_of_selects(function)
    info = header.function_info(code.chip, code.function, layout, code.surroundings.lds_bytes)
    calls = code.has_calls
    frame = {"hasCalls": calls, "adjustsStack": calls, "hasTailCall": bool(code.tail_calls)}
    function.header += [
        f"frameInfo: {json.dumps(frame)}",
        f"machineFunctionInfo: {json.dumps(info)}",
        "noPhis: false",  # llc expands some lines into loops.
    ]
    if layout.kind == "kernel":
        function.attributes |= header.denials(layout)
        if code.surroundings.grows_lds:
            function.data += header.dynamic_lds(code.function)


def _drop_unused_results(function: MachineFunction) -> None:
    lines = [line for block in function.blocks for line in block.lines]
    used = {id(value) for line in lines for value in flattened(line.operands)}
    for line in function.instructions:
        if line.instruction.accesses and id(line.results[0]) not in used:
            line.instruction = without_result(line.instruction)


def _check_modes(code: GcnLowering) -> None:
    if code.layout.kind == "shader" and code.uniformity.has_stack:
        raise Unsupported("a shader with a stack")
    if code.function.attributes.get("amdgpu-dx10-clamp") == "false":
        meanings = (term for line in code.code.instructions for term in line.instruction.meanings)
        if any(term.op.operation is CLAMP for term in postorder(meanings)):
            raise Unsupported("a clamp with amdgpu-dx10-clamp off")


def _reserve_stack_buffer(code: GcnLowering) -> None:
    """llc sets up a kernel's buffer only for a stack object, and a pointer may reach others."""
    if code.layout.kind != "function" and not code.chip.has_flat_scratch:
        operands = (o for line in code.code.instructions for o in line.instruction.operands)
        if not code.uniformity.has_stack and any(o.type is PRIVATE for o in operands):
            code.code.slots.append(ir.Slot(4, 4))
