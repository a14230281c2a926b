"""Extensions, truncations and pairs, and operations done at another width."""

from collections.abc import Iterator

from egraph_backend.ir import core
from egraph_backend.ir.core import ADD, AND, MUL, OR, SIGN_EXTEND, SUB, TRUNCATE, XOR, ZERO_EXTEND
from egraph_backend.ir.integers import (
    ANY_EXTEND,
    BSWAP,
    EXTRACT_ELEMENT,
    MULHS,
    MULHU,
    SMAX,
    SMIN,
    SRA,
)
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const_var, var
from egraph_backend.ir.types import i8, i16, i32, i64, integer
from egraph_backend.rewrite import I1, Const, Legality, Refine, Rewrite, T, U, any_lanes, each, rule

EXTENSIONS = (ZERO_EXTEND, SIGN_EXTEND, ANY_EXTEND)
_RESIZE = {ZERO_EXTEND: Term.zext, SIGN_EXTEND: Term.sext, ANY_EXTEND: Term.anyext}


def _is_even_pair(op: Operator) -> bool:
    return op.operands[0] is op.operands[1] and op.type.width in (16, 32, 64)


@rule(op=any_lanes(TRUNCATE), inner=any_lanes(TRUNCATE, *EXTENSIONS), required=True)
def truncate_cast(op: Operator, inner: Operator) -> Rewrite:
    (a,) = inner.parameters
    kind = Refine if inner.operation is ANY_EXTEND and op.type.width > a.width else Rewrite
    return kind(op(inner(a)), _RESIZE.get(inner.operation, Term.trunc)(a, op.type))


@rule(op=each(ZERO_EXTEND, SIGN_EXTEND), inner=each(ZERO_EXTEND, SIGN_EXTEND))
def extend_twice(op: Operator, inner: Operator) -> Rewrite | None:
    (a,) = inner.parameters
    if (op.operation, inner.operation) == (ZERO_EXTEND, SIGN_EXTEND):
        return None
    return Rewrite(op(inner(a)), inner.operation(a, op.type))


@rule(op=each(ANY_EXTEND), inner=each(TRUNCATE), required=True)
def keep_high_bits(op: Operator, inner: Operator) -> Rewrite:
    (a,) = inner.parameters
    return Refine(op(inner(a)), a.anyext(op.type))


@rule(op=each(ZERO_EXTEND), inner=each(TRUNCATE))
def zero_extend_in_register(op: Operator, inner: Operator) -> Iterator[Rewrite]:
    (a,), bits = inner.parameters, inner.type.width
    yield Rewrite(op(inner(a)), a.anyext(op.type).low(bits), when=[~a.fits_unsigned(bits)])
    yield Rewrite(op(inner(a)), a.zext(op.type), when=[a.fits_unsigned(bits)])


@rule(op=each(SIGN_EXTEND), inner=each(TRUNCATE))
def already_sign_extended(op: Operator, inner: Operator) -> Rewrite:
    (a,) = inner.parameters
    return Rewrite(op(inner(a)), a.sext(op.type), when=[a.fits_signed(inner.type.width)])


@rule(op=each(SIGN_EXTEND, ZERO_EXTEND))
def extend_non_negative(op: Operator, a: U) -> Rewrite:
    other = a.zext if op.operation is SIGN_EXTEND else a.sext
    return Rewrite(op(a), other(op.type), when=[a.fits_unsigned(a.width - 1)])


@rule(op=each(SRA), bits=(8, 16, 32))
def sign_extend_in_register(bits: int, a: T) -> Rewrite | None:
    gap = a.width - bits
    return Rewrite((a << gap).ashr(gap), a.trunc(bits).sext(a.type)) if gap > 0 else None


@rule(op=each(SIGN_EXTEND, where=lambda op: op.operands[0] in (i8, i16)), bits=(32, 64))
def sign_extend_top(op: Operator, bits: int) -> Rewrite:
    """The highest field of a value is extended by the shift that takes it out."""
    a, width = var("a", integer(bits)), op.operands[0].width
    return Rewrite(op(a.field(bits - width, width)), a.ashr(bits - width).sext(op.type))


@rule(op=each(TRUNCATE), kind=(ADD, SUB, MUL, AND, OR, XOR))
def narrow(op: Operator, kind: Operation, a: U, b: U) -> Rewrite | None:
    """The low bits of these need only the low bits of their operands."""
    guards = [op(x.ones).ne(-1) for x in (a, b) if kind is AND]  # Such a mask is dropped instead.
    is_usual = op.type.width in (8, 16, 32)
    return Rewrite(op(kind(a, b)), kind(op(a), op(b)), when=guards) if is_usual else None


@rule(op=each(TRUNCATE))
def narrow_shift(op: Operator, legal: Legality, a: U, n: Const[U]) -> Iterator[Rewrite]:
    bits = op.type.width
    if legal.is_legal(op.type):
        yield Rewrite(op(a << n), op(a) << op(n), when=[n.ult(bits)])
        yield Rewrite(op(a >> n), op(a) >> op(n), when=[n.ult(bits), a.fits_unsigned(bits)])
        yield Rewrite(op(a.ashr(n)), op(a).ashr(op(n)), when=[n.ult(bits), a.fits_signed(bits)])


