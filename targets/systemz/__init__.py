"""IBM Z: z13, z14 and z15, with the ELF convention."""

from functools import partial

from egraph_backend.frontend.dialect import Dialect
from egraph_backend.machine import Target
from egraph_backend.rewrite import RuleSet

from . import patterns
from .features import FEATURES
from .instructions import INSTRUCTIONS
from .instructions.symbols import with_relocations
from .intrinsics import INTRINSICS
from .legal import legality
from .lowering import SystemZLowering
from .prepare import prepare

DIALECT = Dialect(
    triple="s390x-unknown-linux-gnu",
    layout="E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64",
    intrinsics=INTRINSICS,
)
PATTERNS = RuleSet.of(patterns)


def target(cpu: str) -> Target:
    return Target(
        name=cpu,
        description=f"IBM {cpu}",
        features=FEATURES[cpu],
        dialect=DIALECT,
        legal=legality(FEATURES[cpu]),
        patterns=PATTERNS,
        instructions=INSTRUCTIONS,
        lowering=SystemZLowering,
        jump="J",
        prepare=partial(prepare, cpu),
        fix_assembly=with_relocations,
        simulator=f"{__name__}.simulator",
    )
