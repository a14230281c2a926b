"""Misaligned accesses on a CPU that traps on them, each made of its aligned parts.

As one instruction to the selector, an access adds no shifts and masks to the e-graph. Taking the
bytes in the other order swaps them for nothing.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product

from egraph_backend.ir.function import State
from egraph_backend.ir.integers import BSWAP
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i16, i32, i64
from egraph_backend.machine import EFFECT, Immediate, Instruction, Operand
from egraph_backend.machine.code import (
    Apply,
    Literal,
    MachineInstr,
    Register,
    Value,
    expanded,
    plain,
)

from .operands import GPR, MEMORY, SLOT, operand

_LETTERS = {1: "B", 2: "H", 4: "W"}
_OFFSET = Immediate("offset", lambda c, t: -2048 <= t.signed(c) <= 2040)
"""That of the last part must fit 12 bits too."""

Joins = Mapping[int, Instruction]
"""By the amount, a custom instruction that shifts a part and sets it beside the others."""


def _places(t: Type, size: int, order: int, verb: str, instr: Apply) -> list[str]:
    """For each part from the lowest on, what follows its base. `order` is -1 for swapped bytes."""
    mem_flags, _, *offset = instr.operands[verb == "store" :]
    assert isinstance(mem_flags, State)
    start = sum(i64.signed(each.bits) for each in offset if isinstance(each, Literal))
    access = f"({'volatile ' if mem_flags.volatile else ''}{verb} (s{8 * size}))"
    return [f"{start + n} :: {access}" for n in range(0, t.bytes, size)[::order]]


def _load(
    t: Type, size: int, order: int, is_signed: bool, joins: Joins, instr: Apply
) -> Iterator[MachineInstr]:
    places, whole = _places(t, size, order, "load", instr), list[Value]()
    for i, place in enumerate(places):
        is_last, amount = i + 1 == len(places), 8 * size * i
        opcode = f"L{_LETTERS[size]}{'' if is_last and is_signed else 'U'}"
        yield plain(opcode, part := Register(GPR), f"{{0}}, {place}", instr.operands[1])
        joined = instr.results[0] if is_last else Register(GPR)
        if whole and joins:
            yield from expanded(Apply((joined,), (part, *whole), instruction=joins[amount]))
        elif whole:
            yield plain("SLLI", shifted := Register(GPR), f"{{0}}, {amount}", part)
            yield plain("OR", joined, "{0}, {1}", *whole, shifted)
        whole = [joined if whole else part]


def _store(t: Type, size: int, order: int, instr: Apply) -> Iterator[MachineInstr]:
    value, _, base, *_ = instr.operands
    for i, place in enumerate(_places(t, size, order, "store", instr)):
        part = Register(GPR) if i else value
        if i:
            yield plain("SRLI", part, f"{{0}}, {8 * size * i}", value)
        yield plain(f"S{_LETTERS[size]}", None, f"{{0}}, {{1}}, {place}", part, base)


def _has_alignment(size: int, mem_flags: State) -> bool:
    return mem_flags.align == size and not mem_flags.ordering


def _is_plain(mem_flags: State) -> bool:
    return mem_flags.is_plain


def _loaded(
    t: Type, order: int, extend: Callable[[Term, Type], Term], m: Term, p: Term, *offset: Term
) -> Term:
    value = LOAD(m, sum(offset, p), t)
    return extend(value if order > 0 else BSWAP(value), i64)


def _stored(order: int, a: Term, m: Term, p: Term, *offset: Term) -> Term:
    return STORE(m, sum(offset, p), a if order > 0 else BSWAP(a))


def _shapes() -> Iterator[tuple[Type, int, int, list[Operand], Callable[..., Instruction]]]:
    """The type, the size of a part, the order, the operands of the place, and the constructor."""
    base = operand(i64, GPR, SLOT)
    for t, (size, order) in product((i16, i32, i64), [*((size, 1) for size in _LETTERS), (1, -1)]):
        accepts = partial(_has_alignment, size) if order > 0 else _is_plain
        for place in ([MEMORY, base], [MEMORY, base, operand(i64, _OFFSET)]):
            if t.bytes > size:
                yield t, size, order, place, partial(Instruction, accepts=accepts)


def loads(joins: Joins) -> Iterator[Instruction]:
    for t, size, order, place, form in _shapes():
        parts = t.bytes // size
        for extend in (Term.zext,) if t is i64 else (Term.zext, Term.sext):
            yield form(
                "LOAD_IN_PARTS", partial(_loaded, t, order, extend), place, GPR,
                expand=partial(_load, t, size, order, extend is Term.sext, joins),
                count=parts + (parts - 1) * (1 if joins else 2),
            )  # fmt: skip


def instructions() -> Iterator[Instruction]:
    yield from loads({})
    for t, size, order, place, form in _shapes():
        yield form(
            "STORE_IN_PARTS", partial(_stored, order), [operand(t, GPR), *place], EFFECT,
            expand=partial(_store, t, size, order), count=2 * (t.bytes // size) - 1,
        )  # fmt: skip
