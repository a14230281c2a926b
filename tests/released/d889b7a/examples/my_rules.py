"""A rule file. Prove it with `egsel verify`, and use it with `egsel select --rules`."""

from egraph_backend.rewrite import I32, Rewrite, rule


@rule
def sum_from_logic(a: I32, b: I32) -> Rewrite:
    """Each bit is counted once if either operand has it, and again if both do."""
    return Rewrite((a | b) + (a & b), a + b)
