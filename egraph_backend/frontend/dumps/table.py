"""What a target says of its own nodes in SelectionDAG dumps. Names are in lower case."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ir.term import Term


class DumpNode(NamedTuple):
    make: Callable[..., Term | tuple[Term, ...]]
    """Takes the type of the first result, and then the operands."""
    alike: int = 0
    """How many leading operands have that type. A fragment may leave these undefined."""
    compares: bool = False
    """Whether the first two operands have one type."""


def alike(make: Callable[..., Term | tuple[Term, ...]], count: int = 3) -> DumpNode:
    """A node that needs no type, and whose leading operands have that of its result."""
    return DumpNode(lambda t, *operands: make(*operands), count)


def untyped(make: Callable[..., Term | tuple[Term, ...]]) -> DumpNode:
    return alike(make, 0)


ADDRESS = DumpNode(lambda t, symbol, *_: symbol.zext(t))
"""A node that gives the address of the symbol that is its first operand."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DumpTable:
    namespace: str = ""
    """As in `RISCVISD::SLLW`. Old releases of LLVM print some nodes without it."""
    values: Mapping[str, DumpNode] = field(default_factory=dict)
    branches: Mapping[str, Callable[..., Term]] = field(default_factory=dict)
    """From the operands after the chain to whether the branch is taken."""
    accesses: Mapping[str, Callable[[Term], Term]] = field(default_factory=dict)
    """Loads and stores that reorder what they move, each with that reordering."""
    returns: frozenset[str] = frozenset()
    tail_calls: frozenset[str] = frozenset()
    zero_registers: frozenset[str] = frozenset()
    """Those that always read as 0."""
    true_is_all_ones: bool = False
    """Whether a scalar comparison that is wider than a bit gives -1, and not 1."""
