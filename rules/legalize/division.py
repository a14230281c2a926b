"""Division by constants. Python finds each multiplier, and a guard checks that it is exact."""

from collections.abc import Callable, Iterator

from egraph_backend.ir.core import CTLZ, SETCC
from egraph_backend.ir.integers import (
    ABS,
    CTTZ,
    MULHS,
    MULHU,
    ROTR,
    SDIV,
    SREM,
    UADDSAT,
    UDIV,
    UREM,
    is_power_of_two,
)
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type
from egraph_backend.rewrite import (
    Const,
    Legality,
    Refine,
    Rewrite,
    T,
    U,
    any_lanes,
    computed,
    each,
    rule,
)


def _is_round(op: Operator) -> bool:
    """Other widths are promoted first."""
    return op.operands[0].width >= 8 and op.operands[0].width.bit_count() == 1


def _worthwhile(op: Operator, legal: Legality) -> bool:
    """Scalars, and the vectors that have a high product."""
    product = MULHU.at(op.operands)
    return legal.has(product) if op.lanes else _is_round(op)


def _in_lanes(function: Callable[..., int], t: Type, *constants: Term) -> Term:
    """`function` of the width and of each lane of the constants."""
    mask, offsets = t.element.mask, range(0, t.bits, t.width)

    def every_lane(*values: int) -> int:
        results = (function(t.width, *(v >> n & mask for v in values)) for n in offsets)
        return sum((result & mask) << n for result, n in zip(results, offsets, strict=True))

    every_lane.__qualname__ = function.__name__
    return computed(every_lane, t, *constants)


