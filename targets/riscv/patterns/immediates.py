"""Constants that do not fit 12 bits, and what saves building them."""

from collections.abc import Iterator

from egraph_backend.ir.core import ADD, AND, BITREVERSE, CTLZ, MUL, SETCC, SIGN_EXTEND
from egraph_backend.ir.integers import CTTZ, MULHU, SHL, SRA, SRL, in_signed_range, is_power_of_two
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i8, i16, i32, i64
from egraph_backend.rewrite import I32, I64, Const, Refine, Rewrite, T, U, each, exact, rule

from ..features import ZBA, ZBS


def _on_words(op: Operator) -> bool:
    return op.operands[0] in (i32, i64)


def _is_large(c: Term) -> Term:
    return ~in_signed_range(c, 12)


def _is_low_mask(c: Term) -> Term:
    return is_power_of_two(c + 1) & c.ne(0)


@rule(op=each(ADD, where=_on_words), once=True)
def add_in_two_steps(a: T, c: Const[T]) -> Iterator[Rewrite]:
    """The second step may be a displacement, and then neighbours share the first."""
    low, most = c.trunc(12).sext(a.type), c.ashr(a.width - 1) ^ 2047
    is_near = in_signed_range(c - most, 12)
    yield Rewrite(a + c, (a + most) + (c - most), when=[_is_large(c), is_near])
    if a.type is i64:
        guards = [_is_large(c), ~is_near, low.ne(0), in_signed_range(c, 24)]
        yield Rewrite(a + c, (a + (c - low)) + low, when=guards)


@rule(op=each(AND, where=_on_words))
def mask_by_shifts(a: T, c: Const[T], n: Const[T]) -> Iterator[Rewrite]:
    above, below = CTLZ(c), CTTZ(c)
    is_low = [_is_large(c), _is_low_mask(c)]
    yield Rewrite(a & c, a << above >> above, when=is_low)
    yield Rewrite(a & c, a >> below << below, when=[_is_large(c), _is_low_mask(~c), c.ne(0)])
    yield Rewrite(a >> n & c, a << above - n >> above, when=[*is_low, n.ult(above)])
    is_field = [_is_large(c), n.eq(below), c.ne(0), _is_low_mask(c >> below)]
    yield Rewrite(a << n & c, a << above + n >> above, when=is_field)


@rule(op=each(SRA, where=_on_words))
def mask_signs_by_shift(a: T, c: Const[T], n: Const[T]) -> Rewrite:
    """The mask leaves some copies of the sign."""
    above = CTLZ(c)
    guards = [_is_large(c), _is_low_mask(c), above.ult(n), n.ult(a.width)]
    return Rewrite(a.ashr(n) & c, a.ashr(n - above) >> above, when=guards)


@rule(needs=ZBA)
def move_unsigned_word(a: I64, c: Const[I64], n: Const[I64]) -> Iterator[Rewrite]:
    """One instruction clears all but the low word, and shifts that."""
    below = CTTZ(c)
    is_word = [(below - 1).ult(31), c.eq(const(i32.mask, i64) << below)]
    for source, rest, fits in (
        (a, below, []),
        (a << n, below - n, [n.ule(below)]),
        (a >> n, below + n, [n.ult(32)]),
    ):
        yield Rewrite(source & c, (a >> rest).lo.zext(i64) << below, when=[*is_word, *fits])


@rule(op=each(SIGN_EXTEND, where=lambda op: op.operands[0] in (i8, i16) and op.type in (i32, i64)))
def narrow_signed_field(op: Operator, a: U, m: Const[U], n: Const[U]) -> Iterator[Rewrite]:
    gap, inside = op.type.width - a.width, [m.ult(a.width), n.ult(a.width)]
    left, right = m.zext(op.type) + gap, n.zext(op.type) + gap
    yield Rewrite(op((a << m).ashr(n)), (a.anyext(op.type) << left).ashr(right), when=inside)
    yield Rewrite(op(a.ashr(n)), (a.anyext(op.type) << gap).ashr(right), when=inside[1:])


@rule(op=each(AND, where=lambda op: op.type is i64))
def mask_as_extension(a: I64) -> Rewrite:
    return Rewrite(a.low(32), a.lo.zext(i64))


@rule(op=each(SHL, where=lambda op: op.type is i64))
def scale_unsigned_word(a: I32, n: Const[I64]) -> Rewrite:
    return Rewrite(a.zext(i64) << n, a.anyext(i64) << 32 >> 32 - n, when=[n.ult(32)])


