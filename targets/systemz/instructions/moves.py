"""Constants, addresses, extensions, loads and stores."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir.core import BUILD_PAIR
from egraph_backend.ir.integers import BSWAP
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f32, f64, i8, i16, i32, i64, i128
from egraph_backend.machine import EFFECT, Instruction
from egraph_backend.machine.costs import TIE_BREAK
from egraph_backend.machine.tables import free, is_plain_and_aligned, operand, same

from ..nodes import EVEN, IN_ODD, ODD, REGISTER_PAIR, WITH_LOW
from .operands import (
    BANKS,
    BD12,
    BDX12,
    BDX20,
    CC,
    GR32,
    GR64,
    GR128,
    MEMORY,
    RELATIVE,
    S16,
    S32,
    U8,
    U32,
    R,
    addressed,
    field,
    loading,
)

_CONSTANTS = (
    ("LHI", i32, S16, 4),
    ("IILF", i32, U32, 6),
    ("LGHI", i64, S16, 4),
    ("LLILL", i64, field(0, 16), 4),
    ("LLILH", i64, field(16, 16), 4),
    ("LLIHL", i64, field(32, 16), 4),
    ("LLIHH", i64, field(48, 16), 4),
    ("LGFI", i64, S32, 6),
    ("LLILF", i64, field(0, 32), 6),
    ("LLIHF", i64, field(32, 32), 6),
)

_EXTENSIONS: tuple[tuple[Callable[..., Term], Type, Type, str], ...] = (
    # The extension, from, to, and the opcodes of the load.
    (Term.zext, i32, i32, "L LY LRL"),
    (Term.zext, i64, i64, "- LG LGRL"),
    (Term.zext, i8, i32, "- LLC"),
    (Term.zext, i16, i32, "- LLH LLHRL"),
    (Term.zext, i8, i64, "- LLGC"),
    (Term.zext, i16, i64, "- LLGH LLGHRL"),
    (Term.zext, i32, i64, "- LLGF LLGFRL"),
    (Term.sext, i8, i32, "- LB"),
    (Term.sext, i16, i32, "LH LHY LHRL"),
    (Term.sext, i8, i64, "- LGB"),
    (Term.sext, i16, i64, "- LGH LGHRL"),
    (Term.sext, i32, i64, "- LGF LGFRL"),
)
_STORES = {i8: "STC STCY", i16: "STH STHY STHRL", i32: "ST STY STRL", i64: "- STG STGRL"}


def _subregisters() -> Iterator[Instruction]:
    for part, whole in ((i32, i64), (i64, i128)):
        low = f"subreg_l{part.width}"
        yield free("COPY", lambda a: a.lo, [R[whole]], BANKS[part], syntax=f"{{0}}.{low}")
        yield free(
            "INSERT_SUBREG",
            lambda a: a.anyext(2 * a.width),
            [R[part]],
            BANKS[whole],
            syntax=f"{{undef}}, {{0}}, %subreg.{low}",
        )
    syntax = "{0}, {1}, %subreg.subreg_l32"
    yield Instruction(
        "INSERT_SUBREG",
        WITH_LOW,
        [R[i64], R[i32]],
        GR64,
        syntax=syntax,
        count=TIE_BREAK,
        size=0,
        tied=0,
    )
    yield free("COPY", ODD, [R[i128]], GR64, syntax="{0}.subreg_l64")
    yield free("INSERT_SUBREG", IN_ODD, [R[i64]], GR128, syntax="{undef}, {0}, %subreg.subreg_l64")
    for high in (lambda a: a.hi, EVEN):
        yield free("COPY", high, [R[i128]], GR64, syntax="{0}.subreg_h64")
    syntax = "{0}, %subreg.subreg_l64, {1}, %subreg.subreg_h64"
    join = partial(free, "REG_SEQUENCE", operands=[R[i64], R[i64]], results=GR128, syntax=syntax)
    yield join(meaning=BUILD_PAIR, builds=lambda c: [(c, c >> 64)])
    yield join(meaning=REGISTER_PAIR)


def _registers() -> Iterator[Instruction]:
    for opcode, t, kind, size in _CONSTANTS:
        yield Instruction(opcode, same, [operand(t, kind)], BANKS[t], size=size)
    # LA loses a tie to an addition of the same length, which can also use register 0.
    address = partial(Instruction, meaning=same, results=GR64, count=1 + TIE_BREAK / 16)
    yield address("LA", operands=[operand(i64, BDX12)])
    yield address("LAY", operands=[operand(i64, BDX20)], size=6)
    yield Instruction("LARL", same, [operand(i64, RELATIVE[2])], GR64, size=6)
    for opcode, t, bits in (("LLCR", i32, 8), ("LLHR", i32, 16)):
        yield Instruction(opcode, partial(Term.low, bits=bits), [R[t]], GR32)
    for opcode, bits in (("LLGCR", 8), ("LLGHR", 16), ("LLGTR", 31)):
        yield Instruction(opcode, partial(Term.low, bits=bits), [R[i64]], GR64)
    for opcode, t in (("LBR", i8), ("LHR", i16)):
        yield Instruction(opcode, lambda a: a.sext(32), [R[t]], GR32)
    for opcode, t in (("LGBR", i8), ("LGHR", i16)):
        yield Instruction(opcode, partial(_sign_extend_low, t), [R[i64]], GR64)
    yield Instruction("LGFR", lambda a: a.sext(64), [R[i32]], GR64)
    yield Instruction("LLGFR", lambda a: a.zext(64), [R[i32]], GR64)
    yield Instruction("LRVR", BSWAP, [R[i32]], GR32)
    yield Instruction("LRVGR", BSWAP, [R[i64]], GR64)


def _sign_extend_low(t: Type, a: Term) -> Term:
    gap = a.width - t.width
    return (a << gap).ashr(gap)


def block_operation(
    opcode: str, t: Type, combine: Callable[[Term, Term], Term] | None
) -> Instruction:
    """A memory-to-memory operation.

    It works byte by byte, which matters only if the operands overlap in part. Aligned operands
    never do.
    """

    def meaning(m: Term, to: Term, source: Term) -> Term:
        value = LOAD(m, source, t)
        return STORE(m, to, combine(LOAD(m, to, t), value) if combine else value)

    operands = [MEMORY, operand(i64, BD12), operand(i64, BD12)]
    return Instruction(
        opcode, meaning, operands, EFFECT, syntax=f"{{1}}, {t.bytes}, {{2}}", size=6,
        accepts=is_plain_and_aligned, needs_aligned=True, clobbers=[CC] if combine else [],
    )  # fmt: skip


def _memory() -> Iterator[Instruction]:
    for extend, t, to, opcodes in _EXTENSIONS:
        yield from addressed(opcodes, loading(t, partial(extend, to=to)), [], BANKS[to])
    yield from addressed("- LLGT", loading(i32, lambda a: a.zext(64).low(31)), [], GR64)
    yield from addressed("- LLGT", loading(i32, lambda a: a.low(31).zext(64)), [], GR64)
    for opcode, t, to in (("LZRF", i32, i32), ("LZRG", i64, i64), ("LLZRGF", i32, i64)):
        cleared = partial(lambda to, a: a.zext(to) & a.type.mask - 0xFF, to)
        yield from addressed(f"- {opcode}", loading(t, cleared), [], BANKS[to])
    for t, opcodes in _STORES.items():
        yield from addressed(opcodes, lambda a, m, p: STORE(m, p, a), [R[t]], EFFECT)
    yield from (block_operation("MVC", t, None) for t in (*_STORES, f32, f64))
    for opcodes, t, kind in (
        ("MVI MVIY", i8, U8),
        ("MVHHI", i16, S16),
        ("MVHI", i32, S16),
        ("MVGHI", i64, S16),
    ):
        options = {"size": 6} if t is not i8 else {}
        yield from addressed(
            opcodes, STORE, [operand(t, kind)], EFFECT, indexed=False, at=0, **options
        )
    for suffix, t in (("H", i16), ("", i32), ("G", i64)):
        yield from addressed(f"- LRV{suffix}", loading(t, BSWAP), [], BANKS[t])
        yield from addressed(
            f"- STRV{suffix}", lambda a, m, p: STORE(m, p, BSWAP(a)), [R[t]], EFFECT
        )


def instructions() -> Iterator[Instruction]:
    yield from _subregisters()
    yield from _registers()
    yield from _memory()
