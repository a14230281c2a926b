"""What the generic rules are told of SystemZ."""

from egraph_backend.ir import core, integers
from egraph_backend.ir.types import i32, i64
from egraph_backend.rewrite import Legality

_NATIVE = (
    *(integers.ABS, integers.BSWAP, integers.ROTL, core.CTLZ, core.CTPOP),
    *(integers.UADDO, integers.USUBO, integers.SADDO, integers.SSUBO),
    *(integers.UADDO_CARRY, integers.USUBO_CARRY),
)


def legality(features: frozenset[str]) -> Legality:
    native = {**dict.fromkeys(_NATIVE, (i32, i64)), integers.MULHU: (i64,)}
    if "miscellaneous-extensions-2" in features:
        native[integers.MULHS] = (i64,)
    return Legality(integers=(32, 64), native=native)
