"""AMD's VLIW GPUs: Cypress and Redwood with five slots a group, and Cayman with four."""

import re

from egraph_backend.machine import Target
from egraph_backend.rewrite import RuleSet

from ..amd import patterns as shared
from . import patterns
from .abi.lowering import R600Lowering
from .costs import MODELS
from .dialect import ARGUMENTS, BUFFERS, CONSTANT, DIALECT, GLOBAL, LOCAL, PRIVATE
from .features import FEATURES, TRANS_SLOT
from .instructions import INSTRUCTIONS
from .legal import legality
from .passes import PASSES, machine_passes
from .passes.prepare import prepare

PATTERNS = RuleSet.of(shared, patterns)
_KEEP_ORDER = ("-enable-misched=false", "-disable-machine-cse", "-disable-machine-sink")
"""These passes would break up our groups."""


def count_assembly(body: str) -> int:
    """An ALU group counts as one instruction."""
    control, *clauses = re.split(r"(?m)^\s*(?=(?:ALU|Fetch) clause)", body)
    plain = "".join([control, *(clause for clause in clauses if clause.startswith("Fetch"))])
    groups = sum(clause.count("*") for clause in clauses if clause.startswith("ALU"))
    return groups + len(re.findall(r"(?m)^[ \t]+(?!PAD)[A-Z]", plain))


def target(cpu: str) -> Target:
    return Target(
        name=cpu,
        description=f"AMD {cpu.title()} (R600 family)",
        features=FEATURES[cpu],
        dialect=DIALECT,
        legal=legality(FEATURES[cpu]),
        patterns=PATTERNS,
        instructions=INSTRUCTIONS,
        lowering=R600Lowering,
        needs_alignment=frozenset((GLOBAL, LOCAL, CONSTANT, PRIVATE, ARGUMENTS, *BUFFERS)),
        jump="BRANCH",
        costs=MODELS,
        prepare=prepare,
        passes=PASSES,
        machine_passes=machine_passes(TRANS_SLOT in FEATURES[cpu]),
        llc_flags=_KEEP_ORDER,
        has_assembler=False,
        count_assembly=count_assembly,
        simulator=f"{__name__}.simulator",
    )
