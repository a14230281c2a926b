"""128-bit floats, which are kept in vector registers.

Before z14, and for conversions, an instruction takes them in a pair of floating-point registers.
LLVM's copy moves a value between the two in two instructions, and back in one.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from egraph_backend.ir import quads
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f32, f64, i32, i64, i128
from egraph_backend.machine import Bank, Instruction
from egraph_backend.machine.code import Apply, Copy, MachineInstr, Register, Value, plain
from egraph_backend.machine.tables import converting, same

from ..features import Z14_VECTORS
from ..float_codes import QUAD_FCMP
from .floats import rounding
from .operands import BANKS, CC, FLOAT_BANKS, GR64, GR128, VECTOR_BANKS, R, V

PAIR = Bank("fp128bit", i128)
_ARITHMETIC = (
    # The stem of the opcode and the meaning.
    ("A", quads.QUAD_ADD),
    ("S", quads.QUAD_SUB),
    ("M", quads.QUAD_MUL),
    ("D", quads.QUAD_DIV),
    ("SQ", quads.QUAD_SQRT),
)
_SETS_CODE = ", implicit-def dead $cc"


def _moved(value: Value, t: Type) -> Copy:
    bank = PAIR if t is i128 else FLOAT_BANKS.get(t) or BANKS[t]
    return Copy((Register(bank),), (value,))


def _in_pairs(opcode: str, syntax: str, instr: Apply) -> Iterator[MachineInstr]:
    """Expand to copies into register pairs and the instruction.

    A narrower float result is the high part of a pair.
    """
    copies = list(map(_moved, instr.operands, (o.type for o in instr.instruction.operands)))
    operands, (result,) = [copy.results[0] for copy in copies], instr.results
    t, syntax = result.bank.type, f"{syntax}, implicit $fpc"
    yield from copies
    if t is not i128 and not t.is_float:
        yield plain(opcode, result, syntax, *operands)
        return
    yield plain(opcode, pair := Register(PAIR), syntax, *operands)
    yield plain("COPY", result, "{0}" if t is i128 else f"{{0}}.subreg_h{t.bits}", pair)


def _paired(
    opcode: str, meaning: Callable[..., Term], syntax: str, to: Type, *types: Type, **options: Any
) -> Instruction:
    count = 1 + 2 * types.count(i128) + (to is i128)
    return Instruction(
        opcode, meaning, [V.get(t) or R[t] for t in types],
        VECTOR_BANKS.get(to) or FLOAT_BANKS.get(to) or BANKS[to],
        expand=partial(_in_pairs, opcode, syntax), clobbers=[CC] if _SETS_CODE in syntax else [],
        **{"count": count, "size": 6 * count, **options},
    )  # fmt: skip


def _multiply_and_add(instr: Apply) -> Iterator[MachineInstr]:
    copies = [_moved(value, i128) for value in instr.operands]
    (a, b, c), product, total = (copy.results[0] for copy in copies), Register(PAIR), Register(PAIR)
    yield from copies
    yield plain("MXBR", product, "{0}, {1}, implicit $fpc", a, b)
    yield plain("AXBR", total, f"{{0}}, {{1}}{_SETS_CODE}, implicit $fpc", product, c)
    yield Copy(instr.results, (total,))


def _from_general(instr: Apply) -> Iterator[MachineInstr]:
    yield plain("VLVGP", instr.results[0], "{0}.subreg_h64, {0}.subreg_l64", *instr.operands)


def _to_general(instr: Apply) -> Iterator[MachineInstr]:
    halves = Register(GR64), Register(GR64)
    for lane, half in enumerate(halves):
        yield plain("VLGVG", half, f"{{0}}, $noreg, {lane}", *instr.operands)
    yield plain("PAIR128", instr.results[0], "{0}, {1}", *halves)


def instructions() -> Iterator[Instruction]:
    whole, bank = V[i128], VECTOR_BANKS[i128]
    # Atomic accesses take a pair of general registers.
    move = partial(Instruction, meaning=same)
    yield move("VLVGP_128", operands=[R[i128]], results=bank, expand=_from_general, size=6)
    yield move("VLGVG_128", operands=[whole], results=GR128, expand=_to_general, count=2, size=12)
    direct = partial(Instruction, needs=Z14_VECTORS, size=6)
    for stem, meaning in _ARITHMETIC:
        types = [i128] * (meaning.arity or 0)
        syntax = ("{0}" if stem == "SQ" else "{0}, {1}") + (
            _SETS_CODE if stem in ("A", "S") else ""
        )
        yield rounding(direct(f"WF{stem}XB", meaning, [whole] * len(types), bank))
        yield _paired(f"{stem}XBR", meaning, syntax, i128, *types)
    loose = [quads.QUAD_FMULADD]
    yield rounding(direct("WFMAXB", quads.QUAD_FMA, [whole] * 3, bank, covers=loose))
    yield Instruction(
        "MXBR_AXBR", lambda a, b, c: quads.QUAD_ADD(quads.QUAD_MUL(a, b), c), [whole] * 3, bank,
        covers=loose, expand=_multiply_and_add, clobbers=[CC], count=9, size=54,
    )  # fmt: skip
    yield rounding(direct("WFCXB", QUAD_FCMP, [whole] * 2, CC))
    yield _paired("CXBR", QUAD_FCMP, "{0}, {1}", CC.type, i128, i128)
    for t, letter in ((f32, "E"), (f64, "D")):
        yield _paired(f"LX{letter}BR", quads.QUAD_EXTEND, "{0}", i128, t)
        yield _paired(f"L{letter}XBR", converting(quads.QUAD_ROUND, t), "{0}", t, i128)
    for t, size in ((i32, "F"), (i64, "G")):
        signed, unsigned = converting(quads.QUAD_TO_SINT, t), converting(quads.QUAD_TO_UINT, t)
        yield _paired(f"CX{size}BR", quads.SINT_TO_QUAD, "{0}", i128, t)
        yield _paired(f"CXL{size}BR", quads.UINT_TO_QUAD, "0, {0}, 0", i128, t)
        yield _paired(f"C{size}XBR", signed, "5, {0}" + _SETS_CODE, t, i128)
        yield _paired(f"CL{size}XBR", unsigned, "5, {0}, 0" + _SETS_CODE, t, i128)
