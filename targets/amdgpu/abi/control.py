"""Branches on which lanes disagree. Each has been marked with an intrinsic."""

from __future__ import annotations

from typing import TYPE_CHECKING

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i1, integer
from egraph_backend.machine import Bank
from egraph_backend.machine.code import Jump, Pseudo, Register

from ..instructions.operands import scalar_bank
from .masks import MERGES_HERE, merge_masks
from .uniformity import BRANCHES, intrinsic

if TYPE_CHECKING:
    from .lowering import GcnLowering

_CHANGES_LANES = "implicit-def dead $exec, implicit-def dead $scc, implicit $exec"


def _waiting(code: GcnLowering) -> Bank:
    """For sets of lanes that wait."""
    return scalar_bank(integer(code.chip.wave))


def _operand(code: GcnLowering, term: Term) -> Register:
    return code.plan.need(code.value(term), code.mask if term.type is i1 else _waiting(code))


def mask_lanes(code: GcnLowering, call: ir.Call) -> None:
    name = intrinsic(call)
    saved = tuple(Register(_waiting(code)) for term in call.results if term.type is not i1)
    if name in BRANCHES:
        code.masked[call.results[0]] = call, saved
    else:
        operands = tuple(_operand(code, term) for (term,) in call.arguments)
        opcode, syntax = (
            ("SI_IF_BREAK", "{0}, {1}, implicit-def dead $scc")
            if name == "if.break"
            else ("SI_END_CF", f"{{0}}, {_CHANGES_LANES}")
        )
        code.plan.line(Pseudo(saved, operands, opcode=opcode, syntax=syntax))
    for register in saved:
        code.bind(call.results[-1], code.held(register, call.results[-1].type))


def branch(code: GcnLowering, end: ir.Terminator) -> bool:
    """Whether a terminator masks lanes, and has been lowered."""
    if end.opcode != "br" or not end.operands:
        return False
    if end.operands[0] not in code.masked:
        if not code.is_uniform(end.operands[0]) and "amdgpu.uniform" not in end.metadata:
            raise Unsupported("a branch on which lanes may disagree, and that is not structured")
        return False
    call, saved = code.masked[end.operands[0]]
    onward, otherwise = (code.blocks[block] for block in end.successors)
    opcode, syntax = f"SI_{intrinsic(call).upper()}", f"{{0}}, {{target}}, {_CHANGES_LANES}"
    operands = (_operand(code, call.arguments[0][0]),)
    code.plan.line(Pseudo(saved, operands, otherwise, opcode=opcode, syntax=syntax))
    code.plan.line(Jump(target=onward))
    return True


def _is_merged(code: GcnLowering, phi: ir.Phi) -> bool:
    return phi.result.type is i1 and phi.result in code.uniformity.joins


def mark_merges(code: GcnLowering) -> None:
    phis = (phi for block in code.source.terminator.successors for phi in block.phis)
    if any(_is_merged(code, phi) for phi in phis):
        code.plan.line(Pseudo(opcode=MERGES_HERE))


def merge_phis(code: GcnLowering) -> None:
    phis = (phi for block in code.function.blocks for phi in block.phis)
    merged = {code.phi_lines(phi)[0] for phi in phis if _is_merged(code, phi)}
    merge_masks(code.chip, code.code, merged)
