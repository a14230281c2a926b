"""Branches on which lanes disagree. Each has been marked with an intrinsic."""

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i1, integer
from egraph_backend.machine import Bank
from egraph_backend.machine.code import Jump, Pseudo, Register

from ..builder import GcnBuilder
from ..instructions.operands import scalar_bank
from ..passes.masks import MERGES_HERE
from .uniformity import BRANCHES, intrinsic

_CHANGES_LANES = "implicit-def dead $exec, implicit-def dead $scc, implicit $exec"


def _waiting(builder: GcnBuilder) -> Bank:
    """The bank of a saved mask, which holds the lanes that wait."""
    return scalar_bank(integer(builder.chip.wave))


def _operand(builder: GcnBuilder, term: Term) -> Register:
    return builder.plan.need(
        builder.value(term), builder.mask if term.type is i1 else _waiting(builder)
    )


def mask_lanes(builder: GcnBuilder, call: ir.Call) -> None:
    name = intrinsic(call)
    saved = tuple(Register(_waiting(builder)) for term in call.results if term.type is not i1)
    if name in BRANCHES:
        builder.masked[call.results[0]] = call, saved
    else:
        operands = tuple(_operand(builder, term) for (term,) in call.arguments)
        opcode, syntax = (
            ("SI_IF_BREAK", "{0}, {1}, implicit-def dead $scc")
            if name == "if.break"
            else ("SI_END_CF", f"{{0}}, {_CHANGES_LANES}")
        )
        builder.plan.add(Pseudo(saved, operands, opcode=opcode, syntax=syntax))
        if name == "end.cf":
            builder.plan.opening = len(builder.plan.steps)
    for register in saved:
        builder.bind(call.results[-1], builder.held(register, call.results[-1].type))


def branch(builder: GcnBuilder, end: ir.Terminator) -> bool:
    """Lower a terminator if it is a divergent branch, and tell whether it was."""
    if end.opcode != "br" or not end.operands:
        return False
    if end.operands[0] not in builder.masked:
        if not builder.hooks.is_uniform(end.operands[0]) and "amdgpu.uniform" not in end.metadata:
            raise Unsupported("a branch on which lanes may disagree, and that is not structured")
        return False
    call, saved = builder.masked[end.operands[0]]
    onward, otherwise = (builder.blocks[block] for block in end.successors)
    opcode, syntax = f"SI_{intrinsic(call).upper()}", f"{{0}}, {{target}}, {_CHANGES_LANES}"
    operands = (_operand(builder, call.arguments[0][0]),)
    builder.plan.add(Pseudo(saved, operands, otherwise, opcode=opcode, syntax=syntax))
    builder.plan.add(Jump(target=onward))
    return True


def mark_merges(builder: GcnBuilder) -> None:
    phis = (phi for block in builder.source.terminator.successors for phi in block.phis)
    if any(phi.result in builder.layout.merged for phi in phis):
        builder.plan.add(Pseudo(opcode=MERGES_HERE))
