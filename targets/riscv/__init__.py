"""RISC-V: RV64GC and its bit manipulation, on Linux with the lp64d convention."""

from functools import partial

from egraph_backend.emit.passes import SHARE_CONSTANTS
from egraph_backend.frontend.llvm.loops import reduce_strength
from egraph_backend.machine import Target
from egraph_backend.rewrite import RuleSet

from . import patterns
from .abi.calls import spell_out_quoted_calls
from .abi.lowering import RiscVLowering
from .abi.stand_in import STAND_IN
from .costs import REGISTERS
from .dialect import DIALECT
from .features import FEATURES, MISALIGNED
from .instructions import instructions, steps
from .instructions.operands import MEMORY
from .legal import legality
from .model import MODELS
from .passes import passes

PATTERNS = RuleSet.of(patterns)


def target(cpu: str) -> Target:
    features = FEATURES[cpu]
    legal = legality(features)
    extensions = sorted(feature.title() for feature in features if feature.startswith("z"))
    return Target(
        name=cpu,
        description=", ".join(["RV64GC", *extensions]),
        features=features,
        dialect=DIALECT,
        legal=legal,
        patterns=PATTERNS,
        instructions=instructions(features),
        lowering=RiscVLowering,
        needs_alignment=frozenset(() if MISALIGNED in features else [MEMORY.type]),
        jump="PseudoBR",
        registers=REGISTERS,
        model=MODELS[cpu],
        prepare=partial(reduce_strength, cpu, last="loop-term-fold"),
        passes=passes(features, legal),
        machine_passes=[SHARE_CONSTANTS],
        fix_assembly=spell_out_quoted_calls,
        stand_in=STAND_IN,
        steps=steps.forms,
        simulator=f"{__name__}.simulator",
    )
