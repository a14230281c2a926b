"""Helpers and theorems for dividing by constants. In the theorems, `word` is `2 ** width`."""

from collections.abc import Callable

from egraph_backend.ir.integers import SRL
from egraph_backend.ir.multiples import steps_to_zero
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.theorems import Natural, Power, Signed, Statement, Theorem, either
from egraph_backend.ir.types import Type
from egraph_backend.rewrite import computed


def in_lanes(function: Callable[..., int], t: Type, *constants: Term) -> Term:
    """A constant whose lanes `function` computes, from the width and that lane of each constant."""
    mask, offsets = t.element.mask, range(0, t.bits, t.width)

    def every_lane(*values: int) -> int:
        results = (function(t.width, *(v >> n & mask for v in values)) for n in offsets)
        return sum((result & mask) << n for result, n in zip(results, offsets, strict=True))

    every_lane.__qualname__ = function.__name__
    return computed(every_lane, t, *constants)


def _trailing_zeros(_: int, d: int) -> int:
    return (d & -d).bit_length() - 1


def _inverse(width: int, odd: int) -> int:
    return pow(odd | 1, -1, 1 << width)


def parts(d: Term, shift: Operation = SRL) -> tuple[Term, Term, Term, list[Term]]:
    """A divisor's factors of two, its odd part, the inverse of that, and the guards for them."""
    twos = in_lanes(_trailing_zeros, d.type, d)
    odd = shift(d, twos)
    inverse = in_lanes(_inverse, d.type, odd)
    checks = twos.ult(d.width), (odd << twos).eq(d), (inverse * odd).eq(1)
    return twos, odd, inverse, [check.all() for check in checks]


