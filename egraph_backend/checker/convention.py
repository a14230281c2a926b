"""A second description of a calling convention, against which the lowering's is held.

It covers scalars and structures of them. `tests/checker/test_convention.py` holds it against llc.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..ir import function as ir
from ..ir.term import Term
from ..ir.types import Type, f32, f64
from ..machine.convention import Passing, Placement
from .world import Wrong

Where = list[str | int]
"""For each word of a value, a pattern for the names of its register, or its offset on the stack."""


@dataclass(frozen=True, kw_only=True)
class Convention:
    integers: Sequence[str]
    floats: Sequence[str] = ()
    integer_results: Sequence[str]
    float_results: Sequence[str] = ()
    word: int = 64
    extends_to: int = 64
    """The bits that `signext` and `zeroext` fill."""
    extends_results: bool = True
    """False if they need not fill so many in a result."""
    floats_fall_back: bool = False
    """Whether a float takes a general register if it is variadic, or has none of its own."""
    is_big_endian: bool = False
    """If so, a narrow value lies at the end of its word on the stack."""
    has_stack: bool = True
    """False if what goes on the stack is not described."""

    def _assign(
        self, types: Sequence[tuple[Type, int, bool]], integers: list[str], floats: list[str]
    ) -> Iterator[Where]:
        """Each type comes with the bytes that it fills, and with whether it is named."""
        offset, step = 0, self.word // 8
        for t, size, is_named in types:
            falls_back = self.floats_fall_back and not (floats and is_named)
            free, where = floats if t.is_float and not falls_back else integers, Where()
            for _ in range(0, t.width, self.word):
                if free:
                    where.append(free.pop(0))
                else:
                    where.append(offset + (step - size) * self.is_big_endian)
                    offset += step
            yield where

    def _members(self, parameter: ir.Parameter, is_named: bool) -> list[tuple[Type, int, bool]]:
        least = self.extends_to if parameter.attributes & _EXTENSIONS.keys() else 32
        return [
            (t, t.bytes if t.is_float else (64 if t.width > 32 else least) // 8, is_named)
            for t in parameter.types
        ]

    def places(self, signature: ir.Signature) -> tuple[list[Where], list[Where]] | None:
        """Of each member of the arguments and of the result, or None if they are not described."""
        every = (*signature.parameters, signature.result)
        types = (t for parameter in every for t in parameter.types)
        is_plain = all(t in (f32, f64) or t.is_int and t.width <= 64 for t in types)
        is_special = any(p.attributes & _SPECIAL for p in every)
        if is_special or not is_plain or signature.convention not in ("ccc", "fastcc"):
            return None
        fixed = len(every) if signature.fixed is None else signature.fixed
        members = [m for i, p in enumerate(every[:-1]) for m in self._members(p, i < fixed)]
        arguments = list(self._assign(members, [*self.integers], [*self.floats]))
        members = self._members(signature.result, True)
        results = list(self._assign(members, [*self.integer_results], [*self.float_results]))
        has_stack = self.has_stack and signature.convention == "ccc"
        limited = results if has_stack else [*results, *arguments]
        if any(isinstance(place, int) for where in limited for place in where):
            return None
        is_short = sum(map(len, results)) <= len(self.integer_results)
        return (arguments, results) if is_short else None

    def taken(self, signature: ir.Signature) -> tuple[int, int, int] | None:
        """How many general registers, floating ones and bytes of stack the parameters take."""
        if (described := self.places(signature)) is None:
            return None
        places = [place for where in described[0] for place in where]
        integers, floats = (sum(p in own for p in places) for own in (self.integers, self.floats))
        return integers, floats, (len(places) - integers - floats) * self.word // 8

    def require(self, signature: ir.Signature, placement: Placement) -> None:
        """Raise `Wrong` if the lowering has put a value elsewhere, or extends it otherwise."""
        if (described := self.places(signature)) is None:
            return
        result = signature.result if self.extends_results else ir.Parameter(signature.result.types)
        parameters = [p for p in (*signature.parameters, result) for _ in p.types]
        passings = [*(p for members in placement.arguments for p in members), *placement.results]
        wanted = [*described[0], *described[1]]
        if len(passings) != len(wanted) or not all(map(self._fits, parameters, wanted, passings)):
            raise Wrong("an argument or a result is not passed as the calling convention says")

    def _fits(self, parameter: ir.Parameter, where: Where, passing: Passing) -> bool:
        for name in parameter.attributes & _EXTENSIONS.keys() if passing.type.is_int else ():
            bits = sum(place.type.bits for place in passing.places)
            if passing.extend is not _EXTENSIONS[name] or bits < self.extends_to:
                return False
        return len(where) == len(passing.places) and all(
            re.fullmatch(own, (place.register or "").lstrip("$"))
            if isinstance(own, str)
            else not place.register and place.offset == own
            for own, place in zip(where, passing.places, strict=True)
        )


_EXTENSIONS = {"signext": Term.sext, "zeroext": Term.zext}
_SPECIAL = frozenset(("byval", "inreg", "nest", "swiftself", "swifterror", "swiftasync"))
