"""Operations on `fp128`, the `long double` of SystemZ and RISC-V.

Such a value is held, loaded, chosen and passed exactly as an i128 is, so it is one: only these
operations read its bits as a float. No rule on other floats can then meet a type that it was not
written for.
"""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

from ..errors import Unsupported
from . import floats
from .operation import Operation, Signature, operation
from .term import Term
from .types import Type, f16, f32, f64, f128, i1, i32, i64, i128

Quad = Annotated[Term, i128]


def as_float(a: Term) -> Term:
    return a.bitcast(f128)


def _arithmetic(plain: Operation) -> Operation:
    return Operation(
        f"quad_{plain.name}",
        plain.arity,
        meaning=lambda *operands: floats.bits_of(plain(*map(as_float, operands))),
        result=lambda *_: i128,
        operand_types=(i128,) * (plain.arity or 0),
        commutative=plain.commutative,
    )


def _to_quad(plain: Operation, *types: Type) -> Operation:
    @operation(name=f"quad_{plain.name}", signatures=lambda _: [((t,), ()) for t in types])
    def convert(a: Term) -> Term:
        return floats.bits_of(plain(a, f128))

    return convert


def _from_quad(plain: Operation, *types: Type) -> Operation:
    @operation(name=f"quad_{plain.name}", signatures=lambda _: [((i128,), (t,)) for t in types])
    def convert(a: Quad, to: Type) -> Term:
        return plain(as_float(a), to)

    return convert


QUAD_ADD, QUAD_SUB = _arithmetic(floats.FADD), _arithmetic(floats.FSUB)
QUAD_MUL, QUAD_DIV = _arithmetic(floats.FMUL), _arithmetic(floats.FDIV)
QUAD_FMA, QUAD_FMULADD = _arithmetic(floats.FMA), _arithmetic(floats.FMULADD)
QUAD_SQRT = _arithmetic(floats.FSQRT)
QUAD_EXTEND = _to_quad(floats.FP_EXTEND, f32, f64)
QUAD_ROUND = _from_quad(floats.FP_ROUND, f16, f32, f64)
SINT_TO_QUAD = _to_quad(floats.SINT_TO_FP, i32, i64, i128)
UINT_TO_QUAD = _to_quad(floats.UINT_TO_FP, i32, i64, i128)
QUAD_TO_SINT = _from_quad(floats.FP_TO_SINT, i32, i64, i128)
QUAD_TO_UINT = _from_quad(floats.FP_TO_UINT, i32, i64, i128)


def _comparisons(_: Type) -> Iterator[Signature]:
    return (((i128, i128), (condition,)) for condition in floats.FLOAT_CONDITIONS)


@operation(signatures=_comparisons, result=lambda *_: i1)
def QUAD_SETCC(a: Quad, b: Quad, condition: str) -> Term:
    return floats.FSETCC(as_float(a), as_float(b), condition)


def word_for(t: Type) -> Type:
    """The integer type at which a conversion from or to this one is made."""
    if t.width > i128.width:
        raise Unsupported(f"a conversion between a float and {t}")
    return next(word for word in (i32, i64, i128) if word.width >= t.width)


_SIZE = i128.sign_bit - 1
ON_QUADS: dict[Operation, Callable[..., Any]] = {
    floats.FADD: QUAD_ADD,
    floats.FSUB: QUAD_SUB,
    floats.FMUL: QUAD_MUL,
    floats.FDIV: QUAD_DIV,
    floats.FMA: QUAD_FMA,
    floats.FMULADD: QUAD_FMULADD,
    floats.FSQRT: QUAD_SQRT,
    floats.FSETCC: QUAD_SETCC,
    floats.FNEG: lambda a: a ^ i128.sign_bit,
    floats.FABS: lambda a: a & _SIZE,
    floats.FCOPYSIGN: lambda a, sign: a & _SIZE | sign & i128.sign_bit,
    floats.IS_FPCLASS: lambda a, mask: (floats.class_of_bits(a, f128) & mask).ne(0),
    floats.FP_EXTEND: lambda a, _: QUAD_EXTEND(floats.FP_EXTEND(a, f32) if a.type is f16 else a),
    floats.FP_ROUND: QUAD_ROUND,
    floats.SINT_TO_FP: lambda a, _: SINT_TO_QUAD(a.sext(word_for(a.type))),
    floats.UINT_TO_FP: lambda a, _: UINT_TO_QUAD(a.zext(word_for(a.type))),
    floats.FP_TO_SINT: lambda a, to: QUAD_TO_SINT(a, word_for(to)).trunc(to),
    floats.FP_TO_UINT: lambda a, to: QUAD_TO_UINT(a, word_for(to)).trunc(to),
}
_GIVES_FLOAT = (floats.FP_EXTEND, floats.SINT_TO_FP, floats.UINT_TO_FP)


def applied(plain: Operation, *arguments: Any) -> Term:
    """Apply a float operation, or its fp128 counterpart if an operand is an i128 that holds a
    float."""
    t = arguments[1] if plain in _GIVES_FLOAT else arguments[0].type
    result: Term = (ON_QUADS.get(plain, plain) if t is i128 else plain)(*arguments)
    return result
