"""`bfloat`, the high half of a float. A term holds its bits as an i16, and computes in floats.

In valid IR only a `bfloat` brings an integer term to a float operation, so the term's type tells.
"""

from collections.abc import Callable

from ...errors import Unsupported
from ...ir import floats
from ...ir.core import SELECT
from ...ir.floats import FABS, FADD, FP_EXTEND, FP_ROUND, FSETCC, FSUB, bits_of, fconst
from ...ir.term import Term, const
from ...ir.types import Kind, Type, f32, f64, i16
from ...ir.vectors import VSELECT
from ..dialect import Intrinsic

_SIGN = 0x8000
_ROUNDED_ONCE = frozenset(
    "sqrt ldexp floor ceil trunc round rint nearbyint roundeven canonicalize "
    "minnum maxnum minimum maximum minimumnum maximumnum exp exp2 exp10 log log2 log10".split()
)
"""Intrinsics that may be done on floats: those have over twice the digits, and the same range."""
_TO_INTEGER = frozenset("is.fpclass fptosi.sat fptoui.sat lround llround lrint llrint".split())


def _select(condition: Term, a: Term, b: Term) -> Term:
    return (VSELECT if condition.type.lanes else SELECT)(condition, a, b)


def widened(a: Term) -> Term:
    """An operand of a float operation, as a term of a float type."""
    if a.type.kind is Kind.FLOAT:
        return a
    return (a.zext(32) << 16).bitcast(f32.with_lanes(a.type.lanes))


def _odd(near: Term, is_inexact: Term, is_too_large: Term) -> Term:
    """Of two neighbours the odd one, which keeps a second rounding from seeing a false tie."""
    bits = bits_of(near)
    return _select(is_inexact, bits - is_too_large.zext(bits.type) | 1, bits).bitcast(near.type)


def _rounded(a: Term) -> Term:
    if a.width == 64:
        near = FP_ROUND(a, f32.with_lanes(a.type.lanes))
        back = FP_EXTEND(near, a.type)
        a = _odd(near, FSETCC(back, a, "one"), FSETCC(FABS(back), FABS(a), "ogt"))
    bits = bits_of(a)
    nearest = bits + (bits >> 16 & 1) + 0x7FFF
    return (_select(FSETCC(a, a, "uno"), bits | 0x40_0000, nearest) >> 16).trunc(16)


def arithmetic(operation: Callable[..., Term], *operands: Term) -> Term:
    """`fadd`, `fsub`, `fmul` or `fdiv`, on any float type."""
    result = operation(*map(widened, operands))
    return result if operands[0].type.kind is Kind.FLOAT else _rounded(result)


def negated(a: Term) -> Term:
    return floats.FNEG(a) if a.type.kind is Kind.FLOAT else a ^ _SIGN


def converted(opcode: str, convert: Callable[[Term, Type], Term], a: Term, t: Type) -> Term:
    """A cast other than `bitcast`, between any types."""
    if opcode in ("fpext", "fptosi", "fptoui"):
        a = widened(a)
        return a if opcode == "fpext" and a.type is t else convert(a, t)
    if opcode not in ("fptrunc", "sitofp", "uitofp") or t.kind is Kind.FLOAT:
        return convert(a, t)
    if opcode == "fptrunc":
        return _rounded(a)
    if a.width > 64:
        raise Unsupported(f"a conversion from {a.type} to bfloat")
    if a.width > 53:  # The bits that a double lacks are gathered into its last one.
        is_small = (a + (1 << 52) if opcode == "sitofp" else a).ult(1 << 53)
        a = _select(is_small, a, (a | a.low(11) + 0x7FF) & -0x800)
    return _rounded(convert(a, (f32 if a.width <= 24 else f64).with_lanes(t.lanes)))


def _fused(*operands: Term) -> Term:
    """In doubles the product is exact, and so is what the sum loses."""
    wide = f64.with_lanes(operands[0].type.lanes)
    a, b, c = (FP_EXTEND(widened(x), wide) for x in operands)
    product = floats.FMUL(a, b)
    total = FADD(product, c)
    part = FSUB(total, product)
    lost = FADD(FSUB(product, FSUB(total, part)), FSUB(c, part))
    is_too_large = (bits_of(lost) ^ bits_of(total)).slt(0)
    return _rounded(_odd(total, FSETCC(lost, fconst(0, wide), "one"), is_too_large))


_ON_BITS: dict[str, Callable[..., Term]] = {
    "fabs": lambda a: a & const(~_SIGN, a.type),
    "copysign": lambda a, sign: a & ~_SIGN | sign & _SIGN,
    "fma": _fused,
    "fmuladd": lambda a, b, c: arithmetic(FADD, arithmetic(floats.FMUL, a, b), c),
}


def intrinsic(name: str, on_floats: Intrinsic) -> Intrinsic:
    """The form of a pure intrinsic whose name has `bf16` among its types."""
    if name in _ON_BITS:
        return lambda _, *operands: _ON_BITS[name](*operands)
    if name in _TO_INTEGER:
        return lambda t, a, *rest: on_floats(t, widened(a), *rest)
    if name not in _ROUNDED_ONCE:
        raise Unsupported(f"llvm.{name} on bfloat")

    def through_floats(t: Type, a: Term, *rest: Term) -> Term:
        others = rest if name == "ldexp" else map(widened, rest)
        result = on_floats(f32.with_lanes(t.lanes), widened(a), *others)
        assert isinstance(result, Term) and t.element is i16
        return _rounded(result)

    return through_floats
