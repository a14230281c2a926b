"""Fetches, stores, local memory and private memory."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP
from egraph_backend.ir.function import State
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i8, i16, i32
from egraph_backend.machine import EFFECT, Immediate, Instruction, Operand
from egraph_backend.machine.tables import updating

from ..dialect import ARGUMENTS, BUFFERS, CONSTANT, GLOBAL, LOCAL, PRIVATE
from ..features import CAYMAN, TRANS_SLOT
from ..nodes import REGISTER_LOAD, STORE_MSKOR, STORE_WORDS
from ..registers import GPR, PAIR, QUAD, v2i32, v4i32
from .operands import CACHED, Alu, Outside, Unit, encode

_BANKS = {i8: GPR, i16: GPR, i32: GPR, v2i32: PAIR, v4i32: QUAD}
_WORD = Operand(i32, GPR)
_OFFSET = Operand(i32, Immediate.unsigned(15))
_UPDATES = {
    **{kind: kind.upper() for kind in ("add", "sub", "and", "or", "xor")},
    "xchg": "WRXCHG",
    "min": "MIN_INT",
    "max": "MAX_INT",
    "umin": "MIN_UINT",
    "umax": "MAX_UINT",
}


def _aligned(t: Type, *, atomic: bool = False) -> Callable[[State], bool]:
    size = min(t.bytes, 4)
    return lambda mem_flags: (
        (mem_flags.align or size) >= size and (atomic or not mem_flags.ordering)
    )


def _fetched(t: Type, state: Term, address: Term, offset: Term | None = None) -> Term:
    value = LOAD(state, address if offset is None else address + offset, t)
    return value.zext(32) if t.is_int else value


def _fetches() -> Iterator[Instruction]:
    for suffix, needs in (("eg", TRANS_SLOT), ("cm", CAYMAN)):
        for buffer, state in enumerate((GLOBAL, CONSTANT, ARGUMENTS), 1):
            for t, bank in _BANKS.items():
                for extra, offset in (([], "0"), ([_OFFSET], "{2}")):
                    yield Outside(
                        f"VTX_READ_{t.bits}_{suffix}",
                        partial(_fetched, t),
                        [Operand(state), _WORD, *extra],
                        bank,
                        syntax=f"{{1}}, {offset}, {buffer}",
                        accepts=_aligned(t),
                        needs=needs,
                        is_fetch=True,
                        channels=[None, 0],
                        result_channel=0 if bank is GPR else None,
                        size=16,
                        latency=8,
                    )
    for buffer, state in enumerate(BUFFERS):
        yield Outside(
            "TEX_VTX_CONSTBUF",
            lambda m, index: LOAD(m, index << 4, v4i32),
            [Operand(state), _WORD],
            QUAD,
            syntax=f"{{1}}, 0, {buffer}",
            is_fetch=True,
            reads=False,
            channels=[None, 0],
            size=16,
            latency=8,
        )


def _stores() -> Iterator[Instruction]:
    store = partial(Outside, results=EFFECT, size=8)
    for t in (i32, v2i32, v4i32):
        operands, channels = (
            [Operand(GLOBAL), _WORD, Operand(t, _BANKS[t])],
            [None, 0, 0 if t is i32 else None],
        )
        for opcode, syntax, needs in (
            (f"RAT_WRITE_CACHELESS_{t.bits}_eg", "{2}, {1}, 0", TRANS_SLOT),
            (f"RAT_STORE_DWORD{t.bits}", "{2}, {1}", CAYMAN),
        ):
            yield store(
                opcode,
                STORE_WORDS,
                operands,
                syntax=syntax,
                needs=needs,
                channels=channels,
                accepts=_aligned(t),
            )
    operands = [Operand(GLOBAL), _WORD, Operand(v4i32, QUAD)]
    yield store(
        "RAT_MSKOR",
        STORE_MSKOR,
        operands,
        syntax="{2}, {1}",
        channels=[None, 0],
        accepts=_aligned(i8),
    )


def _local() -> Iterator[Instruction]:
    """Accesses to LDS.

    A result comes back through a queue, so it takes a second instruction to fetch.
    """
    word = Operand(i32, GPR, CACHED)
    head, form = [Operand(LOCAL), word], partial(Alu, unit=Unit.WHOLE, expand=encode)
    for t, name in ((i32, ""), (i16, "SHORT_"), (i8, "BYTE_")):
        accepts = _aligned(t, atomic=True)
        yield form(f"LDS_{name}WRITE", STORE, [*head, Operand(t, GPR)], EFFECT, accepts=accepts)
        yield form(
            f"LDS_{'U' if name else ''}{name}READ_RET",
            partial(_fetched, t),
            head,
            GPR,
            count=2,
            accepts=accepts,
        )
        if name:
            signed = partial(lambda t, m, p: LOAD(m, p, t).sext(32), t)
            yield form(f"LDS_{name}READ_RET", signed, head, GPR, count=2, accepts=accepts)
    for kind, name in _UPDATES.items():
        yield form(f"LDS_{name}_RET", updating(kind), [*head, _WORD], GPR, count=2)
    yield form("LDS_CMPST_RET", ATOMIC_CMP_SWAP, [*head, _WORD, _WORD], GPR, count=2)


def _private() -> Iterator[Instruction]:
    """Private memory is indexed registers.

    A constant index is a move, which often shares its group. Any other must first set the address
    register, and takes two groups.
    """
    state, index = Operand(PRIVATE), Operand(i32, Immediate.unsigned(7))
    fixed, moving = partial(Alu, unit=Unit.WHOLE, count=0.5), partial(Alu, unit=Unit.WHOLE, count=2)
    yield fixed(
        "R600_RegisterLoad",
        REGISTER_LOAD,
        [state, index],
        GPR,
        syntax="$indirect_base_addr, {1}, 0",
    )
    yield moving("R600_RegisterLoad", REGISTER_LOAD, [state, _WORD], GPR, syntax="{1}, 0, 0")
    yield fixed(
        "R600_RegisterStore",
        STORE_WORDS,
        [state, index, _WORD],
        EFFECT,
        syntax="{2}, $indirect_base_addr, {1}, 0",
    )
    yield moving(
        "R600_RegisterStore", STORE_WORDS, [state, _WORD, _WORD], EFFECT, syntax="{2}, {1}, 0, 0"
    )


def instructions() -> Iterator[Instruction]:
    for family in (_fetches, _stores, _local, _private):
        yield from family()
