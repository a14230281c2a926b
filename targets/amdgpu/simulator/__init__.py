"""What `egsel check` must know of GCN. Tests run a small wave, and a proof follows one lane."""

from .lane import Lane as Prover
from .wave import Wave as Simulator

__all__ = ["Prover", "Simulator"]
