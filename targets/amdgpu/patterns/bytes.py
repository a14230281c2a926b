"""Chains of masks and shifts that move whole bytes, gathered for PERM."""

from collections.abc import Iterator
from functools import reduce

from egraph_backend.ir.core import ADD, AND, SELECT
from egraph_backend.ir.integers import BSWAP, concatenate
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i8, i32
from egraph_backend.rewrite import I32, Const, Rewrite, rule

from ..nodes.integers import PERM, PICK_BYTES, ZERO_BYTE, bytes_of

_IN_PLACE = const(0x0302_0100, i32)
_ZEROS = const(ZERO_BYTE * 0x0101_0101, i32)
_SHIFTS = (0x0201_000C, 0x0100_0C0C, 0x0C03_0201, 0x0C0C_0302)


def _all(conditions: Iterator[Term]) -> Term:
    return reduce(AND, conditions)


def _moved(a: Term, whole: Term, selectors: Term, c: Term) -> Iterator[Rewrite]:
    """Fold a mask or a shift by `c` into the selectors.

    `whole` picks bytes of `a` by `selectors`.
    """
    is_bytes = _all(byte.eq(0) | byte.eq(-1) for byte in bytes_of(c))
    yield Rewrite(whole & c, PICK_BYTES(a, selectors & c | _ZEROS & ~c), when=[is_bytes])
    by_bytes = [(c & ~24).eq(0), c.ne(0)]
    yield Rewrite(whole << c, PICK_BYTES(a, selectors << c | _ZEROS >> 32 - c), when=by_bytes)
    yield Rewrite(whole >> c, PICK_BYTES(a, selectors >> c | _ZEROS << 32 - c), when=by_bytes)


@rule
def pick_bytes(a: I32, c: Const[I32]) -> Iterator[Rewrite]:
    yield from _moved(a, a, _IN_PLACE, c)
    yield Rewrite(BSWAP(a), PICK_BYTES(a, 0x0001_0203))


@rule(required=True)
def move_picked_bytes(a: I32, s: Const[I32], c: Const[I32]) -> Iterator[Rewrite]:
    yield from _moved(a, PICK_BYTES(a, s), s, c)
    yield Rewrite(BSWAP(PICK_BYTES(a, s)), PICK_BYTES(a, BSWAP(s)))


def _is_zero(selector: Term) -> Term:
    return selector.uge(4)


@rule(required=True)
def join_picked_bytes(a: I32, b: I32, s: Const[I32], t: Const[I32]) -> Iterator[Rewrite]:
    pairs = list(zip(bytes_of(s), bytes_of(t), strict=True))
    apart = [_all(_is_zero(x) | _is_zero(y) for x, y in pairs)]
    either = concatenate(*(SELECT(_is_zero(x), y, x) for x, y in pairs))
    yield Rewrite(PICK_BYTES(a, s) | PICK_BYTES(a, t), PICK_BYTES(a, either), when=apart)
    zero = const(ZERO_BYTE, i8)
    both = concatenate(
        *(SELECT(_is_zero(x), SELECT(_is_zero(y), zero, y), x + 4) for x, y in pairs)
    )
    yield Rewrite(PICK_BYTES(a, s) | PICK_BYTES(b, t), PERM(a, b, both), when=apart)


@rule(required=True)
def permute_one_word(a: I32, s: Const[I32]) -> Rewrite:
    """Use PERM, unless one mask, shift or field extraction would do as well."""
    selectors = [SELECT(_is_zero(x), ZERO_BYTE, x) for x in bytes_of(s)]
    count = reduce(ADD, (x.ult(4).zext(8) for x in bytes_of(s)))
    is_mask = _all(_is_zero(x) | x.eq(i) for i, x in enumerate(bytes_of(s)))
    guards = [count.ugt(1), ~is_mask, *(s.ne(shifted) for shifted in _SHIFTS)]
    return Rewrite(PICK_BYTES(a, s), PERM(0, a, concatenate(*selectors)), when=guards)
