"""What the GCN CPUs differ in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Chip:
    name: str
    generation: int
    wave: int
    """The lanes of a wave."""

    @property
    def is_rdna(self) -> bool:
        return self.generation >= 10

    @property
    def features(self) -> frozenset[str]:
        has = {
            "dot": self.is_rdna,
            "stack-buffer": not self.has_flat_scratch,
            "trig-reduced-range": not self.is_rdna,
        }
        return frozenset(feature for feature in has if has[feature])

    @property
    def bus(self) -> int:
        """How many scalar registers and literals one vector instruction can read."""
        return 2 if self.is_rdna else 1

    @property
    def exec(self) -> str:
        """The register with a bit for each active lane."""
        return "$exec" if self.wave == 64 else "$exec_lo"

    @property
    def vcc(self) -> str:
        return "$vcc" if self.wave == 64 else "$vcc_lo"

    @property
    def has_flat_scratch(self) -> bool:
        """Whether the stack has instructions of its own. Otherwise it is a buffer."""
        return self.generation >= 11


CHIPS = {chip.name: chip for chip in (Chip("gfx900", 9, 64), Chip("gfx1100", 11, 32))}
