"""Constants that are loaded from memory, since no instruction builds them cheaply."""

from collections.abc import Callable
from dataclasses import dataclass

from ..ir.types import Type
from .instruction import Immediate


@dataclass(frozen=True, eq=False, repr=False)
class Pooled(Immediate):
    """An operand that takes any constant. It is encoded as the name of a global that holds it."""

    image: Callable[[int, Type], int] = lambda bits, t: bits
    """The integer that has the same bytes in memory as the constant."""

    def definition(self, bits: int, t: Type) -> str:
        """The line of IR for that global."""
        value = f"i{t.bits} u0x{self.image(bits, t):x}"
        align = t.bytes & -t.bytes
        return f"{self.encode(bits, t)} = private unnamed_addr constant {value}, align {align}"


def pooled(image: Callable[[int, Type], int] = lambda bits, t: bits) -> Pooled:
    def name(bits: int, t: Type) -> str:
        return f"@.constant.{image(bits, t):0{t.bits // 4}x}"

    return Pooled("pooled", encode=name, image=image)


def pool_access(t: Type) -> str:
    """The memory operand, in MIR, of the load of a pooled constant."""
    return f":: (dereferenceable invariant load (s{t.bits}) from constant-pool)"
