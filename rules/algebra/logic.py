"""Bitwise operations and shifts by constants, with what the analyses know."""

from collections.abc import Iterator

from egraph_backend.ir import core, integers
from egraph_backend.ir.core import ADD, AND, OR, XOR
from egraph_backend.ir.evaluate import evaluate
from egraph_backend.ir.integers import FSHL, FSHR, ROTL, ROTR, SHL, SRA, SRL
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import const
from egraph_backend.rewrite import Const, Refine, Rewrite, T, U, any_lanes, each, rule

_EXTREMES = (integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX)
_ON_BITS = (
    *(*_EXTREMES, integers.UADDO, integers.SADDO),
    *(integers.UADDSAT, integers.USUBSAT, integers.SADDSAT, integers.SSUBSAT),
)


@rule(op=any_lanes(AND, OR, *_EXTREMES), required=True)
def idempotent(op: Operator, a: T) -> Rewrite:
    return Rewrite(op(a, a), a)


@rule(op=any_lanes(AND), required=True)
def needless_mask(a: T, c: Const[T]) -> Rewrite:
    return Rewrite(a & c, a, when=[a.is_zero_in(~c)])


@rule(op=each(OR))
def needless_bits(a: T, c: Const[T]) -> Rewrite:
    return Rewrite(a | c, a, when=[(c & ~a.ones).eq(0)])


@rule(op=each(AND))
def mask_known_zeros(a: T, c: Const[T]) -> Iterator[Rewrite]:
    """Where the operand is zero the mask is free, and another one may encode better."""
    yield Rewrite(a & c, a & (c | a.zeros), when=[a.zeros.ne(0)])
    yield Rewrite(a & c, a & (c & ~a.zeros), when=[a.zeros.ne(0)])


@rule(op=each(OR, XOR, ADD))
def masked_out(op: Operator, a: T, b: T, c: Const[T]) -> Rewrite:
    """An operand that cannot reach the bits of a mask."""
    reach = core.SHIFT_RIGHT(-1, core.CTLZ(c)) if op.operation is ADD else c
    return Rewrite(op(a, b) & c, a & c, when=[b.is_zero_in(reach)])


