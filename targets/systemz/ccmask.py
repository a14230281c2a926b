"""Condition masks."""

from __future__ import annotations

from typing import NamedTuple

from egraph_backend.ir.term import Term, const


class CCMask(NamedTuple):
    """The condition codes that are accepted, out of those that can occur. Code 0 is the bit 8."""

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
        """Within the valid codes, so that a float's unordered outcome is not lost or gained."""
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
