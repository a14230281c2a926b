"""Lets a test of inline assembly's condition code (`=@cc`) read that code directly.

Selection sees such a code as a number, made with IPM and a shift, because it could not set the code
again after a clobber. If nothing clobbers it before the number is compared, this pass removes the
comparison.
"""

from collections.abc import Sequence
from dataclasses import replace

from egraph_backend.ir.evaluate import evaluate
from egraph_backend.ir.integers import SRL
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i8
from egraph_backend.machine import BRANCH, Immediate
from egraph_backend.machine.code import (
    Apply,
    Copy,
    Literal,
    MachineFunction,
    MachineInstr,
    Value,
    flattened,
)

from ..instructions.conditions import BRANCH_ON_CODE, INVERTED, MASK
from ..instructions.operands import CC
from ..nodes import BR_CCMASK, IPM, SHIFTS


def _computes(instr: MachineInstr, node: Operation) -> bool:
    return isinstance(instr, Apply) and instr.instruction.meanings[0].op.operation is node


def _is_shift_of(instr: MachineInstr, inserted: Value) -> bool:
    if not _computes(instr, SHIFTS[SRL]):
        return False
    first, *amount = flattened(instr.operands)
    return first is inserted and [getattr(part, "bits", None) for part in amount] == [28]


def _mask(compare: Apply, literals: Sequence[Literal], mask: Literal | None) -> int:
    """The mask of the codes whose number passes `compare`.

    That is a compare-and-branch, or a comparison whose result `mask` tests.
    """
    accepted = 0xF0
    for code in range(4):
        test: Term = compare.instruction(code, *(literal.bits for literal in literals))
        accepted |= evaluate(BR_CCMASK(test, const(mask.bits, i8)) if mask else test) << 3 - code
    return accepted


def _read_directly(instrs: list[MachineInstr], start: int) -> None:
    (state,), numbers = instrs[start].operands, list[Value]()
    for i, instr in enumerate(instrs[start + 1 :], start + 1):
        if _is_shift_of(instr, instrs[start].results[0]):
            numbers += instr.results
        elif isinstance(instr, Apply) and instr.instruction.flags:
            literals = [x for x in instr.operands[1:] if isinstance(x, Literal)]
            if instr.operands[0] in numbers and len(literals) + 1 == len(instr.operands):
                _replace(instrs, i, instr, literals, state)
            return
        elif not isinstance(instr, Apply | Copy):
            return


def _replace(
    instrs: list[MachineInstr], at: int, compare: Apply, literals: list[Literal], state: Value
) -> None:
    """Replace the comparison by a test of `state`.

    It stays if the new mask would accept every code or none, which LLVM does not allow.
    """
    kind = MASK.kinds[0]
    assert isinstance(kind, Immediate)
    if compare.instruction.banks == (BRANCH,):
        if 0xF0 < (bits := _mask(compare, literals, None)) < 0xFF:
            instrs[at] = replace(
                compare, instruction=BRANCH_ON_CODE, operands=(state, Literal(bits, kind))
            )
    elif compare.instruction.banks == (CC,):
        changed: dict[MachineInstr, tuple[Value, ...]] = {}
        for user in (x for x in instrs[at:] if compare.results[0] in x.operands):
            mask = user.operands[1] if len(user.operands) > 1 else None
            if not (isinstance(mask, Literal) and mask.kind in (*MASK.kinds, *INVERTED.kinds)):
                return
            if not 0xF0 < (bits := _mask(compare, literals, mask)) < 0xFF:
                return
            changed[user] = (state, Literal(bits, mask.kind), *user.operands[2:])
        for user, operands in changed.items():
            user.operands = operands
        del instrs[at]


def read_codes_directly(code: MachineFunction) -> None:
    for block in code.blocks:
        for instr in [x for x in block.instrs if _computes(x, IPM)]:
            _read_directly(block.instrs, block.instrs.index(instr))
