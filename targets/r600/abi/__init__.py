"""The code around the e-graph: conventions, control flow, and intrinsics with effects."""
