"""The lp64d calling convention: where each argument and result is."""

from collections.abc import Sequence
from dataclasses import dataclass

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import BUILD_VECTOR
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i64
from egraph_backend.ir.vectors import lanes
from egraph_backend.machine.convention import (
    Extend,
    Indirect,
    Passing,
    Place,
    Placement,
    extension,
    join,
    split,
)

from ..instructions.operands import GPR, float_bank, register

STACK_ALIGN = 16
ARGUMENTS = tuple(range(10, 18))
"""a0 to a7, and fa0 to fa7."""
_TEMPORARIES = tuple(range(28, 32))


@dataclass
class Layout(Placement):
    integers: int = 0
    """How many general registers the arguments take."""
    named_bytes: int = 0
    """Those of the stack arguments, before they are padded."""


class _Lanes(Indirect):
    """In memory each lane has a word of its own, as it would have had a register."""

    @property
    def stored(self) -> Type:
        return i64.with_lanes(self.type.lanes)

    def restored(self, image: Term) -> Term:
        return image.trunc(self.type.width)


class _Mixed(Passing):
    """The lanes of floats take general registers once the others have run out."""

    def pack(self, value: Term) -> list[Term]:
        parts = zip(lanes(value) if self.type.lanes else [value], self.places, strict=True)
        return [split(part, [place.type])[0] for part, place in parts]

    def unpack(self, parts: Sequence[Term]) -> Term:
        found = [join([part], self.type.element) for part in parts]
        return BUILD_VECTOR(*found) if self.type.lanes else found[0]


def _words(t: Type) -> int:
    """How many registers a value is cut into."""
    return (t.lanes or 1) * -(-t.width // 64)


class _Places:
    """Hands out registers in order, and then slots of the stack.

    `fastcc` has more registers, and gives each part of a value the next one.
    """

    def __init__(self, features: frozenset[str], *, is_fast: bool = False) -> None:
        self.features, self.is_fast, self.stack_bytes = features, is_fast, 0
        self.integers = [*ARGUMENTS, *(_TEMPORARIES if is_fast else ())]
        self.floats = [*ARGUMENTS, *((*range(8), *_TEMPORARIES) if is_fast else ())]

    def _slot(self, t: Type, size: int, align: int) -> Place:
        offset = self.stack_bytes + align - 1 & -align
        self.stack_bytes = offset + size
        return Place(t, offset=offset)

    def word(self, align: int = 8) -> Place:
        if self.integers:
            return Place(i64, GPR, register(self.integers.pop(0)).name)
        return self._slot(i64, 8, align)

    def _float(self, t: Type, is_named: bool) -> Place:
        if self.floats and is_named:
            bank = float_bank(t, self.features)
            return Place(t, bank, register(self.floats.pop(0), bank).name)
        if self.is_fast:
            size = int(float_bank(t, self.features).name.removeprefix("fpr")) // 8
            return self._slot(t, size, size)
        return self.word() if self.integers else self._slot(t, 8, 8)

    def passing(self, t: Type, extend: Extend, *, is_named: bool = True) -> Passing:
        count = _words(t)
        if t.element.is_float:
            return _Mixed(t, tuple(self._float(t.element, is_named) for _ in range(count)))
        if count > 2 and not self.is_fast:
            return (_Lanes if t.width <= 64 else Indirect)(t, (self.word(),), extend)
        is_aligned = t.bits > 64 and not self.is_fast
        if is_aligned and not is_named and len(self.integers) % 2:
            self.integers.pop(0)
        first = self.word(STACK_ALIGN if is_aligned else 8)
        return Passing(t, (first, *(self.word() for _ in range(count - 1))), extend)


def layout(signature: ir.Signature, features: frozenset[str]) -> Layout:
    """At most two registers hold the results. For more, the caller passes an address."""
    if signature.convention not in ("ccc", "fastcc"):
        raise Unsupported(f"the calling convention {signature.convention}")
    free, result = _Places(features, is_fast=signature.convention == "fastcc"), signature.result
    pointer = free.word() if sum(map(_words, result.types)) > 2 else None
    returned = _Places(features)
    results = [] if pointer else [returned.passing(t, extension(result)) for t in result.types]
    arguments = []
    for i, parameter in enumerate(signature.parameters):
        is_named, extend = signature.fixed is None or i < signature.fixed, extension(parameter)
        arguments.append([free.passing(t, extend, is_named=is_named) for t in parameter.types])
    taken = sum(number not in free.integers for number in ARGUMENTS)
    padded = free.stack_bytes + STACK_ALIGN - 1 & -STACK_ALIGN
    return Layout(arguments, results, padded, pointer, taken, free.stack_bytes)
