"""Division by constants. Python finds each multiplier, and a guard checks that it is exact."""

from collections.abc import Iterator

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
from egraph_backend.ir.multiples import by_inverse
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.rewrite import (
    Const,
    Legality,
    Refine,
    Rewrite,
    T,
    U,
    any_lanes,
    each,
    rule,
)

from .. import quotients
from ..quotients import in_lanes


def _has_usual_width(op: Operator) -> bool:
    """Whether the width is a power of two from 8. Other widths are promoted first."""
    return op.operands[0].width >= 8 and op.operands[0].width.bit_count() == 1


def _worthwhile(op: Operator, legal: Legality) -> bool:
    """Whether to divide by multiplying: for scalars, and for vectors that have a high product."""
    product = MULHU.at(op.operands)
    return legal.has(product) if op.lanes else _has_usual_width(op)


def _multiplier(width: int, divisor: int, shift: int) -> int:
    return -(-(1 << width + min(shift, width)) // max(divisor, 1))


def _least_shift(width: int, divisor: int, most: int, slack: int = 0) -> int:
    for shift in range(width):
        scale = 1 << width + shift
        if (_multiplier(width, divisor, shift) * divisor - scale) * most < scale + slack:
            return shift
    return 0


def _is_exact(m: Term, d: Term, shift: Term, most: Term, slack: int = 0) -> tuple[Term, Term]:
    """Whether `a * m >> width + shift` equals `a // d` for each `a` up to `most`, and the *excess*.

    The excess is `m * d - 2**(width + shift)`, the error of rounding `m` up. With a `slack` of 1
    the result may be wrong at `most` itself, which the caller may pass only for a negative
    dividend.
    """
    width, wide = d.width, 3 * d.width + 2
    scale, product = (
        const(1 << width, d.type.with_width(wide)) << shift.zext(wide),
        m.zext(wide) * d.zext(wide),
    )
    excess = (product - scale).trunc(2 * width + 1)
    error = excess.zext(wide) * most.zext(wide)
    is_small = error.ule(scale) & excess.ne(0) if slack else error.ult(scale)
    return (shift.ule(width) & product.uge(scale) & is_small).all(), excess


def _width(a: Term, less: int = 0) -> Term:
    return const(a.width - less, a.type)


@rule(op=any_lanes(UDIV, UREM), required=True)
def divide_by_power_of_two(op: Operator, a: T, d: Const[T]) -> Rewrite:
    result = a >> CTTZ(d) if op.operation is UDIV else a & d - 1
    return Rewrite(op(a, d), result, when=[is_power_of_two(d).all()])


@rule(op=each(UDIV, UREM, where=lambda op: _has_usual_width(op) and not op.lanes), required=True)
def divide_by_shifted_one(op: Operator, a: T, n: T) -> Rewrite:
    result = a >> n if op.operation is UDIV else a & (1 << n) - 1
    return Rewrite(op(a, 1 << n), result, when=[n.is_below(a.width)])


@rule(op=each(UDIV), required=True)
def divide_by_large(a: T, d: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite(UDIV(a, d), a.uge(d).zext(a.type), when=[d.slt(0)])
    yield Rewrite(UDIV(a, d), 0, when=[a.is_below(d)])


def _lacks_short_multiplier(a: Term, d: Term) -> Term:
    """A guard that no multiplier fits a register. It only saves time: one that fits always wins."""

    def lacks(width: int, divisor: int, most: int) -> int:
        shift = _least_shift(width, divisor, most)
        m = _multiplier(width, divisor, shift)
        return m >> width > 0 or (m * divisor - (1 << width + shift)) * most >> width + shift > 0

    return ~in_lanes(lacks, a.type, d, ~a.zeros).eq(0).all()


def _by_multiplier(a: Term, d: Term) -> Rewrite:
    shift = in_lanes(_least_shift, a.type, d, ~a.zeros)
    m = in_lanes(_multiplier, a.type, d, shift)
    is_exact, excess = _is_exact(m, d, shift, ~a.zeros)
    why = [quotients.rounded_up(a, d, m, excess, ~a.zeros, _width(a), shift)]
    guards = [shift.ult(a.width).all(), is_exact]
    return Rewrite(UDIV(a, d), MULHU(a, m) >> shift, when=guards, because=why)


def _is_word(op: Operator) -> bool:
    return not op.lanes and op.type.width <= 32


@rule(op=each(UDIV, where=_is_word), only_if=_worthwhile, required=True)
def divide_by_multiplier(a: T, d: Const[T]) -> Rewrite:
    return _by_multiplier(a, d)


@rule(op=each(UDIV, where=lambda op: not _is_word(op)), only_if=_worthwhile, required=True)
def divide_wide_by_multiplier(a: T, d: Const[T]) -> Rewrite:
    return _by_multiplier(a, d)


def _bits_of_less(_: int, divisor: int) -> int:
    return (divisor - 1).bit_length()


@rule(op=any_lanes(UDIV), only_if=_worthwhile, required=True)
def divide_by_long_multiplier(a: T, d: Const[T]) -> Rewrite:
    """The multiplier needs one bit more than a register has. That bit is added without overflow."""
    shift = in_lanes(_bits_of_less, a.type, d)
    m = in_lanes(_multiplier, a.type, d, shift)
    high, whole = MULHU(a, m), m.zext(a.width + 1) | 1 << a.width
    is_exact, excess = _is_exact(whole, d, shift, ~a.zeros)
    guards = [(shift - 1).ult(a.width).all(), _lacks_short_multiplier(a, d), is_exact]
    why = [
        quotients.rounded_up(a, d, whole, excess, ~a.zeros, _width(a), shift),
        quotients.with_top_bit(a, m, whole, _width(a), const(1, a.type), shift, shift - 1),
    ]
    return Rewrite(UDIV(a, d), (a - high >> 1) + high >> shift - 1, when=guards, because=why)


def _floor_multiplier(width: int, divisor: int, shift: int) -> int:
    return _multiplier(width, divisor, shift) - 1


@rule(
    op=each(UDIV, where=_is_word),
    only_if=lambda op, legal: legal.has(UADDSAT.at(op.operands)),
    required=True,
)
def divide_successor(a: T, d: Const[T]) -> Rewrite:
    """Round the multiplier down, so that it fits a register, and add 1 to the dividend to make
    up."""
    shift = a.width - 1 - CTLZ(d)
    m = in_lanes(_floor_multiplier, a.type, d, shift)
    wide = 2 * a.width + 1
    lack = (1 << shift.zext(wide) + a.width) - m.zext(wide) * d.zext(wide)
    guards = [d.ugt(1), (lack - 1).ult(1 << shift.zext(wide)), UREM(-1, d).ne(0)]
    guards.append(_lacks_short_multiplier(a, d))
    why = [quotients.rounded_down(a, UADDSAT(a, 1), d, m, lack, _width(a), shift)]
    return Rewrite(UDIV(a, d), MULHU(UADDSAT(a, 1), m) >> shift, when=guards, because=why)


@rule(op=each(UDIV, where=lambda op: _has_usual_width(op) and not op.lanes), required=True)
def divide_by_even(a: T, d: Const[T]) -> Rewrite:
    """Shift out the divisor's factors of two first.

    The smaller dividend needs a shorter multiplier.
    """
    twos = CTTZ(d)
    guards = [d.ne(0), twos.ne(0), _lacks_short_multiplier(a, d)]
    why = [quotients.in_two_steps(a, d, d >> twos, twos)]
    return Rewrite(UDIV(a, d), UDIV(a >> twos, d >> twos), when=guards, because=why)


@rule(op=each(SDIV, where=_has_usual_width), required=True)
def signed_divide_by_power_of_two(a: T, d: Const[T]) -> Iterator[Rewrite]:
    """Add `|d| - 1` to a negative dividend first, so that the shift rounds toward zero."""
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
)
def signed_divide_by_multiplier(negative: bool, a: T, d: Const[T]) -> Rewrite:
    size, top = -d if negative else d, a.width - 1
    shift = in_lanes(_least_signed_shift, a.type, size)
    m = in_lanes(_multiplier, a.type, size, shift)
    exact, excess = _is_exact(m, size, shift, const(a.type.sign_bit, a.type), slack=1)
    guards = [(size.sgt(1) & ~is_power_of_two(size) & shift.ult(a.width)).all(), exact]
    floor = (MULHS(a, m) + (a & m.ashr(top))).ashr(shift)  # The multiplier is unsigned.
    quotient = a.ashr(top) - floor if negative else floor + (a >> top)
    numbers = a, ABS(a), size, m, m, excess, _width(a, 1), _width(a), shift
    why = [quotients.rounded_up_with_sign(*numbers)]
    return Rewrite(SDIV(a, d), quotient, when=guards, because=why)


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


@rule(op=each(SETCC, where=lambda op: op.attrs == ("ne",)), remainder=(UREM, SREM))
def is_no_multiple(remainder: Operation, a: U, d: Const[U]) -> Rewrite:
    return Rewrite(remainder(a, d).ne(0), ~remainder(a, d).eq(0))


@rule(op=each(SETCC, where=lambda op: op.attrs == ("eq",)))
def is_multiple(op: Operator, a: U, d: Const[U]) -> Rewrite | None:
    """Test for a multiple without dividing.

    Multiplying by the inverse of the divisor's odd part maps its multiples to the smallest numbers.
    """
    if not _has_usual_width(op) and (op.lanes or not 2 < a.width < 64):
        return None
    twos, odd, inverse, guards = quotients.parts(d)
    small = ROTR(a * inverse, twos).ule(UDIV(-1, d))
    why = [by_inverse(a, d, odd, inverse, const(-1, a.type), twos, _width(a))]
    return Rewrite(op(UREM(a, d), 0), small, when=guards, because=why)


@rule(op=each(SETCC, where=lambda op: op.attrs == ("eq",)))
def is_signed_multiple(op: Operator, legal: Legality, a: U, d: Const[U]) -> Iterator[Rewrite]:
    """Adding a multiple of the divisor brings the multiples of both signs into one range."""
    positive, test = d.sgt(1).all(), op(SREM(a, d), 0)
    if not _has_usual_width(op):
        if (wide := legal.promoted(a.type)) and 2 < a.width < 64:
            yield Rewrite(test, SREM(a.sext(wide), d.sext(wide)).eq(0), when=[positive])
        return
    yield Rewrite(test, op(a & d - 1, 0), when=[positive, is_power_of_two(d).all()])
    greatest = const(a.type.element.sign_bit - 1, a.type)
    (twos, odd, inverse, guards), most = quotients.parts(d), UDIV(greatest, d)
    small = ROTR(a * inverse + (most << twos), twos).ule(most + most)
    why = [quotients.by_inverse_with_sign(a, ABS(a), d, odd, inverse, greatest, twos, _width(a))]
    if a.width <= 64:
        yield Rewrite(test, small, when=[*guards, positive, odd.ugt(1).all()], because=why)


@rule(op=each(UDIV, SDIV, UREM, SREM), required=True)
def divide_at_the_edge(op: Operator, a: T) -> Iterator[Rewrite]:
    yield Refine(op(a, 0), a)
    if op.operation in (SDIV, SREM):
        yield Refine(op(a, -1), -a if op.operation is SDIV else 0)
