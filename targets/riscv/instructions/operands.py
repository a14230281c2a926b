"""Registers and immediates, and the forms that an instruction on words comes in."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from egraph_backend.ir.function import Slot
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f16, f32, f64, i1, i8, i16, i32, i64, memory
from egraph_backend.machine import Bank, Immediate, Instruction, Leaf, Operand
from egraph_backend.machine.code import Apply, MachineInstr, Physical, Register, plain

from ..features import ZFHMIN

GPR = Bank("gpr", i64, lambda t: t.is_int and t.width < 64)
BIT = Bank("gpr", i1)
"""A general register that holds exactly 0 or 1, as a comparison leaves it."""
FPR = {t: Bank(f"fpr{t.bits}", t) for t in (f16, f32, f64)}
BOXED = Bank("fpr32", f16)
"""Without Zfhmin a half is the low part of a float whose other bits are set."""

operand = cache(Operand)
"""Matching remembers what fits each operand, so equal ones should be one object."""

ZERO = Immediate("zero", lambda value, t: not value, lambda value, t: "$x0")
S6 = Immediate.signed(6)
S12 = Immediate("s12", Immediate.signed(12).fits, size=2)
"""Past 6 bits, an instruction has no compressed encoding."""
AMOUNT = Immediate("amount", lambda value, t: value < t.width)
SLOT = Leaf("slot", lambda place: isinstance(place, Slot))

R = {t: operand(t, GPR, ZERO) for t in (i8, i16, i32, i64)}
R |= {t: operand(t, bank) for t, bank in ((i1, BIT), *FPR.items())}
"""A register operand of each type."""
IMMEDIATE = {t: operand(t, S6, S12) for t in (i32, i64)}
MEMORY = Operand(memory(64))


def float_bank(t: Type, features: frozenset[str]) -> Bank:
    return BOXED if t is f16 and ZFHMIN not in features else FPR[t]


def register(number: int, bank: Bank = GPR) -> Physical:
    suffix = {"fpr16": "h", "fpr32": "f", "fpr64": "d"}.get(bank.name)
    return Physical(f"$f{number}_{suffix}" if suffix else f"$x{number}", bank)


def same(a: Term) -> Term:
    return a


def _extended(meaning: Callable[..., Term]) -> Callable[..., Term]:
    return lambda *operands: meaning(*operands).sext(i64)


def on_words(
    opcode: str,
    meaning: Callable[..., Term],
    operands: Sequence[Operand],
    covers: Sequence[Callable[..., Term]] = (),
    **options: Any,
) -> Iterator[Instruction]:
    """A W form extends the sign of its result. So it gives an i32, and that extended as well."""
    yield Instruction(opcode, meaning, operands, GPR, covers=covers, **options)
    wide = list(map(_extended, covers))
    yield Instruction(opcode, _extended(meaning), operands, GPR, covers=wide, **options)


def sized(
    stem: str, t: Type, meaning: Callable[..., Term], operands: Sequence[Operand], **options: Any
) -> Iterator[Instruction]:
    """The instruction for an i64, or its W form for an i32."""
    if t is i32:
        yield from on_words(f"{stem}W", meaning, operands, **options)
    else:
        yield Instruction(stem, meaning, operands, GPR, **options)


def _chain(steps: Sequence[str], instr: Apply) -> Iterator[MachineInstr]:
    value = instr.operands[0]
    for i, step in enumerate(steps, 1):
        result = instr.results[0] if i == len(steps) else Register(GPR)
        opcode, syntax = step.split(" ", 1)
        yield plain(opcode, result, syntax, value)
        value = result


def chained(meaning: Callable[[Term], Term], source: Operand, to: Bank, *steps: str) -> Instruction:
    """Several instructions, each of which takes the result of the one before as `{0}`."""
    name, count = "_".join(step.split()[0] for step in steps), len(steps)
    return Instruction(
        name, meaning, [source], to, expand=partial(_chain, steps), count=count, size=4 * count
    )
