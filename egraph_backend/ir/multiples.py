"""The theorem behind a test for a multiple of a constant. Rules and the checker both cite it."""

from .theorems import Formula, Natural, Power, Statement, Theorem


def steps_to_zero(count: Formula, word: Formula, unless: Formula) -> list[Formula]:
    """Proof steps for: if `-word < word * count < word`, then `count` is 0."""
    steps = [unless | (word * count < word), unless | (word * count > -word)]
    steps += [(count <= 0) | (word * count >= word), (count >= 0) | (word * count <= -word)]
    return [*steps, unless | count.eq(0)]


@Theorem
def by_inverse(
    a: Natural,
    d: Natural,
    odd: Natural,
    inverse: Natural,
    greatest: Natural,
    twos: Power,
    word: Power,
) -> Statement:
    """The test for a multiple of `d = odd * twos`.

    `a` is one exactly if `x = a * inverse % word` is a multiple of `twos` and `x // twos <=
    greatest // d`.
    """
    x, most, turns = a * inverse % word, greatest // d, odd * inverse // word
    q, r, y, wraps = a // d, a % d, x // twos, a * inverse // word
    given = [d.eq(odd * twos), (odd * inverse % word).eq(1), a < word, word.eq(greatest + 1)]
    is_small = (x % twos).eq(0) & (y <= most)
    steps = [odd > 0, twos <= d, (x * odd).eq(a + word * (a * turns - wraps * odd))]
    steps += [~is_small | (x * odd).eq(y * d), ~is_small | (y * d < word)]
    steps += steps_to_zero(a * turns - wraps * odd, word, ~is_small)
    steps += [~is_small | y.eq(q)]
    steps += [q * twos <= a, (r > 0) | x.eq(q * twos + word * (q * twos * turns - wraps))]
    steps += steps_to_zero(q * twos * turns - wraps, word, r > 0)
    steps += [(r > 0) | y.eq(q), q <= most]
    holds = r.eq(0).eq(is_small) & ((r > 0) | y.eq(q)) & (most * twos < word)
    return Statement(given, holds, steps)
