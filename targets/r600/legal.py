"""What the generic rules are told of R600. Every vector is done lane by lane."""

from egraph_backend.ir import core, floats, integers
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.types import Type, f32, i32
from egraph_backend.rewrite import Legality

_INTEGERS = (
    *(integers.SMIN, integers.SMAX, integers.UMIN, integers.UMAX, integers.ABS),
    *(integers.MULHU, integers.MULHS, integers.UADDO, integers.USUBO, integers.FSHR),
    *(core.CTPOP, core.CTLZ, integers.CTTZ, integers.BSWAP),
)


def legality(features: frozenset[str]) -> Legality:
    native: dict[Operation, tuple[Type, ...]] = dict.fromkeys(_INTEGERS, (i32,))
    native |= dict.fromkeys((floats.FMINNUM, floats.FMAXNUM), (f32,))
    spaces = frozenset((1, 3, 4, 5, 7))
    return Legality((32,), (32,), native=native, aligned_spaces=spaces, widest_division=32)
