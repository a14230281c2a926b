"""Target-independent rules. The engine finds `GENERIC` through an entry point."""

from egraph_backend.rewrite import RuleSet

from . import algebra, legalize

GENERIC = RuleSet.of(algebra, legalize)

__all__ = ["GENERIC"]
