"""From an e-graph to a selection problem, and from its solution to machine code."""
