"""Comparisons, and the instructions that read the condition code."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from egraph_backend.ir.core import SELECT
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f32, f64, i8, i16, i32, i64, integer
from egraph_backend.machine import BRANCH, EFFECT, Immediate, Instruction, Operand
from egraph_backend.machine.code import Apply, MachineInstr, Register
from egraph_backend.machine.costs import TIE_BREAK
from egraph_backend.machine.tables import ZERO, is_plain, operand

from ..ccmask import CCMask
from ..features import Z15
from ..nodes import BR_CCMASK, COMPARE_BYTES, COMPARED_LENGTHS, ICMP, IPM, SELECT_CCMASK, TM, cc
from .bits import FIELDS
from .operands import (
    BANKS,
    BD12,
    CC,
    GR32,
    MEMORY,
    S8,
    S16,
    S32,
    U8,
    U16,
    U32,
    VECTOR_BANKS,
    F,
    R,
    V,
    addressed,
    field,
    loading,
)

_COMPARISONS = (
    # The sign, the type, that of the second operand, the opcode with a register, those with memory.
    ("s", i32, i32, "CR", "C CY CRL"),
    ("s", i32, i16, "", "CH CHY CHRL"),
    ("s", i64, i64, "CGR", "- CG CGRL"),
    ("s", i64, i32, "CGFR", "- CGF CGFRL"),
    ("s", i64, i16, "", "- CGH CGHRL"),
    ("u", i32, i32, "CLR", "CL CLY CLRL"),
    ("u", i32, i16, "", "- - CLHRL"),
    ("u", i64, i64, "CLGR", "- CLG CLGRL"),
    ("u", i64, i32, "CLGFR", "- CLGF CLGFRL"),
    ("u", i64, i16, "", "- - CLGHRL"),
)
_WITH_IMMEDIATE = (
    ("CHI", "s", i32, S16, 4),
    ("CFI", "s", i32, S32, 6),
    ("CGHI", "s", i64, S16, 4),
    ("CGFI", "s", i64, S32, 6),
    ("CLFI", "u", i32, U32, 6),
    ("CLGFI", "u", i64, U32, 6),
)
_WITH_BRANCH = (
    ("CRJ", "CR", "s", i32, None),
    ("CGRJ", "CGR", "s", i64, None),
    ("CLRJ", "CLR", "u", i32, None),
    ("CLGRJ", "CLGR", "u", i64, None),
    ("CIJ", "CHI", "s", i32, S8),
    ("CGIJ", "CGHI", "s", i64, S8),
    ("CLIJ", "CLFI", "u", i32, U8),
    ("CLGIJ", "CLGFI", "u", i64, U8),
)
_MEMORY_WITH_IMMEDIATE = (
    ("CLI CLIY", "u", i8, U8),
    ("CHHSI", "s", i16, S16),
    ("CLHHSI", "u", i16, U16),
    ("CHSI", "s", i32, S16),
    ("CLFHSI", "u", i32, U16),
    ("CGHSI", "s", i64, S16),
    ("CLGHSI", "u", i64, U16),
)

MASK = operand(i8, Immediate("ccmask", encode=lambda bits, _: CCMask.of(bits)))
INVERTED = operand(i8, Immediate("~ccmask", encode=lambda bits, _: CCMask.of(bits).inverted))
"""A mask that is encoded inverted.

