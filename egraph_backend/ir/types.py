"""Value types. They are interned, so `is` and `==` agree."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from typing import Any

MAX_BITS = 4096
"""The widest value, scalar or vector, that may be selected."""


class Kind(Enum):
    INT = "i"
    FLOAT = "f"
    FLAGS = "cc"
    MEMORY = "mem"


@dataclass(frozen=True, eq=False, repr=False)
class Type:
    """Every value is a bit pattern, with lane 0 of a vector lowest, or a state of memory."""

    kind: Kind
    width: int
    """Bits in a scalar or in one lane. For memory, bits in an address."""
    lanes: int
    """Zero for a scalar."""
    space: int
    big_endian: bool

    @cached_property
    def bits(self) -> int:
        return self.width * (self.lanes or 1)

    @property
    def bytes(self) -> int:
        return (self.bits + 7) // 8

    @cached_property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @cached_property
    def sign_bit(self) -> int:
        return 1 << self.width - 1

    @cached_property
    def is_int(self) -> bool:
        """True for scalar integers only."""
        return self.kind is Kind.INT and not self.lanes

    @property
    def is_float(self) -> bool:
        """True for scalar floats only."""
        return self.kind is Kind.FLOAT and not self.lanes

    @cached_property
    def is_memory(self) -> bool:
        return self.kind is Kind.MEMORY

    @property
    def element(self) -> Type:
        return self.with_lanes(0)

    @property
    def as_int(self) -> Type:
        """The integer type of the same shape."""
        return integer(self.width).with_lanes(self.lanes)

    def with_lanes(self, lanes: int) -> Type:
        return _intern(self.kind, self.width, lanes, self.space, self.big_endian)

    def with_width(self, width: int) -> Type:
        return _intern(self.kind, width, self.lanes, self.space, self.big_endian)

    def signed(self, value: int) -> int:
        """A scalar's bit pattern, read in two's complement."""
        return (value ^ self.sign_bit) - self.sign_bit

    def __repr__(self) -> str:
        if self.is_memory:
            return f"mem{self.space}{'be' if self.big_endian else 'le'}{self.width}"
        return (f"v{self.lanes}" if self.lanes else "") + f"{self.kind.value}{self.width}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _intern, (self.kind, self.width, self.lanes, self.space, self.big_endian)


@cache
def _intern(kind: Kind, width: int, lanes: int, space: int, big_endian: bool) -> Type:
    if width < 1:
        raise TypeError(f"a type needs at least one bit, not {width}")
    return Type(kind, width, lanes, space, big_endian)


@cache
def integer(bits: int) -> Type:
    return _intern(Kind.INT, bits, 0, 0, False)


def floating(bits: int) -> Type:
    return _intern(Kind.FLOAT, bits, 0, 0, False)


def flags(bits: int) -> Type:
    """A condition code: bits that no integer rule applies to."""
    return _intern(Kind.FLAGS, bits, 0, 0, False)


def memory(address_bits: int, space: int = 0, *, big_endian: bool = False) -> Type:
    return _intern(Kind.MEMORY, address_bits, 0, space, big_endian)


i1, i8, i16, i32, i64, i128 = map(integer, (1, 8, 16, 32, 64, 128))
f16, f32, f64 = map(floating, (16, 32, 64))
f80 = floating(80)
"""The `long double` of x86. It can be moved, but no operation has a meaning for its format."""
f128 = floating(128)
"""For meanings only: a program holds such a value as an i128. See `quads`."""