@rule(op=each(SRL, where=lambda op: op.type is i64))
def shift_unsigned_word(a: I32, n: Const[I64]) -> Rewrite:
    return Rewrite(a.zext(i64) >> n, (a >> n.lo).sext(i64), when=[n.ult(32), n.ne(0)])


@rule(op=each(SRA, SRL, where=lambda op: op.type is i64))
def shift_low_word(op: Operator, a: I64, n: Const[I64]) -> Rewrite:
    word = op.operation(a.lo, (n - 32).lo)
    return Rewrite(op(a << 32, n), word.sext(i64), when=[(n - 33).ult(31)])


@rule(op=each(SETCC, where=lambda op: _on_words(op) and op.commutes))
def test_by_shift(op: Operator, a: U, c: Const[U], d: Const[U]) -> Iterator[Rewrite]:
    """The bits that are not asked for are shifted out."""
    top, test, large = a << CTLZ(c), op(a & c, 0), _is_large(c)
    sign = top.sge(0) if op.attrs == ("eq",) else top.slt(0)
    yield Rewrite(test, sign, when=[large, is_power_of_two(c)])
    yield Rewrite(test, op(top, 0), when=[large, _is_low_mask(c)])
    yield Rewrite(test, op(a >> CTTZ(c), 0), when=[large, _is_low_mask(~c), c.ne(0)])
    is_high = [large, _is_low_mask(~c), c.ne(0), (d & ~c).eq(0), d.ne(0)]
    yield Rewrite(op(a & c, d), op(a.ashr(CTTZ(c)), d.ashr(CTTZ(c))), when=is_high)
    if a.type is i64:
        is_top_of_word = [large, c.hi.eq(0), c.lo.ne(0), _is_low_mask(~c.lo)]
        yield Rewrite(test, op((a.lo >> CTTZ(c.lo)).sext(i64), 0), when=is_top_of_word)


@rule(op=each(SETCC, where=lambda op: _on_words(op) and op.attrs == ("ult",)))
def bound_by_shift(a: U, c: Const[U]) -> Iterator[Rewrite]:
    yield Rewrite(a.ult(c), (a >> CTTZ(c)).eq(0), when=[_is_large(c), is_power_of_two(c)])
    yield Rewrite(c.ult(a), (a >> CTTZ(~c)).ne(0), when=[_is_large(c), _is_low_mask(c)])


@rule(t=(i32, i64), needs=ZBS)
def test_bit_of_mask(n: T, c: Const[T]) -> Iterator[Rewrite]:
    """A switch moves the bit to the sign, but its mask is smaller the other way round."""
    bit = BITREVERSE(c) >> n & 1
    yield Refine((c << n).slt(0), bit.ne(0))
    yield Refine((c << n).sge(0), bit.eq(0))


@rule(op=each(MUL, where=_on_words), factor=(3, 5, 9), needs=ZBA)
def multiply_by_shift_and_add(factor: int, a: T) -> Iterator[Rewrite]:
    """One instruction multiplies by such a factor. A shift that comes last can join a sum."""
    for n in range(1, 7):
        yield Rewrite(a * (factor << n), a * factor << n)
    for other in (3, 5, 9):
        yield Rewrite(a * (factor * other), a * factor * other)
    for n in (1, 2, 3):
        yield Rewrite(a * ((factor << n) + 1), (a * factor << n) + a)


@rule(op=each(MUL, where=_on_words), back=(SRA, SRL), factor=(3, 5, 9), needs=ZBA)
def scale_exact_quotient(back: Operation, factor: int, a: T, m: Const[T]) -> Iterator[Rewrite]:
    """The factor's twos cancel against a shift that drops only zeros."""
    for n in (1, 2, 3):
        guards = [exact(back(a, m)), m.uge(n), m.ult(a.width)]
        yield Rewrite(back(a, m) * (factor << n), back(a, m - n) * factor, when=guards)


@rule(n=range(32, 64))
def quotient_as_high_product(n: int, a: I32, c: Const[I32]) -> Rewrite:
    """With the multiplier of a division moved up, the quotient needs no shift."""
    return Rewrite(
        MULHU(a, c) >> n - 32 if n > 32 else MULHU(a, c),
        MULHU(a.zext(i64), c.zext(i64) << 64 - n).lo,
    )
