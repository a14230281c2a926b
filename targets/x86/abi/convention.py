"""The System V calling convention: where each argument and result is."""

from dataclasses import dataclass

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f80, i1, i8, i32, i64, i128, integer
from egraph_backend.machine.convention import ByValue, Extend, Passing, Place, Placement, extension

from ..instructions.operands import GR32, GR64, bank_of
from ..nodes.vectors import vector

STACK_ALIGN = 16
ARGUMENTS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
VECTOR_ARGUMENTS = 8


@dataclass
class Layout(Placement):
    integers: int = 0
    """How many general registers the arguments take."""
    vectors: int = 0
    named_bytes: int = 0
    """Those of the stack arguments, before they are padded."""


def part_name(register: str, bits: int) -> str:
    """For `rax` and 32 bits, `$eax`."""
    if register[1].isdigit():
        return f"${register}" + {8: "b", 16: "w", 32: "d", 64: ""}[bits]
    stem = register[1:]
    return "$" + {8: stem.removesuffix("x") + "l", 16: stem, 32: f"e{stem}", 64: register}[bits]


def register_types(t: Type) -> list[Type]:
    """What LLVM cuts a value into. A mask takes the lanes that fill a register."""
    count, element = t.lanes, t.element
    if count > 1 and element is i1 and count.bit_count() == 1:
        element = integer(max(128 // count, 8))
    if count > 1 and element.width in (8, 16, 32, 64) and element is not f16:
        whole = element.with_lanes(1 << (count - 1).bit_length())
        return [vector(element, 128 if whole.bits <= 128 else 256)] * -(-whole.bits // 256)
    element = t.element
    each = [element] if element.is_float else [i32] if t.width <= 32 else [i64] * -(-t.width // 64)
    return each * (count or 1)


class _Places:
    """Hands out registers in order, and then slots of the stack."""

    def __init__(self, integers: tuple[str, ...], vectors: int) -> None:
        self.integers, self.vectors, self.stack_bytes = list(integers), list(range(vectors)), 0

    def slot(self, t: Type, size: int, align: int) -> Place:
        offset = self.stack_bytes + align - 1 & -align
        self.stack_bytes = offset + (size + 7 & -8)
        return Place(t, offset=offset)

    def place(self, t: Type) -> Place:
        if t.is_int and self.integers:
            name = part_name(self.integers.pop(0), max(t.bits, 32))
            return Place(t, GR64 if t is i64 else GR32, name)
        if not t.is_int and t is not f80 and self.vectors:
            return Place(t, bank_of(t), f"${'y' if t.bits == 256 else 'x'}mm{self.vectors.pop(0)}")
        size = 16 if t is f80 else max(t.bytes, 8)
        return self.slot(t, size, size)

    def passing(self, t: Type, extend: Extend) -> Passing:
        if t is i128 and len(self.integers) < 2:
            return Passing(t, (self.slot(i64, 8, 16), self.slot(i64, 8, 8)))
        parts = register_types(t)
        if t.lanes > 1 and (not parts[0].lanes or t.lanes.bit_count() > 1 and len(parts) > 1):
            raise Unsupported(f"an argument or a result of the type {t}")
        return Passing(t, tuple(map(self.place, parts)), extend)


def _results(result: ir.Parameter) -> list[Passing] | None:
    """None if the registers cannot hold them. Only a `bool` is extended, and only to a byte."""
    free, floats, found = _Places(("rax", "rdx", "rcx"), 4), [0, 1], []
    for t in result.types:
        if t is f80 and floats:
            found.append(Passing(t, (Place(t, bank_of(t), f"$fp{floats.pop(0)}"),)))
        elif t is i1:
            found.append(Passing(t, (free.place(i8),), extension(result)))
        else:
            found.append(free.passing(t, Term.anyext))
    places = (place for passing in found for place in passing.places)
    is_late = any(p.type.is_float and p.register in ("$xmm2", "$xmm3") for p in places)
    return None if free.stack_bytes or is_late else found


def layout(signature: ir.Signature) -> Layout:
    if signature.convention not in ("ccc", "fastcc", "x86_64_sysvcc"):
        raise Unsupported(f"the calling convention {signature.convention}")
    free, results = _Places(ARGUMENTS, VECTOR_ARGUMENTS), _results(signature.result)
    pointer = free.place(i64) if results is None else None
    arguments: list[list[Passing]] = []
    for parameter in signature.parameters:
        if "byval" in parameter.attributes:
            size, align = max(parameter.size, 1), max(parameter.align, 8)
            place = free.slot(i64, size, align)
            arguments.append([ByValue(i64, (place,), size=parameter.size, align=parameter.align)])
        elif signature.fixed is not None and any(t.lanes and t.bits > 128 for t in parameter.types):
            raise Unsupported("a vector of more than 128 bits in the call of a variadic function")
        else:
            arguments.append([free.passing(t, extension(parameter)) for t in parameter.types])
    padded = free.stack_bytes + STACK_ALIGN - 1 & -STACK_ALIGN
    integers, vectors = len(ARGUMENTS) - len(free.integers), VECTOR_ARGUMENTS - len(free.vectors)
    return Layout(arguments, results or [], padded, pointer, integers, vectors, free.stack_bytes)
