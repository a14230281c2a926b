"""AMD's GCN and RDNA: gfx900 with 64 lanes a wave, and gfx1100 with 32."""

import re
from functools import partial

from egraph_backend.machine import Target
from egraph_backend.rewrite import RuleSet

from ..amd import patterns as shared_patterns
from . import patterns
from .abi.descriptors import pad_user_registers
from .abi.lowering import GcnLowering
from .costs import MODELS, registers
from .dialect import DIALECT
from .divergence.uniformity import is_divergent
from .features import CHIPS
from .instructions import instructions, steps
from .legal import LEGAL
from .passes import passes
from .passes.machine import machine_passes
from .passes.prepare import prepare
from .types import CONSTANT, GLOBAL, LOCAL, PRIVATE, REGION

PATTERNS = RuleSet.of(shared_patterns, patterns)
_COUNTED = re.compile(r"^\s+(?!s_(?:waitcnt\w*|nop|delay_alu|clause|code_end)\b)[a-z]", re.M)
"""Waits and padding are not selected, and so are not counted."""


def target(cpu: str) -> Target:
    chip = CHIPS[cpu]
    return Target(
        name=cpu,
        description=f"AMD {cpu}, wave{chip.wave}",
        features=chip.features,
        dialect=DIALECT,
        legal=LEGAL,
        patterns=PATTERNS,
        instructions=instructions(chip),
        lowering=GcnLowering,
        costs=MODELS,
        registers=registers(chip),
        keeps_order=True,
        needs_alignment=frozenset((GLOBAL, CONSTANT, REGION, LOCAL, PRIVATE)),
        jump="S_BRANCH",
        is_divergent=is_divergent,
        prepare=partial(prepare, chip),
        passes=passes(chip),
        steps=partial(steps.forms, chip),
        machine_passes=machine_passes(chip),
        # A 16-bit value has a whole register here, on every CPU.
        llc_flags=["-mattr=-real-true16"] if chip.is_rdna else [],
        fix_assembly=pad_user_registers if chip.is_rdna else str,
        comment=";",
        count_assembly=lambda body: len(_COUNTED.findall(body)),
        baselines={"llc": (), "llc-globalisel": ("-global-isel", "-global-isel-abort=1")},
        simulator=f"{__name__}.simulator",
    )
