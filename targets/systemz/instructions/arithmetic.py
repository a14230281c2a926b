"""Sums, products and signs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from egraph_backend.ir.core import ADD, MUL, SUB
from egraph_backend.ir.integers import ABS, ADDCARRY, SUBCARRY
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.operation import Operation
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i16, i32, i64, i128
from egraph_backend.machine import EFFECT, Immediate, Instruction
from egraph_backend.machine.costs import TIE_BREAK
from egraph_backend.machine.tables import is_not_atomic, operand

from .. import nodes
from ..ccmask import BORROW, CARRY
from ..features import Z14
from ..nodes import BR_CCMASK, SADDO_CC, SMULO_CC, SSUBO_CC, UADDO_CC, USUBO_CC, cc
from .operands import BANKS, CC, GR64, GR128, S8, S16, S32, U32, R, addressed, loading

_TABLE: tuple[tuple[Operation, Operation | None, Type, Type, str, str, str | None], ...] = (
    # The value, its condition code, the type, that of the second operand, the opcode with a
    # register, those with memory, and the feature.
    (ADD, SADDO_CC, i32, i32, "ARK", "A AY", None),
    (ADD, SADDO_CC, i32, i16, "", "AH AHY", None),
    (ADD, SADDO_CC, i64, i64, "AGRK", "- AG", None),
    (ADD, SADDO_CC, i64, i32, "AGFR", "- AGF", None),
    (ADD, SADDO_CC, i64, i16, "", "- AGH", Z14),
    (ADD, UADDO_CC, i32, i32, "ALRK", "AL ALY", None),
    (ADD, UADDO_CC, i64, i64, "ALGRK", "- ALG", None),
    (ADD, UADDO_CC, i64, i32, "ALGFR", "- ALGF", None),
    (SUB, SSUBO_CC, i32, i32, "SRK", "S SY", None),
    (SUB, SSUBO_CC, i32, i16, "", "SH SHY", None),
    (SUB, SSUBO_CC, i64, i64, "SGRK", "- SG", None),
    (SUB, SSUBO_CC, i64, i32, "SGFR", "- SGF", None),
    (SUB, SSUBO_CC, i64, i16, "", "- SGH", Z14),
    (SUB, USUBO_CC, i32, i32, "SLRK", "SL SLY", None),
    (SUB, USUBO_CC, i64, i64, "SLGRK", "- SLG", None),
    (SUB, USUBO_CC, i64, i32, "SLGFR", "- SLGF", None),
    (MUL, SMULO_CC, i32, i32, "MSRKC", "- MSC", Z14),
    (MUL, SMULO_CC, i64, i64, "MSGRKC", "- MSGC", Z14),
    (MUL, None, i32, i32, "MSR", "MS MSY", None),
    (MUL, None, i32, i16, "", "MH MHY", None),
    (MUL, None, i64, i64, "MSGR", "- MSG", None),
    (MUL, None, i64, i32, "MSGFR", "- MSGF", None),
    (MUL, None, i64, i16, "", "- MGH", Z14),
)

_IN_MEMORY = (
    ("ASI", i32, SADDO_CC),
    ("AGSI", i64, SADDO_CC),
    ("ALSI", i32, UADDO_CC),
    ("ALGSI", i64, UADDO_CC),
)

_IMMEDIATES: tuple[tuple[str, Operation, Operation | None, Type, Immediate, int], ...] = (
    ("AHIK", ADD, SADDO_CC, i32, S16, 4),
    ("AFI", ADD, SADDO_CC, i32, S32, 6),
    ("AGHIK", ADD, SADDO_CC, i64, S16, 6),
    ("AGFI", ADD, SADDO_CC, i64, S32, 6),
    ("ALHSIK", ADD, UADDO_CC, i32, S16, 6),
    ("ALFI", ADD, UADDO_CC, i32, U32, 6),
    ("ALGHSIK", ADD, UADDO_CC, i64, S16, 6),
    ("ALGFI", ADD, UADDO_CC, i64, U32, 6),
    ("SLFI", SUB, USUBO_CC, i32, U32, 6),
    ("SLGFI", SUB, USUBO_CC, i64, U32, 6),
    ("MHI", MUL, None, i32, S16, 4),
    ("MSFI", MUL, None, i32, S32, 6),
    ("MGHI", MUL, None, i64, S16, 4),
    ("MSGFI", MUL, None, i64, S32, 6),
)
_NEGATED_U32 = Immediate(
    "-u32", lambda value, t: -value & t.mask < 1 << 32, lambda value, t: -value & t.mask
)


def _with_code(value: Operation, flag: Operation | None, a: Term, b: Term) -> tuple[Term, ...]:
    """The logical forms extend a narrow second operand with zeros, the others with its sign."""
    b = b.zext(a.type) if flag in (UADDO_CC, USUBO_CC) else b.sext(a.type)
    return (value(a, b), flag(a, b)) if flag else (value(a, b),)


def _binary() -> Iterator[Instruction]:
    """Sums and products.

    Most overwrite their first operand. The K forms do not: they are those that set the condition
    code and take a register of the same width or a 16-bit immediate.
    """
    for value, flag, t, second, opcode, opcodes, needs in _TABLE:
        meaning, results = partial(_with_code, value, flag), [BANKS[t], *([CC] if flag else [])]
        if opcode:
            tied = None if flag and second is t else 0
            yield Instruction(opcode, meaning, [R[t], R[second]], results, needs=needs, tied=tied)
        yield from addressed(
            opcodes, loading(second, meaning), [R[t]], results, needs=needs, tied=0
        )
    for opcode, value, flag, t, kind, size in _IMMEDIATES:
        meaning, results = partial(_with_code, value, flag), [BANKS[t], *([CC] if flag else [])]
        tied = None if flag and kind is S16 else 0
        yield Instruction(opcode, meaning, [R[t], operand(t, kind)], results, size=size, tied=tied)
    yield Instruction(
        "SLGFI", ADD, [R[i64], operand(i64, _NEGATED_U32)], GR64, clobbers=[CC], size=6, tied=0
    )
    for opcode, t, flag in _IN_MEMORY:
        yield from addressed(
            f"- {opcode}", partial(_add_in_memory, flag), [operand(t, S8)], [EFFECT, CC],
            indexed=False, at=0,
            # It loses a tie, so that a sum which is also used elsewhere is not computed twice.
            count=1 + TIE_BREAK,
            accepts=is_not_atomic,
        )  # fmt: skip


def _add_in_memory(flag: Operation, m: Term, p: Term, c: Term) -> tuple[Term, Term]:
    old = LOAD(m, p, c.type)
    return STORE(m, p, old + c), flag(old, c)


def _add_with_carry(state: Term, a: Term, b: Term) -> tuple[Term, Term]:
    return ADDCARRY(a, b, BR_CCMASK(state, CARRY.term)), nodes.ADDCARRY_CC(a, b, state)


def _subtract_with_borrow(state: Term, a: Term, b: Term) -> tuple[Term, Term]:
    return SUBCARRY(a, b, BR_CCMASK(state, BORROW.term)), nodes.SUBCARRY_CC(a, b, state)


def _carries() -> Iterator[Instruction]:
    for stem, meaning in (("ALC", _add_with_carry), ("SLB", _subtract_with_borrow)):
        for g, t in (("", i32), ("G", i64)):
            results = [BANKS[t], CC]
            yield Instruction(f"{stem}{g}R", meaning, [R[cc], R[t], R[t]], results, tied=1)
            yield from addressed(
                f"- {stem}{g}", loading(t, meaning), [R[cc], R[t]], results, tied=1
            )


def _signs() -> Iterator[Instruction]:
    signs: dict[str, Callable[[Term], Term]] = {"C": lambda a: -a, "P": ABS, "N": lambda a: -ABS(a)}
    for letter, sign in signs.items():
        for form, t, to in (("", i32, i32), ("G", i64, i64), ("GF", i32, i64)):
            meaning = partial(lambda sign, to, a: sign(a.sext(to)), sign, to)
            yield Instruction(f"L{letter}{form}R", meaning, [R[t]], BANKS[to], clobbers=[CC])


def _wide_products() -> Iterator[Instruction]:
    """The unsigned forms take their first operand in the low register of the pair."""
    unsigned = lambda pair, b: nodes.UMUL_LOHI64(nodes.ODD(pair), b)
    yield Instruction("MLGR", unsigned, [R[i128], R[i64]], GR128)
    yield from addressed("- MLG", loading(i64, unsigned), [R[i128]], GR128)
    yield Instruction("MGRK", nodes.SMUL_LOHI64, [R[i64], R[i64]], GR128, needs=Z14)
    signed = loading(i64, lambda pair, b: nodes.SMUL_LOHI64(nodes.ODD(pair), b))
    yield from addressed("- MG", signed, [R[i128]], GR128, needs=Z14)


def _divisions() -> Iterator[Instruction]:
    """A division may trap. Each claims to clobber the condition code, which keeps it from being
    hoisted.

    The dividend must be moved into a register pair. That counts as a little less than one
    instruction, since the allocator can sometimes avoid the move.
    """
    slow: dict[str, Any] = {"clobbers": [CC], "count": 2 - TIE_BREAK}
    for register, memory, t, meaning in (
        ("DSGFR", "DSGF", i32, nodes.SDIVREM32),
        ("DSGR", "DSG", i64, nodes.SDIVREM64),
        ("DLR", "DL", i32, nodes.UDIVREM32),
        ("DLGR", "DLG", i64, nodes.UDIVREM64),
    ):
        yield Instruction(register, meaning, [R[i128], R[t]], GR128, **slow)
        yield from addressed(f"- {memory}", loading(t, meaning), [R[i128]], GR128, **slow)


def instructions() -> Iterator[Instruction]:
    yield from _binary()
    yield from _carries()
    yield from _signs()
    yield from _wide_products()
    yield from _divisions()
