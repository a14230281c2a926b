"""Constrained intrinsics become `Strict` statements on scalars, or the plain intrinsics.

`library_calls` then turns the latter into calls, since the C library heeds the rounding mode.
"""

from dataclasses import replace
from functools import partial

from ..frontend.llvm.expressions import CONVERSIONS
from ..frontend.llvm.intrinsics import base_name
from ..ir import floats, quads
from ..ir import function as ir
from ..ir.builder import Builder
from ..ir.core import BUILD_VECTOR
from ..ir.operation import Operation
from ..ir.term import Term, leaf, postorder
from ..ir.types import Type, f16, f32, i128
from . import Writer, expanding

_PREFIX = "experimental.constrained."
_OPERATIONS: dict[str, Operation] = {
    **{op.name: op for op in (floats.FADD, floats.FSUB, floats.FMUL, floats.FDIV, floats.FMA)},
    **CONVERSIONS,
    "fmuladd": floats.FMULADD,
    "sqrt": floats.FSQRT,
    "fcmp": floats.FSETCC,
    "fcmps": floats.FSETCC,
}
_PINNED = {*_OPERATIONS.values(), *(x for x in vars(quads).values() if isinstance(x, Operation))}


def _scalar(operation: Operation, operands: list[Term], t: Type, condition: str) -> Term:
    """In operations that hardware has: halves are computed as floats, and bytes as words."""
    if operands[0].type is f16 and operation not in (floats.FP_EXTEND, floats.FMA):
        operands = [floats.FP_EXTEND(a, f32) for a in operands]
    if operation is floats.FMULADD and t is not i128:
        operation = floats.FMA
    if operation is floats.FSETCC:
        return quads.applied(operation, *operands, condition)
    if operation in (floats.FP_TO_SINT, floats.FP_TO_UINT):
        return quads.applied(operation, operands[0], quads.word_for(t)).trunc(t)
    if operation in (floats.SINT_TO_FP, floats.UINT_TO_FP):
        extend = Term.sext if operation is floats.SINT_TO_FP else Term.zext
        word = extend(operands[0], quads.word_for(operands[0].type))
        if t is f16:  # What a float cannot hold exactly is too large for a half anyway.
            return floats.FP_ROUND(operation(word, f32), t)
        return quads.applied(operation, word, t)
    if operation in (floats.FP_EXTEND, floats.FP_ROUND):
        return quads.applied(operation, operands[0], t)
    value = quads.applied(operation, *operands)
    return value if value.type is t else floats.FP_ROUND(value, t)


def _pinned(builder: Builder, call: ir.Call, root: Term, operands: list[Term]) -> Term:
    """Each float operation between the operands and the root becomes a statement."""
    new = {a: a for a in operands}
    for term in postorder([root], stop=set(operands)):
        args = tuple(new[a] for a in term.args)
        if term.op.operation in _PINNED:
            new[term] = leaf(ir.Named("%strict"), term.type)
            own = replace(call, arguments=[(a,) for a in args], results=(new[term],), tail=None)
            builder.add(ir.Strict(**vars(own), operator=term.op, signals="fcmps" in call.name))
        else:
            new[term] = Term(term.op, args) if args else term
    return new[root]


def _operate(call: ir.Call, operation: Operation, builder: Builder) -> list[Term]:
    operands, t = [a for each in call.arguments for a in each], call.results[0].type
    condition, made = min(call.signature.parameters[len(operands)].attributes), []
    for i in range(t.lanes or 1):
        own = [builder.define(a.lane(i)) if t.lanes else a for a in operands]
        made.append(_pinned(builder, call, _scalar(operation, own, t.element, condition), own))
    return [builder.define(BUILD_VECTOR(*made) if t.lanes else made[0])]


def _unconstrained(call: ir.Call, name: str, builder: Builder) -> list[Term]:
    count = sum(map(bool, call.arguments))
    callee = leaf(ir.Symbol("frem" if name == "frem" else f"@llvm.{name}"), call.callee.type)
    signature = replace(call.signature, parameters=call.signature.parameters[:count])
    builder.add(replace(call, callee=callee, signature=signature, arguments=call.arguments[:count]))
    return list(call.results)


def _plan(_: ir.Function, call: ir.Statement) -> Writer | None:
    if not isinstance(call, ir.Call) or not call.name.startswith(f"@llvm.{_PREFIX}"):
        return None
    name = base_name(call.name).removeprefix(_PREFIX)
    if name in _OPERATIONS:
        return partial(_operate, call, _OPERATIONS[name])
    return partial(_unconstrained, call, name)


STRICT_FLOATS = expanding("strict-floats", _plan)
