"""The System V calling convention: where each argument and result is."""

from collections.abc import Sequence
from dataclasses import dataclass

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f80, i1, i8, i32, i64, i128
from egraph_backend.machine.convention import (
    ByValue,
    Extend,
    Passing,
    Place,
    Placement,
    extension,
    join,
)

from ..instructions.operands import GR32, GR64, bank_of
from ..nodes.vectors import INTEGER_VECTORS, VECTORS, vector

STACK_ALIGN = 16
ARGUMENTS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
VECTOR_ARGUMENTS = 8


@dataclass
class Layout(Placement):
    integers: int = 0
    """How many general registers the arguments take."""
    vectors: int = 0
    named_bytes: int = 0
    """The size of the stack arguments, without padding."""
    align: int = STACK_ALIGN
    """The alignment that the stack arguments need."""


def part_name(register: str, bits: int) -> str:
    """The name of a register's low bits: `$eax` for `rax` and 32."""
    if register[1].isdigit():
        return f"${register}" + {8: "b", 16: "w", 32: "d", 64: ""}[bits]
    stem = register[1:]
    return "$" + {8: stem.removesuffix("x") + "l", 16: stem, 32: f"e{stem}", 64: register}[bits]


def _in_scalars(t: Type) -> list[Type]:
    element = t.element
    each = [element] if element.is_float else [i32] if t.width <= 32 else [i64] * -(-t.width // 64)
    return each * (t.lanes or 1)


def register_types(t: Type) -> list[Type]:
    """The registers that hold a value.

    Lanes of an odd width are widened to fill one, if they can.
    """
    count = 1 << (t.lanes - 1).bit_length()
    if t.lanes < 2 or t.element is f16:
        return _in_scalars(t)
    if t.width in (8, 16, 32, 64):
        return [vector(t.element, 128 if t.width * count <= 128 else 256)] * -(
            -t.width * count // 256
        )
    promoted = (x for x in INTEGER_VECTORS if x.lanes == t.lanes and x.width > t.width)
    return [*promoted][:1] or _in_scalars(t)


def _passed_as(t: Type) -> list[Type]:
    """LLVM passes an odd number of lanes one by one, unless widening gives a whole register."""
    count = 1 << (t.lanes - 1).bit_length()
    is_whole = t.lanes == count or t.with_lanes(count) in VECTORS
    return register_types(t) if is_whole else _in_scalars(t)


class _Halves(Passing):
    """A vector of half floats takes the registers of one with 16-bit integers."""

    def pack(self, value: Term) -> list[Term]:
        return super().pack(value.bitcast(self.type.as_int))

    def unpack(self, parts: Sequence[Term]) -> Term:
        return join(parts, self.type.as_int).bitcast(self.type)


class _Places:
    """Hands out registers in order, and then slots of the stack."""

    def __init__(self, integers: tuple[str, ...], vectors: int) -> None:
        self.integers, self.vectors, self.stack_bytes = list(integers), list(range(vectors)), 0
        self.align, self.is_variadic = STACK_ALIGN, False

    def slot(self, t: Type, size: int, align: int) -> Place:
        offset = self.stack_bytes + align - 1 & -align
        self.stack_bytes, self.align = offset + (size + 7 & -8), max(self.align, align)
        return Place(t, offset=offset)

    def place(self, t: Type) -> Place:
        if t.is_int and self.integers:
            name = part_name(self.integers.pop(0), max(t.bits, 32))
            return Place(t, GR64 if t is i64 else GR32, name)
        is_in_memory = t is f80 or t.bits == 256 and self.is_variadic
        if not t.is_int and not is_in_memory and self.vectors:
            return Place(t, bank_of(t), f"${'y' if t.bits == 256 else 'x'}mm{self.vectors.pop(0)}")
        size = 16 if t is f80 else max(t.bytes, 8)
        return self.slot(t, size, size)

    def passing(self, t: Type, extend: Extend) -> Passing:
        if t is i128 and len(self.integers) < 2:
            return Passing(t, (self.slot(i64, 8, 16), self.slot(i64, 8, 8)))
        if t.lanes > 1 and t.element is f16 and (t.lanes < 8 or t.lanes.bit_count() == 1):
            return _Halves(t, tuple(map(self.place, register_types(t.as_int))))
        return Passing(t, tuple(map(self.place, _passed_as(t))), extend)


def _results(result: ir.Parameter) -> list[Passing] | None:
    """Where the results are, or None if registers cannot hold them.

    Only a `bool` is extended, to a byte.
    """
    free, floats, found = _Places(("rax", "rdx", "rcx"), 4), [0, 1], []
    for t in result.types:
        if t is f80 and floats:
            found.append(Passing(t, (Place(t, bank_of(t), f"$fp{floats.pop(0)}"),)))
        elif t is i1:
            found.append(Passing(t, (free.place(i8),), extension(result)))
        else:
            found.append(free.passing(t, Term.anyext))
    places = (place for passing in found for place in passing.places)
    if free.stack_bytes:
        return None
    if any(p.type.is_float and p.register in ("$xmm2", "$xmm3") for p in places):
        raise Unsupported("a result of three or four floats, which LLVM spreads over two units")
    return found


def layout(signature: ir.Signature) -> Layout:
    if signature.convention not in ("ccc", "fastcc", "x86_64_sysvcc"):
        raise Unsupported(f"the calling convention {signature.convention}")
    free, results = _Places(ARGUMENTS, VECTOR_ARGUMENTS), _results(signature.result)
    free.is_variadic = signature.fixed is not None
    pointer = free.place(i64) if results is None else None
    arguments: list[list[Passing]] = []
    for parameter in signature.parameters:
        if "byval" in parameter.attributes:
            size, align = max(parameter.size, 1), max(parameter.align, 8)
            place = free.slot(i64, size, align)
            arguments.append([ByValue(i64, (place,), size=parameter.size, align=parameter.align)])
        else:
            arguments.append([free.passing(t, extension(parameter)) for t in parameter.types])
    padded = free.stack_bytes + free.align - 1 & -free.align
    integers, vectors = len(ARGUMENTS) - len(free.integers), VECTOR_ARGUMENTS - len(free.vectors)
    return Layout(
        arguments, results or [], padded, pointer, integers, vectors, free.stack_bytes, free.align
    )
