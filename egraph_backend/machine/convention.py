"""Calling conventions as data, and how a value is cut into registers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..ir.core import BUILD_PAIR, BUILD_VECTOR
from ..ir.function import Parameter
from ..ir.term import Term, const
from ..ir.types import Type, integer
from ..ir.vectors import assembled, lanes, pieces
from .instruction import Bank

Extend = Callable[[Term, Type], Term]


@dataclass(frozen=True)
class Place:
    """A physical register, or else memory at `offset` among the stack arguments."""

    type: Type
    bank: Bank | None = None
    register: str | None = None
    offset: int = 0


@dataclass(frozen=True)
class Passing:
    """The places in which one scalar or vector is passed, and how it is extended to fill them."""

    type: Type
    places: tuple[Place, ...]
    extend: Extend = Term.anyext

    def pack(self, value: Term) -> list[Term]:
        """What each place holds."""
        return split(value, [place.type for place in self.places], self.extend)

    def unpack(self, parts: Sequence[Term]) -> Term:
        return join(parts, self.type)


class Indirect(Passing):
    """The value stays in the caller's memory, and its place holds a pointer to it."""

    @property
    def stored(self) -> Type:
        return self.type.with_width(1 << (self.type.width - 1).bit_length())

    def image(self, value: Term) -> Term:
        return value if self.stored is self.type else self.extend(value, self.stored)

    def restored(self, image: Term) -> Term:
        return image.trunc(self.type)


@dataclass(frozen=True, kw_only=True)
class ByValue(Passing):
    """A pointer whose pointee is copied to its place among the stack arguments."""

    size: int
    align: int


@dataclass
class Placement:
    arguments: list[list[Passing]] = field(default_factory=list)
    """For each parameter, one `Passing` for each member. Only an aggregate has several."""
    results: list[Passing] = field(default_factory=list)
    stack_bytes: int = 0
    result_pointer: Place | None = None
    """Where the address of the results is, if registers cannot hold them."""


def extension(parameter: Parameter) -> Extend:
    if "zeroext" in parameter.attributes:
        return Term.zext
    return Term.sext if "signext" in parameter.attributes else Term.anyext


def split(value: Term, types: Sequence[Type], extend: Extend = Term.anyext) -> list[Term]:
    """A value as parts that are all of one type: low part first, or lane 0 first."""
    t, part, count = value.type, types[0], len(types)
    if count == 1 and t.bits == part.bits and not t.lanes or t is part:
        return [value.bitcast(part)]
    if t.lanes and part.lanes:
        if t.element is not part.element:
            value = extend(value.bitcast(t.as_int), part.as_int.with_lanes(t.lanes))
        found = pieces(value.bitcast(part.with_lanes(t.lanes)), part.lanes)
        return found + found[-1:] * (count - len(found))
    if t.lanes and count % t.lanes == 0:
        return [p for lane in lanes(value) for p in split(lane, types[: count // t.lanes], extend)]
    whole = integer(part.bits << (count - 1).bit_length())
    parts = [extend(value.bitcast(integer(t.bits)), whole)]
    while parts[0].width > part.bits:
        parts = [half for p in parts for half in (p.lo, p.hi)]
    return [p.bitcast(part) for p in parts[:count]]


def join(parts: Sequence[Term], t: Type) -> Term:
    """The inverse of `split`."""
    part, count = parts[0].type, len(parts)
    if count == 1 and t.bits == part.bits and not t.lanes or t is part:
        return parts[0].bitcast(t)
    if t.lanes and part.lanes:
        whole = assembled(parts, t.lanes)
        if t.element is part.element:
            return whole
        return whole.bitcast(whole.type.as_int).trunc(t.width).bitcast(t)
    if t.lanes and count % t.lanes == 0:
        n = count // t.lanes
        return BUILD_VECTOR(*(join(parts[i : i + n], t.element) for i in range(0, count, n)))
    parts = [p.bitcast(integer(part.bits)) for p in parts]
    parts += [const(0, part.bits)] * ((1 << (count - 1).bit_length()) - count)
    while len(parts) > 1:
        parts = list(map(BUILD_PAIR, parts[::2], parts[1::2]))
    return parts[0].trunc(t.bits).bitcast(t)