With it, a conditional move also serves with its arms swapped.
"""
_COMPARED = operand(
    i8,
    Immediate(
        "comparison", lambda bits, _: bits in range(0xE2, 0xEE, 2), lambda bits, _: CCMask.of(bits)
    ),
)
"""The six masks that follow a comparison of integers."""
BRANCH_ON_CODE = Instruction("BRC", BR_CCMASK, [R[cc], MASK], BRANCH)
INSERT_CODE = Instruction("IPM", IPM, [R[cc]], GR32)


def _compare(sign: str, a: Term, b: Term) -> Term:
    return ICMP(a, b.sext(a.type) if sign == "s" else b.zext(a.type), sign)


def _in_memory(test: Operation | partial[Term], m: Term, p: Term, c: Term) -> Term:
    return test(LOAD(m, p, c.type), c)


def _compare_bytes(t: Type, m: Term, p: Term, q: Term) -> Term:
    wide = max(t.width, 32)
    return ICMP(LOAD(m, p, t).zext(wide), LOAD(m, q, t).zext(wide), "u")


def _as_bytes(length: int, m: Term, p: Term, q: Term) -> Term:
    return COMPARE_BYTES(m, p, q, length)


def _tests() -> Iterator[Instruction]:
    for sign, t, second, opcode, opcodes in _COMPARISONS:
        if opcode:
            yield Instruction(
                opcode, partial(_compare, sign), [R[t], R[second]], CC, size=t.bytes // 2
            )
        yield from addressed(opcodes, loading(second, partial(_compare, sign)), [R[t]], CC)
    for opcode, sign, t, kind, size in _WITH_IMMEDIATE:
        yield Instruction(opcode, partial(_compare, sign), [R[t], operand(t, kind)], CC, size=size)
    for opcode, t in (("CHI", i32), ("CGHI", i64)):
        # LLVM drops a comparison with 0 if the previous instruction has set the condition code.
        operands = [R[t], operand(t, ZERO)]
        yield Instruction(opcode, partial(_compare, "s"), operands, CC, count=1 - TIE_BREAK)
    for opcodes, sign, t, kind in _MEMORY_WITH_IMMEDIATE:
        meaning, options = (
            partial(_in_memory, partial(_compare, sign)),
            {} if t is i8 else {"size": 6},
        )
        yield from addressed(
            opcodes, meaning, [operand(t, kind)], CC, indexed=False, at=0, **options
        )
    for length in COMPARED_LENGTHS:
        t = integer(8 * length)
        yield Instruction(
            "CLC", partial(_compare_bytes, t), [MEMORY, operand(i64, BD12), operand(i64, BD12)], CC,
            syntax=f"{{1}}, {t.bytes}, {{2}}", accepts=is_plain, size=6,
            covers=[partial(_as_bytes, length)],
        )  # fmt: skip
    for name, (offset, bits) in FIELDS.items():
        for t, suffix in ((i32, ""), (i64, "64"))[offset >= 32 :] if bits == 16 else ():
            yield Instruction(f"TM{name}{suffix}", TM, [R[t], operand(t, field(offset, bits))], CC)
    yield from addressed(
        "TM TMY", partial(_in_memory, TM), [operand(i8, U8)], CC, indexed=False, at=0
    )


def _move(mask: Operand, state: Term, m: Term, old: Term, new: Term) -> Term:
    return SELECT_CCMASK(state, m, *((new, old) if mask is MASK else (old, new)))


def _store(mask: Operand, state: Term, m: Term, new: Term, memory: Term, p: Term) -> Term:
    return STORE(memory, p, _move(mask, state, m, LOAD(memory, p, new.type), new))


def _on_condition(t: Type, g: str) -> Iterator[Instruction]:
    bank, syntax = BANKS[t], "{2}, {3}, {1}"
    registers = [R[cc], MASK, R[t], R[t]]
    yield Instruction(f"SEL{g}R", partial(_move, MASK), registers, bank, syntax=syntax, needs=Z15)
    yield Instruction(f"LOC{g}R", partial(_move, MASK), registers, bank, syntax=syntax, tied=2)
    for mask in (MASK, INVERTED):
        move, head = partial(_move, mask), [R[cc], mask, R[t]]
        yield Instruction(
            f"LOC{g}HI",
            move,
            [*head, operand(t, S16)],
            bank,
            syntax=syntax,
            size=6,
            tied=2,
        )
        form = partial(
            addressed, operands=head, indexed=False, syntax="{2}, {4}, {1}", accepts=is_plain
        )
        yield from form(f"- LOC{g}", loading(t, move), results=bank, tied=2)
        yield from form(f"- STOC{g}", partial(_store, mask), results=EFFECT, reads=False)


def _store_by_branch(mask: Operand, state: Term, m: Term, new: Term, memory: Term, p: Term) -> Term:
    arms = new, LOAD(memory, p, new.type)
    return STORE(memory, p, SELECT(BR_CCMASK(state, m), *arms[:: 1 if mask is MASK else -1]))


def _diamonds() -> Iterator[Instruction]:
    """Selects and conditional stores of types that have no such instruction.

    LLVM expands each pseudo to a branch around a move or a store.
    """
    for (t, suffix), mask in product(
        {i8: "8", i16: "16", f32: "F32", f64: "F64"}.items(), (MASK, INVERTED)
    ):
        yield from addressed(
            f"- CondStore{suffix}", partial(_store_by_branch, mask),
            [R[cc], mask, F.get(t) or R[t]], EFFECT,
            syntax="{2}, {4}, {1}", accepts=is_plain, reads=False, count=2, size=10,
        )  # fmt: skip
    wide = (("Select128", V[t]) for t in V)
    for opcode, arm in (("SelectVR32", R[f32]), ("SelectVR64", R[f64]), *wide):
        operands, bank = [R[cc], MASK, arm, arm], VECTOR_BANKS.get(arm.type) or BANKS[arm.type]
        yield Instruction(
            opcode,
            SELECT_CCMASK,
            operands,
            bank,
            syntax="{2}, {3}, {1}",
            count=2,
            size=10,
        )


def _branch_on(sign: str, a: Term, b: Term, mask: Term) -> Term:
    return BR_CCMASK(ICMP(a, b, sign), mask)


def _in_two_steps(compare: Instruction, instr: Apply) -> Iterator[MachineInstr]:
    """Expand to a comparison and a branch. LLVM fuses them again if the target is near enough."""
    (*compared, mask), state = instr.operands, Register(CC)
    yield Apply((state,), tuple(compared), instruction=compare)
    yield replace(instr, instruction=BRANCH_ON_CODE, operands=(state, mask))


def _compare_and_branch() -> Iterator[Instruction]:
    for joined, opcode, sign, t, kind in _WITH_BRANCH:
        operands = [R[t], operand(t, kind) if kind else R[t]]
        compare = Instruction(opcode, partial(_compare, sign), operands, CC)
        yield Instruction(
            joined, partial(_branch_on, sign), [*operands, _COMPARED], BRANCH,
            clobbers=[CC], size=6, expand=partial(_in_two_steps, compare),
        )  # fmt: skip


def instructions() -> Iterator[Instruction]:
    yield from _tests()
    yield from _on_condition(i32, "")
    yield from _on_condition(i64, "G")
    yield from _diamonds()
    yield BRANCH_ON_CODE
    yield from _compare_and_branch()
    yield INSERT_CODE
