"""Nodes on integers and addresses."""

from collections.abc import Callable
from functools import reduce

from egraph_backend.ir import core, integers
from egraph_backend.ir.core import SELECT, SHIFT_LEFT, SHIFT_RIGHT, SHIFT_SIGNED
from egraph_backend.ir.integers import SMAX, SMIN, UMAX, UMIN, concatenate, low_mask
from egraph_backend.ir.operation import Operation, operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i8, i32
from egraph_backend.rewrite import I32, I64

from ..types import v2i16

ZERO_BYTE = 0x0C
"""The selector by which PERM gives a zero."""


@operation()
def S_BFE_U32(a: I32, field: I32) -> Term:
    """The offset is in the low five bits of `field`, and the width in seven bits from bit 16."""
    return SHIFT_RIGHT(a, field & 31) & low_mask(field >> 16 & 127)


@operation()
def S_BFE_I32(a: I32, field: I32) -> Term:
    gap = 32 - UMIN(field >> 16 & 127, 32)
    return SHIFT_SIGNED(SHIFT_LEFT(SHIFT_SIGNED(a, field & 31), gap), gap)


def _wide_shift(name: str, shift: Operation) -> Operation:
    @operation(name=name)
    def node(a: I64, amount: I32) -> Term:
        return shift(a, (amount & 63).zext(64))

    return node


WIDE_SHIFTS = {
    integers.SHL: _wide_shift("shl64", SHIFT_LEFT),
    integers.SRL: _wide_shift("srl64", SHIFT_RIGHT),
    integers.SRA: _wide_shift("sra64", SHIFT_SIGNED),
}
"""By the generic operation that each implements. The amount is a word, of which six bits count."""


def _first_bit(name: str, count: Operation) -> Operation:
    @operation(name=name)
    def node(a: Term) -> Term:
        """The number of zeros before the first 1, as a word, or -1 if the operand is 0."""
        return SELECT(a.eq(0), -1, count(a).zext(i32))

    return node


FFBH_U32, FFBL_B32 = _first_bit("ffbh_u32", core.CTLZ), _first_bit("ffbl_b32", integers.CTTZ)


@operation()
def FFBH_I32(a: I32) -> Term:
    return FFBH_U32(a ^ SHIFT_SIGNED(a, 31))


def bytes_of(a: Term) -> list[Term]:
    return [SHIFT_RIGHT(a, n).trunc(8) for n in range(0, a.width, 8)]


@operation()
def PERM(high: I32, low: I32, selectors: I32) -> Term:
    """Each byte by its selector: 0 to 7 a byte, 8 to 11 the sign of a half, 12 zeros, else ones."""
    both = core.BUILD_PAIR(low, high)

    def chosen(selector: Term) -> Term:
        n = selector.zext(64)
        sign = SHIFT_RIGHT(both, (n & 3) * 16 + 15).trunc(1).sext(8)
        fixed = SELECT(selector.eq(ZERO_BYTE), const(0, i8), -1)
        other = SELECT(selector.ult(ZERO_BYTE), sign, fixed)
        return SELECT(selector.ult(8), SHIFT_RIGHT(both, n * 8).trunc(8), other)

    return concatenate(*map(chosen, bytes_of(selectors)))


@operation()
def PICK_BYTES(a: I32, selectors: I32) -> Term:
    """The normal form of a chain of masks and shifts by whole bytes.

    Each selector picks a byte of `a`, or a zero if it is above 3.
    """
    picked = (SHIFT_RIGHT(a, selector.zext(32) * 8).trunc(8) for selector in bytes_of(selectors))
    return concatenate(*picked)


def median(least: Operation, most: Operation, a: Term, b: Term, c: Term) -> Term:
    return most(least(a, b), least(most(a, b), c))


@operation(commutative=True)
def SMED3(a: Term, b: Term, c: Term) -> Term:
    return median(SMIN, SMAX, a, b, c)


@operation(commutative=True)
def UMED3(a: Term, b: Term, c: Term) -> Term:
    return median(UMIN, UMAX, a, b, c)


@operation(commutative=True)
def MAD_U64_U32(a: I32, b: I32, c: I64) -> Term:
    return a.zext(64) * b.zext(64) + c


@operation(commutative=True)
def MAD_I64_I32(a: I32, b: I32, c: I64) -> Term:
    return a.sext(64) * b.sext(64) + c


def distance(a: Term, b: Term) -> Term:
    return UMAX(a, b) - UMIN(a, b)


@operation(commutative=True)
def SAD_U8(a: I32, b: I32, c: I32) -> Term:
    """`c` plus the distances between the bytes."""
    gaps = (distance(x, y).zext(32) for x, y in zip(bytes_of(a), bytes_of(b), strict=True))
    return reduce(core.ADD, gaps, c)


