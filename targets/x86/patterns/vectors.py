"""The comparisons, shifts and products of vectors that AVX2 has no one instruction for."""

from collections.abc import Callable, Iterator

from egraph_backend.ir.core import (
    ADD,
    BITREVERSE,
    CTPOP,
    MUL,
    SETCC,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SIGN_EXTEND,
)
from egraph_backend.ir.integers import (
    ABS,
    BSWAP,
    CTTZ,
    FSHL,
    FSHR,
    MULHS,
    MULHU,
    SDIV,
    SHL,
    SMULO,
    SRA,
    SREM,
    SRL,
    UDIV,
    UMIN,
    UMULO,
    UREM,
    is_power_of_two,
)
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, const, const_bits, const_var, var
from egraph_backend.ir.types import i8, i16, i32, i64, integer
from egraph_backend.ir.vectors import EXTRACT_SUBVECTOR, SPLAT_VECTOR, VECTOR_SHUFFLE
from egraph_backend.rewrite import Const, Refine, Rewrite, T, U, each, rule

from ..nodes.vectors import (
    BLENDI,
    BLENDV,
    INTEGER_VECTORS,
    PACKUS,
    PMADDUBSW,
    PMADDWD,
    PMULDQ,
    PMULUDQ,
    PSADBW,
    PSHUFB,
    SHIFTS,
    UNPCK,
    viewed,
)
from ..shuffles import shuffle_lanes


def _on_lanes(*widths: int) -> Callable[[Operator], bool]:
    return lambda op: op.operands[0] in INTEGER_VECTORS and op.operands[0].width in widths


@rule(op=each(SETCC, where=_on_lanes(8, 16, 32, 64)), required=True)
def by_equal_or_greater(op: Operator, a: U, b: U) -> Rewrite | None:
    """Build each comparison from the only two that AVX2 has: equal, and signed greater."""
    condition, width, top = op.attrs[0], a.width, a.type.element.sign_bit
    if condition in ("eq", "slt"):
        return None
    if condition == "ule" and width < 64:
        mask = UMIN(a, b).eq(a).sext(width)
    elif condition == "ult":
        mask = (a ^ top).slt(b ^ top).sext(width)
    else:
        mask = ~SETCC(b, a, "eq" if condition == "ne" else f"{condition[0]}lt").sext(width)
    return Rewrite(op(a, b).sext(width), mask)


@rule(
    op=each(SETCC, where=lambda op: op.attrs[0][0] == "u" and op.operands[0] in INTEGER_VECTORS),
    required=True,
)
def compare_small_lanes(op: Operator, a: U, b: U) -> Rewrite:
    signed = SETCC(a, b, f"s{op.attrs[0][1:]}").sext(a.width)
    return Rewrite(
        op(a, b).sext(a.width), signed, when=[x.fits_unsigned(a.width - 1) for x in (a, b)]
    )


@rule(
    op=each(SIGN_EXTEND, where=lambda op: op.operands[0].width == 1 and op.type in INTEGER_VECTORS),
    required=True,
)
def blend_by_mask(op: Operator, c: U, a: T, b: T) -> Iterator[Rewrite]:
    mask, element = op(c), i8 if a.width == 16 else a.type.element
    for x, y, first, second in ((a, b, mask, ~mask), (b, a, ~mask, mask)):
        blended = BLENDV(*(viewed(each, element) for each in (y, x, mask))).bitcast(a.type)
        yield Rewrite(a & first | b & second, blended)


@rule(t=[t for t in INTEGER_VECTORS if t.width != 16], required=True)
def blend_by_sign(a: T, b: T, x: T) -> Iterator[Rewrite]:
    for mask in (x.slt(0).sext(x.width), x.ashr(x.width - 1)):
        yield Rewrite(BLENDV(a, b, mask), BLENDV(a, b, x))


def _is_splat(c: Term) -> Term:
    return c.eq(SPLAT_VECTOR(c.lane(0), c.type.lanes)).all()


