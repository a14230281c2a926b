"""Registers, immediates and addresses, and the forms that an instruction comes in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from string import Formatter
from typing import Any

from egraph_backend.ir.function import Symbol
from egraph_backend.ir.memory import LOAD
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, f32, f64, f80, i1, i8, i16, i32, i64, i128, memory
from egraph_backend.machine import Bank, Immediate, Instruction, Leaf, Operand
from egraph_backend.machine.code import (
    Apply,
    Copy,
    Literal,
    MachineInstr,
    Physical,
    Pseudo,
    Register,
    Value,
)
from egraph_backend.machine.pairs import Pairs
from egraph_backend.machine.tables import SLOT, addend, inline, operand, same

from ..nodes import eflags
from ..nodes.vectors import vector

GR32 = Bank("gr32", i32, lambda t: t.is_int and t.width < 32)
GR64 = Bank("gr64", i64)
GR8, GR16 = Bank("gr8", i8), Bank("gr16", i16)
"""Narrow values live in GR32, and are copied to these for the instructions that name a part."""
INDEX = Bank("gr64_nosp", i64)
"""The registers that an address can scale."""
WIDE = Bank("gr64", i32)
"""An i32 in a whole register, as `lea` and the 64-bit shifts name it."""
BIT = Bank("gr8", i1)
"""A byte that holds exactly 0 or 1, as `setcc` leaves it."""
FLAGS = Bank("ccr", eflags, fixed="$eflags")
FR32, FR64, X87 = Bank("fr32", f32), Bank("fr64", f64), Bank("rfp80", f80)


def _is_in_xmm(t: Type) -> bool:
    return (
        t.width in (8, 16, 32, 64) and t.bits.bit_count() == 1 and t.bits <= 128 and not t.is_memory
    )


XMM = Bank("vr128", vector(i8, 128), _is_in_xmm)
"""It also takes a scalar or a short vector, in its low lanes."""
YMM = Bank("vr256", vector(i8, 256), lambda t: t.bits == 256 and t.width in (8, 16, 32, 64))
ADDRESS = Bank("address", i64, inline=True)
PAIRS = Pairs(GR64)

_SCALARS = {i1: BIT, i8: GR8, i16: GR16, i32: GR32, i64: GR64, i128: PAIRS.bank, eflags: FLAGS}
_SCALARS |= {f32: FR32, f64: FR64, f80: X87}


MEMORY = Operand(memory(64))
PLACE = (operand(i64, ADDRESS), MEMORY)
S32 = Immediate("s32", Immediate.signed(32).fits, size=1)
BYTE = operand(i8, Immediate.unsigned(8))
DEAD_FLAGS = "implicit-def dead $eflags"
EXTENDED = "r0 = SUBREG_TO_REG 0, {low}, %subreg.sub_32bit"
"""A final line for `steps`: it zero-extends the temporary `low` into the result."""


def bank_of(t: Type) -> Bank:
    return _SCALARS.get(t) or (YMM if t.bits == 256 else XMM)


def reg(t: Type) -> Operand:
    return operand(t, bank_of(t))


def is_near(place: object) -> bool:
    """Whether a symbol is within reach of an address relative to the instruction."""
    return isinstance(place, Symbol) and place.local and not (place.weak or place.thread_local)


def _loading(meaning: Callable[..., Any], at: int, t: Type, *operands: Term) -> Any:
    *others, state = operands
    others[at] = LOAD(state, others[at], t)
    return meaning(*others)


def forms(
    opcode: str,
    meaning: Callable[..., Any],
    operands: Sequence[Operand],
    results: Bank | Sequence[Bank],
    *,
    at: int = -1,
    covers: Sequence[Callable[..., Term]] = (),
    **options: Any,
) -> Iterator[Instruction]:
    """An instruction, and its form with the operand `at` in memory.

    A `?` in the opcode stands for `r` in the first and for `m` in the second. Without one, there is
    no form with memory. The state of memory comes last, so one `syntax` serves both.
    """
    yield Instruction(
        opcode.replace("?", "r"), meaning, operands, results, covers=covers, **options
    )
    if "?" in opcode:
        at %= len(operands)
        t, every = operands[at].type, [*operands[:at], PLACE[0], *operands[at + 1 :], MEMORY]
        yield Instruction(
            opcode.replace("?", "m"), partial(_loading, meaning, at, t), every, results,
            covers=[partial(_loading, cover, at, t) for cover in covers], **options,
        )  # fmt: skip


def _steps(lines: Sequence[str], instr: Apply) -> Iterator[MachineInstr]:
    named: dict[str, Value] = {str(i): value for i, value in enumerate(instr.operands)}
    named |= {f"r{i}": result for i, result in enumerate(instr.results)}
    for name, pair in list(named.items()):
        if isinstance(pair, Register) and pair.bank is PAIRS.bank:
            named[name], named[f"{name}high"] = PAIRS.parts(pair)
    for line in lines:
        heads, _, body = line.rpartition(" = ")
        opcode, _, template = body.partition(" ")
        syntax, operands = "", list[Value]()
        for text, key, _, _ in Formatter().parse(template):
            syntax += text
            if key == "target":
                syntax += "{target}"
            elif key and isinstance(value := named[key], Literal):
                t = instr.instruction.operands[int(key)].type
                syntax += str(value.kind.encode(value.bits, t))
            elif key:
                syntax += f"{{{len(operands)}}}"
                operands.append(named[key])
        if heads.startswith("$"):
            yield Copy((Physical(heads, GR64),), tuple(operands))
            continue
        results: list[Any] = []
        for name, _, kind in (head.partition(":") for head in heads.split(", ") if head):
            results.append(named.setdefault(name, Register(Bank(kind, i1))))
        target = instr.target if "{target}" in syntax else None
        yield Pseudo(tuple(results), tuple(operands), target, opcode=opcode, syntax=syntax)


def steps(*lines: str) -> Callable[[Apply], Iterator[MachineInstr]]:
    """The `expand` of an instruction that is several lines of MIR.

    `{0}` is its first operand, and `r0 = ` defines its first result. `low:gr8 = ` defines a
    temporary of that class, which later lines name as `{low}`. `$eax = COPY` fills that register.
    Of a pair these are the low half, and `{0high}` is the other.
    """
    return partial(_steps, lines)


def low_part(number: int, t: Type, bits: int) -> list[str]:
    """Lines for `steps` that copy an operand's low bits to `part`. Some gr64 have no low byte."""
    if t is i32 or bits == 32:
        return [f"part:gr{bits} = COPY {{{number}}}.sub_{bits}bit"]
    return [
        f"word:gr32 = COPY {{{number}}}.sub_32bit",
        f"part:gr{bits} = COPY {{word}}.sub_{bits}bit",
    ]


