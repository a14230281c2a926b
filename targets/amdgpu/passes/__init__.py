"""GCN's part of the pipeline."""

from dataclasses import replace
from functools import partial

from egraph_backend.ir.types import i8, i16, i32
from egraph_backend.passes import Pass
from egraph_backend.passes.atomics import atomics
from egraph_backend.passes.copies import Copying, block_copies
from egraph_backend.passes.forwarding import FORWARDED_STORES

from ..dialect import DIALECT
from ..features import Chip
from ..types import FLAT
from .addresses import INVARIANT_LOADS, UNIFORM_BASES
from .division import SHORT_DIVISIONS
from .lanes import mask_lanes
from .loads import BATCH_WORDS
from .permissions import pick_operations
from .remainders import REMAINDERS
from .updates import form_of

_COPYING = Copying(
    pieces=(*(i32.with_lanes(n) for n in (4, 3, 2)), i32, i16, i8),
    unrolled=1024,
    loops=True,  # A GPU has no library to call.
    comparable=lambda p, space: DIALECT.cast_address(p, space, FLAT.space),
)


def passes(chip: Chip) -> list[Pass]:
    copying = replace(_COPYING, per_turn=BATCH_WORDS[chip.generation] // 4)
    return [
        block_copies(copying),
        FORWARDED_STORES,
        INVARIANT_LOADS,
        UNIFORM_BASES,
        atomics(partial(form_of, chip)),
        SHORT_DIVISIONS,
        REMAINDERS,
        Pass("permissions", partial(pick_operations, chip)),
        Pass("mask-lanes", partial(mask_lanes, chip)),
    ]