@rule(op=each(*SHIFTS, where=_on_lanes(16, 32, 64)), required=True)
def shift_by_count(op: Operator, a: T) -> Refine | None:
    if op.operation is SRA and a.width == 64:
        return None
    n, by_count = var("n", a.type.element), SHIFTS[op.operation][2]
    return Refine(op(a, SPLAT_VECTOR(n, op.lanes)), by_count(a, n.zext(i64)))


@rule(op=each(*SHIFTS, where=_on_lanes(8, 16)), required=True)
def shift_wider_lanes(op: Operator, a: T, n: T) -> Refine:
    """Widen to 32 bits, since narrower lanes cannot shift by different amounts."""
    wide = (a.sext if op.operation is SRA else a.zext)(32)
    is_uneven = n.is_variable() | ~_is_splat(n.ones) | ~n.is_below(a.width)
    return Refine(op(a, n), op.operation(wide, n.zext(32)).trunc(a.type), when=[is_uneven])


@rule(op=each(SHL, SRL, where=_on_lanes(8)), amount=range(1, 8), required=True)
def shift_bytes_as_words(op: Operator, amount: int, a: T) -> Rewrite:
    """A mask clears the bits that came from the neighbour."""
    shifted = op.operation(viewed(a, i16), amount).bitcast(a.type)
    return Rewrite(op(a, amount), shifted & op(const(-1, a.type), amount))


@rule(op=each(SRA, where=_on_lanes(8, 64)), required=True)
def shift_and_extend_sign(a: T, n: T) -> Iterator[Rewrite]:
    sign = SHIFT_RIGHT(a.type.element.sign_bit, n)
    yield Rewrite(a.ashr(a.width - 1), a.slt(0).sext(a.width))
    yield Rewrite(a.ashr(n), (a >> n ^ sign) - sign, when=[n.is_below(a.width)])
    if a.width == 64:
        sign = SRL(a.type.element.sign_bit, n)
        yield Refine(a.ashr(n), (a >> n ^ sign) - sign, when=[~n.is_below(a.width)])


@rule(op=each(MUL, where=_on_lanes(8)), required=True)
def multiply_bytes_as_words(a: T, b: T) -> Rewrite:
    x, y = viewed(a, i16), viewed(b, i16)
    return Rewrite(a * b, ((x * y).low(8) | (x >> 8) * (y & 0xFF00)).bitcast(a.type))


@rule(op=each(MUL, where=_on_lanes(64)), required=True)
def multiply_by_halves(a: T, b: T) -> Iterator[Rewrite]:
    yield Rewrite(a * b, PMULUDQ(a, b) + (PMULUDQ(a >> 32, b) + PMULUDQ(a, b >> 32) << 32))
    x, y = (var(name, a.type.with_width(32)).sext(64) for name in "xy")
    yield Rewrite(x * y, PMULDQ(x, y))
    yield Rewrite((a << 32).ashr(32) * (b << 32).ashr(32), PMULDQ(a, b))


@rule(t=[t for t in INTEGER_VECTORS if t.width == 64], required=True)
def unread_half_of_factor(a: T, b: T, c: Const[T]) -> Iterator[Rewrite]:
    words, mask = var("words", viewed(a, i32).type), const_var("mask", viewed(a, i32).type)
    for order in (1, -1):
        yield Rewrite(PMULUDQ(*(const(0, a.type), b)[::order]), 0)
        for masked, whole, kept in ((a & c, a, c), (words & mask, words, mask)):
            before, after = (PMULUDQ(*(x.bitcast(a.type), b)[::order]) for x in (masked, whole))
            yield Rewrite(before, after, when=[(~kept.bitcast(a.type) << 32).eq(0).all()])
    yield Rewrite(a * b << 32, PMULUDQ(a, b) << 32)