@rule(op=each(TRUNCATE))
def truncate_mask(op: Operator, a: U, b: U, c: Const[U]) -> Iterator[Rewrite]:
    """Bits that are dropped need not be masked or set first."""
    yield Rewrite(op(a & c), op(a), when=[op(c).eq(-1)])
    yield Rewrite(op(a | b), op(a), when=[b.is_zero_in(op.type.mask)])


@rule(op=each(TRUNCATE), inner=each(core.BUILD_PAIR), required=True)
def low_of_pair(op: Operator, inner: Operator) -> Rewrite | None:
    lo, hi = inner.parameters
    return Rewrite(op(inner(lo, hi)), lo.trunc(op.type)) if op.type.width <= lo.width else None


@rule(op=each(EXTRACT_ELEMENT), required=True)
def high_of_pair(op: Operator, lo: T, hi: T, a: U) -> Iterator[Rewrite]:
    yield Rewrite(op(core.BUILD_PAIR(lo, hi)), hi)
    yield Rewrite(core.BUILD_PAIR(a.lo, a.hi), a)


@rule(op=each(core.BUILD_PAIR, where=_is_even_pair), inner=each(TRUNCATE), required=True)
def pair_of_fields(op: Operator, inner: Operator) -> Iterator[Rewrite]:
    (a,), bits = inner.parameters, inner.type.width
    m, n = const_var("m", a.type), const_var("n", a.type)
    is_next = [m.ult(a.width), n.ult(a.width), n.eq(m + bits)]
    for low, high, guards in ((a, a >> bits, []), (a >> m, a >> n, is_next)):
        if a.width >= 2 * bits and a.width in (16, 32, 64):
            yield Rewrite(op(inner(low), inner(high)), low.trunc(op.type), when=guards)
            if bits == 8:
                yield Rewrite(op(inner(high), inner(low)), BSWAP(low.trunc(16)), when=guards)


@rule(op=each(core.BUILD_PAIR, where=_is_even_pair), required=True)
def pair_of_swaps(op: Operator, a: U, b: U) -> Rewrite | None:
    return Rewrite(op(BSWAP(a), BSWAP(b)), BSWAP(op(b, a))) if a.width > 8 else None


@rule(op=each(TRUNCATE, where=lambda op: op.lanes > 0), is_signed=(False, True))
def mean_without_widening(op: Operator, is_signed: bool, a: T, b: T) -> Iterator[Rewrite]:
    x, y = ((v.sext if is_signed else v.zext)(op.operands[0]) for v in (a, b))
    half = (a ^ b).ashr(1) if is_signed else (a ^ b) >> 1
    if a.width in (8, 16, 32) and x.width in (16, 32, 64):
        yield Rewrite(op(x + y >> 1), (a & b) + half)
        yield from (Rewrite(op(total >> 1), (a | b) - half) for total in (x + y + 1, x + 1 + y))


@rule(op=any_lanes(core.BITCAST), inner=any_lanes(core.BITCAST), required=True)
def bitcast_twice(op: Operator, inner: Operator) -> Rewrite:
    (a,) = inner.parameters
    return Rewrite(op(inner(a)), a.bitcast(op.type))


@rule(op=each(TRUNCATE, where=lambda op: op.operands[0].width == 2 * op.type.width))
def high_product_from_extensions(op: Operator, legal: Legality, a: T, b: T) -> Iterator[Rewrite]:
    wide = op.operands[0]
    for extend, high in ((Term.zext, MULHU), (Term.sext, MULHS)):
        product = extend(a, wide) * extend(b, wide)
        if legal.has_on_vectors(high) if op.lanes else legal.has(high(a, b).op):
            yield Rewrite(op(product >> a.width), high(a, b))
            yield Rewrite(op(product.ashr(a.width)), high(a, b))


@rule(op=each(core.EXTRACT_LANE), inner=any_lanes(TRUNCATE, ZERO_EXTEND, SIGN_EXTEND))
def cast_one_lane(op: Operator, inner: Operator) -> Rewrite:
    (vector,) = inner.parameters
    return Rewrite(op(inner(vector)), inner.scalar(vector.lane(*op.attrs)))


@rule(op=each(TRUNCATE))
def narrow_select(op: Operator, legal: Legality, c: I1, a: U, b: U) -> Rewrite | None:
    narrowed = core.SELECT(c, op(a), op(b))
    return Rewrite(op(core.SELECT(c, a, b)), narrowed) if legal.is_legal(op.type) else None


@rule(op=each(ZERO_EXTEND, SIGN_EXTEND, where=lambda op: not op.lanes))
def extend_choice(op: Operator, legal: Legality, c: I1, x: Const[U], y: Const[U]) -> Rewrite | None:
    extended = core.SELECT(c, op(x), op(y))
    return Rewrite(op(core.SELECT(c, x, y)), extended) if legal.is_legal(op.type) else None


@rule(
    op=each(SIGN_EXTEND),
    inner=each(TRUNCATE, where=lambda op: op.operands[0] in (i32, i64)),
    required=True,
)
def extend_clamped(op: Operator, inner: Operator) -> Rewrite:
    """What was held within the narrow range has its signs already."""
    (a,), bits = inner.parameters, inner.type.width
    clamped = SMAX(SMIN(a, (1 << bits - 1) - 1), -1 << bits - 1)
    return Rewrite(op(inner(clamped)), clamped.sext(op.type))
