"""The ELF calling convention: where each argument and result is."""

from collections.abc import Sequence
from dataclasses import dataclass

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, i32, i64, i128
from egraph_backend.machine.convention import Extend, Indirect, Passing, Place, Placement, extension

from ..instructions.operands import BANKS, VECTOR_BANKS, float_register

SAVE_AREA = 160
"""The bytes at the stack pointer that a callee may use. Stack arguments follow them."""
STACK_ALIGN = 8
INTEGERS, FLOATS, VECTORS = (2, 3, 4, 5, 6), (0, 2, 4, 6), (24, 26, 28, 30, 25, 27, 29, 31)

_CONVENTIONS = ("ccc", "fastcc", "coldcc")
_SLOT = 8


@dataclass
class Layout(Placement):
    integers: int = 0
    floats: int = 0
    """How many registers of each kind the arguments take."""


def register(number: int, t: Type) -> Place:
    if t.bits == 128:
        return Place(t, VECTOR_BANKS[t], f"$v{number}")
    if t.is_float:
        return Place(t, BANKS[t], float_register(number, t).name)
    return Place(t, BANKS[t], f"$r{number}{'d' if t is i64 else 'l'}")


class _Places:
    """Hands out registers in order, and then slots of the stack."""

    def __init__(self, integers: Sequence[int]) -> None:
        self.integers, self.floats, self.vectors = list(integers), list(FLOATS), list(VECTORS)
        self.stack_bytes = 0

    def scalar(self, t: Type, extend: Extend = Term.anyext) -> Place:
        if t.is_int:
            t = i64 if t.width > 32 or extend is not Term.anyext else i32
        if free := self.floats if t.is_float else self.integers:
            return register(free.pop(0), t)
        self.stack_bytes += _SLOT
        return Place(t, offset=self.stack_bytes - t.bytes)

    def _vector(self, t: Type, whole: Type, is_named: bool) -> Place:
        if self.vectors and is_named:
            return register(self.vectors.pop(0), t)
        if t.width != whole.width:
            raise Unsupported(f"a vector of type {whole} on the stack")
        place = Place(whole if whole.bytes <= _SLOT else t, offset=self.stack_bytes)
        self.stack_bytes += max(place.type.bytes, _SLOT)
        return place

    def passing(
        self, t: Type, extend: Extend, *, is_named: bool = True, is_result: bool = False
    ) -> Passing:
        if t is i128.with_lanes(1):
            return Passing(t, (self._vector(i128, i128, is_named),))
        if t.lanes and (parts := _vector_parts(t)):
            return Passing(t, tuple(self._vector(part, t, is_named) for part in parts))
        if t.element.is_int and t.width > 32 and t.bits > 64 and not is_result:
            return Indirect(t, (self.scalar(i64),), extend)
        return Passing(
            t, tuple(self.scalar(t.element, extend) for _ in range(t.lanes or 1)), extend
        )


def vector_registers(t: Type) -> list[Type]:
    """The type of each register for a vector, or none if its lanes are kept apart.

    Lanes of an odd width are widened so that they fill one register, if they can.
    """
    width = t.width
    if width not in (8, 16, 32, 64):
        width = max(128 >> (t.lanes - 1).bit_length(), 8)
    if not t.width <= width <= 64:
        return []
    part = (t.as_int if t.element is f16 else t).with_width(width).with_lanes(128 // width)
    return [part] * -(-t.lanes // part.lanes)


def _vector_parts(t: Type) -> list[Type]:
    """The registers in which a vector is passed, or none if its lanes are passed one by one.

    As in LLVM, it is split over several registers only if it has a power of two of legal lanes.
    """
    parts = vector_registers(t)
    if not parts:
        return []
    if t.lanes.bit_count() > 1:
        is_one_step = parts[0].width == t.width and t.lanes < parts[0].lanes < 2 * t.lanes
        return parts if is_one_step else []
    return parts if parts[0].width == t.width or parts[0].lanes == t.lanes else []


def _results(result: ir.Parameter) -> list[Passing] | None:
    if any(t.width > 64 and t is not i128.with_lanes(1) for t in result.types):
        return None
    free = _Places(INTEGERS[:-1])
    passings = [free.passing(t, extension(result), is_result=True) for t in result.types]
    return None if free.stack_bytes else passings


def layout(signature: ir.Signature) -> Layout:
    if signature.convention not in _CONVENTIONS:
        raise Unsupported(f"the calling convention {signature.convention}")
    free, results = _Places(INTEGERS), _results(signature.result)
    pointer = free.scalar(i64) if results is None else None
    arguments = []
    for i, parameter in enumerate(signature.parameters):
        is_named, extend = signature.fixed is None or i < signature.fixed, extension(parameter)
        arguments.append([free.passing(t, extend, is_named=is_named) for t in parameter.types])
    taken = len(INTEGERS) - len(free.integers), len(FLOATS) - len(free.floats)
    return Layout(arguments, results or [], free.stack_bytes, pointer, *taken)
