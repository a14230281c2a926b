"""IR types, and how a data layout places them in memory."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps

from ...errors import Unsupported
from ...ir.types import MAX_BITS, Kind, Type, f16, f32, f64, f80, i128, integer, memory
from ..dialect import Dialect
from .tokens import Tokens

MAX_MEMBERS = 1024
"""The most scalars and vectors that an aggregate held as a value may have."""


@dataclass(frozen=True)
class Pointer:
    space: int
    lanes: int = 0


@dataclass(frozen=True)
class Array:
    count: int
    element: IrType


@dataclass(frozen=True)
class Struct:
    members: tuple[IrType, ...]
    packed: bool = False
    measures: dict[object, int] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def has_bfloat(self) -> bool:
        return any(map(is_bfloat, self.members))


@dataclass(frozen=True)
class Foreign:
    """A type that memory may hold but no value may have, `long double` and `bfloat` apart."""

    name: str
    bits: int = 0
    lanes: int = 0


IrType = Type | Pointer | Array | Struct | Foreign
VOID = Struct(())
QUAD = Foreign("fp128", 128)
_SIMPLE: dict[str, IrType] = {
    "void": VOID,
    "half": f16,
    "float": f32,
    "double": f64,
    "bfloat": Foreign("bfloat", 16),
    "fp128": QUAD,
    "ppc_fp128": Foreign("ppc_fp128", 128),
    "x86_fp80": Foreign("x86_fp80", 80),
    **{name: Foreign(name) for name in ("token", "metadata", "label", "opaque", "x86_amx")},
}
_STARTS = re.compile(r"i\d+$|ptr$|target$|[%\[{<]")
_DEFAULTS = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128"


def starts_type(token: str) -> bool:
    return token in _SIMPLE or bool(_STARTS.match(token))


def is_bfloat(t: IrType) -> bool:
    """Whether a type is or holds one."""
    if isinstance(t, Struct):
        return t.has_bfloat
    return is_bfloat(t.element) if isinstance(t, Array) else getattr(t, "name", "") == "bfloat"


def round_up(size: int, align: int) -> int:
    return -(-size // align) * align


def _once(measure: Callable[[Layout, IrType], int]) -> Callable[[Layout, IrType], int]:
    """Structs share their members, so walking each anew takes time exponential in their depth."""

    @wraps(measure)
    def remembered(layout: Layout, t: IrType) -> int:
        if not isinstance(t, Struct):
            return measure(layout, t)
        if (key := (measure, layout.dialect.layout)) not in t.measures:
            t.measures[key] = measure(layout, t)
        return t.measures[key]

    return remembered


class Layout:
    def __init__(self, dialect: Dialect, named: Mapping[str, str]) -> None:
        self.dialect, self._named = dialect, named
        self._parsed: dict[str, IrType] = {}
        self.big_endian = dialect.layout.startswith("E")
        self._pointers: dict[int, tuple[int, int]] = {}
        self._aligns: dict[str, int] = {}
        for entry in f"{_DEFAULTS}-{dialect.layout}".split("-"):
            key, *fields = entry.split(":")
            if key[0] == "p":
                self._pointers[int(key[1:] or 0)] = int(fields[0]), int(fields[1]) // 8
            elif key[0] in "ifv":
                self._aligns[key] = int(fields[0]) // 8

    def parse(self, tokens: Tokens) -> IrType:
        token = tokens.take()
        if token in _SIMPLE:
            return _SIMPLE[token]
        if token == "ptr":
            return Pointer(int(tokens.group()[0]) if tokens.accept("addrspace") else 0)
        if token[0] == "i" and token[1:].isdigit():
            return integer(int(token[1:]))
        if token in self._named:
            if token not in self._parsed:
                self._parsed[token] = self.parse(Tokens(self._named[token]))
            return self._parsed[token]
        if token in ("{", "<{"):
            members = []
            while not tokens.accept("}" if token == "{" else "}>"):
                members.append(self.parse(tokens))
                tokens.accept(",")
            return Struct(tuple(members), packed=token == "<{")
        if token not in ("[", "<") or tokens.peek() == "vscale":
            raise Unsupported("a scalable vector" if token == "<" else f"the type {token}")
        count = int(tokens.take())
        tokens.expect("x")
        element = self.parse(tokens)
        tokens.take()
        if token == "[":
            return Array(count, element)
        if isinstance(element, Pointer):
            return Pointer(element.space, count)
        if isinstance(element, Foreign):
            return Foreign(element.name, element.bits, count)
        assert isinstance(element, Type)
        return element.with_lanes(count)

    def _pointer(self, space: int) -> tuple[int, int]:
        return self._pointers.get(space, self._pointers[0])

    def state_type(self, space: int) -> Type:
        return memory(self._pointer(space)[0], space, big_endian=self.big_endian)

    def value_type(self, t: IrType) -> Type:
        """The type of the term that holds a scalar or a vector."""
        if isinstance(t, Pointer):
            if t.space in self.dialect.refused_spaces:
                raise Unsupported(f"{self.dialect.refused_spaces[t.space]} (addrspace {t.space})")
            t = integer(self._pointer(t.space)[0]).with_lanes(t.lanes)
        if isinstance(t, Foreign) and is_bfloat(t) and self.dialect.has_bfloat:
            t = integer(16).with_lanes(t.lanes)
        if isinstance(t, Foreign) and t.name == self.dialect.long_double and not t.lanes:
            return i128 if t == QUAD else f80
        if isinstance(t, Foreign):
            raise Unsupported(f"a vector of {t.name}" if t.lanes else f"the type {t.name}")
        if not isinstance(t, Type):
            raise Unsupported("the type of an aggregate")
        if t.bits > MAX_BITS:
            raise Unsupported(f"the type {t}, which is past the limit of {MAX_BITS} bits")
        return t

    @_once
    def align(self, t: IrType) -> int:
        if isinstance(t, Array):
            return self.align(t.element)
        if isinstance(t, Struct):
            return 1 if t.packed else max(map(self.align, t.members), default=1)
        if isinstance(t, Pointer) and not t.lanes:
            return self._pointer(t.space)[1]
        bits = self._bits(t)
        if isinstance(t, Type) and t.kind is Kind.INT and not t.lanes:
            widths = sorted(int(key[1:]) for key in self._aligns if key[0] == "i")
            return self._aligns[f"i{next((w for w in widths if w >= bits), widths[-1])}"]
        natural = 1 << max((bits + 7) // 8 - 1, 0).bit_length()
        return self._aligns.get(f"{'v' if t.lanes else 'f'}{bits}", natural)

    def _bits(self, t: Type | Pointer | Foreign) -> int:
        if isinstance(t, Type):
            return t.bits
        return (t.bits if isinstance(t, Foreign) else self._pointer(t.space)[0]) * (t.lanes or 1)

    @_once
    def size(self, t: IrType) -> int:
        """Bytes from one array element to the next."""
        if isinstance(t, Array):
            return t.count * self.size(t.element)
        used = self.offsets(t)[-1] if isinstance(t, Struct) else (self._bits(t) + 7) // 8
        return round_up(used, self.align(t))

    def offsets(self, t: Struct) -> list[int]:
        """Where each member starts, and then where the last one ends."""
        starts, end = [], 0
        for member in t.members:
            starts.append(round_up(end, 1 if t.packed else self.align(member)))
            end = starts[-1] + self.size(member)
        return [*starts, end]

    @_once
    def largest_array(self, t: IrType) -> int:
        """Its size in bytes, or 0 if the type holds none."""
        if isinstance(t, Struct):
            return max(map(self.largest_array, t.members), default=0)
        return self.size(t) if isinstance(t, Array) else 0

    @_once
    def count(self, t: IrType) -> int:
        """How many terms hold a value of this type."""
        if isinstance(t, Array):
            return t.count * self.count(t.element)
        return sum(map(self.count, t.members)) if isinstance(t, Struct) else 1

    def members(self, t: IrType) -> list[tuple[int, Type]]:
        """The offset and type of each term that holds a value of this type."""
        if self.count(t) > MAX_MEMBERS:
            raise Unsupported(f"an aggregate past the limit of {MAX_MEMBERS} members")
        return list(self._members(t, 0))

    def _members(self, t: IrType, start: int) -> Iterator[tuple[int, Type]]:
        if isinstance(t, Array):
            for i in range(t.count if self.count(t) else 0):
                yield from self._members(t.element, start + i * self.size(t.element))
        elif isinstance(t, Struct):
            for member, offset in zip(t.members, self.offsets(t), strict=False):
                yield from self._members(member, start + offset) if self.count(member) else ()
        else:
            yield start, self.value_type(t)
