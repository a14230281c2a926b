"""Loads and stores, as functions of a memory state, and the concrete memory that they run on."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field

from .core import READ, SHIFT_RIGHT, WRITE, require
from .integers import concatenate
from .operation import Signature, operation
from .term import Term
from .types import Type, integer, memory
from .vectors import bitcast

SAMPLE_STATES = (memory(64, big_endian=True), memory(64, 1), memory(32, 3))
"""The kinds of memory at which a family of rules on accesses is verified."""


@dataclass(frozen=True)
class Memory:
    """A concrete state: the bytes written, over a background that `seed` determines."""

    seed: int = 0
    written: dict[int, int] = field(default_factory=dict)

    def _background(self, address: int) -> int:
        return random.Random(self.seed << 64 | address).getrandbits(8) if self.seed else 0

    def read(self, address: int) -> int:
        return self.written[address] if address in self.written else self._background(address)

    def write(self, address: int, byte: int) -> "Memory":
        written = {**self.written, address: byte}
        if byte == self._background(address):
            del written[address]  # Equal contents then compare equal.
        return Memory(self.seed, written)


def _addresses(state: Term, address: Term, t: Type) -> list[Term]:
    """Where the bytes of a value lie, least significant first."""
    places = [address + i if i else address for i in range(t.bytes)]
    return places[::-1] if state.type.big_endian else places


def _checked(state: Type, address: Type, t: Type) -> Type:
    READ.at((state, address))
    require(t.bits % 8 == 0, f"{t} is not a whole number of bytes")
    return t


def _loads(t: Type) -> Iterator[Signature]:
    return (((state, integer(state.width)), (t,)) for state in SAMPLE_STATES)


def _stores(t: Type) -> Iterator[Signature]:
    return (((state, integer(state.width), t), ()) for state in SAMPLE_STATES)


@operation(signatures=_loads, result=_checked)
def LOAD(state: Term, address: Term, t: Type) -> Term:
    bits = concatenate(*(READ(state, p) for p in _addresses(state, address, t)))
    return bitcast(bits, t, big_endian=state.type.big_endian)


@operation(signatures=_stores, result=lambda state, p, t: _checked(state, p, t) and state)
def STORE(state: Term, address: Term, value: Term) -> Term:
    bits = bitcast(value, integer(value.type.bits), big_endian=state.type.big_endian)
    for i, place in enumerate(_addresses(state, address, value.type)):
        state = WRITE(state, place, SHIFT_RIGHT(bits, 8 * i).trunc(8))
    return state
