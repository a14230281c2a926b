"""GCN's part of the pipeline."""

from functools import partial

from egraph_backend.ir.types import i8, i16, i32
from egraph_backend.passes import Pass
from egraph_backend.passes.atomics import atomics
from egraph_backend.passes.copies import Copying, block_copies

from ..dialect import DIALECT
from ..features import Chip
from ..types import FLAT
from .functions import float_functions
from .lanes import mask_lanes
from .permissions import pick_operations
from .updates import form_of

_COPYING = Copying(
    pieces=(*(i32.with_lanes(n) for n in (4, 3, 2)), i32, i16, i8),
    unrolled=256,
    loops=True,  # A GPU has no library to call.
    per_turn=4,
    comparable=lambda p, space: DIALECT.cast_address(p, space, FLAT.space),
)


def passes(chip: Chip) -> list[Pass]:
    return [
        block_copies(_COPYING),
        atomics(partial(form_of, chip)),
        float_functions(chip),
        Pass("permissions", partial(pick_operations, chip)),
        Pass("mask-lanes", partial(mask_lanes, chip)),
    ]
