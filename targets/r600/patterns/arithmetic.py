"""Counts, signs and conversions."""

from collections.abc import Iterator

from egraph_backend.ir import floats, integers
from egraph_backend.ir.core import CTLZ
from egraph_backend.ir.integers import ABS, CTTZ, FSHR, SMAX, UMIN
from egraph_backend.ir.types import i32
from egraph_backend.rewrite import F32, I32, Refine, Rewrite, const, rule

from ...amd.nodes import BFI, RCP, ROUGH_RCP, RSQ, URECIP, reciprocal_word
from ..features import CAYMAN
from ..nodes import FFBH_U32, FFBL_B32, FLT_TO_INT, FLT_TO_UINT, ROUGH_SQRT


@rule(required=True)
def find_first_bit(a: I32) -> Iterator[Rewrite]:
    for total, partial, find in (
        (CTLZ, integers.CTLZ_ZERO_UNDEF, FFBH_U32),
        (CTTZ, integers.CTTZ_ZERO_UNDEF, FFBL_B32),
    ):
        yield Rewrite(total(a), UMIN(find(a), 32))
        yield Refine(partial(a), find(a))


@rule(required=True)
def absolute_value_by_maximum(a: I32) -> Rewrite:
    return Rewrite(ABS(a), SMAX(a, -a))


@rule(required=True)
def byte_swap_by_rotations(a: I32) -> Rewrite:
    return Rewrite(integers.BSWAP(a), BFI(const(0x00FF_00FF, i32), FSHR(a, a, 24), FSHR(a, a, 8)))


@rule(required=True)
def truncate_and_convert(a: F32) -> Iterator[Rewrite]:
    yield Refine(floats.FP_TO_SINT(a, i32), FLT_TO_INT(floats.FTRUNC(a)))
    yield Refine(floats.FP_TO_UINT(a, i32), FLT_TO_UINT(floats.FTRUNC(a)))


@rule(required=True)
def copy_sign_by_insertion(a: F32, b: F32) -> Rewrite:
    inserted = BFI(const(0x7FFF_FFFF, i32), floats.bits_of(a), floats.bits_of(b))
    return Rewrite(floats.FCOPYSIGN(a, b), inserted.bitcast(a.type))


@rule(needs=CAYMAN, required=True)
def reciprocal_by_floats(a: I32) -> Rewrite:
    return Refine(URECIP(a), reciprocal_word(a))


@rule(required=True)
def root_by_estimates(a: F32) -> Rewrite:
    return Refine(ROUGH_SQRT(a), RCP(RSQ(a)))


@rule(required=True, unproved="the solver gives up on a quotient of a root")
def inverse_root(a: F32) -> Rewrite:
    return Refine(ROUGH_RCP(ROUGH_SQRT(a)), RSQ(a))
