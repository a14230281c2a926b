"""Strict float operations.

No rule may rewrite one, so each gets the instruction that has exactly its meaning.
"""

from dataclasses import replace
from functools import cache

from ..errors import Unsupported
from ..ir import function as ir
from ..ir.operation import Operator
from ..machine.builder import PlanBuilder
from ..machine.code import Apply, Pseudo, Register, expanded
from ..machine.cpu import Cpu
from ..machine.instruction import Bank, Instruction

_QUIET = "nofpexcept "


@cache
def _instruction_for(target: Cpu, op: Operator) -> tuple[Instruction, list[int], list[Bank]]:
    """The instruction whose meaning is exactly `op`.

    Also returns, for each of its operands, the index of the operand of `op` and the bank.
    """
    for each in target.instructions:
        banks = [k for o in each.operands for k in o.kinds[:1] if isinstance(k, Bank)]
        if not target.has(each.needs) or len(banks) != len(op.operands):
            continue
        for index, pattern in each.patterns:
            if pattern.op is op and not index and set(pattern.args) == set(each.parameters):
                order = [pattern.args.index(parameter) for parameter in each.parameters]
                return replace(each, prefix=each.prefix.replace(_QUIET, "")), order, banks
    raise Unsupported(f"the strict float operation {op}")


def compute(builder: PlanBuilder, call: ir.Strict) -> None:
    instruction, order, banks = _instruction_for(builder.target, call.operator)
    values = [builder.value(call.arguments[i][0]) for i in order]
    operands, results = (
        tuple(map(builder.plan.need, values, banks)),
        map(Register, instruction.banks),
    )
    instr = Pseudo(  # Nothing is moved across a `Pseudo`, and no flag is assumed to survive one.
        tuple(results),
        operands,
        opcode=instruction.opcode,
        syntax=", ".join(f"{{{i}}}" for i in range(len(operands))),
        detail=call,
        expand=lambda instr: expanded(
            Apply(instr.results, instr.operands, instruction=instruction)
        ),
    )
    builder.plan.add(instr)
    assert isinstance(result := instr.results[0], Register)
    builder.bind(call.results[0], builder.plan.given(result, call.operator.type))
