"""What the generic rules are told of SystemZ."""

from egraph_backend.ir import core, floats, integers, vectors
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.types import Type, f16, f32, f64, i32, i64, i128
from egraph_backend.rewrite import Legality
from egraph_backend.rewrite.legality import native_table

from .features import Z14, Z14_VECTORS, Z15_VECTORS
from .nodes.vectors import FLOAT_VECTORS, INTEGER_VECTORS, v2f64, v2i64, v4f32, v4i32

_WORDS = (i32, i64)
_DIVISIONS = (integers.SDIV, integers.UDIV, integers.SREM, integers.UREM)
_BITS = (integers.ABS, integers.BSWAP, integers.ROTL, core.CTLZ, core.CTPOP)
_CARRIES = (integers.UADDO, integers.USUBO, integers.UADDO_CARRY, integers.USUBO_CARRY)
_SIGNS = (floats.FNEG, floats.FABS)
_FLOATS = (
    *(floats.FADD, floats.FSUB, floats.FMUL, floats.FDIV, floats.FSQRT, floats.FMA, *_SIGNS),
    *(floats.FFLOOR, floats.FCEIL, floats.FTRUNC, floats.FROUND, floats.FROUNDEVEN),
    *(floats.FMULADD, floats.FSETCC, floats.IS_FPCLASS),
)
_EXTREMES = (floats.FMINNUM, floats.FMAXNUM, floats.FMINIMUM, floats.FMAXIMUM)
_CONVERSIONS = (floats.FP_TO_SINT, floats.FP_TO_UINT, floats.SINT_TO_FP, floats.UINT_TO_FP)
_IN_LANES = (
    *(core.ADD, core.SUB, core.AND, core.OR, core.XOR, core.SETCC, integers.CTTZ, *_BITS),
    *(integers.SHL, integers.SRL, integers.SRA, core.TRUNCATE, core.SIGN_EXTEND, core.ZERO_EXTEND),
    *(integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX),
)
_OF_LANES = (vectors.VECTOR_SHUFFLE, vectors.EXTRACT_VECTOR_ELT, vectors.INSERT_VECTOR_ELT)

_NATIVE: tuple[tuple[tuple[Operation, ...], tuple[Type, ...], str | None], ...] = (
    # Operations, the types at which the target implements them, and the feature that it needs.
    ((*_BITS, *_CARRIES, integers.SADDO, integers.SSUBO), _WORDS, None),
    ((*_DIVISIONS, *_CONVERSIONS), (*_WORDS, i128), None),
    ((floats.FP_TO_SINT_SAT, floats.FP_TO_UINT_SAT), _WORDS, None),
    ((integers.MULHU,), (i64,), None),
    ((integers.MULHS,), (i64,), Z14),
    ((*_SIGNS, floats.FCOPYSIGN), (f16, f32, f64), None),
    (_FLOATS, (f32, f64, v2f64), None),
    (_FLOATS, (v4f32,), Z14_VECTORS),
    (_EXTREMES, (f32, f64, *FLOAT_VECTORS), Z14_VECTORS),
    (_CONVERSIONS, (v2i64,), None),
    (_CONVERSIONS, (v4i32,), Z15_VECTORS),
    (_IN_LANES, INTEGER_VECTORS, None),
    ((core.MUL, integers.MULHU, integers.MULHS), INTEGER_VECTORS[:3], None),
    ((*_OF_LANES, core.SELECT), (*INTEGER_VECTORS, *FLOAT_VECTORS), None),
)


def legality(features: frozenset[str]) -> Legality:
    native = native_table(row[:2] for row in _NATIVE if row[2] is None or row[2] in features)
    return Legality((32, 64), (32, 64), frozenset((*INTEGER_VECTORS, *FLOAT_VECTORS)), native)
