"""The System V convention, and the other code around the e-graph."""
