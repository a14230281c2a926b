"""Equality saturation: runs the rules on egglog, and reads the e-graph back as plain data."""
