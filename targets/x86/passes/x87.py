"""Operations on `long double` become statements, before any analysis or rule meets them."""

import re

from egraph_backend.errors import Unsupported
from egraph_backend.ir import core, floats
from egraph_backend.ir import function as ir
from egraph_backend.ir.builder import Builder, rebuilt
from egraph_backend.ir.floats import FABS, FADD, FDIV, FMUL, FNEG, FSQRT, FSUB
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term, leaf, postorder
from egraph_backend.ir.types import Type, f16, f32, f64, f80, i1, i64, i128, integer
from egraph_backend.passes import Pass
from egraph_backend.passes.library import call_library

_BITS = integer(80)
_DIRECT = (FADD, FSUB, FMUL, FDIV, FNEG, FABS, FSQRT)
_LIBRARY = {
    **{op: f"{op.name[1:]}l" for op in (floats.FFLOOR, floats.FCEIL, floats.FTRUNC, floats.FROUND)},
    floats.FROUNDEVEN: "nearbyintl",
    floats.FMA: "fmal",
    floats.FMINNUM: "fminl",
    floats.FMAXNUM: "fmaxl",
    floats.FCOPYSIGN: "copysignl",
    floats.FLDEXP: "ldexpl",
}


def _on_unit(builder: Builder, name: str, t: Type, *operands: Term) -> Term:
    return builder.call(f"@llvm.x87.{name}", [builder.define(a) for a in operands], [t])[0]


def _class_of(bits: Term) -> Term:
    """A double of the same class (zero, denormal, NaN, ...) as the long double with these bits."""
    exponent, digits = bits.field(64, 15), bits.trunc(64)
    is_set = (digits << 1).ne(0).zext(i64)
    special = 0x7FF << 52 | digits >> 11 & 1 << 51 | is_set
    size = core.SELECT(exponent.eq(-1), special, core.SELECT(exponent.eq(0), is_set, 1 << 52))
    return (bits.field(79, 1).zext(i64) << 63 | size).bitcast(f64)


def _converted(builder: Builder, term: Term) -> Term | None:
    operation, a, t = term.op.operation, term.args[0], term.type
    is_signed = operation in (floats.SINT_TO_FP, floats.FP_TO_SINT)
    if operation is floats.FP_EXTEND:
        return _on_unit(builder, "from", t, floats.FP_EXTEND(a, f32) if a.type is f16 else a)
    if operation is floats.FP_ROUND and t is not f16:
        return _on_unit(builder, f"to_{t}", t, a)
    if operation in (floats.SINT_TO_FP, floats.UINT_TO_FP) and a.width <= 128:
        extend = a.sext if is_signed else a.zext
        if a.width > 64:
            routine = "__floattixf" if is_signed else "__floatuntixf"
            return call_library(builder, routine, [extend(i128)], [t])[0]
        name = "from" if is_signed or a.width < 64 else "from_unsigned"
        return _on_unit(builder, name, t, extend(i64))
    if operation in (floats.FP_TO_SINT, floats.FP_TO_UINT) and t.width <= 128:
        if t.width > 64:
            routine = "__fixxfti" if is_signed else "__fixunsxfti"
            return call_library(builder, routine, [a], [i128])[0].trunc(t)
        name = "to_i64" if is_signed or t.width < 64 else "to_unsigned"
        return _on_unit(builder, name, i64, a).trunc(t)
    if operation is core.BITCAST and {a.type, t} == {f80, _BITS}:
        return _on_unit(builder, "from_bits" if t is f80 else "to_bits", t, a)
    return None


def _write(term: Term, builder: Builder) -> list[Term]:
    operation, operands = term.op.operation, term.args
    if operation in _DIRECT:
        return [_on_unit(builder, operation.name, f80, *operands)]
    if operation in _LIBRARY:
        return call_library(builder, _LIBRARY[operation], operands, [f80])
    if operation is floats.FMULADD:
        product = _on_unit(builder, "fmul", f80, *operands[:2])
        return [_on_unit(builder, "fadd", f80, product, operands[2])]
    if operation is floats.FSETCC:
        return [_on_unit(builder, term.op.attrs[0], i1, *operands)]
    if operation is floats.IS_FPCLASS:
        twin = _class_of(_on_unit(builder, "to_bits", _BITS, *operands))
        return [builder.define(operation(twin, *term.op.attrs))]
    if (result := _converted(builder, term)) is None:
        raise Unsupported(f"{term.op.label} on `x86_fp80`", builder.position)
    return [builder.define(result)]


def _computes(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Call) and re.search(r"constrained.*\.f80", statement.name):
        raise Unsupported("a strict operation on `x86_fp80`", statement.position)
    if not isinstance(statement, ir.Define) or not (term := statement.term).args:
        return False
    return f80 in (term.type, *term.op.operands) and term.op.operation not in (LOAD, core.SELECT)


def _expand(function: ir.Function) -> ir.Function:
    """Each added call changes memory, so the accesses after it get new memory states."""
    earlier: set[Term] = set()

    def restated(root: Term) -> Term:
        new: dict[Term, Term] = {}
        for term in postorder([root], stop=earlier):
            if term.args:
                args = (
                    leaf(a.data, a.type) if a.type.is_memory else new.get(a, a) for a in term.args
                )
                new[term] = Term(term.op, tuple(args))
        earlier.update(new.values())
        return new.get(root, root)

    def expand(builder: Builder, statement: ir.Statement) -> list[Term] | None:
        if isinstance(statement, ir.Effect):
            return [builder.effect(restated(statement.term), statement.metadata)]
        if not isinstance(statement, ir.Define):
            return None
        term = restated(statement.term)
        made = (
            _write(term, builder)
            if _computes(statement)
            else [builder.define(term, *statement.flags)]
        )
        earlier.update(made)
        return made

    return rebuilt(function, expand) if sum(map(_computes, function.statements)) else function


X87_OPERATIONS = Pass("x87", _expand)
