"""IBM Z: z13, z14 and z15, with the ELF convention."""

from functools import partial

from egraph_backend.frontend.llvm.loops import reduce_strength
from egraph_backend.machine import Target
from egraph_backend.rewrite import RuleSet

from . import patterns
from .abi.lowering import SystemZLowering
from .abi.stand_in import STAND_IN
from .costs import REGISTERS, shaping
from .dialect import DIALECT
from .features import FEATURES
from .instructions import INSTRUCTIONS, steps
from .instructions.symbols import with_relocations
from .legal import legality
from .model import MODELS
from .passes import PASSES
from .passes.machine import MACHINE_PASSES

PATTERNS = RuleSet.of(patterns)


def target(cpu: str) -> Target:
    legal = legality(FEATURES[cpu])
    return Target(
        name=cpu,
        description=f"IBM {cpu}",
        features=FEATURES[cpu],
        dialect=DIALECT,
        legal=legal,
        patterns=PATTERNS,
        instructions=INSTRUCTIONS,
        lowering=SystemZLowering,
        jump="J",
        registers=REGISTERS,
        model=MODELS[cpu],
        prepare=partial(reduce_strength, cpu),
        passes=(*PASSES, *shaping(legal)),
        machine_passes=MACHINE_PASSES,
        fix_assembly=with_relocations,
        stand_in=STAND_IN,
        steps=steps.forms,
        simulator=f"{__name__}.simulator",
    )
