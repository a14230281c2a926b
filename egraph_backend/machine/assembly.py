"""What a target says of inline assembly: its constraint letters and the names of its registers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..ir.term import Term
from ..ir.types import Type
from .code import Value
from .instruction import Bank


class RegisterClass(NamedTuple):
    """A class of registers that an operand of inline assembly may use."""

    name: str
    number: int
    """LLVM's number for the class. Without it, the register allocator might pick a wider class."""
    type: Type
    bank: Bank
    """The bank in which a value is computed, before it is copied to the class."""


def operand_flag(kind: RegisterClass, *, is_output: bool) -> int:
    """The flag word that precedes an operand of `INLINEASM` which is one register of this class."""
    return 9 + is_output | kind.number + 1 << 16


@dataclass(frozen=True, kw_only=True)
class AssemblyTable:
    register_class: Callable[[str, Type], RegisterClass | None]
    """Gives the class for a constraint letter and the type of the value."""
    register: Callable[[str, Type], tuple[str, RegisterClass] | None]
    """Gives the name in MIR and the class, for a name such as `r1` and the type of the value."""
    clobbered: Callable[[str], str | None]
    """Gives the whole register's name in MIR, for a name in the list of clobbers."""
    constants: Mapping[str, Callable[[int], bool]]
    """For each letter for constants, a test of whether a signed number fits."""
    memory: frozenset[str]
    """The target's letters for memory."""
    addresses: frozenset[str] = frozenset()
    """The letters whose operand is itself an address, as for `p`."""
    address: Callable[..., tuple[Value, list[str]]]
    """Takes the builder and an address. Gives the base, and the MIR operands that follow it."""
    flags: Mapping[str, tuple[str, Callable[..., Term]]]
    """For an output such as `{@cc}`: the register, and how the builder reads it afterwards."""
