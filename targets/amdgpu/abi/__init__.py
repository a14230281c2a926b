"""The code around the e-graph: conventions, control flow, and intrinsics with effects."""

from .lowering import GcnLowering

__all__ = ["GcnLowering"]
