"""AMDGPU's IR: its address spaces, and the intrinsics that only compute a value."""

import math
from collections.abc import Callable
from functools import partial

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.dialect import Dialect, Intrinsic
from egraph_backend.ir import floats
from egraph_backend.ir.core import BUILD_PAIR, SELECT
from egraph_backend.ir.function import Slot, Symbol
from egraph_backend.ir.integers import FSHR, SADDSAT, UADDSAT
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term, leaf
from egraph_backend.ir.types import Type, f16, f32, i32, i64

from ..amd import nodes as amd
from ..amd.permissions import in_each_lane
from ..amd.vocabulary import VOCABULARY
from .dumps import DUMPS
from .nodes import division, integers, powers
from .nodes import floats as float_nodes
from .types import CONSTANT, FLAT, GLOBAL, LOCAL, PRIVATE

_APERTURES = {LOCAL.space: "$src_shared_base", PRIVATE.space: "$src_private_base"}
_WIDE = (FLAT.space, GLOBAL.space, CONSTANT.space)


def _aperture(space: int) -> Term:
    """The high word of the flat addresses that reach this space."""
    return leaf(Symbol(_APERTURES[space]), i64).hi


def is_private(pointer: Term) -> Term:
    return pointer.hi.eq(_aperture(PRIVATE.space))


def _cast_address(pointer: Term, source: int, space: int) -> Term:
    """In LDS and on the stack, 0 is an address, and -1 stands for the flat null."""
    if source in _WIDE and space in _WIDE:
        return pointer
    if source == FLAT.space and space in _APERTURES:
        return SELECT(pointer.ne(0), pointer.lo, -1)
    if source in _APERTURES and space == FLAT.space:
        flat = BUILD_PAIR(pointer, _aperture(source))
        return flat if isinstance(pointer.data, Slot | Symbol) else SELECT(pointer.ne(-1), flat, 0)
    raise Unsupported(f"addrspacecast from address space {source} to {space}")


def _node(node: Callable[..., Term]) -> Intrinsic:
    return lambda _, *operands: node(*operands)


def _field(node: Operation) -> Intrinsic:
    def field(t: Type, *operands: Term) -> Term:
        if t is not i32:
            raise Unsupported(f"a bit field intrinsic at type {t}")
        return node(*operands)

    return field


def _product(low: Operation, high: Operation) -> Intrinsic:
    return lambda t, a, b: low(a, b) if t is i32 else BUILD_PAIR(low(a, b), high(a, b))


def _scale(_: object, above: Term, below: Term, is_above: Term) -> tuple[Term, Term]:
    operands = (above if is_above.value else below, below, above)
    return division.DIV_SCALE(*operands), division.DIV_SCALE_FLAG(*operands)


def _exponent(a: Term, t: Type) -> Term:
    return float_nodes.FREXP_EXP(floats.FP_EXTEND(a, f32) if a.type is f16 else a).sext(t.element)


def _parts(types: tuple[Type, Type], a: Term) -> tuple[Term, Term]:
    exponent = in_each_lane(lambda x: _exponent(x, types[1]), a)
    return in_each_lane(float_nodes.FREXP_MANT, a), exponent


def _dot(width: int, first: bool, second: bool, a: Term, b: Term, c: Term, clamps: Term) -> Term:
    node = integers.DOTS[width, first, second]
    if not clamps.value:
        return node(a, b, c)
    return (SADDSAT if first or second else UADDSAT)(node(a, b, 0), c)


def _transcendental(name: str, node: Callable[..., Term]) -> Intrinsic:
    def each_lane(t: Type, *operands: Term) -> Term:
        if t.element not in (f16, f32):
            raise Unsupported(f"llvm.{name} at type {t}")
        return in_each_lane(node, *operands)

    return each_lane


def _at_f32(node: Callable[..., Term], *operands: Term) -> Term:
    """Halves are extended, and their result is rounded."""
    if operands[0].type is f32:
        return node(*operands)
    return floats.FP_ROUND(node(*(floats.FP_EXTEND(a, f32) for a in operands)), f16)


def _power(a: Term, b: Term) -> Term:
    """No half is denormal as a float, so flushing loses nothing for halves."""
    return _at_f32(powers.FPOW if a.type is f32 else powers.FPOW_FTZ, a, b)


def _of_radians(wave: Operation, a: Term) -> Term:
    return wave(floats.FMUL(a, floats.fconst(1 / math.tau, f32)))


_TRANSCENDENTALS: dict[str, Callable[..., Term]] = {
    **{node.name[1:]: node for node in (*powers.FEXP.values(), *powers.FLOG.values())},
    **{name: partial(_at_f32, partial(_of_radians, x)) for name, (x, _) in powers.WAVES.items()},
    **{f"amdgcn.{name}": partial(_at_f32, x) for name, (_, x) in powers.WAVES.items()},
    "pow": _power,
}


def _to_integer(rounding: Operation) -> Intrinsic:
    return lambda t, a: floats.FP_TO_SINT(rounding(a), t)


def _skipping_any_nan(node: Operation) -> Intrinsic:
    def extreme(a: Term, b: Term) -> Term:
        return node(*map(float_nodes.FCANONICALIZE, (a, b)))

    return lambda _, a, b: in_each_lane(extreme, a, b)


