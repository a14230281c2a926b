"""Branches on which lanes disagree. The structurizer has marked each with an intrinsic."""

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i1, integer
from egraph_backend.machine import Bank
from egraph_backend.machine.code import Jump, Pseudo, Register

from ..instructions.operands import scalar_bank
from .entry import Entry
from .masks import MERGES_HERE, merge_masks
from .uniformity import BRANCHES, intrinsic

_CHANGES_LANES = "implicit-def dead $exec, implicit-def dead $scc, implicit $exec"


class Control(Entry):
    def enter(self) -> None:
        super().enter()
        self._branches: dict[Term, tuple[ir.Call, tuple[Register, ...]]] = {}

    @property
    def _saved(self) -> Bank:
        """For sets of lanes that wait."""
        return scalar_bank(integer(self.chip.wave))

    def _operand(self, term: Term) -> Register:
        return self.plan.need(self.value(term), self.mask if term.type is i1 else self._saved)

    def control(self, call: ir.Call) -> None:
        name = intrinsic(call)
        saved = tuple(Register(self._saved) for term in call.results if term.type is not i1)
        if name in BRANCHES:
            self._branches[call.results[0]] = call, saved
        else:
            operands = tuple(self._operand(term) for (term,) in call.arguments)
            opcode, syntax = (
                ("SI_IF_BREAK", "{0}, {1}, implicit-def dead $scc")
                if name == "if.break"
                else ("SI_END_CF", f"{{0}}, {_CHANGES_LANES}")
            )
            self.plan.line(Pseudo(saved, operands, opcode=opcode, syntax=syntax))
        for register in saved:
            self.bind(call.results[-1], self.held(register, call.results[-1].type))

    def close(self) -> None:
        super().close()
        phis = (phi for block in self.source.terminator.successors for phi in block.phis)
        if any(self._is_merged(phi) for phi in phis):
            self.plan.line(Pseudo(opcode=MERGES_HERE))

    def _is_merged(self, phi: ir.Phi) -> bool:
        return phi.result.type is i1 and phi.result in self.uniformity.joins

    def terminate(self, terminator: ir.Terminator) -> None:
        if terminator.opcode != "br" or not terminator.operands:
            return super().terminate(terminator)
        if terminator.operands[0] not in self._branches:
            if (
                not self.is_uniform(terminator.operands[0])
                and "amdgpu.uniform" not in terminator.marks
            ):
                raise Unsupported(
                    "a branch on which lanes may disagree, and that is not structured"
                )
            return super().terminate(terminator)
        call, saved = self._branches[terminator.operands[0]]
        onward, otherwise = (self.blocks[block] for block in terminator.successors)
        opcode, syntax = f"SI_{intrinsic(call).upper()}", f"{{0}}, {{target}}, {_CHANGES_LANES}"
        operands = (self._operand(call.arguments[0][0]),)
        self.plan.line(Pseudo(saved, operands, otherwise, opcode=opcode, syntax=syntax))
        return self.plan.line(Jump(target=onward))

    def finish(self) -> None:
        phis = (phi for block in self.function.blocks for phi in block.phis)
        merged = {self._phi_lines(phi)[0] for phi in phis if self._is_merged(phi)}
        merge_masks(self.chip, self.code, merged)
