"""Chains of constant shifts and masks, gathered for RISBG and its kin."""

from collections.abc import Iterator

from egraph_backend.ir.core import AND, OR, XOR
from egraph_backend.ir.integers import BSWAP, ROTL, ROTR
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i32, i64
from egraph_backend.rewrite import I32, I64, Const, Rewrite, T, computed, rule

from ..instructions.bits import FIELDS
from ..nodes import RISBG, ROTATE_AND
from ..rotate_mask import is_run, run_within

WORDS = (i32, i64)
_LOW = 0xFFFF_FFFF


@rule(t=WORDS, required=True)
def rotate_and(a: T, c: Const[T]) -> Iterator[Rewrite]:
    ones, top, inside = const(-1, a.type), a.width - 1, [(c - 1).ult(a.width - 1)]
    yield Rewrite(a & c, ROTATE_AND(a, 0, c), when=[~a.is_zero_in(~c)])
    yield Rewrite(a << c, ROTATE_AND(a, c, ones << c), when=inside)
    yield Rewrite(a >> c, ROTATE_AND(a, -c & top, ones >> c), when=inside)
    yield Rewrite(ROTL(a, c), ROTATE_AND(a, c & top, ones))


@rule(t=WORDS)
def rotate_and_twice(a: T, m: Const[T], n: Const[T], c: Const[T], d: Const[T]) -> Rewrite:
    both = ROTATE_AND(a, m + n & a.width - 1, ROTL(c, n) & d)
    return Rewrite(ROTATE_AND(ROTATE_AND(a, m, c), n, d), both)


@rule(t=WORDS)
def rotate_past_signs(a: T, m: Const[T], n: Const[T], c: Const[T]) -> Rewrite:
    unread = (ROTR(c, n) & ~(-1 >> m)).eq(0)
    result = ROTATE_AND(a, n - m & a.width - 1, c)
    return Rewrite(ROTATE_AND(a.ashr(m), n, c), result, when=[m.ult(a.width), unread])


def _in_doubleword(wide: Term, n: Term, c: Term) -> Iterator[tuple[Term, list[Term]]]:
    """A 32-bit rotation and mask as a 64-bit one, with its guards.

    The hardware rotates all 64 bits, so the mask must keep either only bits that wrap around or
    only bits that do not.
    """
    wrapped = ~(-1 << n)
    for turn, unread in ((n, wrapped), (n + 32, ~wrapped)):
        yield ROTATE_AND(wide, turn.zext(64), c.zext(64)), [n.ult(32), (c & unread).eq(0)]


def _is_plain(n: Term, c: Term) -> Term:
    """Whether one 32-bit shift or extension computes it.

    RISBG then pays only if it also absorbs another operation.
    """
    return c.eq(-1 << n) | c.eq(~(-1 << n)) | n.eq(0) & (c.eq(0xFF) | c.eq(0xFFFF))


@rule(required=True)
def rotate_word_in_doubleword(a: I32, n: Const[I32], c: Const[I32]) -> Iterator[Rewrite]:
    for wide, guards in _in_doubleword(a.anyext(64), n, c):
        yield Rewrite(ROTATE_AND(a, n, c), wide.lo, when=[*guards, ~_is_plain(n, c)])
        yield Rewrite(ROTATE_AND(a, n, c).zext(64), wide, when=guards)


@rule(op=(OR, XOR), required=True)
def rotate_word_into_other(
    op: Operation, a: I32, b: I32, n: Const[I32], c: Const[I32]
) -> Iterator[Rewrite]:
    for wide, guards in _in_doubleword(a.anyext(64), n, c):
        yield Rewrite(op(b, ROTATE_AND(a, n, c)), op(b, wide.lo), when=[*guards, _is_plain(n, c)])


@rule
def rotate_across_widths(
    a: I32, b: I64, n: Const[I32], c: Const[I32], m: Const[I64], d: Const[I64]
) -> Iterator[Rewrite]:
    field = ROTATE_AND(b, m, d)
    for wide, guards in _in_doubleword(field, n, c):
        yield Rewrite(ROTATE_AND(field.lo, n, c), wide.lo, when=[*guards, _is_plain(n, c)])
    for wide, guards in _in_doubleword(a.anyext(64), n, c):
        guards += [_is_plain(n, c), (d & ~ROTL(const(_LOW, 64), m)).eq(0)]
        outer = ROTATE_AND(ROTATE_AND(a, n, c).anyext(64), m, d)
        yield Rewrite(outer, ROTATE_AND(wide, m, d), when=guards)


