"""x86-64 with AVX2, FMA and BMI, on Linux with the System V convention."""

from functools import partial

from egraph_backend.frontend.llvm.loops import reduce_strength
from egraph_backend.machine import Target
from egraph_backend.rewrite import RuleSet

from . import patterns
from .abi.lowering import X86Lowering
from .abi.stand_in import STAND_IN
from .costs import REGISTERS
from .dialect import DIALECT
from .features import FEATURES
from .instructions import INSTRUCTIONS, steps
from .legal import LEGAL
from .model import MODEL
from .passes import PASSES
from .passes.machine import MACHINE_PASSES

PATTERNS = RuleSet.of(patterns)


def target(cpu: str) -> Target:
    return Target(
        name=cpu,
        description="x86-64 with AVX2, FMA, BMI and BMI2",
        features=FEATURES,
        dialect=DIALECT,
        legal=LEGAL,
        patterns=PATTERNS,
        instructions=INSTRUCTIONS,
        lowering=X86Lowering,
        jump="JMP_1",
        model=MODEL,
        registers=REGISTERS,
        prepare=partial(reduce_strength, cpu),
        passes=PASSES,
        machine_passes=MACHINE_PASSES,
        stand_in=STAND_IN,
        steps=steps.forms,
        simulator=f"{__name__}.simulator",
    )
