"""Target-independent rules. A target adds its own patterns to `GENERIC`."""

from egraph_backend.rewrite import RuleSet

from . import algebra, legalize

GENERIC = RuleSet.of(algebra, legalize)

__all__ = ["GENERIC"]
