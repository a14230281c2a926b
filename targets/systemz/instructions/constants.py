"""Float and vector constants: BYTE_MASK, REPLICATE and ROTATE_MASK, or else a load."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import product

from egraph_backend.ir.types import Type, f16, f32, f64, i128, integer
from egraph_backend.machine import Immediate, Instruction, Operand
from egraph_backend.machine.code import Apply, Literal, MachineInstr, Register, plain
from egraph_backend.machine.pool import pool_access, pooled
from egraph_backend.machine.tables import ZERO, same

from ..nodes.vectors import INTEGER_VECTORS
from ..rotate_mask import bit_range
from .operands import ADDRESS, BANKS, FLOAT_BANKS, SUFFIXES, VECTOR_BANKS


@lru_cache(maxsize=1024)
def _image(bits: int, t: Type) -> int:
    """A vector's bits in the order of memory, where lane 0 is highest."""
    offsets = range(0, t.bits, t.width)
    return sum((bits >> n & t.element.mask) << t.bits - t.width - n for n in offsets)


def _repeated(image: int, width: int) -> int | None:
    element = image & (1 << width) - 1
    return element if element * (i128.mask // ((1 << width) - 1)) == image else None


def _byte_mask(image: int) -> str | None:
    parts = image.to_bytes(16)
    return None if parts.strip(b"\0\xff") else str(int("".join(str(b & 1) for b in parts), 2))


def _replicate(width: int, image: int) -> str | None:
    element = _repeated(image, width)
    value = None if element is None else integer(width).signed(element)
    return str(value) if value is not None and -1 << 15 <= value < 1 << 15 else None


def _rotate_mask(width: int, image: int) -> str | None:
    run = bit_range(_repeated(image, width) or 0, width)
    return run and f"{run[0]}, {run[1]}"


def _immediate(name: str, encode: Callable[[int], str | None]) -> Immediate:
    def text(bits: int, t: Type) -> str | None:
        return encode(_image(bits, t))

    return Immediate(name, text, text)


_GENERATORS = {"VGBM": _immediate("byte_mask", _byte_mask)} | {
    stem + SUFFIXES[t.width]: _immediate(f"{name}{t.width}", partial(encode, t.width))
    for stem, name, encode in (
        ("VREPI", "replicate", _replicate),
        ("VGM", "rotate_mask", _rotate_mask),
    )
    for t in INTEGER_VECTORS
}


@lru_cache(maxsize=1024)
def cheapest_constant(t: Type, bits: int, mask: int) -> int:
    """A vector with these bits in the lanes of `mask`. One instruction generates it, if possible.

    The other lanes repeat the given ones with some period, or are all zeros or all ones.
    """
    lane = t.element.mask
    known = {i: bits >> i * t.width & lane for i in range(t.lanes) if mask >> i * t.width & 1}
    candidates = []
    for period, rest in product((1 << n for n in range(t.lanes.bit_length())), (0, lane)):
        repeated = {i % period: value for i, value in known.items()}
        each = (known.get(i, repeated.get(i % period, rest)) for i in range(t.lanes))
        candidates.append(sum(value << i * t.width for i, value in enumerate(each)))
    generated = (c for c in candidates if any(kind.fits(c, t) for kind in _GENERATORS.values()))
    return next(generated, candidates[0])


POOLED = pooled(_image)


def _load(instr: Apply) -> Iterator[MachineInstr]:
    (literal,), t, address = instr.operands, instr.instruction.operands[0].type, Register(ADDRESS)
    assert isinstance(literal, Literal)
    yield plain("LARL", address, str(POOLED.encode(literal.bits, t)))
    syntax = f"{{0}}, 0, $noreg {pool_access(t)}"
    yield plain("VL" if t.bits == 128 else f"VL{t.bits}", instr.results[0], syntax, address)


def instructions() -> Iterator[Instruction]:
    for t, opcode in ((f16, "LZER_16"), (f32, "LZER"), (f64, "LZDR")):
        yield Instruction(opcode, same, [Operand(t, ZERO)], FLOAT_BANKS[t], syntax="")
    for t in (*INTEGER_VECTORS, i128):
        for opcode, kind in _GENERATORS.items():
            yield Instruction(opcode, same, [Operand(t, kind)], VECTOR_BANKS[t], size=6)
    for t in (*INTEGER_VECTORS, i128, f32, f64):
        bank, operands = VECTOR_BANKS.get(t) or BANKS[t], [Operand(t, POOLED)]
        yield Instruction("CONSTANT", same, operands, bank, expand=_load, count=2, size=12)
