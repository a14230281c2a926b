"""Strict float operations. No rule may touch one, so it gets the instruction that means just it."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from ..errors import Unsupported
from ..ir import function as ir
from ..ir.operation import Operator
from .code import Apply, Pseudo, Register, expanded
from .instruction import Bank, Instruction

if TYPE_CHECKING:
    from .lowering import Lowering
    from .target import Target

_QUIET = "nofpexcept "


@cache
def _instruction_for(target: Target, op: Operator) -> tuple[Instruction, list[int], list[Bank]]:
    """With the operand of `op` that each of its own takes, and the bank that it takes it in."""
    for each in target.instructions:
        banks = [k for o in each.operands for k in o.kinds[:1] if isinstance(k, Bank)]
        if not target.has(each.needs) or len(banks) != len(op.operands):
            continue
        for index, pattern in each.patterns:
            if pattern.op is op and not index and set(pattern.args) == set(each.parameters):
                order = [pattern.args.index(parameter) for parameter in each.parameters]
                return replace(each, prefix=each.prefix.replace(_QUIET, "")), order, banks
    raise Unsupported(f"the strict float operation {op}")


def compute(code: Lowering, call: ir.Strict) -> None:
    instruction, order, banks = _instruction_for(code.target, call.operator)
    values = [code.value(call.arguments[i][0]) for i in order]
    operands, results = tuple(map(code.plan.need, values, banks)), map(Register, instruction.banks)
    line = Pseudo(  # Nothing is moved across such a line, and no flag is taken to survive it.
        tuple(results),
        operands,
        opcode=instruction.opcode,
        syntax=", ".join(f"{{{i}}}" for i in range(len(operands))),
        detail=call,
        expand=lambda line: expanded(Apply(line.results, line.operands, instruction=instruction)),
    )
    code.plan.line(line)
    assert isinstance(result := line.results[0], Register)
    code.bind(call.results[0], code.plan.given(result, call.operator.type))
