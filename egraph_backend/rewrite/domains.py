"""The operators or types that a family of rules ranges over."""

from collections.abc import Callable
from dataclasses import dataclass

from ..ir.operation import Operation, Operator
from ..ir.types import Type


@dataclass(frozen=True)
class Operators:
    operations: tuple[Operation, ...]
    where: Callable[[Operator], object]


@dataclass(frozen=True)
class Types:
    where: Callable[[Type], object]


def each(
    *operations: Operation, where: Callable[[Operator], object] = lambda op: not op.lanes
) -> Operators:
    """A family's domain: these operations, at whatever types the input uses. By default, scalar.

    A second `each` in one rule ranges over the operators that can be an operand of the first.
    """
    return Operators(operations, where)


def any_lanes(*operations: Operation) -> Operators:
    """As `each`, but on vectors as well as scalars."""
    return Operators(operations, lambda op: True)


def types(where: Callable[[Type], object] = lambda t: t.is_int) -> Types:
    """A family's domain: whatever types the input uses. By default, the scalar integers."""
    return Types(where)
