"""For rule authors: DAGs built in Python or read from LLVM's dumps, and their display."""

from ..frontend.builder.dag import Dag

__all__ = ["Dag"]
