"""Constants, addresses, extensions, and the loads and stores of integers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from egraph_backend.ir.integers import BSWAP
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type, i8, i16, i32, i64
from egraph_backend.machine import EFFECT, Immediate, Instruction, Operand
from egraph_backend.machine.code import Apply, MachineInstr, Register, expanded, plain
from egraph_backend.machine.tables import ZERO, converting, free, operand, same, symbols

from .operands import (
    DEAD_FLAGS,
    EXTENDED,
    FLAGS,
    GR32,
    GR64,
    PLACE,
    S32,
    WIDE,
    bank_of,
    forms,
    is_near,
    low_part,
    reg,
    steps,
)

_ABOVE_ZEROS = "0, {0}, %subreg.sub_32bit"
ZERO_EXTEND = Instruction(
    "MOV32rr", partial(Term.zext, to=i64), [reg(i32)], GR64, count=0.5, size=2,
    expand=steps("low:gr32 = MOV32rr {0}", EXTENDED),
)  # fmt: skip
"""It counts as half, since `ALREADY_EXTENDED` often takes its place after selection."""
ALREADY_EXTENDED = replace(
    ZERO_EXTEND, opcode="SUBREG_TO_REG", syntax=_ABOVE_ZEROS, expand=None, count=0, size=0
)
"""For the result of a 32-bit instruction, which clears the upper half of its register."""

_FROM_GOT = ":: (dereferenceable invariant load (s64) from got)"
_THREAD_POINTER = (
    "thread:gr64 = MOV64rm $noreg, 1, $noreg, 0, $fs :: (dereferenceable invariant load (s64))"
)
_CALL_CLOBBERS = (
    *("rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "eflags", "df"),
    *(f"{name}{i}" for name in ("fp", "st", "mm") for i in range(8)),
    *(f"xmm{i}" for i in range(16)),
)
_ASK_LOADER = (
    "TLS_addr64 $noreg, 1, $noreg, target-flags(x86-tlsgd) {0}, $noreg, implicit-def $rax, "
    + "".join(f"implicit-def dead ${name}, " for name in _CALL_CLOBBERS)
    + "implicit $rsp, implicit $ssp",
    "r0 = COPY $rax",
)
_THREAD_LOCAL = {
    "generaldynamic": _ASK_LOADER,
    "localdynamic": _ASK_LOADER,
    "initialexec": (
        _THREAD_POINTER,
        "r0 = ADD64rm {thread}, $rip, 1, $noreg, target-flags(x86-gottpoff) {0}, $noreg, "
        f"{DEAD_FLAGS} {_FROM_GOT}",
    ),
    "localexec": (
        _THREAD_POINTER,
        "r0 = LEA64r {thread}, 1, $noreg, target-flags(x86-tpoff) {0}, $noreg",
    ),
}


def _then_extended(narrow: Instruction, instr: Apply) -> Iterator[MachineInstr]:
    yield from expanded(Apply((low := Register(GR32),), instr.operands, instruction=narrow))
    yield plain("SUBREG_TO_REG", instr.results[0], _ABOVE_ZEROS, low)


def _subregisters() -> Iterator[Instruction]:
    for t in (i8, i16):
        yield free("COPY", same, [operand(t, GR32)], bank_of(t), syntax=f"{{0}}.sub_{t.bits}bit")
    yield free("COPY", lambda a: a.lo, [reg(i64)], GR32, syntax="{0}.sub_32bit")
    syntax = "{undef}, {0}, %subreg.sub_32bit"
    yield free("INSERT_SUBREG", same, [reg(i32)], WIDE, syntax=syntax)
    yield free("INSERT_SUBREG", partial(Term.anyext, to=i64), [reg(i32)], GR64, syntax=syntax)


def _constants() -> Iterator[Instruction]:
    yield Instruction(
        "MOV32r0", same, [operand(i32, ZERO)], GR32, syntax="", clobbers=[FLAGS], size=2
    )
    yield Instruction("MOV32ri", same, [operand(i32, S32)], GR32)
    yield Instruction(
        "MOV32r0", same, [operand(i64, ZERO)], GR64, clobbers=[FLAGS], size=2,
        expand=steps(f"low:gr32 = MOV32r0 {DEAD_FLAGS}", EXTENDED),
    )  # fmt: skip
    yield Instruction("MOV32ri64", same, [operand(i64, Immediate.unsigned(32))], GR64, size=5)
    yield Instruction("MOV64ri32", same, [operand(i64, S32)], GR64, size=6)
    yield Instruction("MOV64ri", same, [operand(i64, Immediate("i64"))], GR64, size=10)


def _addresses() -> Iterator[Instruction]:
    yield Instruction("LEA64r", same, PLACE[:1], GR64, size=6)
    syntax = f"$rip, 1, $noreg, target-flags(x86-gotpcrel) {{0}}, $noreg {_FROM_GOT}"
    yield Instruction(
        "MOV64rm", same, [operand(i64, symbols("far", None, is_near))], GR64, syntax=syntax
    )
    for model, lines in _THREAD_LOCAL.items():
        calls, operands = lines is _ASK_LOADER, [operand(i64, symbols(model, model, is_near))]
        yield Instruction(
            f"TLS_{model.upper()}", same, operands, GR64, clobbers=[FLAGS],
            expand=steps(*lines), calls=calls, count=6 if calls else 2, size=16,
        )  # fmt: skip


def load(opcode: str, t: Type, change: Callable[[Term], Term] = same) -> Instruction:
    return Instruction(opcode, lambda p, m: change(LOAD(m, p, t)), PLACE, bank_of(t))


def store(opcode: str, value: Operand, change: Callable[[Term], Term] = same) -> Instruction:
    return Instruction(opcode, lambda p, m, a: STORE(m, p, change(a)), [*PLACE, value], EFFECT)


def _to_64_bits(narrow: Instruction, t: Type) -> Instruction:
    """The form that also gives the zeros above its 32 bits."""
    meaning = lambda a, *state: (LOAD(*state, a, t) if state else a).zext(i64)
    return replace(narrow, meaning=meaning, results=GR64, expand=partial(_then_extended, narrow))


def _low_bits(t: Type, bits: int) -> Instruction:
    """A mask done by a zero extension, which needs no copy of its operand and keeps the flags."""
    opcode = "MOV32rr" if bits == 32 else f"MOVZX32rr{bits}"
    last = [f"low:gr32 = {opcode} {{part}}", EXTENDED] if t is i64 else [f"r0 = {opcode} {{part}}"]
    lines = [*low_part(0, t, bits), *last]
    meaning = partial(Term.low, bits=bits)
    return Instruction(opcode, meaning, [reg(t)], bank_of(t), expand=steps(*lines))


def _extensions() -> Iterator[Instruction]:
    for t in (i8, i16):
        extend = converting(Term.zext, i32)
        for narrow in forms(f"MOVZX32r?{t.bits}", extend, [reg(t)], GR32, size=3):
            yield from (narrow, _to_64_bits(narrow, t))
    for t, to in ((i8, i32), (i16, i32), (i8, i64), (i16, i64), (i32, i64)):
        extend = converting(Term.sext, to)
        yield from forms(f"MOVSX{to.bits}r?{t.bits}", extend, [reg(t)], bank_of(to))
    yield ZERO_EXTEND
    yield _to_64_bits(load("MOV32rm", i32), i32)
    yield from (_low_bits(t, bits) for t in (i32, i64) for bits in (8, 16, 32) if bits < t.bits)


def _accesses() -> Iterator[Instruction]:
    for t in (i8, i16, i32, i64):
        yield store(f"MOV{t.bits}mr", reg(t))
        yield store("MOV64mi32" if t is i64 else f"MOV{t.bits}mi", operand(t, S32))
    for t in (i32, i64):
        yield load(f"MOV{t.bits}rm", t)
        yield load(f"MOVBE{t.bits}rm", t, BSWAP)
    for t in (i16, i32, i64):
        yield store(f"MOVBE{t.bits}mr", reg(t), BSWAP)


def instructions() -> Iterator[Instruction]:
    yield from _subregisters()
    yield from _constants()
    yield from _extensions()
    yield from _accesses()
    yield from _addresses()