def _multiplier(width: int, divisor: int, shift: int) -> int:
    return -(-(1 << width + min(shift, width)) // max(divisor, 1))


def _least_shift(width: int, divisor: int, most: int, slack: int = 0) -> int:
    for shift in range(width):
        scale = 1 << width + shift
        if (_multiplier(width, divisor, shift) * divisor - scale) * most < scale + slack:
            return shift
    return 0


def _is_exact(multiplier: Term, divisor: Term, shift: Term, most: Term, slack: int = 0) -> Term:
    """Whether the multiplier's excess over the reciprocal cannot carry into any quotient.

    With a `slack` of 1 it may just carry at `most`, which must then be that of a negative value.
    """
    width = divisor.width
    m, d, s, a = (x.zext(3 * width + 2) for x in (multiplier, divisor, shift, most))
    scale = 1 << s + width
    excess = (m * d - scale) * a
    is_small = excess.ule(scale) if slack else excess.ult(scale)
    return (shift.ule(width) & (m * d).uge(scale) & is_small).all()


@rule(op=any_lanes(UDIV, UREM), required=True)
def divide_by_power_of_two(op: Operator, a: T, d: Const[T]) -> Rewrite:
    result = a >> CTTZ(d) if op.operation is UDIV else a & d - 1
    return Rewrite(op(a, d), result, when=[is_power_of_two(d).all()])


@rule(op=each(UDIV, UREM, where=lambda op: _is_round(op) and not op.lanes), required=True)
def divide_by_shifted_one(op: Operator, a: T, n: T) -> Rewrite:
    result = a >> n if op.operation is UDIV else a & (1 << n) - 1
    return Rewrite(op(a, 1 << n), result, when=[n.is_below(a.width)])


@rule(op=each(UDIV), required=True)
def divide_by_large(a: T, d: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite(UDIV(a, d), a.uge(d).zext(a.type), when=[d.slt(0)])
    yield Rewrite(UDIV(a, d), 0, when=[a.is_below(d)])


def _short_multiplier(a: Term, d: Term) -> tuple[Term, Term]:
    """One that fits a register, if there is one, and its shift."""
    shift = _in_lanes(_least_shift, a.type, d, ~a.zeros)
    return _in_lanes(_multiplier, a.type, d, shift), shift


def _by_multiplier(a: Term, d: Term) -> Rewrite:
    m, shift = _short_multiplier(a, d)
    guards = [shift.ult(a.width).all(), _is_exact(m, d, shift, ~a.zeros)]
    return Rewrite(UDIV(a, d), MULHU(a, m) >> shift, when=guards)


def _has_none_short(a: Term, d: Term) -> Term:
    """A guard that only spares work: the longer ways cannot win where a short multiplier exists."""

    def lacks(width: int, divisor: int, most: int) -> int:
        shift = _least_shift(width, divisor, most)
        m = _multiplier(width, divisor, shift)
        return m >> width > 0 or (m * divisor - (1 << width + shift)) * most >> width + shift > 0

    return ~_in_lanes(lacks, a.type, d, ~a.zeros).eq(0).all()


def _is_word(op: Operator) -> bool:
    return not op.lanes and op.type.width <= 32


@rule(op=each(UDIV, where=_is_word), only_if=_worthwhile, required=True)
def divide_by_multiplier(a: T, d: Const[T]) -> Rewrite:
    return _by_multiplier(a, d)


@rule(
    op=each(UDIV, where=lambda op: not _is_word(op)),
    only_if=_worthwhile,
    required=True,
    unproved="the solver takes minutes past 32 bits",
)
def divide_wide_by_multiplier(a: T, d: Const[T]) -> Rewrite:
    return _by_multiplier(a, d)


@rule(
    op=any_lanes(UDIV),
    only_if=_worthwhile,
    required=True,
    unproved="nested quotients by unknown divisors are beyond the solver",
)
def divide_by_long_multiplier(a: T, d: Const[T]) -> Rewrite:
    """The multiplier has one bit more than a register, which is added in without overflow."""
    shift = a.width - CTLZ(d - 1)
    m = _in_lanes(_multiplier, a.type, d, shift)
    high = MULHU(a, m)
    whole = m.zext(a.width + 1) | 1 << a.width
    guards = [d.ugt(1).all(), _has_none_short(a, d), _is_exact(whole, d, shift, ~a.zeros)]
    return Rewrite(UDIV(a, d), (a - high >> 1) + high >> shift - 1, when=guards)


def _floor_multiplier(width: int, divisor: int, shift: int) -> int:
    return _multiplier(width, divisor, shift) - 1


@rule(
    op=each(UDIV, where=_is_word),
    only_if=lambda op, legal: legal.has(UADDSAT.at(op.operands)),
    required=True,
    unproved="nested quotients by unknown divisors are beyond the solver",
)
def divide_successor(a: T, d: Const[T]) -> Rewrite:
    """A multiplier that is rounded down fits a register, and one more in the dividend repays it."""
    shift = a.width - 1 - CTLZ(d)
    m = _in_lanes(_floor_multiplier, a.type, d, shift)
    wide = 2 * a.width + 1
    lack = (1 << shift.zext(wide) + a.width) - m.zext(wide) * d.zext(wide)
    guards = [d.ugt(1), (lack - 1).ult(1 << shift.zext(wide)), UREM(-1, d).ne(0)]
    return Rewrite(
        UDIV(a, d), MULHU(UADDSAT(a, 1), m) >> shift, when=[*guards, _has_none_short(a, d)]
    )


@rule(
    op=each(UDIV),
    required=True,
    unproved="nested quotients by unknown divisors are beyond the solver",
)
def divide_by_even(a: T, d: Const[T]) -> Rewrite:
    """With fewer bits left in the dividend, a short multiplier will do."""
    twos = CTTZ(d)
    guards = [d.ne(0), twos.ne(0), _has_none_short(a, d)]
    return Rewrite(UDIV(a, d), UDIV(a >> twos, d >> twos), when=guards)


@rule(op=each(SDIV, where=_is_round), required=True)
def signed_divide_by_power_of_two(a: T, d: Const[T]) -> Iterator[Rewrite]:
    """A negative dividend is first raised, so that the shift rounds toward zero."""
    n, top = CTTZ(d), a.width - 1
    quotient = (a + (a.ashr(top) & ABS(d) - 1)).ashr(n)
    yield Rewrite(SDIV(a, d), quotient, when=[(is_power_of_two(d) & d.sgt(0)).all()])
    yield Rewrite(SDIV(a, d), -quotient, when=[(is_power_of_two(-d) & d.slt(-1)).all()])
    yield Rewrite(SDIV(a, d), (a + (a >> top)).ashr(1), when=[d.eq(2).all(), d.sgt(0).all()])
    yield Rewrite(SDIV(a, d), a, when=[d.eq(1).all()])


def _least_signed_shift(width: int, divisor: int) -> int:
    return _least_shift(width, divisor, 1 << width - 1, slack=1)


@rule(
    op=any_lanes(SDIV),
    only_if=_worthwhile,
    negative=(False, True),
    required=True,
    unproved="nested quotients by unknown divisors are beyond the solver",
)
def signed_divide_by_multiplier(negative: bool, a: T, d: Const[T]) -> Rewrite:
    size, top = -d if negative else d, a.width - 1
    shift = _in_lanes(_least_signed_shift, a.type, size)
    m = _in_lanes(_multiplier, a.type, size, shift)
    exact = _is_exact(m, size, shift, const(a.type.sign_bit, a.type), slack=1)
    guards = [(size.sgt(1) & ~is_power_of_two(size) & shift.ult(a.width)).all(), exact]
    floor = (MULHS(a, m) + (a & m.ashr(top))).ashr(shift)  # The multiplier is unsigned.
    return Rewrite(SDIV(a, d), a.ashr(top) - floor if negative else floor + (a >> top), when=guards)


@rule(op=each(SDIV, SREM), required=True)
def signed_divide_non_negative(op: Operator, a: T, b: T) -> Rewrite:
    unsigned = (UDIV if op.operation is SDIV else UREM)(a, b)
    guards = [x.fits_unsigned(a.width - 1) for x in (a, b)]
    return Rewrite(op(a, b), unsigned, when=[*guards, b.ones.ne(0)])


@rule(op=any_lanes(UREM, SREM), only_if=_worthwhile, required=True)
def remainder_by_constant(op: Operator, a: T, d: Const[T]) -> Rewrite:
    divide: Operation = UDIV if op.operation is UREM else SDIV
    defined = d.ne(0) if divide is UDIV else d.ne(0) & d.ne(-1)
    return Rewrite(op(a, d), a - divide(a, d) * d, when=[defined.all()])


@rule(op=each(SREM), required=True)
def remainder_sign(a: T, d: Const[T]) -> Rewrite:
    return Rewrite(SREM(a, d), SREM(a, -d), when=[d.slt(-1), d.ne(a.type.sign_bit)])


def _tests_remainder(op: Operator) -> bool:
    return op.commutes and (_is_round(op) or 2 < op.operands[0].width < 64 and not op.lanes)


def _inverse(width: int, odd: int) -> int:
    return pow(odd | 1, -1, 1 << width)


@rule(
    op=each(SETCC, where=_tests_remainder),
    unproved="it rests on a modular inverse",
)
def is_multiple(op: Operator, a: U, d: Const[U]) -> Rewrite:
    """Times the inverse of the odd part, the multiples become the smallest numbers."""
    twos = CTTZ(d)
    inverse = _in_lanes(_inverse, a.type, d >> twos)
    small = ROTR(a * inverse, twos).ule(UDIV(-1, d))
    guards = [d.ne(0).all(), (inverse * (d >> twos)).eq(1).all()]
    return Rewrite(op(UREM(a, d), 0), small if op.attrs[0] == "eq" else ~small, when=guards)


@rule(
    op=each(SETCC, where=_tests_remainder),
    unproved="it rests on a modular inverse",
)
def is_signed_multiple(op: Operator, a: U, d: Const[U]) -> Iterator[Rewrite]:
    """Adding a multiple of the divisor brings the multiples of both signs into one range."""
    positive, twos = d.sgt(1).all(), CTTZ(d)
    yield Rewrite(op(SREM(a, d), 0), op(a & d - 1, 0), when=[positive, is_power_of_two(d).all()])
    inverse, most = _in_lanes(_inverse, a.type, d >> twos), UDIV(a.type.sign_bit - 1, d)
    small = ROTR(a * inverse + (most << twos), twos).ule(most + most)
    guards = [positive, (~is_power_of_two(d)).all(), (inverse * (d >> twos)).eq(1).all()]
    yield Rewrite(op(SREM(a, d), 0), small if op.attrs[0] == "eq" else ~small, when=guards)


@rule(op=each(UDIV, SDIV, UREM, SREM), required=True)
def divide_at_the_edge(op: Operator, a: T) -> Iterator[Rewrite]:
    yield Refine(op(a, 0), a)
    if op.operation in (SDIV, SREM):
        yield Refine(op(a, -1), -a if op.operation is SDIV else 0)