@Theorem
def rounded_up(
    a: Natural, d: Natural, m: Natural, excess: Natural, most: Natural, word: Power, step: Power
) -> Statement:
    """Multiplying by the scaled reciprocal, rounded up, gives the quotient if the excess is
    small."""
    scale = word * step
    given = [(m * d).eq(scale + excess), excess * most < scale, a <= most]
    q = a // d
    steps = [d > 0, excess * a < scale, q * scale * d <= a * m * d, q * scale <= a * m]
    steps += [(a + 1) * scale <= (q + 1) * d * scale, a * m * d < (q + 1) * scale * d]
    return Statement(given, (a * m // scale).eq(q) & (d > 0), [*steps, a * m < (q + 1) * scale])


@Theorem
def with_top_bit(
    a: Natural, m: Natural, whole: Natural, word: Power, two: Power, step: Power, rest: Power
) -> Statement:
    """The multiplier is `word + m`, so the high product is `high + a`.

    That sum may overflow, but half of it can be computed as `(a - high) // 2 + high`.
    """
    high, wanted = a * m // word, a * whole // (word * step)
    mean = (a - high) // two + high
    given = [whole.eq(word + m), m < word, two.eq(2), step.eq(two * rest)]
    steps = [a * m <= a * word, high <= a, (a + high) * word <= a * whole]
    steps += [a * whole < (a + high + 1) * word, wanted * step <= a + high]
    steps += [a + high < (wanted + 1) * step, wanted * rest <= mean, mean < (wanted + 1) * rest]
    return Statement(given, (mean // rest).eq(wanted) & (high <= a) & (mean <= a), steps)


@Theorem
def rounded_down(
    a: Natural, after: Natural, d: Natural, m: Natural, lack: Natural, word: Power, step: Power
) -> Statement:
    """With the reciprocal rounded down, multiplying `a + 1` gives the quotient.

    If `a` is no multiple of `d`, then `a` itself will do, so the increment may saturate.
    """
    scale, q = word * step, a // d
    is_spared = after.eq(a) & (a % d > 0)
    given = [(m * d + lack).eq(scale), lack > 0, lack <= step, after < word, d > 0]
    given += [after.eq(a + 1) | is_spared]
    steps = [after > q * d, after <= (q + 1) * d, after * lack <= scale, after * lack > 0]
    steps += [(q * d + 1) * scale <= after * scale, q * scale * d <= after * m * d]
    steps += [after * scale <= (q + 1) * d * scale, after * m * d < (q + 1) * scale * d]
    steps += [q * scale <= after * m, after * m < (q + 1) * scale]
    return Statement(given, (after * m // scale).eq(q), steps)


@Theorem
def in_two_steps(a: Natural, d: Natural, odd: Natural, twos: Power) -> Statement:
    q, part = a // d, a // twos
    steps = [q * odd * twos <= a, q * odd <= part, a < (q + 1) * odd * twos, part < (q + 1) * odd]
    return Statement([d.eq(odd * twos), odd > 0], (part // odd).eq(q), steps)


@Theorem
def rounded_up_with_sign(
    a: Signed,
    size: Natural,
    d: Natural,
    m: Natural,
    signed_m: Signed,
    excess: Natural,
    half: Power,
    word: Power,
    step: Power,
) -> Statement:
    """The signed case: for a negative dividend, the product gives the quotient minus 1."""
    scale, q, is_negative = word * step, size // d, a < 0
    given = [size.eq(either(is_negative, -a, a)), a >= -half, a < half, m < word]
    given += [m.eq(signed_m + either(signed_m < 0, word, 0)), (m * d).eq(scale + excess)]
    given += [excess > 0, excess * half <= scale]
    high = a * signed_m // word + either(signed_m < 0, a, 0)
    wanted = either(is_negative, -q - 1, q)
    steps = [d > 0, high * word <= a * m, a * m < (high + 1) * word, size * m <= size * word]
    steps += [(high >= -half) & (high < half), excess * size <= scale]
    steps += [is_negative | (excess * size < scale), ~is_negative | (excess * size > 0)]
    steps += [q * d * scale <= size * scale, (size + 1) * scale <= (q + 1) * d * scale]
    steps += [wanted * scale * d <= a * m * d, a * m * d < (wanted + 1) * scale * d]
    steps += [wanted * scale <= a * m, a * m < (wanted + 1) * scale]
    steps += [wanted * step <= high, high < (wanted + 1) * step]
    return Statement(given, (high // step).eq(wanted) & (high >= -half) & (high < half), steps)


@Theorem
def by_inverse_with_sign(
    a: Signed,
    size: Natural,
    d: Natural,
    odd: Natural,
    inverse: Natural,
    greatest: Natural,
    twos: Power,
    word: Power,
) -> Statement:
    """The signed test for a multiple: adding a bias brings the multiples of both signs into one
    range."""
    most, turns = greatest // d, odd * inverse // word
    total = a * inverse + most * twos
    x, wraps = total % word, total // word
    q, r, y = either(a < 0, -(size // d), size // d), size % d, x // twos
    given = [d.eq(odd * twos), (odd * inverse % word).eq(1), (greatest * 2 + 2).eq(word)]
    given += [size.eq(either(a < 0, -a, a)), size <= greatest + 1, odd > 1]
    is_small = (x % twos).eq(0) & (y <= most + most)
    # The least value is no multiple: it is a power of two, which an odd part above 1 cannot divide.
    is_least, left = size.eq(greatest + 1) & r.eq(0), inverse - turns * (size // d) * twos * 2
    steps = [
        twos <= d,
        ~is_least | (odd * left).eq(1),
        (left > 0) | (odd * left <= 0),
        (left <= 0) | (odd * left >= odd),
        ~is_least,
        most * d <= greatest,
        most * twos <= greatest,
    ]
    steps += [(x * odd).eq(a + most * d + word * (a * turns - wraps * odd))]
    steps += [~is_small | (x * odd).eq(y * d), ~is_small | (y * d <= most * d * 2), y * d >= 0]
    steps += steps_to_zero(a * turns - wraps * odd, word, ~is_small)
    steps += [~is_small | a.eq((y - most) * d)]
    steps += [~is_small | (size // d).eq(either(a < 0, most - y, y - most)), ~is_small | r.eq(0)]
    steps += [(r > 0) | a.eq(q * d), (r > 0) | (size // d <= most)]
    steps += [(r > 0) | ((q + most) * twos >= 0) & ((q + most) * twos <= most * twos * 2)]
    steps += [(r > 0) | x.eq((q + most) * twos + word * (q * twos * turns - wraps))]
    steps += steps_to_zero(q * twos * turns - wraps, word, r > 0)
    steps += [(r > 0) | x.eq((q + most) * twos), (r > 0) | y.eq(q + most), (r > 0) | is_small]
    return Statement(given, r.eq(0).eq(is_small) & (most * twos <= greatest), steps)


@Theorem
def exactly(
    a: Natural, d: Natural, odd: Natural, inverse: Natural, twos: Power, word: Power
) -> Statement:
    """Exact division: shift out the divisor's factors of two, and multiply by its odd part's
    inverse."""
    q, turns, product = a // d, odd * inverse // word, a // twos * inverse
    given = [d.eq(odd * twos), (odd * inverse % word).eq(1), a < word, (q * d % word).eq(a)]
    steps = [odd > 0, q * d <= a, q >= 0, (q * d).eq(a), (a // twos).eq(q * odd), q <= a]
    steps += [product.eq(q + word * q * turns), (product // word).eq(q * turns)]
    return Statement(given, (product % word).eq(q), steps)


@Theorem
def exactly_with_sign(
    a: Signed,
    d: Signed,
    q: Signed,
    size: Natural,
    size_of_d: Natural,
    odd: Signed,
    inverse: Natural,
    twos: Power,
    half: Power,
    word: Power,
) -> Statement:
    whole, turns, product = size // size_of_d, odd * inverse // word, a // twos * inverse
    true = either((a < 0).eq(d < 0), whole, -whole)
    gap = (q - true) // word
    given = [d.eq(odd * twos), (odd * inverse % word).eq(1), word.eq(half * 2)]
    given += [size.eq(either(a < 0, -a, a)), size_of_d.eq(either(d < 0, -d, d)), size <= half]
    given += [(q % word).eq(true % word), (q * d % word).eq(a % word)]
    wraps = q * d // word - a // word - gap * d
    steps = [size_of_d > 0, whole >= 0, gap.eq(q // word - true // word), q.eq(true + word * gap)]
    steps += [(true * d).eq(either(a < 0, -(whole * size_of_d), whole * size_of_d))]
    steps += [
        (true * d - a).eq(word * wraps),
        *steps_to_zero(wraps, word, word < 1),
        (a // twos).eq(true * odd),
    ]
    steps += [product.eq(q + word * (true * turns - gap))]
    steps += [(product // word).eq(q // word + true * turns - gap)]
    return Statement(given, (product % word).eq(q % word), steps)
