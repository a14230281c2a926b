"""Bit fields: BFE, BFI and BFM."""

from collections.abc import Iterator

from egraph_backend.ir.core import CTPOP, SELECT, SIGN_EXTEND, TRUNCATE
from egraph_backend.ir.integers import CTTZ, FSHR, is_power_of_two
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i32
from egraph_backend.rewrite import I32, Const, Refine, Rewrite, each, rule

from ..nodes import BFE_I32, BFE_U32, BFI, BFM


def _is_low_mask(c: Term) -> Term:
    return (c & c + 1).eq(0) & c.ne(-1)


@rule(required=True)
def unsigned_field(a: I32, n: I32, m: Const[I32], k: Const[I32]) -> Iterator[Rewrite]:
    masked, field = a >> n & m, BFE_U32(a, n, CTPOP(m))
    yield Rewrite(masked, field, when=[_is_low_mask(m), n.is_below(32)])
    yield Refine(masked, field, when=[_is_low_mask(m), ~n.is_below(32)])
    yield Rewrite(a << m >> k, BFE_U32(a, k - m, 32 - k), when=[m.ne(0), m.ult(k), k.ult(32)])
    inside = [k.ult(32), _is_low_mask(m >> k)]
    yield Rewrite((a & m) >> k, BFE_U32(a, k, CTPOP(m >> k)), when=inside)


@rule(required=True)
def signed_field(a: I32, m: Const[I32], n: Const[I32], w: Const[I32]) -> Iterator[Rewrite]:
    yield Rewrite((a << m).ashr(n), BFE_I32(a, n - m, 32 - n), when=[m.ne(0), m.ule(n), n.ult(32)])
    inside = [m.ult(32), n.ult(32), w.ult(32), w.ne(0), (m + n + w).ule(32)]
    yield Rewrite(BFE_I32(a >> m, n, w), BFE_I32(a, m + n, w), when=inside)
    yield Rewrite(BFE_I32(a.ashr(m), n, w), BFE_I32(a, m + n, w), when=inside)
    yield Rewrite(BFE_I32(a, n, w), a.ashr(n), when=[n.ult(32), w.ult(32), (n + w).eq(32)])


@rule(
    op=each(SIGN_EXTEND, where=lambda op: op.type is i32),
    inner=each(TRUNCATE, where=lambda op: op.operands[0] is i32),
    required=True,
)
def sign_extended_field(op: Operator, inner: Operator, a: I32) -> Rewrite:
    return Rewrite(op(inner(a)), BFE_I32(a, 0, inner.type.width))


@rule
def field_of_variable_width(a: I32, n: I32, w: I32) -> Iterator[Rewrite]:
    for mask in ((1 << w) + -1, ~(-1 << w)):
        yield Rewrite(mask, BFM(w, 0), when=[w.is_below(32)])
        yield Refine(mask, BFM(w, 0), when=[~w.is_below(32)])
        yield Refine(mask << n, BFM(w, n))
        yield Refine(a & mask, BFE_U32(a, 0, w))
        yield Refine(a >> n & mask, BFE_U32(a, n, w))


@rule(node=(BFE_U32, BFE_I32), required=True)
def unread_field_bits(node: Operation, a: I32, n: I32, w: I32, c: Const[I32]) -> Iterator[Rewrite]:
    kept = [(c & 31).eq(31)]
    yield Rewrite(node(a, n & c, w), node(a, n, w), when=kept)
    yield Rewrite(node(a, n, w & c), node(a, n, w), when=kept)


@rule(required=True)
def unread_mask_bits(n: I32, w: I32, c: Const[I32]) -> Iterator[Rewrite]:
    kept = [(c & 31).eq(31)]
    yield Rewrite(BFM(w & c, n), BFM(w, n), when=kept)
    yield Rewrite(BFM(w, n & c), BFM(w, n), when=kept)


@rule
def insert_by_mask(mask: I32, a: I32, b: I32) -> Iterator[Rewrite]:
    yield Rewrite(a & mask | b & ~mask, BFI(mask, a, b))
    yield Rewrite((a ^ b) & mask ^ b, BFI(mask, a, b))
    yield Rewrite(a & b | mask & (a | b), BFI(a ^ b, mask, b))
    yield Rewrite((a ^ b) & mask ^ a & b, BFI(a ^ b, mask, b))
    yield Rewrite(b & ~mask, BFI(mask, 0, b), when=[b.is_variable()])
    yield Rewrite(a | ~mask, BFI(mask, a, -1), when=[a.is_variable()])


@rule
def insert_by_constant_mask(a: I32, b: I32, c: Const[I32], d: Const[I32]) -> Rewrite:
    return Rewrite(a & c | b & d, BFI(c, a, b), when=[(c & d).eq(0), b.is_zero_in(~(c | d))])


@rule
def insert_shifted(mask: I32, a: I32, b: I32, n: I32) -> Rewrite:
    return Refine(b & ~(mask << n) | (a & mask) << n, BFI(mask << n, a << n, b))


@rule(once=True)
def select_by_bit(a: I32, x: I32, y: I32, c: Const[I32]) -> Iterator[Rewrite]:
    """A signed field of one bit is a mask."""
    chosen, is_bit = BFI(BFE_I32(a, CTTZ(c), 1), x, y), [is_power_of_two(c)]
    yield Rewrite(SELECT((a & c).eq(0), y, x), chosen, when=is_bit)
    yield Rewrite(SELECT((a & c).ne(0), x, y), chosen, when=is_bit)
    yield Rewrite(SELECT(a.trunc(1), x, y), BFI(BFE_I32(a, 0, 1), x, y))


@rule(required=True)
def insert_beside_constant(mask: I32, a: I32) -> Iterator[Rewrite]:
    yield Rewrite(BFI(mask, a, 0), a & mask)
    yield Rewrite(BFI(mask, -1, a), a | mask)


@rule
def field_in_place(a: I32, n: Const[I32], c: Const[I32]) -> Rewrite:
    """Extract the field and shift it back.

    That needs no literal mask, and the shift can fuse with its user.
    """
    k = CTTZ(c)
    guards = [n.ult(32), (k - 1).ult(31 - n), _is_low_mask(c >> k)]
    return Rewrite(a >> n & c, BFE_U32(a, n + k, CTPOP(c)) << k, when=guards)


@rule
def pack_by_funnel(
    a: I32, b: I32, k: Const[I32], c: Const[I32], m: Const[I32]
) -> Iterator[Rewrite]:
    """Pack fields with funnel shifts. Each is shifted in at the top, so none needs a mask.

    Two halves have shorter forms.
    """
    for low in (a & m, a >> m):
        guards = [(k - 1).ult(31), k.ne(16), low.is_zero_in(-1 << k), a.is_variable()]
        yield Rewrite(low | b << k, FSHR(b, low << 32 - k, 32 - k), when=guards)
    is_below = [(k - 1).ult(31), k.ne(16), a.is_zero_in(-1 << k), a.is_variable()]
    width = CTPOP(c >> k)
    packed = FSHR(b, a << 32 - k, width) >> 32 - k - width
    yield Rewrite(a | b << k & c, packed, when=[*is_below, _is_low_mask(c >> k)])


@rule(required=True)
def raise_to_the_top(a: I32, m: Const[I32], n: Const[I32]) -> Iterator[Rewrite]:
    inside = [m.ult(32), n.ult(32)]
    yield Rewrite((a & m) << n, a << n, when=[n.ult(32), (~m << n).eq(0)])
    yield Rewrite(a >> m << n, a >> m - n, when=[*inside, n.ule(m), a.is_zero_in(~(-1 << m))])
