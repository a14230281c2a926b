"""All that target-independent rules may know of a target."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ..ir.operation import Operation, Operator
from ..ir.types import Type, integer


@dataclass(frozen=True, eq=False)
class Legality:
    integers: tuple[int, ...]
    """The widths at which basic arithmetic exists, in rising order."""
    floats: tuple[int, ...] = ()
    vectors: frozenset[Type] = frozenset()
    native: Mapping[Operation, Collection[Type]] = field(default_factory=dict)
    """What the target's own instructions and patterns implement, so that no expansion is offered.

    An operation is listed with the type of its value: for a comparison or cast, of its operand.
    """

    def has(self, op: Operator) -> bool:
        listed = self.native.get(op.operation, ())
        by_operand = op.operation.lanewise and op.operation.name != "vselect"
        if op.type.is_memory:
            return op.operands[-1] in listed
        return (op.operands[0] if by_operand else op.type) in listed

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
