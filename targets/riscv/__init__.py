"""RISC-V: RV64GC and its bit manipulation, on Linux with the lp64d convention."""

from functools import partial

from egraph_backend.frontend.dialect import Dialect
from egraph_backend.frontend.loops import reduce_strength
from egraph_backend.ir.floats import FMINNUM
from egraph_backend.machine import Target
from egraph_backend.rewrite import RuleSet

from . import patterns
from .abi.lowering import RiscVLowering
from .features import FEATURES
from .instructions import instructions
from .instructions.operands import REGISTERS
from .legal import legality
from .passes import passes

PATTERNS = RuleSet.of(patterns)
DIALECT = Dialect(
    triple="riscv64-unknown-linux-gnu",
    layout="e-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
    intrinsics={"canonicalize": lambda t, a: FMINNUM(a, a)},
    is_hosted=True,
)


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
        jump="PseudoBR",
        registers=REGISTERS,
        prepare=partial(reduce_strength, cpu, last="loop-term-fold"),
        passes=passes(features, legal),
        simulator=f"{__name__}.simulator",
    )
