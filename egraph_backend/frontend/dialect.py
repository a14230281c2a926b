"""What the front end must know of a target to give IR its meaning."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ..errors import Unsupported
from ..ir.term import Term
from .dumps.table import DumpTable
from .vocabulary import Row

Intrinsic = Callable[..., Term | tuple[Term, ...]]
"""Takes the result type, or a tuple of them for a struct, and then the arguments."""


def _no_address_casts(pointer: Term, source: int, space: int) -> Term:
    raise Unsupported(f"addrspacecast from address space {source} to {space}")


@dataclass(frozen=True, eq=False)
class Dialect:
    triple: str
    """Used when the file states none."""
    layout: str
    """The data layout string."""
    cast_address: Callable[[Term, int, int], Term] = _no_address_casts
    intrinsics: Mapping[str, Intrinsic] = field(default_factory=dict)
    """The target's own intrinsics without side effects, by name less `llvm.` and type suffixes."""
    constant_spaces: frozenset[int] = frozenset()
    """Address spaces that nothing writes."""
    refused_spaces: Mapping[int, str] = field(default_factory=dict)
    """What pointers into each unsupported address space are called."""
    has_bfloat: bool = False
    long_double: str = "fp128"
    """The one float type of more than 64 bits that a value may have: this, or `x86_fp80`."""
    dumps: DumpTable = field(default_factory=DumpTable)
    """Its own nodes in SelectionDAG dumps."""
    is_hosted: bool = False
    """Whether there are exceptions, inline assembly, computed jumps and a float environment."""
    has_assembly: bool = False
    """Whether there is inline assembly, where the target is not hosted."""
    vocabulary: tuple[Row, ...] = ()
    """The fate of the target's own attributes, flags and entries of `target-features`."""
