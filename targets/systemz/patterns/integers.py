"""Counts, high products and changes of width."""

from collections.abc import Iterator

from egraph_backend.ir.core import ADD, AND, CTLZ, CTPOP, MUL, OR, SETCC, SUB, XOR
from egraph_backend.ir.integers import ABS, BSWAP, MULHS, MULHU, SDIV, SREM, UDIV, UREM
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import Term, const, var
from egraph_backend.ir.types import Type, i8, i16, i32, i64
from egraph_backend.ir.vectors import SPLAT_VECTOR
from egraph_backend.rewrite import I16, I32, I64, Const, Refine, Rewrite, T, each, rule

from .. import nodes
from ..features import Z15
from ..nodes import EVEN, FLOGR, IN_ODD, ODD, POPCNT, REGISTER_PAIR, SMUL_LOHI64, UMUL_LOHI64
from ..nodes.vectors import ELEMENT, full, viewed
from ..rotate_mask import is_run


@rule(required=True)
def leading_zeros_by_flogr(a: I64, b: I32) -> Iterator[Rewrite]:
    yield Rewrite(CTLZ(a), EVEN(FLOGR(a)))
    yield Rewrite(CTLZ(b), CTLZ(b.zext(64)).lo - 32)


@rule(t=(i32, i64), bits=(8, 16, 32, 64), required=True)
def population_by_bytes(bits: int, a: T) -> Rewrite | None:
    """POPCNT counts within each byte.

    Add up the bytes that may be nonzero, in the highest of them.
    """
    if bits > a.width:
        return None
    total = POPCNT(a.anyext(64)).trunc(a.type)
    for step in (n for n in (32, 16, 8) if n < bits):
        total += total << step
    guards = [a.fits_unsigned(bits), *([~a.fits_unsigned(bits // 2)] if bits > 8 else [])]
    return Rewrite(CTPOP(a), total >> bits - 8 & 0xFF, when=guards)


@rule(needs=Z15, required=True)
def population_of_word(a: I32) -> Rewrite:
    return Rewrite(CTPOP(a), CTPOP(a.zext(64)).lo)


@rule(required=True)
def wide_product(a: I64, b: I64) -> Iterator[Rewrite]:
    """A high product is half of a register pair.

    The other half then gives the low product for free.
    """
    yield Rewrite(ODD(IN_ODD(a)), a)
    for high, node in ((MULHU, UMUL_LOHI64), (MULHS, SMUL_LOHI64)):
        product = node(a, b)
        yield Rewrite(high(a, b), EVEN(node(ODD(IN_ODD(a)), b)))
        yield Rewrite(product, REGISTER_PAIR(ODD(product), EVEN(product)))
        yield Rewrite(ODD(product), a * b)


@rule(op=each(SDIV, SREM, UDIV, UREM, where=lambda op: op.type in (i32, i64)), required=True)
def divide_in_pair(op: Operator, a: T, b: T, narrow: I32) -> Iterator[Rewrite]:
    def half(pair: Term) -> Term:
        return (ODD if op.operation in (SDIV, UDIV) else EVEN)(pair).trunc(a.type)

    if op.operation in (UDIV, UREM):
        node = nodes.UDIVREM32 if a.type is i32 else nodes.UDIVREM64
        yield Refine(op(a, b), half(node(REGISTER_PAIR(a.anyext(64), const(0, i64)), b)))
        return
    dividend = IN_ODD(a.sext(64))
    yield Refine(
        op(a, b), half((nodes.SDIVREM32 if a.type is i32 else nodes.SDIVREM64)(dividend, b))
    )
    if a.type is i64:
        yield Refine(op(a, narrow.sext(64)), half(nodes.SDIVREM32(dividend, narrow)))


@rule
def word_in_doubleword(a: I64, b: I32) -> Iterator[Rewrite]:
    yield Rewrite(a.low(32), a.lo.zext(64))
    yield Rewrite(ABS(b).zext(64), ABS(b.sext(64)))


@rule
def swap_halfword(a: I16) -> Rewrite:
    return Rewrite(BSWAP(a.zext(32)) >> 16, BSWAP(a).zext(32))


@rule(condition=("slt", "sle"))
def sign_of_low_word(condition: str, a: I64) -> Iterator[Rewrite]:
    """Test the low word by its sign extension: the extending instructions also set the code."""
    top, word = a << 32, (a << 32).ashr(32)
    yield Rewrite(SETCC(top, 0, condition), SETCC(word, 0, condition))
    yield Rewrite(SETCC(0, top, condition), SETCC(0, word, condition))


@rule(op=(AND, OR, XOR))
def immediate_in_halves(op: Operation, a: I64, c: Const[I64]) -> Rewrite:
    low, high = (c | half if op is AND else c & ~half for half in (-1 << 32, 0xFFFF_FFFF))
    guards = [low.ne(c), high.ne(c), a.zeros.eq(0), *([~is_run(c)] if op is AND else [])]
    return Rewrite(op(a, c), op(op(a, high), low), when=guards)


@rule(op=each(MUL, where=lambda op: op.type in (i32, i64)), part=(i8, i16, i32))
def replicate_by_product(part: Type, a: T) -> Rewrite | None:
    """A product with 0x0101... is a vector splat.

    It pays if the part is loaded and the product stored.
    """
    if part.width >= a.width:
        return None
    x, whole = var("x", part), full(a.type)
    copies = viewed(SPLAT_VECTOR(x, full(part).lanes), whole)
    return Rewrite(x.zext(a.type) * (a.type.mask // part.mask), ELEMENT(copies, 0))


@rule
def sum_as_address(a: I32, b: I32, c: Const[I32]) -> Rewrite:
    """An address adds two registers and a displacement, and its low word is their sum."""
    wide = a.anyext(64) + b.anyext(64) + c.sext(64)
    return Rewrite(a + b + c, wide.lo, when=[c.fits_signed(20), a.is_variable(), b.is_variable()])


@rule(kind=(ADD, SUB, XOR, MUL))
def keep_zero_high_word(kind: Operation, a: I64, b: I32) -> Rewrite:
    """A 32-bit instruction leaves the high word of its register alone, so a zero extension
    survives."""
    word = kind(a.lo, b)
    return Rewrite(word.zext(64), nodes.WITH_LOW(a, word), when=[a.fits_unsigned(32)])