@rule
def rotate_extension(a: I32, b: I64, n: Const[I64], c: Const[I64]) -> Iterator[Rewrite]:
    """Bits that an extension adds are masked off, or never read."""
    low = ROTL(const(_LOW, 64), n)
    unread = [(c & ~low).eq(0)]
    yield Rewrite(ROTATE_AND(a.zext(64), n, c), ROTATE_AND(a.anyext(64), n, c & low))
    yield Rewrite(ROTATE_AND(a.sext(64), n, c), ROTATE_AND(a.anyext(64), n, c), when=unread)
    yield Rewrite(ROTATE_AND(b.lo.anyext(64), n, c), ROTATE_AND(b, n, c), when=unread)


@rule(required=True)
def one_run(a: I64, n: Const[I64], c: Const[I64]) -> Rewrite:
    """Where the operand is known to be zero, a mask can be made into a single run."""
    free = ROTL(a.zeros, n)
    run = computed(run_within, i64, c & ~free, c | free)
    guards = [((run ^ c) & ~free).eq(0), run.ne(c)]
    return Rewrite(ROTATE_AND(a, n, c), ROTATE_AND(a, n, run), when=guards)


@rule(t=WORDS, required=True)
def risbg(a: T, b: I64, k: Const[T], n: Const[I64], c: Const[I64]) -> Rewrite:
    """Insert a run of bits.

    The first operand's mask must clear that run, and no other bit that may be set.
    """
    guards = [is_run(c), ~a.is_zero_in(~k), a.is_zero_in(k ^ ~c.trunc(a.type))]
    return Rewrite(a & k | ROTATE_AND(b, n, c).trunc(a.type), RISBG(a, b, n, c), when=guards)


@rule(t=WORDS, required=True)
def mask_after_insert(a: T, b: I64, k: Const[T], n: Const[I64], c: Const[I64]) -> Rewrite:
    """Move the mask after the insertion.

    Each inserted field widens the mask, until it clears nothing and is dropped.
    """
    run = c.trunc(a.type)
    guards = [is_run(c), (k & run).eq(0), (k & k + 1).eq(0), (k + 1 & run).ne(0)]
    inserted = RISBG(a, b, n, c) & (k | run)
    return Rewrite(a & k | ROTATE_AND(b, n, c).trunc(a.type), inserted, when=guards)


@rule(t=WORDS)
def join_rotations(a: T, n: Const[T], c: Const[T], d: Const[T]) -> Rewrite:
    return Rewrite(ROTATE_AND(a, n, c) | ROTATE_AND(a, n, d), ROTATE_AND(a, n, c | d))


@rule(kept=(0xFF00_FF00, 0x00FF_00FF))
def swap_alternate_bytes(kept: int, a: I32) -> Iterator[Rewrite]:
    """Two bytes stay and the others change places, or each half is reversed."""
    turned = ROTL(BSWAP(a), 8 if kept & 1 else 24)
    yield Rewrite(a & kept | ROTATE_AND(a, 16, ~kept), turned)
    if kept & 1:
        yield Rewrite(ROTATE_AND(a, 8, ~kept) | ROTATE_AND(a, 24, kept), ROTL(BSWAP(a), 16))


@rule
def rnsbg(a: I64, b: I64, k: Const[I64], n: Const[I64], c: Const[I64]) -> Iterator[Rewrite]:
    yield Rewrite(AND(a, b | k), a & (ROTATE_AND(b, 0, ~k) | k), when=[a.is_variable()])
    turned = ROTATE_AND(b, n, c)
    yield Rewrite(a & (turned | k), a & (ROTATE_AND(b, n, ~k) | k), when=[(c | k).eq(-1)])


@rule(t=WORDS, place=[*FIELDS.values(), (0, 8)])
def insert_field(place: tuple[int, int], a: T, b: T, k: Const[T]) -> Rewrite | None:
    """Change the mask to the one that an insert instruction has.

    They may differ in bits that are known to be zero, or that `b` sets anyway.
    """
    offset, bits = place
    inside = (1 << bits) - 1 << offset
    if offset >= a.width or bits == a.width:
        return None
    guards = [b.is_zero_in(~inside), a.is_zero_in((k ^ ~inside) & ~b.ones)]
    return Rewrite(a & k | b, a & ~inside | b, when=guards)
