"""The scalar unit, which computes values that all lanes agree on."""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir import core, integers
from egraph_backend.ir.core import BUILD_VECTOR, SELECT
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import i1, i8, i16, i32, i64
from egraph_backend.machine import Instruction, Operand
from egraph_backend.machine.instruction import Meaning
from egraph_backend.machine.tables import both

from ...amd.nodes import BFM
from ..features import Chip
from ..nodes import integers as nodes
from ..types import PACKED
from .encodings import salu
from .operands import S32, SCC, scalar_register

_Binary = Callable[[Term, Term], Term]

LOGIC: dict[str, Callable[[Term, Term], Term]] = {
    "AND": core.AND,
    "OR": core.OR,
    "XOR": core.XOR,
    "ANDN2": lambda a, b: a & ~b,
    "ORN2": lambda a, b: a | ~b,
    "NAND": lambda a, b: ~(a & b),
    "NOR": lambda a, b: ~(a | b),
    "XNOR": lambda a, b: ~(a ^ b),
}
EXTREMES = {
    "MIN_I": integers.SMIN,
    "MAX_I": integers.SMAX,
    "MIN_U": integers.UMIN,
    "MAX_U": integers.UMAX,
}
SHIFTS = {"LSHL": integers.SHL, "LSHR": integers.SRL, "ASHR": integers.SRA}
IN_SCC = Operand(i1, SCC)

_KEEPING_SCC: dict[str, Meaning] = {
    "S_MUL_I32": core.MUL,
    "S_MUL_HI_U32": integers.MULHU,
    "S_MUL_HI_I32": integers.MULHS,
    "S_BFM_B32": BFM,
}
_WITH_FLAG = (
    ("S_ADD_U32", core.ADD, integers.UADDO),
    ("S_SUB_U32", core.SUB, integers.USUBO),
    ("S_ADD_I32", core.ADD, integers.SADDO),
    ("S_SUB_I32", core.SUB, integers.SSUBO),
    ("S_ADDC_U32", integers.ADDCARRY, integers.UADDO_CARRY),
    ("S_SUBB_U32", integers.SUBCARRY, integers.USUBO_CARRY),
)


def shift_letter(name: str) -> str:
    return "I" if name == "ASHR" else "B"


def masked(shift: Callable[[Term, Term], Term], a: Term, amount: Term) -> Term:
    """The hardware reads only as many bits of the amount as the width needs."""
    return shift(a, amount & a.width - 1)


def narrow_amount(shift: _Binary) -> tuple[_Binary, _Binary]:
    """The meaning of a shift by a narrow amount, and the pattern that it covers.

    The hardware reads only the low bits, so the amount needs no extension.
    """
    return lambda a, n: masked(shift, a, n.zext(32)), lambda a, n: shift(a, n.zext(32))


def _arithmetic() -> Iterator[Instruction]:
    yield salu("S_ADD_I32", core.ADD, [i32, i32], i32)
    yield salu("S_SUB_I32", core.SUB, [i32, i32], i32)
    for opcode, value, flag in _WITH_FLAG:
        operands = (i32, i32, IN_SCC)[: value.arity]
        yield salu(opcode, both(value, flag), operands, [S32, SCC])
    for opcode, meaning in _KEEPING_SCC.items():
        yield salu(opcode, meaning, [i32, i32], i32, keeps_scc=True, latency=2)
    for name, extreme in EXTREMES.items():
        yield salu(f"S_{name}32", extreme, [i32, i32], i32)
    for n in range(1, 5):
        yield salu(f"S_LSHL{n}_ADD_U32", partial(lambda n, a, b: (a << n) + b, n), [i32, i32], i32)
    yield salu("S_ABS_I32", integers.ABS, [i32], i32)
    yield salu("S_ABSDIFF_I32", lambda a, b: integers.ABS(a - b), [i32, i32], i32)


def _bits() -> Iterator[Instruction]:
    for t in (i32, i64):
        bits = t.width
        for name, meaning in LOGIC.items():
            yield salu(f"S_{name}_B{bits}", meaning, [t, t], t)
        yield salu(f"S_NOT_B{bits}", Term.__invert__, [t], t)
        yield salu(f"S_BREV_B{bits}", core.BITREVERSE, [t], t, keeps_scc=True)
        yield salu(f"S_BCNT1_I32_B{bits}", lambda a: core.CTPOP(a).trunc(32), [t], i32)
        for zeros in (
            lambda a: core.CTPOP(~a).trunc(32),
            lambda a: a.width - core.CTPOP(a).trunc(32),
        ):
            yield salu(f"S_BCNT0_I32_B{bits}", zeros, [t], i32)
        yield salu(f"S_FLBIT_I32_B{bits}", nodes.FFBH_U32, [t], i32, keeps_scc=True)
        yield salu(f"S_FF1_I32_B{bits}", nodes.FFBL_B32, [t], i32, keeps_scc=True)
        yield salu(f"S_CSELECT_B{bits}", SELECT, [IN_SCC, t, t], t, keeps_scc=True)
    yield salu("S_FLBIT_I32", nodes.FFBH_I32, [i32], i32, keeps_scc=True)
    for name, shift in SHIFTS.items():
        stem = f"S_{name}_{shift_letter(name)}"
        yield salu(f"{stem}32", partial(masked, shift), [i32, i32], i32, covers=[shift])
        for t in (i8, i16):
            exact, loose = narrow_amount(shift)
            yield salu(f"{stem}32", exact, [i32, scalar_register(t)], i32, covers=[loose])
        yield salu(f"{stem}64", nodes.WIDE_SHIFTS[shift], [i64, i32], i64)
    yield salu("S_BFE_U32", nodes.S_BFE_U32, [i32, i32], i32)
    yield salu("S_BFE_I32", nodes.S_BFE_I32, [i32, i32], i32)
    for t in (i8, i16):
        operands = [scalar_register(t)]
        yield salu(f"S_SEXT_I32_I{t.width}", lambda a: a.sext(32), operands, i32, keeps_scc=True)


def _packing(chip: Chip) -> Iterator[Instruction]:
    for t in PACKED:
        for halves in ("LL", "LH", "HH", "HL")[: 4 if chip.generation >= 11 else 3]:
            sources = [scalar_register(t if half == "H" else t.element) for half in halves]
            yield salu(f"S_PACK_{halves}_B32_B16", _packed, sources, t, keeps_scc=True)


def _packed(*sources: Term) -> Term:
    return BUILD_VECTOR(*(a.lane(1) if a.type.lanes else a for a in sources))


def instructions(chip: Chip) -> Iterator[Instruction]:
    yield from _arithmetic()
    yield from _bits()
    yield from _packing(chip)
