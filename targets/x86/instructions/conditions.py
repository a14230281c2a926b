"""Comparisons, and the instructions that read the flags."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir.core import AND, OR, SELECT, XOR
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f32, f64, f80, i1, i8, i16, i32, i64
from egraph_backend.machine import BRANCH, Immediate, Instruction
from egraph_backend.machine.costs import TIE_BREAK
from egraph_backend.machine.tables import free, operand, same

from ..nodes import BT_FLAGS, CONDITION, SUB_FLAGS, Code, eflags
from ..nodes.vectors import VECTORS
from .integers import immediate_suffix
from .operands import (
    BIT,
    DEAD_FLAGS,
    EXTENDED,
    FLAGS,
    GR8,
    GR32,
    GR64,
    S32,
    bank_of,
    forms,
    reg,
    steps,
)

_CODE = operand(i8, Immediate.unsigned(4))
_INVERTED = operand(i8, Immediate("~code", Immediate.unsigned(4).fits, lambda code, _: code ^ 1))
_TEST_BIT = "TEST8rr {0}, {0}, implicit-def $eflags"


def _tested(a: Term, b: Term) -> Term:
    return SUB_FLAGS(a & b, 0)


def _comparisons(t: Type) -> Iterator[Instruction]:
    form, number = partial(forms, results=FLAGS, size=3), operand(t, S32)
    # llc drops this one where the instruction before has set the flags.
    yield from form(
        f"TEST{t.bits}rr",
        lambda a: SUB_FLAGS(a, 0),
        [reg(t)],
        syntax="{0}, {0}",
        count=1 - TIE_BREAK,
    )
    yield from form(f"CMP{t.bits}r?", SUB_FLAGS, [reg(t)] * 2)
    yield from list(form(f"CMP{t.bits}?r", SUB_FLAGS, [reg(t)] * 2, at=0))[1:]
    yield from form(f"CMP{t.bits}?{immediate_suffix(t)}", SUB_FLAGS, [reg(t), number], at=0)
    yield from form(f"TEST{t.bits}?r", _tested, [reg(t)] * 2, at=0)
    yield from form(f"TEST{t.bits}?{immediate_suffix(t)}", _tested, [reg(t), number], at=0)
    if t.bits >= 32:
        yield from form(f"BT{t.bits}rr", BT_FLAGS, [reg(t)] * 2)
        yield from form(f"BT{t.bits}ri8", BT_FLAGS, [reg(t), operand(t, Immediate.unsigned(6))])


def _bits() -> Iterator[Instruction]:
    bit = reg(i1)
    yield Instruction("SETCCr", CONDITION, [reg(eflags), _CODE], BIT, size=3)
    yield Instruction("MOV8ri", same, [operand(i1, Immediate.unsigned(1))], BIT, size=2)
    form = partial(Instruction, results=BIT, clobbers=[FLAGS], tied=0, size=2)
    for stem, meaning in (("AND", AND), ("OR", OR), ("XOR", XOR)):
        yield form(f"{stem}8rr", meaning, [bit, bit])
    yield form("XOR8ri", Term.__invert__, [bit], syntax="{0}, 1")
    lowest = steps("low:gr8 = COPY {0}.sub_8bit", f"r0 = AND8ri {{low}}, 1, {DEAD_FLAGS}")
    yield form("AND8ri", same, [operand(i1, GR32)], expand=lowest)
    yield free("INSERT_SUBREG", same, [bit], GR32, syntax="{undef}, {0}, %subreg.sub_8bit")
    yield free("COPY", partial(Term.zext, to=i8), [bit], GR8)
    yield Instruction("MOVZX32rr8", partial(Term.zext, to=i32), [bit], GR32, size=3)
    wide = steps("low:gr32 = MOVZX32rr8 {0}", EXTENDED)
    yield Instruction("MOVZX32rr8", partial(Term.zext, to=i64), [bit], GR64, expand=wide, size=3)


def _branches() -> Iterator[Instruction]:
    yield Instruction(
        "JCC_1", CONDITION, [reg(eflags), _CODE], BRANCH, syntax="{target}, {1}", size=2
    )
    tests: dict[int, Callable[[Term], Term]] = {Code.NE: same, Code.E: Term.__invert__}
    for code, meaning in tests.items():
        expand = steps(_TEST_BIT, f"JCC_1 {{target}}, {code:d}, implicit $eflags")
        yield Instruction(
            "TEST_JCC", meaning, [reg(i1)], BRANCH, clobbers=[FLAGS], expand=expand, count=2
        )


def _moved(order: int, old: Term, new: Term, code: Term, state: Term) -> Term:
    return SELECT(CONDITION(state, code), *(new, old)[::order])


def _selects(t: Type) -> Iterator[Instruction]:
    """Only integers have a conditional move. LLVM's other pseudos become a branch."""
    bank, arms = bank_of(t), [reg(t)] * 2
    opcode, count = (f"CMOV{t.bits}rr", 1) if t.is_int else (f"CMOV_{bank.name.upper()}", 3)
    for order, code in ((1, _CODE), (-1, _INVERTED))[: 2 if t.is_int else 1]:
        meaning, operands = partial(_moved, order), [*arms, code, reg(eflags)]
        yield Instruction(opcode, meaning, operands, bank, tied=0, count=count)
    yield Instruction(
        f"TEST_{opcode}", SELECT, [reg(i1), *arms], bank, clobbers=[FLAGS], tied=2, count=count + 1,
        expand=steps(_TEST_BIT, f"r0 = {opcode} {{2}}, {{1}}, {Code.NE:d}, implicit $eflags"),
    )  # fmt: skip


def instructions() -> Iterator[Instruction]:
    for t in (i8, i16, i32, i64):
        yield from _comparisons(t)
    yield from _bits()
    yield from _branches()
    for t in (i32, i64, f32, f64, f80, *VECTORS):
        yield from _selects(t)
