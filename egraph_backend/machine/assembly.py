"""What a target says of inline assembly: its constraint letters and the names of its registers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..ir.term import Term
from ..ir.types import Type
from .code import Value
from .instruction import Bank


class RegisterClass(NamedTuple):
    """Where an operand lives during the assembly."""

    name: str
    number: int
    """LLVM's, without which its register allocator might widen the class."""
    type: Type
    bank: Bank
    """The bank from which a copy reaches the class."""


def operand_flag(kind: RegisterClass, *, is_output: bool) -> int:
    """The number that stands before an operand of `INLINEASM` in one register of a class."""
    return 9 + is_output | kind.number + 1 << 16


@dataclass(frozen=True, kw_only=True)
class AssemblyTable:
    register_class: Callable[[str, Type], RegisterClass | None]
    """For a letter and the type of the value."""
    register: Callable[[str, Type], tuple[str, RegisterClass] | None]
    """For a name such as `r1` and the type of the value: the name in MIR, and the class."""
    clobbered: Callable[[str], str | None]
    """For a name in the list of clobbers, that of the whole register in MIR."""
    constants: Mapping[str, Callable[[int], bool]]
    """The target's letters for constants, which are given as signed numbers."""
    memory: frozenset[str]
    """The target's letters for memory."""
    addresses: frozenset[str] = frozenset()
    """Those for which the value itself is written as an address."""
    address: Callable[..., tuple[Value, list[str]]]
    """For the builder and an address: the base, and the operands that follow it."""
    flags: Mapping[str, tuple[str, Callable[..., Term]]]
    """For an output such as `{@cc}`: the register, and how the builder reads it afterwards."""
