"""Vector instructions that move data: to and from memory, other registers and other lanes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import Any

from egraph_backend.ir.core import BUILD_VECTOR, SIGN_EXTEND
from egraph_backend.ir.integers import BSWAP
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i32, i64, i128
from egraph_backend.ir.vectors import SPLAT_VECTOR, WIDEN_VECTOR, lanes
from egraph_backend.machine import EFFECT, Instruction, Operand
from egraph_backend.machine.code import Apply, MachineInstr, Register, plain
from egraph_backend.machine.tables import free, is_not_atomic, is_plain, operand, same

from ..features import Z14_VECTORS, Z15_VECTORS
from ..nodes import vectors as nodes
from ..nodes.vectors import (
    ELEMENT,
    FLOAT_VECTORS,
    INTEGER_VECTORS,
    SCALAR_TO_VECTOR,
    WITH_ELEMENT,
    v2i64,
    v8i16,
    v16i8,
)
from .operands import (
    BANKS,
    BD12,
    CC,
    GR32,
    GR64,
    MEMORY,
    S16,
    SHIFT,
    SUFFIXES,
    VECTOR_BANKS,
    R,
    V,
    addressed,
    loading,
    small,
    vector,
)


def _views() -> Iterator[Instruction]:
    for t, to in permutations(V, 2):
        if t.width != to.width:
            yield free("COPY", partial(nodes.viewed, t=to), [V[t]], VECTOR_BANKS[to])
    for t in FLOAT_VECTORS:
        scalar, part = t.element, f"subreg_h{t.width}"
        splat = partial(lambda t, bits: [(const(bits, t).data,)], t)
        yield free(
            "COPY", lambda a: a.lane(0), [V[t]], BANKS[scalar], syntax=f"{{0}}.{part}", builds=splat
        )
        syntax = f"{{undef}}, {{0}}, %subreg.{part}"
        yield free("INSERT_SUBREG", SCALAR_TO_VECTOR, [R[scalar]], VECTOR_BANKS[t], syntax=syntax)


def _register_accesses(
    t: Type, stem: str, change: Callable[[Term], Term], needs: str | None = None
) -> Iterator[Instruction]:
    """A load and a store of a whole register. `change` reorders the bytes."""
    form = partial(addressed, accepts=is_not_atomic, size=6, needs=needs)
    yield from form(f"VL{stem}", loading(t, change), [], VECTOR_BANKS[t])
    yield from form(f"VST{stem}", lambda a, m, p: STORE(m, p, change(a)), [V[t]], EFFECT)


def _elements(t: Type, change: Callable[[Term], Term], br: str) -> Iterator[Instruction]:
    """Accesses of one lane, which the BR forms make with its bytes reversed."""
    bank, suffix, index = VECTOR_BANKS[t], SUFFIXES[t.width], small(t.lanes.bit_length() - 1)
    form = partial(addressed, size=6, needs=Z15_VECTORS if br else None)

    def load(m: Term, p: Term) -> Term:
        return change(LOAD(m, p, t.element))

    def among_zeros(lane: int) -> Callable[[Term, Term], Term]:
        return lambda m, p: WITH_ELEMENT(const(0, t), load(m, p), lane)

    yield from form(
        f"VL{br}REP{suffix}", lambda m, p: SPLAT_VECTOR(load(m, p), t.lanes), [], bank,
        covers=[lambda m, p: SCALAR_TO_VECTOR(load(m, p))],
    )  # fmt: skip
    insert = lambda a, m, p, i: WITH_ELEMENT(a, load(m, p), i)
    yield from form(f"VLE{br}{suffix}", insert, [V[t], index], bank, at=1)
    store = lambda a, m, p, i: STORE(m, p, change(ELEMENT(a, i)))
    yield from form(f"VSTE{br}{suffix}", store, [V[t], index], EFFECT, at=1)
    yield from form(f"VLLE{br}Z{suffix}", among_zeros(t.lanes // 2 - 1), [], bank)
    if t.width == 32:
        opcode, needs = ("VLLEBRZE", Z15_VECTORS) if br else ("VLLEZLF", Z14_VECTORS)
        yield from form(opcode, among_zeros(0), [], bank, needs=needs)


def _general_registers(t: Type) -> Iterator[Instruction]:
    suffix, scalar, index = SUFFIXES[t.width], R[t.element], Operand(i32, SHIFT)
    yield vector(f"VLVG{suffix}", WITH_ELEMENT, t, V[t], scalar, index)
    yield vector(f"VLVG{suffix}", SCALAR_TO_VECTOR, t, scalar, syntax="{undef}, {0}, $noreg, 0")
    lane = small(t.lanes.bit_length() - 1)
    yield vector(f"VLEI{suffix}", WITH_ELEMENT, t, V[t], Operand(t.element, S16), lane)
    extract = lambda a, i: ELEMENT(a, i).zext(i64)
    yield Instruction(f"VLGV{suffix}", extract, [V[t], index], GR64, size=6)


def _permutes(t: Type) -> Iterator[Instruction]:
    suffix, two = SUFFIXES[t.width], (V[t], V[t])
    yield vector(f"VMRH{suffix}", nodes.MERGE_HIGH, t, *two)
    yield vector(f"VMRL{suffix}", nodes.MERGE_LOW, t, *two)
    yield vector(f"VREP{suffix}", nodes.SPLAT, t, V[t], small(t.lanes.bit_length() - 1))
    if t.width > 8:
        half = nodes.halved(t)
        yield vector(f"VPK{suffix}", nodes.PACK, half, *two)
        for stem, pair in nodes.SATURATING_PACKS.items():
            yield from with_and_without_code(f"VPK{stem}{suffix}", pair, half, *two)
    for (extend, low), unpack in nodes.UNPACKS.items() if t.width < 64 else ():
        opcode = f"VUP{'' if extend is SIGN_EXTEND else 'L'}{'HL'[low]}{suffix}"
        is_ambiguous = opcode == "VUPLH"
        yield vector(opcode + ("W" if is_ambiguous else ""), unpack, nodes.doubled(t), V[t])


def _first_lanes(t: Type, count: int, m: Term, p: Term) -> Term:
    loaded = lanes(LOAD(m, p, t.with_lanes(count)))
    return BUILD_VECTOR(*loaded, *[const(0, t.element)] * (t.lanes - count))


def _with_length(size: int, instr: Apply) -> Iterator[MachineInstr]:
    last = Register(GR32)
    yield plain("LHI", last, str(size - 1))
    yield plain(
        "VLL",
        instr.results[0],
        f"{{0}}, {{1}} :: (load (s{8 * size}), align 1)",
        last,
        instr.operands[1],
    )


def _short_loads() -> Iterator[Instruction]:
    """VLL loads a number of lanes that is no power of two, which no other load can."""
    for t in (*INTEGER_VECTORS, *FLOAT_VECTORS):
        for count in (n for n in range(t.lanes) if n.bit_count() > 1):
            widened = partial(
                lambda t, n, m, p: WIDEN_VECTOR(LOAD(m, p, t.with_lanes(n)), t.lanes), t, count
            )
            yield Instruction(
                "VLL",
                partial(_first_lanes, t, count),
                [MEMORY, operand(i64, BD12)],
                VECTOR_BANKS[t],
                covers=[widened],
                expand=partial(_with_length, count * t.width // 8),
                accepts=is_plain,
                count=2,
                size=10,
            )


def with_code(
    opcode: str, pair: Sequence[Operation], t: Type, *operands: Operand, **options: Any
) -> Instruction:
    """The form that also sets the code. `pair` has the node for the value and that for the code."""
    both, results = lambda *xs: tuple(node(*xs) for node in pair), [VECTOR_BANKS[t], CC]
    return Instruction(opcode, both, operands, results, size=6, **options)


def with_and_without_code(
    opcode: str, pair: Sequence[Operation], t: Type, *operands: Operand, **options: Any
) -> Iterator[Instruction]:
    yield vector(opcode, pair[0], t, *operands, **options)
    yield with_code(f"{opcode}S", pair, t, *operands, **options)


def instructions() -> Iterator[Instruction]:
    yield from _views()
    for t in V:
        yield from _register_accesses(t, "", same)
        if t.lanes:
            yield from _elements(t, same, "")
    for t in (*INTEGER_VECTORS[1:], i128):
        yield from _register_accesses(t, f"BR{SUFFIXES[t.width]}", BSWAP, needs=Z15_VECTORS)
    for t in INTEGER_VECTORS:
        stem = f"ER{SUFFIXES[t.width]}" if t.width > 8 else "BRQ"
        yield from _register_accesses(t, stem, nodes.REVERSE, needs=Z15_VECTORS)
        yield from _elements(t, BSWAP, "BR") if t.width > 8 else ()
        yield from _general_registers(t)
        yield from _permutes(t)
    yield vector("VLVGP", nodes.JOIN_DWORDS, v2i64, R[i64], R[i64])
    yield vector("VPDI", nodes.PERMUTE_DWORDS, v2i64, V[v2i64], V[v2i64], small(4))
    yield vector("VSLDB", nodes.SHL_DOUBLE, i128, V[i128], V[i128], small(4))
    yield vector("VBPERM", nodes.GATHER_BITS, v8i16, V[v16i8], V[v16i8], needs=Z14_VECTORS)
    for bits in (8, 16, 32):
        extend = partial(lambda gap, a: (a << gap).ashr(gap), 64 - bits)
        yield vector(f"VSEG{SUFFIXES[bits]}", extend, v2i64, V[v2i64])
    yield from _short_loads()
    yield vector("VPERM", nodes.PERMUTE, v16i8, V[v16i8], V[v16i8], V[v16i8])