@rule(op=each(OR))
def set_after_mask(a: T, c: Const[T], d: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite((a | c) & d, a & d | c & d)
    yield Rewrite(a & c | d, a | d, when=[(c | d).eq(-1)])
    yield Rewrite(a & c | a & d, a & (c | d))


@rule(op=each(OR, XOR, ADD))
def disjoint(op: Operator, a: T, b: T) -> Rewrite:
    """With no bit in common, OR, XOR and a sum agree."""
    other = ADD if op.operation is OR else OR
    return Rewrite(op(a, b), other(a, b), when=[a.is_zero_in(~b.zeros)])


@rule(op=any_lanes(XOR))
def complement_logic(a: T, b: T, c: T, k: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite(~(a & k), ~a | ~k)
    yield Rewrite(~a & ~b, ~(a | b))
    yield Rewrite(~a | ~b, ~(a & b))
    yield Rewrite(~a ^ b, ~(a ^ b), when=[b.is_variable()])
    yield Rewrite(a & ~a, 0)
    yield Rewrite(a | ~a, -1)
    yield Rewrite(a ^ b ^ b, a)
    yield Rewrite(a & b ^ b, ~a & b)
    yield Rewrite((a ^ b) & c ^ b, a & c | b & ~c)


@rule(op=any_lanes(AND))
def absorb(a: T, b: T) -> Iterator[Rewrite]:
    yield Rewrite(a & -1, a)
    yield Rewrite(a & 0, 0)
    yield Rewrite(a | -1, -1)
    yield Rewrite(a & (a | b), a)
    yield Rewrite(a | a & b, a)


@rule(op=each(SHL, SRL, SRA))
def shift_twice(op: Operator, a: T, m: Const[T], n: Const[T]) -> Rewrite:
    w = a.width
    return Rewrite(op(op(a, m), n), op(a, m + n), when=[m.ult(w), n.ult(w), n.ult(w - m)])


@rule(op=each(SHL))
def shift_and_back(a: T, m: Const[T], n: Const[T]) -> Iterator[Rewrite]:
    inside, ones = [m.ult(a.width), n.ult(a.width)], const(-1, a.type)
    yield Rewrite(a << m >> n, a >> n - m & ones >> n, when=[*inside, m.ule(n)])
    yield Rewrite(a << m >> n, a << m - n & ones >> n, when=[*inside, n.ult(m)])
    yield Rewrite(a >> m << n, a >> m - n & ones << n, when=[*inside, n.ule(m)])
    yield Rewrite(a.ashr(n) << n, a & ones << n, when=inside[1:])
    yield Rewrite((a << n).ashr(n), a, when=[inside[1], (~a.signs & ~(ones >> n >> 1)).eq(0)])


@rule(op=each(SHL, SRL))
def mask_after_shift(op: Operator, a: T, c: Const[T], n: Const[T]) -> Rewrite:
    return Rewrite(op(a & c, n), op(a, n) & op(c, n), when=[n.ult(a.width)])


@rule(op=each(SRA))
def logical_shift(a: T, c: Const[T], n: Const[T]) -> Iterator[Rewrite]:
    """Copies of the sign that are zero, or that nothing reads."""
    inside, top = n.ult(a.width), a.width - 1
    yield Rewrite(a.ashr(n), a >> n, when=[inside, a.fits_unsigned(top)])
    yield Rewrite(a.ashr(n) & c, a >> n & c, when=[inside, (c & ~(-1 >> n)).eq(0)])
    yield Rewrite(a.ashr(n) >> top, a >> top, when=[inside])
    yield Rewrite(a.ashr(n), a, when=[inside, a.fits_signed(1)])


@rule(
    op=any_lanes(core.SHIFT_LEFT, core.SHIFT_RIGHT, core.SHIFT_SIGNED),
    required=True,
)
def shift_in_range(op: Operator, a: T, n: T) -> Rewrite:
    """The total shifts, of which meanings are made."""
    partial = {core.SHIFT_LEFT: SHL, core.SHIFT_RIGHT: SRL, core.SHIFT_SIGNED: SRA}[op.operation]
    return Rewrite(op(a, n), partial(a, n), when=[n.is_below(a.width)])


@rule(op=each(OR, where=lambda op: op.type.width > 1))
def funnel_from_shifts(a: T, b: T, m: Const[T], n: Const[T]) -> Rewrite:
    w = a.width
    return Rewrite(
        a << m | b >> n, FSHL(a, b, m), when=[(m.ult(w) & n.ult(w) & (m + n).eq(w)).all()]
    )


@rule(op=each(OR, where=lambda op: op.type.width in (8, 16, 32, 64)))
def rotate_from_shifts(a: T, n: T) -> Iterator[Rewrite]:
    top = a.width - 1
    yield Rewrite(a << (n & top) | a >> (-n & top), ROTL(a, n))
    yield Rewrite(a >> (n & top) | a << (-n & top), ROTR(a, n))
    yield Refine(a << n | a >> a.width - n, ROTL(a, n))
    yield Refine(a >> n | a << a.width - n, ROTR(a, n))


@rule(op=any_lanes(FSHL, FSHR), required=True)
def rotate_from_funnel(op: Operator, a: T, n: T) -> Rewrite:
    return Rewrite(op(a, a, n), (ROTL if op.operation is FSHL else ROTR)(a, n))


@rule(op=each(FSHL, FSHR, where=lambda op: op.type.width > 1), required=True)
def funnel_by_constant(op: Operator, a: T, b: T, c: Const[T]) -> Iterator[Rewrite]:
    n, is_left = core.REMAINDER(c, a.width), op.operation is FSHL
    left, right = (n, a.width - n) if is_left else (a.width - n, n)
    yield Rewrite(op(a, b, c), a if is_left else b, when=[n.eq(0).all()])
    yield Rewrite(op(a, b, c), (FSHR if is_left else FSHL)(a, b, a.width - n), when=[n.ne(0).all()])
    yield Rewrite(op(a, b, c), a << left | b >> right, when=[n.ne(0).all()])


@rule(op=each(core.BITREVERSE, integers.BSWAP), required=True)
def reverse_twice(op: Operator, a: T) -> Rewrite:
    return Rewrite(op(op(a)), a)


@rule(op=each(SHL, SRL, SRA), required=True)
def shift_too_far(op: Operator, a: T, n: Const[T]) -> Rewrite:
    return Refine(op(a, n), a, when=[n.uge(a.width)])


def _on_bits(op: Operator) -> bool:
    return op.operands[0].width == 1


@rule(op=each(ADD, core.SUB, core.MUL, *_ON_BITS, where=_on_bits), required=True)
def arithmetic_on_bits(op: Operator, a: T, b: T) -> Rewrite:
    """With one bit, each is some logical operation, and its truth table tells which."""
    table = [evaluate(op.scalar(x, y) if op.lanes else op(x, y)) for x in (0, 1) for y in (0, 1)]
    forms = (a ^ b, a & b, a | b, a & ~b)
    truths = ([0, 1, 1, 0], [0, 0, 0, 1], [0, 1, 1, 1], [0, 0, 1, 0])
    return Rewrite(op(a, b), forms[truths.index(table)])


@rule(op=each(core.SUB, where=lambda op: op.type.width in (32, 64) and not op.lanes))
def spread_lowest_bit(a: T) -> Rewrite:
    return Rewrite(-(a & 1), (a << a.width - 1).ashr(a.width - 1))


@rule(op=each(SRL, where=lambda op: op.type.width in (16, 32, 64) and not op.lanes), join=(OR, ADD))
def funnel_from_three_shifts(join: Operation, a: T, b: T, n: T) -> Iterator[Rewrite]:
    """Portable code moves one part in two steps, so that no shift is by the whole width."""
    top = a.width - 1
    for amount, rest in ((n, n ^ top), (n, top - n), (n & top, ~n & top)):
        yield Refine(join(b >> amount, a << 1 << rest), FSHR(a, b, n))
        yield Refine(join(a << amount, b >> 1 >> rest), FSHL(a, b, n))


@rule(op=each(ROTL, ROTR, where=lambda op: op.type.width in (8, 16) and not op.lanes))
def rotate_by_two_shifts(op: Operator, a: T, n: T) -> Rewrite:
    ahead, back = n & a.width - 1, -n & a.width - 1
    left, right = (ahead, back) if op.operation is ROTL else (back, ahead)
    return Rewrite(op(a, n), a << left | a >> right, when=[n.is_variable()])


@rule(
    op=each(integers.UDIV, integers.SDIV, integers.UREM, integers.SREM, where=_on_bits),
    required=True,
)
def divide_bits(op: Operator, a: T, b: T) -> Refine:
    """The only divisor is 1."""
    return Refine(op(a, b), a if op.operation in (integers.UDIV, integers.SDIV) else 0)


@rule(op=each(integers.UMULO, integers.SMULO, where=_on_bits), required=True)
def product_of_bits_overflows(op: Operator, a: U, b: U) -> Rewrite:
    return Rewrite(op(a, b), a & b if op.operation is integers.SMULO else a ^ a)


@rule(op=each(integers.BSWAP, where=lambda op: op.type.width in (16, 32, 64) and not op.lanes))
def shift_between_swaps(op: Operator, a: T, n: Const[T]) -> Iterator[Rewrite]:
    by_bytes = [n.ult(a.width), (n & 7).eq(0)]
    yield Rewrite(op(op(a) >> n), a << n, when=by_bytes)
    yield Rewrite(op(op(a) << n), a >> n, when=by_bytes)


@rule(op=each(ROTL, ROTR))
def rotate_sign_mask(op: Operator, a: T, n: T) -> Rewrite:
    return Rewrite(op(a, n), a, when=[a.fits_signed(1)])


@rule(
    op=each(core.CTLZ, integers.CTTZ, where=lambda op: op.type.width in (32, 64) and not op.lanes)
)
def count_or_zero(op: Operator, a: T) -> Iterator[Rewrite]:
    """Only 0 has a count as large as the width."""
    yield Rewrite(core.SELECT(a.eq(0), 0, op(a)), op(a) & a.width - 1)
    loose = integers.CTLZ_ZERO_UNDEF if op.operation is core.CTLZ else integers.CTTZ_ZERO_UNDEF
    yield Rewrite(core.SELECT(a.eq(0), 0, loose(a)), op(a) & a.width - 1)


@rule(op=each(SHL, SRL, SRA, where=lambda op: op.type.width in (32, 64) and not op.lanes))
def amount_from_constant(op: Operator, a: T, n: T, c: Const[T]) -> Iterator[Rewrite]:
    """Most machines mask the amount, and few subtract from an immediate."""
    top = a.width - 1
    yield Refine(op(a, c - n), op(a, ~n & top), when=[(c & top).eq(top)])
    yield Refine(op(a, c - n), op(a, -n & top), when=[(c & top).eq(0), c.ne(0)])


@rule(op=each(SHL, where=lambda op: op.type.width in (32, 64) and not op.lanes))
def low_bit_after_shift(n: T, c: Const[T]) -> Rewrite:
    return Refine(c << n & 1, n.eq(0).zext(n.type), when=[(c & 1).ne(0)])
