"""Vector arithmetic, logic, comparisons and string searches. An i128 is a vector of one lane."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir import core, integers
from egraph_backend.ir.integers import MULHS, MULHU
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i32, i128
from egraph_backend.machine import Immediate, Instruction, Operand
from egraph_backend.machine.code import Apply, MachineInstr, Register, plain

from ..features import Z14_VECTORS, Z15_VECTORS
from ..nodes import vectors as nodes
from ..nodes.strings import SEARCHES, VISTR, VISTR_CC
from ..nodes.vectors import FLOAT_VECTORS, INTEGER_VECTORS, v2i64, v4i32, v8i16, v16i8
from .floats import rounding
from .lanes import with_and_without_code, with_code
from .operands import BANKS, CC, SHIFT, SUFFIXES, VECTOR_BANKS, R, V, small, vector

_Table = dict[str, Callable[..., Term]]

_LOGIC: _Table = {
    "VN": core.AND,
    "VO": core.OR,
    "VX": core.XOR,
    "VNC": lambda a, b: a & ~b,
    "VNO": lambda a, b: ~(a | b),
}
_NEWER_LOGIC: _Table = {
    "VOC": lambda a, b: a | ~b,
    "VNN": lambda a, b: ~(a & b),
    "VNX": lambda a, b: ~(a ^ b),
}
_SUMS: _Table = {
    "VA": core.ADD,
    "VS": core.SUB,
    "VACC": lambda a, b: integers.UADDO(a, b).zext(a.type),
    "VSCBI": lambda a, b: b.ule(a).zext(a.type),
}
_UNARY: _Table = {
    "VLC": Term.__neg__,
    "VLP": integers.ABS,
    "VCLZ": core.CTLZ,
    "VCTZ": integers.CTTZ,
}
_BINARY: _Table = {
    "VMN": integers.SMIN,
    "VMX": integers.SMAX,
    "VMNL": integers.UMIN,
    "VMXL": integers.UMAX,
    "VAVG": lambda a, b: (a | b) - (a ^ b).ashr(1),
    "VAVGL": lambda a, b: (a | b) - ((a ^ b) >> 1),
}
_SHIFTS = {integers.SHL: "SL", integers.SRL: "SRL", integers.SRA: "SRA", integers.ROTL: "RLL"}
_SUMS_ACROSS = (
    ("B", v16i8, v4i32),
    ("H", v8i16, v4i32),
    ("GH", v8i16, v2i64),
    ("GF", v4i32, v2i64),
    ("QF", v4i32, i128),
    ("QG", v2i64, i128),
)
_SEARCH_FLAGS = Operand(i32, Immediate("flags", lambda bits, _: not bits & ~12))

_SEARCH_OPERANDS = {
    "vfee": (2, []),
    "vfene": (2, []),
    "vfae": (2, [_SEARCH_FLAGS]),
    "vstrc": (3, [_SEARCH_FLAGS]),
}
"""How many vectors each search takes, and its immediate."""


def _alike(
    table: _Table, suffix: str, t: Type, arity: int, needs: str | None = None
) -> Iterator[Instruction]:
    for stem, meaning in table.items():
        yield vector(stem + suffix, meaning, t, *[V[t]] * arity, needs=needs)


def _any_lanes(t: Type) -> Iterator[Instruction]:
    yield from _alike(_LOGIC, "", t, 2)
    yield from _alike(_NEWER_LOGIC, "", t, 2, Z14_VECTORS)
    yield vector("VNO", Term.__invert__, t, V[t], syntax="{0}, {0}")
    yield vector("VSEL", lambda a, b, mask: a & mask | b & ~mask, t, V[t], V[t], V[t])
    yield from _alike(_SUMS, SUFFIXES[t.width], t, 2)


def _integer_lanes(t: Type) -> Iterator[Instruction]:
    suffix = SUFFIXES[t.width]
    yield from _alike(_UNARY, suffix, t, 1)
    yield from _alike(_BINARY, suffix, t, 2)
    yield vector(f"VPOPCT{suffix}", core.CTPOP, t, V[t], needs=Z14_VECTORS)
    for operation, (by_vector, by_scalar) in nodes.VECTOR_SHIFTS.items():
        yield vector(f"VE{_SHIFTS[operation]}V{suffix}", by_vector, t, V[t], V[t])
        yield vector(f"VE{_SHIFTS[operation]}{suffix}", by_scalar, t, V[t], Operand(i32, SHIFT))
    for stem, condition in (("VCEQ", "eq"), ("VCH", "sgt"), ("VCHL", "ugt")):
        yield from with_and_without_code(stem + suffix, nodes.COMPARISONS[condition], t, V[t], V[t])


def _products(t: Type) -> Iterator[Instruction]:
    suffix, wide = SUFFIXES[t.width], nodes.doubled(t)
    low = "HW" if suffix == "H" else suffix
    yield vector(f"VML{low}", core.MUL, t, V[t], V[t])
    yield vector(f"VMAL{low}", lambda a, b, c: a * b + c, t, V[t], V[t], V[t])
    yield vector(f"VMH{suffix}", MULHS, t, V[t], V[t])
    yield vector(f"VMLH{suffix}", MULHU, t, V[t], V[t])
    yield vector(f"VMAH{suffix}", nodes.VMAH, t, V[t], V[t], V[t])
    yield vector(f"VMALH{suffix}", nodes.VMALH, t, V[t], V[t], V[t])
    for product in nodes.WIDENING_PRODUCTS.values():
        stem, added = product.name[2:].upper(), partial(lambda f, a, b, c: f(a, b) + c, product)
        yield vector(f"VM{stem}{suffix}", product, wide, V[t], V[t])
        yield vector(f"VMA{stem}{suffix}", added, wide, V[t], V[t], V[wide])


def _strings(t: Type) -> Iterator[Instruction]:
    suffix = SUFFIXES[t.width]
    yield vector(f"VISTR{suffix}", VISTR, t, V[t], syntax="{0}, 0")
    yield with_code(f"VISTR{suffix}S", (VISTR, VISTR_CC), t, V[t])
    for (stem, z), (value, state) in SEARCHES.items():
        count, flags = _SEARCH_OPERANDS[stem]
        opcode, operands = f"{stem}{z}{suffix}".upper(), [V[t]] * count + flags
        syntax = None if flags or z else "{0}, {1}, 0"
        yield vector(opcode, value, t, *operands, syntax=syntax)
        yield with_code(f"{opcode}S", (value, state), t, *operands)


def _in_whole_registers(t: Type, instr: Apply) -> Iterator[MachineInstr]:
    part, (empty, result, *wide) = (
        f"subreg_h{t.width}",
        (Register(VECTOR_BANKS[t]) for _ in range(5)),
    )
    yield plain("IMPLICIT_DEF", empty)
    for whole, operand in zip(wide, instr.operands, strict=True):
        yield plain("INSERT_SUBREG", whole, f"{{0}}, {{1}}, %subreg.{part}", empty, operand)
    yield plain("VSEL", result, "{0}, {1}, {2}", *wide)
    yield plain("COPY", instr.results[0], f"{{0}}.{part}", result)


def _float_conditions(t: Type) -> Iterator[Instruction]:
    suffix, needs = ("SB", Z14_VECTORS) if t.width == 32 else ("DB", None)
    for stem, condition in (("VFCE", "oeq"), ("VFCH", "ogt"), ("VFCHE", "oge")):
        pair = nodes.COMPARISONS[condition]
        forms = with_and_without_code(stem + suffix, pair, t, V[t], V[t], needs=needs)
        yield from map(rounding, forms)
    scalar, bank = R[t.element], BANKS[t.element]
    for stem, condition in (("WFCE", "oeq"), ("WFCH", "ogt"), ("WFCHE", "oge")):
        mask = nodes.SCALAR_MASKS[condition]
        yield rounding(Instruction(stem + suffix, mask, [scalar] * 2, bank, needs=needs, size=6))
    expand = partial(_in_whole_registers, t)
    yield Instruction("VSEL", nodes.CHOOSE_BITS, [scalar] * 3, bank, size=6, expand=expand)
    pair = nodes.VFTCI, nodes.VFTCI_CC
    yield with_code(f"VFTCI{suffix}", pair, t, V[t], small(12), needs=needs)


def _quadwords() -> Iterator[Instruction]:
    whole, carry = V[i128], partial(Term.trunc, to=1)
    chained: _Table = {
        "VACQ": lambda a, b, c: integers.ADDCARRY(a, b, carry(c)),
        "VACCCQ": lambda a, b, c: integers.UADDO_CARRY(a, b, carry(c)).zext(i128),
        "VSBIQ": lambda a, b, c: integers.SUBCARRY(a, b, ~carry(c)),
        "VSBCBIQ": lambda a, b, c: (~integers.USUBO_CARRY(a, b, ~carry(c))).zext(i128),
    }
    yield from _alike(chained, "", i128, 3)
    for operation, (by_bytes, by_bits) in nodes.WHOLE_SHIFTS.items():
        yield vector(f"V{_SHIFTS[operation]}B", by_bytes, i128, whole, V[v16i8])
        yield vector(f"V{_SHIFTS[operation]}", by_bits, i128, whole, V[v16i8])
    bits = Operand(i128, Immediate.unsigned(3))
    yield vector("VSLD", integers.FSHL, i128, whole, whole, bits, needs=Z15_VECTORS)
    yield vector("VSRD", integers.FSHR, i128, whole, whole, bits, needs=Z15_VECTORS)
    yield Instruction("VTM", nodes.VTM, [whole, whole], CC, size=6)


def instructions() -> Iterator[Instruction]:
    for t in (*INTEGER_VECTORS, i128):
        yield from _any_lanes(t)
    for t in INTEGER_VECTORS:
        yield from _integer_lanes(t)
    yield vector("VPOPCT", core.CTPOP, v16i8, V[v16i8], syntax="{0}, 0")
    for t in INTEGER_VECTORS[:3]:
        yield from _products(t)
        yield from _strings(t)
    for suffix, t, to in _SUMS_ACROSS:
        total = partial(lambda to, a, b: nodes.VSUM(a, b, to), to)
        yield vector(f"VSUM{suffix}", total, to, V[t], V[t])
    for t in FLOAT_VECTORS:
        yield from _float_conditions(t)
    yield from _quadwords()
