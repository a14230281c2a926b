"""Logic, shifts, counts, and the rotate-and-insert family."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from egraph_backend.ir import integers
from egraph_backend.ir.core import AND, CTPOP, OR, XOR
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i8, i16, i32, i64
from egraph_backend.machine import EFFECT, Immediate, Instruction, Operand
from egraph_backend.machine.code import Apply, MachineInstr, Register, plain
from egraph_backend.machine.tables import is_not_atomic, operand

from .. import nodes
from ..features import Z15
from ..nodes import ROTATE_AND
from ..rotate_mask import bit_range
from .moves import block_operation
from .operands import BANKS, CC, GR64, GR128, SHIFT, U8, R, addressed, field, loading

FIELDS = {
    "LL": (0, 16),
    "LH": (16, 16),
    "HL": (32, 16),
    "HH": (48, 16),
    "LF": (0, 32),
    "HF": (32, 32),
}
"""The parts of a register that an immediate can work on: the offset and the width."""

_COMBINED: dict[str, Callable[[Term, Term], Term]] = {
    "NC": lambda a, b: a & ~b,
    "OC": lambda a, b: a | ~b,
    "NN": lambda a, b: ~(a & b),
    "NO": lambda a, b: ~(a | b),
    "NX": lambda a, b: ~(a ^ b),
}
_SHIFTS = {integers.SHL: "SLL", integers.SRL: "SRL", integers.ROTL: "RLL"}


def _update(op: Operation, m: Term, p: Term, c: Term) -> Term:
    return STORE(m, p, op(LOAD(m, p, c.type), c))


def _logic() -> Iterator[Instruction]:
    for letter, op in (("N", AND), ("O", OR), ("X", XOR)):
        for t, g, opcodes in ((i32, "", f"{letter} {letter}Y"), (i64, "G", f"- {letter}G")):
            yield Instruction(f"{letter}{g}RK", op, [R[t], R[t]], BANKS[t], clobbers=[CC])
            yield from addressed(opcodes, loading(t, op), [R[t]], BANKS[t], clobbers=[CC], tied=0)
        yield from addressed(
            f"{letter}I {letter}IY", partial(_update, op), [operand(i8, U8)], EFFECT,
            indexed=False, at=0, clobbers=[CC], accepts=is_not_atomic,
        )  # fmt: skip
        yield from (block_operation(f"{letter}C", t, op) for t in (i8, i16, i32, i64))
    for stem, meaning in _COMBINED.items():
        for t, g in ((i32, ""), (i64, "G")):
            yield Instruction(
                f"{stem}{g}RK", meaning, [R[t], R[t]], BANKS[t], clobbers=[CC], needs=Z15
            )
    for t, g in ((i32, ""), (i64, "G")):
        yield Instruction(
            f"NO{g}RK",
            Term.__invert__,
            [R[t]],
            BANKS[t],
            syntax="{0}, {0}",
            clobbers=[CC],
            needs=Z15,
        )


def _insert(inside: int, a: Term, c: Term) -> Term:
    return a & ~inside | c


def _immediates() -> Iterator[Instruction]:
    for name, (offset, bits) in FIELDS.items():
        inside, size = (1 << bits) - 1 << offset, 2 + bits // 8
        for t, suffix in ((i32, ""), (i64, "64"))[offset >= 32 :]:
            form = partial(Instruction, results=BANKS[t], size=size, tied=0)
            ones, zeros = ([R[t], operand(t, field(offset, bits, rest))] for rest in (-1, 0))
            yield form(f"NI{name}{suffix}", AND, ones, clobbers=[CC])
            yield form(f"OI{name}{suffix}", OR, zeros, clobbers=[CC])
            if bits == 32:
                yield form(f"XI{name}{suffix}", XOR, zeros, clobbers=[CC])
            if bits < t.width:
                builds = partial(
                    lambda inside, c: [(c & ~inside, c & inside), (c | inside, c & inside)], inside
                )
                yield form(
                    f"II{name}{suffix}",
                    partial(_insert, inside),
                    zeros,
                    builds=builds if bits == 32 else None,
                )
    for t, opcodes in ((i32, "IC32 IC32Y"), (i64, "IC ICY")):
        yield from addressed(
            opcodes, loading(i8, lambda a, b: a & -256 | b.zext(a.type)), [R[t]], BANKS[t], tied=0
        )


def _shift_and_test(a: Term, amount: Term) -> tuple[Term, Term]:
    shifted = nodes.SHIFTS[integers.SRA](a, amount)
    return shifted, nodes.ICMP(shifted, 0, "s")


def _shifts() -> Iterator[Instruction]:
    for t, opcode in ((i32, "SRAK"), (i64, "SRAG")):
        operands = [R[t], operand(i32, SHIFT)]
        yield Instruction(opcode, _shift_and_test, operands, [BANKS[t], CC], size=6)
    for generic, stem in _SHIFTS.items():
        for t, suffix in ((i32, "" if stem == "RLL" else "K"), (i64, "G")):
            operands = [R[t], operand(i32, SHIFT)]
            yield Instruction(stem + suffix, nodes.SHIFTS[generic], operands, BANKS[t], size=6)


def _run(flag: int) -> Operand:
    def encode(mask: int, _: object) -> str:
        first, last = bit_range(mask) or (0, 0)
        return f"{first}, {last | flag}"

    return operand(i64, Immediate("run", lambda mask, _: bit_range(mask), encode))


def _in_doubleword(instr: Apply) -> Iterator[MachineInstr]:
    """The 32-bit form expands to the 64-bit instruction, and ignores the high half."""
    (into, *others), empty, wide, result = instr.operands, *(Register(GR64) for _ in range(3))
    yield plain("IMPLICIT_DEF", empty)
    yield plain("INSERT_SUBREG", wide, "{0}, {1}, %subreg.subreg_l32", empty, into)
    yield replace(instr, results=(result,), operands=(wide, *others))
    yield plain("COPY", instr.results[0], "{0}.subreg_l32", result)


def _selected(op: Operation, into: Term, a: Term, amount: Term, mask: Term) -> Term:
    return op(into, ROTATE_AND(a, amount, mask).trunc(into.type))


def _rotate_and_insert() -> Iterator[Instruction]:
    amount, r = operand(i64, Immediate.unsigned(6)), R[i64]
    zeroing = [r, amount, _run(128)]
    yield Instruction("RISBGN", ROTATE_AND, zeroing, GR64, syntax="{undef}, {0}, {2}, {1}", size=6)
    for t in (i32, i64):
        form = partial(
            Instruction,
            operands=[R[t], r, amount, _run(0)],
            results=BANKS[t],
            syntax="{0}, {1}, {3}, {2}",
            size=6,
            tied=0,
            expand=_in_doubleword if t is i32 else None,
        )
        yield form("RISBGN", nodes.RISBG)
        yield form("ROSBG", partial(_selected, OR), clobbers=[CC])
        yield form("RXSBG", partial(_selected, XOR), clobbers=[CC])
    masked = lambda into, a, n, mask: into & (ROTATE_AND(a, n, mask) | ~mask)
    yield form("RNSBG", masked, clobbers=[CC])


def instructions() -> Iterator[Instruction]:
    yield from _logic()
    yield from _immediates()
    yield from _shifts()
    yield from _rotate_and_insert()
    yield Instruction("POPCNT", nodes.POPCNT, [R[i64]], GR64, clobbers=[CC])
    yield Instruction("POPCNTOpt", CTPOP, [R[i64]], GR64, syntax="{0}, 8", clobbers=[CC], needs=Z15)
    yield Instruction("FLOGR", nodes.FLOGR, [R[i64]], GR128, clobbers=[CC])
