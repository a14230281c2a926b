"""R600's part of the pipeline."""

from egraph_backend.passes import Pass

PASSES: tuple[Pass, ...] = ()
"""The hardware runs only the nested conditions and loops that `prepare` has made."""
