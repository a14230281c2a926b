"""All that target-independent rules may know of a target."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from ..ir.operation import Operation, Operator
from ..ir.term import OPERATIONS
from ..ir.types import Type, integer


@dataclass(frozen=True, eq=False)
class Legality:
    integers: tuple[int, ...]
    """The widths at which basic arithmetic exists, in rising order."""
    floats: tuple[int, ...] = ()
    vectors: frozenset[Type] = frozenset()
    native: Mapping[Operation, Collection[Type]] = field(default_factory=dict)
    """What the target's own instructions and patterns implement, so that no expansion is offered.

    An operation is listed with the type of its operands; a store or a select with that of its
    value; a conversion between a float and an integer with the integer type.
    """
    aligned_spaces: frozenset[int] = frozenset()
    """The address spaces in which a misaligned access is also offered in smaller parts."""
    widest_division: int = 64
    """Division by a variable of more bits becomes a loop, unless it is listed in `native`."""
    whole_accesses: Mapping[int, Collection[Type]] = field(default_factory=dict)
    """By address space, the vectors that one instruction always moves, so that none is split."""
    has_flags: bool = True
    """If not, a comparison reads two registers of the widest integer type, and gives 0 or 1."""

    def has(self, op: Operator) -> bool:
        return self.subject(op) in self.native.get(op.operation, ())

    @staticmethod
    def subject(op: Operator) -> Type:
        """The type by which an operator is listed in `native`."""
        if op.type.is_memory or op.operation.name in ("select", "vselect"):
            return op.operands[-1]
        is_result = op.operands[0].is_memory or op.operation.name.startswith("fp_to_")
        return op.type if is_result else op.operands[0]

    def has_on_vectors(self, operation: Operation) -> bool:
        return any(t.lanes for t in self.native.get(operation, ()))

    def divides(self, opcode: str, width: int) -> bool:
        """Whether a division needs no loop."""
        wide = integer(1 << (width - 1).bit_length())
        return width <= self.widest_division or wide in self.native.get(OPERATIONS[opcode], ())

    def carrier(self, t: Type) -> Type | None:
        """The shortest legal vector to widen it to, or else the longest to split it to."""
        counts = sorted(v.lanes for v in self.vectors if v.element is t.element)
        if t.lanes < 2 or not counts:
            return None
        return t.with_lanes(next((count for count in counts if count >= t.lanes), counts[-1]))

    def is_legal(self, t: Type) -> bool:
        if t.lanes:
            return t in self.vectors
        return t.width in (self.floats if t.is_float else self.integers)

    def promoted(self, t: Type) -> Type | None:
        """The integer type that an illegal one widens to, unless it is halved instead."""
        if not t.is_int or self.is_legal(t) or self.halved(t):
            return None
        return integer(next((w for w in self.integers if w > t.width), 1 << t.width.bit_length()))

    def halved(self, t: Type) -> Type | None:
        """The type of each half, for a power of two that is wider than any legal integer."""
        if t.is_int and t.width > self.integers[-1] and not t.width & t.width - 1:
            return integer(t.width // 2)
        return None


def native_table(
    rows: Iterable[tuple[Iterable[Operation], Iterable[Type]]],
) -> dict[Operation, tuple[Type, ...]]:
    """A `Legality.native` from rows that each list operations and the types that they have."""
    found: dict[Operation, tuple[Type, ...]] = {}
    for operations, types in rows:
        for operation in operations:
            found[operation] = (*found.get(operation, ()), *types)
    return found