@rule(op=each(MULHU, MULHS, where=_on_lanes(8, 32)), required=True)
def high_product_of_lanes(op: Operator, a: T, b: T) -> Rewrite:
    """Multiply the even lanes, and then the odd ones, in lanes of twice the width."""
    x, y = (viewed(each, integer(2 * a.width)) for each in (a, b))
    if a.width == 32:
        whole = PMULUDQ if op.operation is MULHU else PMULDQ
        even, odd = whole(x, y) >> 32, whole(x >> 32, y >> 32)
        return Rewrite(op(a, b), BLENDI(even.bitcast(a.type), odd.bitcast(a.type), 0xAA))
    high = op.operation
    even, odd = high(x << 8, y << 8), high(x & 0xFF00, y & 0xFF00)
    return Rewrite(op(a, b), (even >> 8 | odd & 0xFF00).bitcast(a.type))


@rule(op=each(SHL, SRL, where=_on_lanes(8, 16)), required=True)
def shift_by_product(op: Operator, a: T, c: Const[T]) -> Rewrite:
    """Shift lanes by different constant amounts by multiplying with powers of two."""
    guards = [c.is_below(a.width), ~_is_splat(c)]
    if op.operation is SHL:
        return Rewrite(a << c, a * (1 << c), when=guards)
    product = MULHU(a, SHIFT_LEFT(1, a.width - c))
    return Rewrite(a >> c, product | a & c.eq(0).sext(a.width), when=guards)


@rule(op=each(FSHL, FSHR, where=_on_lanes(8, 16, 32, 64)), required=True)
def funnel_by_total_shifts(op: Operator, a: T, b: T, n: T, c: Const[T]) -> Iterator[Rewrite]:
    """AVX2's shifts give 0 for an amount of the whole width, so two of them make a funnel shift."""

    def amounts(amount: Term) -> tuple[Term, Term]:
        own = amount & a.width - 1
        return (own, a.width - own) if op.operation is FSHL else (a.width - own, own)

    left, right = amounts(c)
    yield Rewrite(op(a, b, c), a << left | b >> right, when=[(c & a.width - 1).ne(0).all()])
    if a.width == 8:
        powers = [viewed(UNPCK(SHIFT_LEFT(1, left), const(0, a.type), side), i16) for side in "LH"]
        moved = (
            viewed(UNPCK(b, a, side), i16) * by >> 8 for side, by in zip("LH", powers, strict=True)
        )
        yield Rewrite(op(a, b, c), PACKUS(*moved), when=[~_is_splat(c), left.ult(8).all()])
    elif a.width == 16:
        product = a * SHIFT_LEFT(1, left) | MULHU(b, SHIFT_LEFT(1, left))
        yield Rewrite(op(a, b, c), product, when=[~_is_splat(c), left.ult(a.width).all()])
    else:
        left, right = amounts(n)
        yield Rewrite(op(a, b, n), SHIFT_LEFT(a, left) | SHIFT_RIGHT(b, right))
    x = var("x", a.type.element)
    left, right = amounts(x.zext(i64))
    if a.width == 8:
        both = PACKUS(*(SHIFTS[SHL][2](viewed(UNPCK(b, a, side), i16), left) >> 8 for side in "LH"))
    else:
        both = SHIFTS[SHL][2](a, left) | SHIFTS[SRL][2](b, right)
    yield Rewrite(op(a, b, SPLAT_VECTOR(x, op.lanes)), both)


@rule(op=each(SHL, SRL, where=_on_lanes(16, 32, 64)))
def shift_lanes_twice(op: Operator, a: T, m: Const[T], n: Const[T]) -> Rewrite:
    guards = [m.is_below(a.width), n.is_below(a.width), (m + n).ult(a.width).all()]
    return Rewrite(op(op(a, m), n), op(a, m + n), when=guards)


def _by_nibbles(a: Term, low: Callable[[int], int], high: Callable[[int], int]) -> list[Term]:
    """For each byte, an entry of one table for its low nibble and of another for its high."""
    octets = viewed(a, i8)
    tables = (bytes(entry(n % 16) for n in range(octets.type.lanes)) for entry in (low, high))
    constants = (const_bits(int.from_bytes(table, "little"), octets.type) for table in tables)
    return list(map(PSHUFB, constants, (octets & 15, octets >> 4)))


