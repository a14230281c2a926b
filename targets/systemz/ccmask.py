"""Condition masks."""

from __future__ import annotations

from typing import NamedTuple

from egraph_backend.ir.term import Term, const


class CCMask(NamedTuple):
    """Two masks of 4 bits: the condition codes that can occur, and those that are accepted.

    Code 0 is the highest bit.
    """

    valid: int
    accepted: int

    @classmethod
    def of(cls, bits: int) -> CCMask:
        return cls(bits >> 4, bits & 15)

    @property
    def bits(self) -> int:
        return self.valid << 4 | self.accepted

    @property
    def term(self) -> Term:
        return const(self.bits, 8)

    @property
    def inverted(self) -> CCMask:
        """The other valid codes. So a float comparison's unordered outcome is inverted too."""
        return CCMask(self.valid, self.valid ^ self.accepted)

    @property
    def reversed(self) -> CCMask:
        """For a comparison with its operands swapped."""
        mask = self.accepted
        return CCMask(self.valid, mask & 9 | (mask & 4) >> 1 | (mask & 2) << 1)

    def __str__(self) -> str:
        return f"{self.valid}, {self.accepted}"


COMPARISONS = {
    condition: CCMask(14, accepted)
    for condition, accepted in {"eq": 8, "ne": 6, "lt": 4, "le": 12}.items()
}
OVERFLOW = CCMask(15, 1)
CARRY = CCMask(15, 3)
BORROW = CCMask(15, 12)
ALL_ZEROS = CCMask(15, 8)
ALL_ONES = CCMask(15, 1)
ALL_LANES, NO_LANE = CCMask(15, 8), CCMask(15, 1)
IN_CLASS = CCMask(15, 5)
SWAPPED = CCMask(15, 8)

_CLASSES = (3, 12, 16, 256, 64, 1024, 2048, 128, 512, 32)


def class_mask(classes: int) -> int:
    """The mask of a test for data class, from that of `llvm.is.fpclass`."""
    return sum(bits for i, bits in enumerate(_CLASSES) if classes >> i & 1)
