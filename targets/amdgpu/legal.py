"""What the generic rules are told of GCN."""

from egraph_backend.ir import core, floats, integers, memory
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.types import Type, f16, f32, f64, i16, i32, i64
from egraph_backend.rewrite import Legality

from .types import CONSTANT, FLAT, GLOBAL, PACKED, v2f16, v2i16

_EXTREMES = (integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX, integers.ABS)
_SATURATING = (integers.UADDSAT, integers.USUBSAT, integers.SADDSAT, integers.SSUBSAT)
_CARRIES = (
    *(integers.UADDO, integers.USUBO, integers.ADDCARRY, integers.SUBCARRY),
    *(integers.UADDO_CARRY, integers.USUBO_CARRY),
)
_ON_WORDS = (
    *(integers.MULHU, integers.MULHS, integers.FSHR, integers.BSWAP, core.BITREVERSE),
    *(core.CTPOP, core.CTLZ, integers.CTTZ, integers.SADDO, integers.SSUBO),
    *(floats.FP_TO_SINT_SAT, floats.FP_TO_UINT_SAT),
)
_ON_FLOATS = (
    *(floats.FDIV, floats.FSQRT, floats.FLDEXP, floats.FSETCC, floats.IS_FPCLASS),
    *(floats.FFLOOR, floats.FCEIL, floats.FTRUNC, floats.FROUNDEVEN),
    *(floats.FMINIMUM, floats.FMAXIMUM),
)
_PACKING = (floats.FADD, floats.FMUL, floats.FMA, floats.FMULADD, floats.FMINNUM, floats.FMAXNUM)

_NATIVE: dict[Operation, tuple[Type, ...]] = {
    **dict.fromkeys((core.ADD, core.SUB, core.MUL), (v2i16,)),
    **dict.fromkeys((integers.SHL, integers.SRL, integers.SRA), (i64, v2i16)),
    **dict.fromkeys((*_EXTREMES, *_SATURATING), (i16, i32, v2i16)),
    **dict.fromkeys((*_CARRIES, *_ON_WORDS), (i32,)),
    **dict.fromkeys((core.SETCC, memory.LOAD, memory.STORE), (i64,)),
    **dict.fromkeys(_ON_FLOATS, (f16, f32, f64)),
    **dict.fromkeys(_PACKING, (f16, f32, f64, v2f16)),
    **dict.fromkeys((core.AND, core.OR, core.XOR), (v2i16,)),
    floats.FSUB: (f16, f32),
    core.SELECT: PACKED,
}

_WORDS = [i32.with_lanes(count) for count in (2, 3, 4)]

LEGAL = Legality(
    integers=(32,),
    floats=(16, 32, 64),
    vectors=frozenset(PACKED),
    native=_NATIVE,
    # The scalar unit cannot load three words.
    whole_accesses={FLAT.space: _WORDS, GLOBAL.space: _WORDS, CONSTANT.space: _WORDS[::2]},
)
