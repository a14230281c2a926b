"""What the generic rules are told of RISC-V."""

from egraph_backend.ir import core, floats, integers
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.types import Type, f32, f64, i32, i64, i128
from egraph_backend.rewrite import Legality

from .features import ZBB

_DIVISIONS = (integers.SDIV, integers.UDIV, integers.SREM, integers.UREM)
_CONVERSIONS = (floats.FP_TO_SINT, floats.FP_TO_UINT, floats.SINT_TO_FP, floats.UINT_TO_FP)
_FLOATS = (
    *(floats.FADD, floats.FSUB, floats.FMUL, floats.FDIV, floats.FSQRT, floats.FMA, floats.FSETCC),
    *(floats.FNEG, floats.FABS, floats.FCOPYSIGN, floats.FMINNUM, floats.FMAXNUM),
    *(floats.FFLOOR, floats.FCEIL, floats.FTRUNC, floats.FROUND, floats.FROUNDEVEN),
    core.SELECT,
)
_BITS = (
    *(core.CTLZ, integers.CTTZ, core.CTPOP, integers.BSWAP, integers.ROTL, integers.ROTR),
    *(integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX),
)


def legality(features: frozenset[str]) -> Legality:
    native: dict[Operation, tuple[Type, ...]] = {
        **dict.fromkeys((*_DIVISIONS, *_CONVERSIONS), (i32, i64, i128)),
        **dict.fromkeys((floats.FP_TO_SINT_SAT, floats.FP_TO_UINT_SAT), (i32, i64)),
        **dict.fromkeys((integers.MULHU, integers.MULHS), (i64,)),
        **dict.fromkeys(_FLOATS, (f32, f64)),
        **dict.fromkeys(_BITS if ZBB in features else (), (i32, i64)),
    }
    return Legality((32, 64), (32, 64), native=native, has_flags=False)