def as_word(name: str, t: Type) -> list[str]:
    """Final lines for `steps`, which turn a temporary of this type into the result."""
    if t.bits >= 32:
        return [f"r0 = COPY {{{name}}}"]
    return [
        "any:gr32 = IMPLICIT_DEF",
        f"r0 = INSERT_SUBREG {{any}}, {{{name}}}, %subreg.sub_{t.bits}bit",
    ]


def instructions() -> Iterator[Instruction]:
    """The addressing modes."""
    base, index = operand(i64, GR64, SLOT), operand(i64, GR64, register_class="gr64_nosp")
    yield inline(ADDRESS, same, "{0}, 1, $noreg, 0, $noreg", base)
    for meaning, operands, syntax in sums(base, index):
        yield replace(inline(ADDRESS, meaning, syntax, *operands), size=index in operands)
    symbol = operand(i64, Leaf("near", is_near))
    # The symbol's address plus the offset must also be within 32 bits of the instruction.
    offset = operand(i64, addend(Immediate.signed(24).fits))
    yield inline(ADDRESS, same, "$rip, 1, $noreg, {0}, $noreg", symbol)
    yield inline(ADDRESS, Term.__add__, "$rip, 1, $noreg, {0} {1}, $noreg", symbol, offset)


_SCALE = Immediate("scale", lambda n, _: 1 <= n <= 3, lambda n, _: 1 << n)
_DISPLACEMENT = Immediate("displacement", lambda c, t: t is i32 or abs(t.signed(c)) < 1 << 30)
"""The offset of a stack slot is added to it later, so it keeps a bit to spare."""


def sums(base: Operand, index: Operand) -> list[tuple[Callable[..., Term], list[Operand], str]]:
    """The shapes of an address (base, index, scale, offset), each with operands and syntax."""
    scale, offset = operand(base.type, _SCALE), operand(base.type, _DISPLACEMENT)
    return [
        (lambda b, d: b + d, [base, offset], "{0}, 1, $noreg, {1}, $noreg"),
        (lambda b, x: b + x, [base, index], "{0}, 1, {1}, 0, $noreg"),
        (lambda b, x, d: b + x + d, [base, index, offset], "{0}, 1, {1}, {2}, $noreg"),
        (lambda b, x, n: b + (x << n), [base, index, scale], "{0}, {2}, {1}, 0, $noreg"),
        (
            lambda b, x, n, d: b + (x << n) + d,
            [base, index, scale, offset],
            "{0}, {2}, {1}, {3}, $noreg",
        ),
        (lambda x, n, d: (x << n) + d, [index, scale, offset], "$noreg, {1}, {0}, {2}, $noreg"),
    ]
