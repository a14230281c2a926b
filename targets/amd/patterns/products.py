"""Products for which 24 bits of each factor are enough."""

from collections.abc import Iterator

from egraph_backend.ir.integers import MULHS, MULHU
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.types import Type, i8, i16
from egraph_backend.rewrite import I32, Const, Rewrite, rule

from ..nodes import BFE_I32, MAD_I24, MAD_U24, MUL_I24, MUL_U24, MULHI_I24, MULHI_U24


@rule(required=True)
def product_of_24_bits(a: I32, b: I32) -> Iterator[Rewrite]:
    unsigned = [a.fits_unsigned(24), b.fits_unsigned(24)]
    signed = [a.fits_signed(24), b.fits_signed(24)]
    yield Rewrite(a * b, MUL_U24(a, b), when=unsigned)
    yield Rewrite(a * b, MUL_I24(a, b), when=signed)
    yield Rewrite(MULHU(a, b), MULHI_U24(a, b), when=unsigned)
    yield Rewrite(MULHS(a, b), MULHI_I24(a, b), when=signed)


@rule(narrow=(i8, i16))
def narrow_product(narrow: Type, a: I32, b: I32, c: I32) -> Iterator[Rewrite]:
    """The low bits of a product do not depend on the high bits of its factors."""
    yield Rewrite((a * b).trunc(narrow), MUL_U24(a, b).trunc(narrow))
    yield Rewrite((a * b + c).trunc(narrow), MAD_U24(a, b, c).trunc(narrow))


@rule(node=(MUL_U24, MUL_I24, MULHI_U24, MULHI_I24), required=True)
def unread_factor_bits(node: Operation, a: I32, b: I32, c: Const[I32]) -> Iterator[Rewrite]:
    """Drop a mask or extension of a factor if it only changes bits that the node ignores."""
    yield Rewrite(node(a & c, b), node(a, b), when=[c.low(24).eq(0xFF_FFFF)])
    yield Rewrite(node(BFE_I32(a, 0, c), b), node(a, b), when=[c.uge(24), c.ult(32)])


@rule(required=True)
def multiply_add_24(a: I32, b: I32, c: I32) -> Iterator[Rewrite]:
    yield Rewrite(MUL_U24(a, b) + c, MAD_U24(a, b, c))
    yield Rewrite(MUL_I24(a, b) + c, MAD_I24(a, b, c))
