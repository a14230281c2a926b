"""The lp64d convention, and the other code around the e-graph."""