@operation(commutative=True)
def SAD_U16(a: I32, b: I32, c: I32) -> Term:
    return c + distance(a.lo, b.lo).zext(32) + distance(a.hi, b.hi).zext(32)


@operation()
def MSAD_U8(a: I32, b: I32, c: I32) -> Term:
    """As SAD_U8, less the bytes that are zero in `b`."""
    pairs = zip(bytes_of(a), bytes_of(b), strict=True)
    return reduce(core.ADD, (SELECT(y.eq(0), 0, distance(x, y)).zext(32) for x, y in pairs), c)


@operation(commutative=True)
def UDOT4(a: I32, b: I32, c: I32) -> Term:
    """`c` plus the products of the bytes."""
    return reduce(core.ADD, map(_byte_product, bytes_of(a), bytes_of(b)), c)


def _dot(width: int, *signed: bool) -> Operation:
    def lanes(a: Term, is_signed: bool) -> list[Term]:
        extend = Term.sext if is_signed else Term.zext
        return [extend(SHIFT_RIGHT(a, n).trunc(width), 32) for n in range(0, 32, width)]

    letters = "".join("s" if each else "u" for each in signed)

    @operation(name=f"{letters}dot{32 // width}", commutative=signed[0] == signed[1])
    def node(a: I32, b: I32, c: I32) -> Term:
        """`c` plus the products of the bytes or nibbles, each operand signed or unsigned."""
        return reduce(core.ADD, map(core.MUL, lanes(a, signed[0]), lanes(b, signed[1])), c)

    return node


DOTS = {
    key: UDOT4 if key == (8, False, False) else _dot(*key)
    for key in ((w, a, b) for w in (8, 4) for a in (False, True) for b in (False, True))
}
"""By the width of a lane, and whether each operand is signed."""


def _byte_product(x: Term, y: Term) -> Term:
    return (x.zext(16) * y.zext(16)).zext(32)


def _signed_byte_product(x: Term, y: Term) -> Term:
    return x.sext(32) * y.sext(32)


def _over_some_bytes(name: str, term: Callable[[Term, Term], Term]) -> Operation:
    @operation(name=name, commutative=True)
    def node(a: I32, b: I32, mask: I32) -> Term:
        """A partial sum over the bytes of `a` and `b`.

        A byte counts if its byte of `mask` is odd.
        """
        triples = zip(bytes_of(a), bytes_of(b), bytes_of(mask), strict=True)
        return reduce(core.ADD, (SELECT(m.trunc(1), term(x, y), 0) for x, y, m in triples))

    return node


BYTE_DISTANCES = _over_some_bytes("byte_distances", lambda x, y: distance(x, y).zext(32))
BYTE_PRODUCTS = _over_some_bytes("byte_products", _byte_product)
SIGNED_BYTE_PRODUCTS = _over_some_bytes("signed_byte_products", _signed_byte_product)


@operation(commutative=True)
def LERP_U8(a: I32, b: I32, rounding: I32) -> Term:
    """The mean of each pair of bytes, rounded up where that byte of `rounding` is odd."""
    triples = zip(bytes_of(a), bytes_of(b), bytes_of(rounding), strict=True)
    sums = (x.zext(9) + y.zext(9) + (up & 1).zext(9) for x, y, up in triples)
    return concatenate(*(SHIFT_RIGHT(total, 1).trunc(8) for total in sums))


def _saturating_pair(name: str, limit: Callable[[Term], Term]) -> Operation:
    @operation(name=name)
    def node(a: I32, b: I32) -> Term:
        return core.BUILD_PAIR(limit(a).trunc(16), limit(b).trunc(16)).bitcast(v2i16)

    return node


CVT_PK_I16_I32 = _saturating_pair("cvt_pk_i16_i32", lambda a: SMIN(SMAX(a, -0x8000), 0x7FFF))
CVT_PK_U16_U32 = _saturating_pair("cvt_pk_u16_u32", lambda a: UMIN(a, 0xFFFF))


@operation()
def SAT_PK_U8_I16(a: I32) -> Term:
    """Each signed half, held within a byte."""
    return core.BUILD_PAIR(*(SMAX(SMIN(half, 255), 0).trunc(8) for half in (a.lo, a.hi)))


@operation()
def BASE(address: Term) -> Term:
    """An address that is known to point into an object.

    Flat and scratch instructions look at the register before they add their offset, to tell the
    kind of memory or to check its range. So only an address with this mark may take an offset.
    """
    return address


@operation()
def ABSOLUTE(symbol: I64) -> Term:
    """A symbol's address on systems whose loader patches it into the code, with no GOT."""
    return symbol


@operation()
def LANE_ADDRESS(stack_pointer: I32) -> Term:
    """A lane's stack address.

    Where the stack is a buffer, the stack pointer counts the bytes of all 64 lanes.
    """
    return SHIFT_RIGHT(stack_pointer, 6)
