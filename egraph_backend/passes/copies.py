"""memcpy, memmove and memset as loads and stores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ..frontend.llvm.intrinsics import base_name
from ..ir import function as ir
from ..ir.builder import Builder, Turn
from ..ir.core import SELECT
from ..ir.term import Term, const
from ..ir.types import Type
from ..ir.vectors import SPLAT_VECTOR
from . import Pass, Writer, expanding

_MOST_HELD = 256


@dataclass(frozen=True)
class Copying:
    """How a machine moves blocks of memory."""

    pieces: Sequence[Type]
    """The types to move them in, from the widest down to a byte."""
    unrolled: int
    """The most bytes that are moved without a loop."""
    loops: bool = False
    """Whether other blocks get a loop. If not, they are left to the C library."""
    per_turn: int = 1
    """How many of the widest pieces are under way at once, where the length is a constant."""
    misaligned: bool = True
    """Whether a piece may be wider than its alignment."""
    most_pieces: int | None = None
    """Where there are no loops: a block that would take more is left to the library too."""
    comparable: Callable[[Term, int], Term] = lambda pointer, space: pointer
    """A pointer in a form that can be compared with one into another address space."""


def block_copies(how: Copying) -> Pass:
    def plan(function: ir.Function, call: ir.Statement) -> Writer | None:
        if not isinstance(call, ir.Call) or not call.name.startswith("@llvm.mem"):
            return None
        verb = base_name(call.name).removesuffix(".inline")
        if verb not in ("memcpy", "memmove", "memset"):
            return None
        length = call.arguments[2][0].value
        if not how.loops and (length is None or length > how.unrolled):
            return None
        if how.most_pieces and length is not None and ".inline" not in call.name:
            pointers = call.signature.parameters[: 1 if verb == "memset" else 2]
            aligns = [] if how.misaligned else [p.pointee_align for p in pointers]
            widest = min([how.pieces[0].bytes, *aligns])
            if length // widest + (length % widest).bit_count() > how.most_pieces:
                return None
        return lambda builder: _Block(how, function.module, call, verb, builder).write()

    return expanding("block-copies", plan)


class _Block:
    """Side 0 is where the bytes go. Side 1 is where they come from or, for memset, the byte."""

    def __init__(
        self, how: Copying, module: ir.Outline, call: ir.Call, verb: str, builder: Builder
    ) -> None:
        self.how, self.module, self.verb, self.builder = how, module, verb, builder
        *self.sides, self.length, volatile = (term for (term,) in call.arguments)
        if self.length.width < 32:  # It is unsigned, and steps past it must not wrap.
            length = self.length
            self.length = length.zext(32) if length.value is None else const(length.value, 32)
        self.volatile = bool(volatile.value)
        pointers = call.signature.parameters[: 1 if verb == "memset" else 2]
        self.spaces = [parameter.space or 0 for parameter in pointers]
        self.aligns = [parameter.pointee_align for parameter in pointers]
        self.pieces = [t for t in how.pieces if how.misaligned or t.bytes <= min(self.aligns)]
        self._fills: dict[Type, Term] = {}

    def write(self) -> list[Term]:
        length, widest = self.length.value, self.pieces[0]
        most_bytes = self.how.unrolled
        if self.how.loops and self.verb == "memmove":  # All of it is in registers at once.
            most_bytes = min(most_bytes, _MOST_HELD)
        if length is not None and length <= most_bytes:
            return self._unrolled(0, length)
        is_up = None
        if self.verb == "memmove":
            to, source = self.sides
            if len(set(self.spaces)) > 1:
                to, source = map(self.how.comparable, self.sides, self.spaces)
            is_up = self.builder.define(to.ugt(source))
        zero = const(0, self.length.type)
        if length is None:
            most = self.builder.define(self.length & -widest.bytes)
            for t, start, end in ((widest, zero, most), (self.pieces[-1], most, self.length)):
                self._fill(t)
                self.builder.if_then(start.ne(end), partial(self._loop, t, start, end, is_up))
            return []
        count = self.how.per_turn if is_up is None else 1
        most = const(length & -count * widest.bytes, self.length.type)
        self._fill(widest)
        self._loop(widest, zero, most, is_up, count)
        if is_up is not None and most.data < length:
            return self._loop(self.pieces[-1], most, self.length, is_up)
        return self._unrolled(most.data, length)

    def _fill(self, t: Type) -> None:
        if self.verb == "memset" and t not in self._fills:
            byte, lane = self.sides[1], t.element.as_int
            ones = lane.mask // 0xFF
            if byte.value is not None:
                self._fills[t] = const(byte.value * ones, t)
            else:
                word = byte.zext(lane) * ones if ones > 1 else byte
                self._fills[t] = self.builder.define(
                    SPLAT_VECTOR(word, t.lanes) if t.lanes else word
                )

    def _place(self, side: int, offset: Term, more: int, align: int) -> tuple[Type, Term, ir.State]:
        space, base = self.spaces[side], self.sides[side]
        step = offset.zext(base.type) if offset.value is None else const(offset.value, base.type)
        address = base if offset.value == 0 else self.builder.define(base + step, "inbounds")
        address = self.builder.define(address + more, "inbounds") if more else address
        is_constant = self.module.is_constant(space) and not self.volatile
        mem_flags = ir.State(0, min(align, self.aligns[side]), self.volatile, invariant=is_constant)
        return self.module.state_type(space), address, mem_flags

    def _move(self, pieces: Sequence[tuple[Type, Term, int, int]]) -> None:
        """All is read before any is written, so the two sides may overlap.

        A piece has a type, an offset, a constant to add to that, and an alignment.
        """
        values = []
        for t, offset, more, align in pieces:
            self._fill(t)
            if self.verb == "memset":
                values.append(self._fills[t])
            else:
                space, address, mem_flags = self._place(1, offset, more, align)
                values.append(self.builder.load(space, address, t, mem_flags))
        for (_, offset, more, align), value in zip(pieces, values, strict=True):
            space, address, mem_flags = self._place(0, offset, more, align)
            self.builder.store(space, address, value, mem_flags)

    def _unrolled(self, start: int, end: int) -> list[Term]:
        pieces = []
        while start < end:
            t = next(t for t in self.pieces if start + t.bytes <= end)
            align = ir.alignment_at(start, max(self.aligns))
            pieces.append((t, const(start, self.length.type), 0, align))
            start += t.bytes
        # Only a memmove must read all before it writes, and that takes a register for each piece.
        step = self.how.per_turn if self.how.loops and self.verb == "memcpy" else len(pieces)
        for i in range(0, len(pieces), step or 1):
            self._move(pieces[i : i + step])
        return []

    def _loop(
        self, t: Type, start: Term, end: Term, is_up: Term | None, count: int = 1
    ) -> list[Term]:
        """A memmove to a higher address counts its offsets from the end."""

        def turn(offset: Term) -> Turn:
            following = self.builder.define(offset + count * t.bytes)
            if is_up is None:
                self._move([(t, offset, i * t.bytes, t.bytes) for i in range(count)])
            else:
                self._move([(t, SELECT(is_up, self.length - following, offset), 0, 1)])
            return Turn(following.ne(end), [following])

        return self.builder.loop([start], turn)
