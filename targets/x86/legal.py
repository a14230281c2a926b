"""What the generic rules are told of x86."""

from egraph_backend.ir import core, floats, integers, vectors
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.types import Type, f32, f64, f80, i32, i64, i128
from egraph_backend.rewrite import Legality
from egraph_backend.rewrite.legality import native_table

from .nodes.vectors import FLOAT_VECTORS, INTEGER_VECTORS, VECTORS

_WORDS = (i32, i64)
_DIVISIONS = (integers.SDIV, integers.UDIV, integers.SREM, integers.UREM)
_CONVERSIONS = (floats.FP_TO_SINT, floats.FP_TO_UINT, floats.SINT_TO_FP, floats.UINT_TO_FP)
_BITS = (core.CTLZ, integers.CTTZ, core.CTPOP, integers.BSWAP, integers.ROTL, integers.ROTR)
_OVERFLOWS = (integers.UADDO, integers.SADDO, integers.SSUBO, integers.SMULO, integers.UMULO)
_FLOATS = (
    *(floats.FADD, floats.FSUB, floats.FMUL, floats.FDIV, floats.FSQRT, floats.FMA, floats.FMULADD),
    *(floats.FFLOOR, floats.FCEIL, floats.FTRUNC, floats.FROUNDEVEN, floats.FSETCC),
    *(floats.FMINNUM, floats.FMAXNUM),
)
_IN_LANES = (
    *(core.ADD, core.SUB, core.MUL, core.AND, core.OR, core.XOR, core.SETCC),
    *(integers.SHL, integers.SRL, integers.SRA, core.TRUNCATE, core.SIGN_EXTEND, core.ZERO_EXTEND),
)
_EXTREMES = (integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX, integers.ABS)
_SATURATING = (integers.SADDSAT, integers.SSUBSAT, integers.UADDSAT, integers.USUBSAT)


def _with_lanes(*widths: int) -> tuple[Type, ...]:
    return tuple(t for t in INTEGER_VECTORS if t.width in widths)


_NATIVE: tuple[tuple[tuple[Operation, ...], tuple[Type, ...]], ...] = (
    ((*_BITS, *_OVERFLOWS, integers.ABS), _WORDS),
    ((*_DIVISIONS, *_CONVERSIONS), (*_WORDS, i128)),
    ((integers.MULHU, integers.MULHS), (i64, *_with_lanes(8, 16, 32))),
    (_FLOATS, (f32, f64, *FLOAT_VECTORS)),
    ((core.SELECT,), (f32, f64, f80, *VECTORS)),
    ((vectors.VECTOR_SHUFFLE,), VECTORS),
    ((*_IN_LANES, core.CTPOP, core.BITREVERSE, integers.BSWAP), INTEGER_VECTORS),
    (_EXTREMES, _with_lanes(8, 16, 32)),
    (_SATURATING, _with_lanes(8, 16)),
    ((floats.SINT_TO_FP, floats.FP_TO_SINT), (i32.with_lanes(2), *_with_lanes(32))),
    ((floats.FP_EXTEND,), (f32.with_lanes(2), f32.with_lanes(4))),
    ((floats.FP_ROUND,), (f64.with_lanes(2), f64.with_lanes(4))),
)


LEGAL = Legality((32, 64), (32, 64), frozenset(VECTORS), native_table(_NATIVE))