@rule(op=each(CTPOP, where=_on_lanes(8, 16, 32, 64)), required=True)
def population_by_table(a: T) -> Rewrite:
    counts = ADD(*_by_nibbles(a, int.bit_count, int.bit_count))
    if a.width == 64:
        return Rewrite(CTPOP(a), PSADBW(counts, const(0, counts.type)))
    for add_pairs in (PMADDUBSW, PMADDWD)[: a.width // 16]:
        counts = add_pairs(counts, const(1, counts.type))
    return Rewrite(CTPOP(a), counts)


@rule(op=each(CTPOP, where=lambda op: op.lanes and op.type.width in (8, 16, 32, 64)))
def at_most_one_bit(a: T) -> Iterator[Rewrite]:
    yield Rewrite(CTPOP(a).ult(2), (a & a - 1).eq(0))
    yield Rewrite(CTPOP(a).ugt(1), (a & a - 1).ne(0))
    yield Rewrite(CTPOP(a).eq(1), (a ^ a - 1).ugt(a - 1))
    yield Rewrite(CTPOP(a).ne(1), (a ^ a - 1).ule(a - 1))


@rule(op=each(BITREVERSE, where=_on_lanes(8, 16, 32, 64)), required=True)
def reverse_by_table(a: T) -> Rewrite:
    def backwards(n: int) -> int:
        return int(f"{n:04b}"[::-1], 2)

    low, high = _by_nibbles(BSWAP(a) if a.width > 8 else a, lambda n: backwards(n) << 4, backwards)
    return Rewrite(BITREVERSE(a), (low | high).bitcast(a.type))


@rule(op=each(BSWAP, where=_on_lanes(16, 32, 64)), required=True)
def swap_by_shuffle(a: T) -> Iterator[Rewrite]:
    octets = viewed(a, i8)
    mask = [i ^ a.width // 8 - 1 for i in range(octets.type.lanes)]
    yield Rewrite(BSWAP(a), shuffle_lanes(octets, octets, mask).bitcast(a.type))
    yield Rewrite(BSWAP(BSWAP(a)), a)


def _is_short(op: Operator) -> bool:
    return op.type.bits in (32, 64) and op.lanes > 2 and op.type.width >= 8


@rule(op=each(UDIV, SDIV, UREM, SREM, where=_is_short), required=True)
def divide_whole_register(op: Operator, a: T, d: Const[T]) -> Rewrite:
    """By a constant, a short vector is divided as a whole one whose lanes repeat."""
    mask = tuple(i % op.lanes for i in range(128 // a.width))
    whole = op.operation(*(VECTOR_SHUFFLE(x, x, mask) for x in (a, d)))
    guards = [(d.ne(0) & d.ne(-1)).all()]
    return Rewrite(op(a, d), EXTRACT_SUBVECTOR(whole, 0, op.lanes), when=guards)


@rule(op=each(SREM, where=_on_lanes(8, 16, 32)), condition=("eq", "ne"), required=True)
def multiple_whatever_the_signs(condition: str, a: T, d: Const[T]) -> Refine:
    """Test divisibility on absolute values: the unsigned test takes any divisor in any lane."""
    signed, unsigned = (
        SETCC(x, 0, condition).sext(a.width) for x in (SREM(a, d), UREM(ABS(a), ABS(d)))
    )
    return Refine(signed, unsigned)


@rule(op=each(UMULO, SMULO, where=_on_lanes(8, 16, 32, 64)), required=True)
def overflow_of_shift(op: Operator, a: U, c: Const[U]) -> Rewrite:
    n, back = CTTZ(c), SRL if op.operation is UMULO else SRA
    guards = [(is_power_of_two(c) & c.sgt(0)).all()]
    return Rewrite(op(a, c), back(a << n, n).ne(a), when=guards)
