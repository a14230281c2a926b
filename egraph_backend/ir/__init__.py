"""Types, terms, operations with their meanings, and whole functions."""

from . import atomics, core, floats, integers, memory, vectors  # noqa: F401  Terms find operations by name.
