"""Functions that are built in Python."""
