"""Constants and addresses.

A constant is built from a simpler one, which may serve other constants and other blocks too.
One that would take more than three instructions is loaded.
"""

from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir import core, integers
from egraph_backend.ir.function import Symbol
from egraph_backend.ir.types import f32, f64, i32, i64, integer
from egraph_backend.machine import Immediate, Instruction, Leaf
from egraph_backend.machine.code import Apply, Copy, Literal, MachineInstr, Register, plain
from egraph_backend.machine.hosted import THREAD_MODELS
from egraph_backend.machine.pool import pooled

from .library import call_lines
from .operands import AMOUNT, FPR, GPR, IMMEDIATE, S12, SLOT, ZERO, R, operand, register, same

_UPPER = Immediate(
    "upper",
    lambda c, t: not c & 0xFFF and Immediate.signed(32).fits(c, t),
    lambda c, t: c >> 12 & 0xFFFFF,
)
_ADDEND = Immediate(
    "addend",
    Immediate.signed(24).fits,  # The distance to the symbol must fit 32 bits too.
    lambda c, t: f"{'-' if t.signed(c) < 0 else '+'} {abs(t.signed(c))}",
)
_FROM_TABLE = "{0} :: (dereferenceable invariant load (s64) from got)"

Steps = Callable[[int], list[tuple[int, int]]]
"""For a constant: each simpler one that an instruction makes it of, with the immediate."""


def _by_sum(c: int) -> list[tuple[int, int]]:
    low = integer(12).signed(c & 0xFFF)
    return [(c - low & i64.mask, low)] if low else []


def _by_shift_left(c: int) -> list[tuple[int, int]]:
    zeros = (c & -c).bit_length() - 1
    return [(i64.signed(c) >> n & i64.mask, n) for n in (zeros, zeros - 12) if n > 0]


def _by_shift_right(c: int) -> list[tuple[int, int]]:
    n = 64 - c.bit_length()
    return [(c << n | (1 << n) - 1, n), (c << n, n)] if 0 < n < 64 else []


def _takes(count: int, c: int) -> bool:
    """Whether so many instructions are enough."""
    if S12.fits(c, i64) or _UPPER.fits(c, i64):
        return True
    parts = (part for steps in (_by_sum, _by_shift_left, _by_shift_right) for part, _ in steps(c))
    return count > 1 and any(_takes(count - 1, part) for part in parts)


def _proposals(steps: Steps, c: int) -> list[tuple[int, int]]:
    count = next((n for n in (1, 2, 3) if _takes(n, c)), 1)
    return [(part, n) for part, n in steps(c) if count > 1 and _takes(count - 1, part)]


POOLED = pooled()


def _load(opcode: str, instr: Apply) -> Iterator[MachineInstr]:
    """llc joins the two into `auipc` and a load."""
    (literal,), t, address = instr.operands, instr.instruction.operands[0].type, Register(GPR)
    assert isinstance(literal, Literal)
    yield plain("PseudoLLA", address, str(POOLED.encode(literal.bits, t)))
    syntax = f"{{0}}, 0 :: (dereferenceable invariant load (s{t.bits}) from constant-pool)"
    yield plain(opcode, instr.results[0], syntax, address)


def _numbers() -> Iterator[Instruction]:
    form, amount = partial(Instruction, results=GPR), operand(i64, AMOUNT)
    yield form("COPY", same, [operand(i64, ZERO)], size=2)
    yield form("ADDI", same, [IMMEDIATE[i64]], syntax="$x0, {0}", size=2)
    yield form("LUI", same, [operand(i64, _UPPER)])
    for opcode, meaning, second, steps in (
        ("ADDI", core.ADD, IMMEDIATE[i64], _by_sum),
        ("SLLI", integers.SHL, amount, _by_shift_left),
        ("SRLI", integers.SRL, amount, _by_shift_right),
    ):
        yield form(opcode, meaning, [R[i64], second], builds=partial(_proposals, steps))
    yield form(  # Just below 2**31, the upper part is negative.
        "ADDIW", lambda a, b: (a + b).sext(i64), [R[i32], IMMEDIATE[i32]],
        builds=lambda c: _by_sum(c) if c >> 11 == 0xFFFFF else [],
    )  # fmt: skip
    for opcode, t, bank in (("LD", i64, GPR), ("FLW", f32, FPR[f32]), ("FLD", f64, FPR[f64])):
        yield Instruction(
            "CONSTANT", same, [operand(t, POOLED)], bank,
            expand=partial(_load, opcode), count=2, size=8 + t.bytes,
        )  # fmt: skip


def _is_near(place: object) -> bool:
    return isinstance(place, Symbol) and place.local and not (place.weak or place.thread_local)


def _symbols(model: str | None) -> Leaf:
    def accepts(place: object) -> bool:
        return isinstance(place, Symbol) and place.thread_local == model and not _is_near(place)

    return Leaf(model or "far", accepts)


def _thread_local(model: str, instr: Apply) -> Iterator[MachineInstr]:
    (result,), (symbol,), first, second = (
        instr.results,
        instr.operands,
        Register(GPR),
        Register(GPR),
    )
    if model == "localexec":
        yield plain("LUI", first, "target-flags(riscv-tprel-hi) {0}", symbol)
        syntax = "{0}, $x4, target-flags(riscv-tprel-add) {1}"
        yield plain("PseudoAddTPRel", second, syntax, first, symbol)
        yield plain("ADDI", result, "{0}, target-flags(riscv-tprel-lo) {1}", second, symbol)
    elif model == "initialexec":
        yield plain("PseudoLA_TLS_IE", first, _FROM_TABLE, symbol)
        yield plain("ADD", result, "{0}, $x4", first)
    else:
        yield plain("PseudoLA_TLS_GD", first, "{0}", symbol)
        yield from call_lines("__tls_get_addr", [first], [register(10)])
        yield Copy((result,), (register(10),))


def _addresses() -> Iterator[Instruction]:
    form = partial(Instruction, results=GPR, count=2, size=8)
    near = operand(i64, Leaf("near", _is_near))
    yield Instruction("ADDI", same, [operand(i64, SLOT)], GPR, syntax="{0}, 0", size=2)
    yield form("PseudoLLA", same, [near])
    yield form("PseudoLLA", core.ADD, [near, operand(i64, _ADDEND)], syntax="{0} {1}")
    yield form("PseudoLGA", same, [operand(i64, _symbols(None))], syntax=_FROM_TABLE)
    for model, count in zip(THREAD_MODELS, (5, 5, 3, 3), strict=True):
        symbol, expand = operand(i64, _symbols(model)), partial(_thread_local, model)
        yield form(f"TLS_{model.upper()}", same, [symbol], expand=expand, count=count)


def instructions() -> Iterator[Instruction]:
    yield from _numbers()
    yield from _addresses()