def _whole_and_fraction(types: tuple[Type, Type], a: Term) -> tuple[Term, Term]:
    def fraction(x: Term) -> Term:
        is_infinite = floats.FSETCC(floats.FABS(x), floats.fconst(math.inf, x.type), "oeq")
        return floats.FCOPYSIGN(SELECT(is_infinite, 0, floats.FSUB(x, floats.FTRUNC(x))), x)

    return in_each_lane(fraction, a), floats.FTRUNC(a)


def _integer_power(t: Type, a: Term, n: Term) -> Term:
    if n.value is None:
        raise Unsupported("llvm.powi with a variable exponent")
    count, one = n.type.signed(n.value), floats.fconst(1.0, t)
    result = a if count else one
    for digit in f"{abs(count):b}"[1:]:
        result = floats.FMUL(result, result)
        result = floats.FMUL(result, a) if digit == "1" else result
    return floats.FDIV(one, result) if count < 0 else result


_NODES: dict[str, Callable[..., Term]] = {
    "mulhi.u24": amd.MULHI_U24,
    "mulhi": amd.MULHI_I24,
    "perm": integers.PERM,
    "sffbh": integers.FFBH_I32,
    "sad.u8": integers.SAD_U8,
    "lerp": integers.LERP_U8,
    "cvt.pk": integers.CVT_PK_I16_I32,
    "cvt.pk.u16": integers.CVT_PK_U16_U32,
    "cvt.pk.u8": float_nodes.CVT_PK_U8_F32,
    "cvt.pkrtz": float_nodes.CVT_PKRTZ_F16_F32,
    "cvt.pknorm": float_nodes.CVT_PKNORM_I16_F32,
    "cvt.pknorm.u16": float_nodes.CVT_PKNORM_U16_F32,
    "rcp": amd.RCP,
    "rsq": amd.RSQ,
    "sqrt": amd.SQRT,
    "rsq.clamp": amd.RSQ_CLAMPED,
    "exp2": powers.EXP,
    "log": powers.LOG,
    "fmul.legacy": powers.FMUL_LEGACY,
    "alignbyte": lambda a, b, n: FSHR(a, b, n << 3),
    "sad.hi.u8": lambda a, b, c: (integers.SAD_U8(a, b, 0) << 16) + c,
    "sad.u16": integers.SAD_U16,
    "msad.u8": integers.MSAD_U8,
    "sdot4": partial(_dot, 8, True, True),
    "udot4": partial(_dot, 8, False, False),
    "sdot8": partial(_dot, 4, True, True),
    "udot8": partial(_dot, 4, False, False),
    "sudot4": lambda s, a, t, b, *rest: _dot(8, bool(s.value), bool(t.value), a, b, *rest),
    "sudot8": lambda s, a, t, b, *rest: _dot(4, bool(s.value), bool(t.value), a, b, *rest),
    "fract": amd.FRACT,
    "fmed3": float_nodes.FMED3,
    "class": float_nodes.FP_CLASS,
    "frexp.mant": float_nodes.FREXP_MANT,
    "trig.preop": float_nodes.TRIG_PREOP,
    "div.fmas": division.DIV_FMAS,
    "div.fixup": division.DIV_FIXUP,
    "is.shared": lambda p: p.hi.eq(_aperture(LOCAL.space)),
    "is.private": is_private,
}
"""Keys lack `llvm.amdgcn.`, and any last part that looks like a type, such as `.i16`."""

_INTRINSICS: dict[str, Intrinsic] = {
    **{f"amdgcn.{name}": _node(node) for name, node in _NODES.items()},
    "amdgcn.ubfe": _field(amd.BFE_U32),
    "amdgcn.sbfe": _field(amd.BFE_I32),
    "amdgcn.mul.u24": _product(amd.MUL_U24, amd.MULHI_U24),
    "amdgcn.mul": _product(amd.MUL_I24, amd.MULHI_I24),
    "amdgcn.div.scale": _scale,
    "amdgcn.frexp.exp": lambda t, a: _exponent(a, t),
    "frexp": _parts,
    **{name: _transcendental(name, node) for name, node in _TRANSCENDENTALS.items()},
    **dict.fromkeys(("lround", "llround"), _to_integer(floats.FROUND)),
    **dict.fromkeys(("lrint", "llrint"), _to_integer(floats.FROUNDEVEN)),
    "minimumnum": _skipping_any_nan(float_nodes.FMINNUM_IEEE),
    "maximumnum": _skipping_any_nan(float_nodes.FMAXNUM_IEEE),
    "modf": _whole_and_fraction,
    "powi": _integer_power,
    "canonicalize": lambda _, a: in_each_lane(float_nodes.FCANONICALIZE, a),
}

DIALECT = Dialect(
    triple="amdgcn-amd-amdhsa",
    vocabulary=VOCABULARY,
    dumps=DUMPS,
    layout="e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-"
    "p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-"
    "v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9",
    cast_address=_cast_address,
    intrinsics=_INTRINSICS,
    has_bfloat=True,
    has_assembly=True,
    constant_spaces=frozenset([CONSTANT.space]),
    refused_spaces={7: "a buffer fat pointer", 9: "a buffer strided pointer"},
)
