"""The forms that only the sequences of other instructions use, so that those can be proved.

Most have an operand or a result in a fixed register, or work on a part of a register.
"""

from collections.abc import Iterator
from functools import partial

from egraph_backend.ir import integers
from egraph_backend.ir.atomics import ATOMIC_CMP_SWAP, ATOMIC_RMW
from egraph_backend.ir.core import ADD, AND, BUILD_PAIR, SUB, UNSPECIFIED
from egraph_backend.ir.integers import MULHS, MULHU, ROTL, ROTR
from egraph_backend.ir.memory import LOAD, STORE
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i8, i16, i32, i64, i128
from egraph_backend.ir.vectors import CONCAT_VECTORS, EXTRACT_SUBVECTOR
from egraph_backend.machine import EFFECT, Bank, Instruction, Operand
from egraph_backend.machine.tables import same

from ..nodes import ADD_FLAGS, CRC32, MUL_FLAGS, SUB_FLAGS
from ..nodes.vectors import vector
from .moves import ALREADY_EXTENDED
from .operands import BYTE, FLAGS, GR8, GR32, GR64, PLACE, XMM, YMM, bank_of, reg

_A = {i8: "$al", i16: "$ax", i32: "$eax", i64: "$rax"}
_WORDS = vector(i64, 128)
_D = {i32: "$edx", i64: "$rdx"}


def _fixed(name: str, t: Type) -> Bank:
    return Bank(name, t, fixed=name)


def _in(name: str, t: Type) -> Operand:
    return Operand(t, _fixed(name, t))


def _divided(b: Term, low: Term, high: Term, *, signed: bool) -> tuple[Term, Term]:
    """Nothing is said of a dividend that is more than the extension of its low half."""
    is_wide = high.ne(low.ashr(low.width - 1) if signed else 0)
    both = (integers.SDIV, integers.SREM) if signed else (integers.UDIV, integers.UREM)
    quotient, remainder = (UNSPECIFIED(is_wide, divide(low, b)) for divide in both)
    return quotient, remainder


def _wide(t: Type) -> Iterator[Instruction]:
    a, d, halves = _in(_A[t], t), _in(_D[t], t), [_fixed(_A[t], t), _fixed(_D[t], t)]
    form = partial(Instruction, results=halves, clobbers=[FLAGS])
    yield Instruction("CQO" if t is i64 else "CDQ", lambda x: (x, x.ashr(t.bits - 1)), [a], halves)
    yield form(f"DIV{t.bits}r", partial(_divided, signed=False), [reg(t), a, d])
    yield form(f"IDIV{t.bits}r", partial(_divided, signed=True), [reg(t), a, d])
    yield form(f"IMUL{t.bits}r", lambda y, x: (x * y, MULHS(x, y)), [reg(t), a])
    product = lambda y, x: (x * y, MULHU(x, y), MUL_FLAGS(x, y))
    yield Instruction(f"MUL{t.bits}r", product, [reg(t), a], [*halves, FLAGS])
    yield Instruction(
        f"MULX{t.bits}rr", lambda y, x: (MULHU(x, y), x * y), [reg(t), d], [bank_of(t)] * 2
    )
    yield Instruction(f"MULX{t.bits}Hrr", lambda y, x: MULHU(x, y), [reg(t), d], bank_of(t))
    shift = partial(Instruction, operands=[reg(t), reg(t), _in("$cl", i8)], results=bank_of(t))
    yield shift(f"SHLD{t.bits}rrCL", lambda x, y, n: integers.FSHL(x, y, n.zext(t)))
    yield shift(f"SHRD{t.bits}rrCL", lambda x, y, n: integers.FSHR(y, x, n.zext(t)))


def _at(t: Type) -> Iterator[Instruction]:
    bank = bank_of(t)
    own = Operand(t, bank)
    form = partial(Instruction, results=bank, clobbers=[FLAGS])
    for stem, turn in (("ROL", ROTL), ("ROR", ROTR)):
        by_count = partial(lambda turn, x, n: turn(x, n.zext(t)), turn)
        yield form(f"{stem}{t.bits}rCL", by_count, [own, _in("$cl", i8)])
    yield form(f"XCHG{t.bits}rm", lambda x, p, m: ATOMIC_RMW(m, p, x, "xchg"), [own, *PLACE])
    yield form(f"LXADD{t.bits}", lambda x, p, m: ATOMIC_RMW(m, p, x, "add"), [own, *PLACE])
    yield form(
        f"LCMPXCHG{t.bits}", lambda p, m, new, old: ATOMIC_CMP_SWAP(m, p, old, new),
        [*PLACE, own, _in(_A[t], t)], results=_fixed(_A[t], t),
    )  # fmt: skip
    if t.bits < 32:
        yield form(f"ROL{t.bits}ri", lambda x, n: ROTL(x, n.zext(t)), [own, BYTE])
        syntax = f"{{undef}}, {{0}}, %subreg.sub_{t.bits}bit"
        yield Instruction("INSERT_SUBREG", same, [own], GR32, syntax=syntax)
        for stem, value, flags in (("ADD", ADD, ADD_FLAGS), ("SUB", SUB, SUB_FLAGS)):
            both = partial(lambda value, flags, x, y: (value(x, y), flags(x, y)), value, flags)
            yield Instruction(f"{stem}{t.bits}rr", both, [own, own], [bank, FLAGS])


def _swap_pair(
    p: Term, m: Term, new: Term, low: Term, high: Term, above: Term
) -> tuple[Term, Term]:
    old = ATOMIC_CMP_SWAP(m, p, BUILD_PAIR(low, high), BUILD_PAIR(new, above))
    return old.lo, old.hi


def forms() -> Iterator[Instruction]:
    yield ALREADY_EXTENDED
    yield Instruction("MOV32r0", lambda: const(0, i32), [], GR32, clobbers=[FLAGS])
    yield Instruction("VMOVDQArm", lambda p, m: LOAD(m, p, i128).bitcast(_WORDS), PLACE, XMM)
    store = lambda p, m, a: STORE(m, p, a.bitcast(i128))
    yield Instruction("VMOVDQAmr", store, [*PLACE, reg(_WORDS)], EFFECT)
    insert = lambda a, b: CONCAT_VECTORS(EXTRACT_SUBVECTOR(a, 0, 2), b)
    operands = [reg(vector(i64, 256)), reg(_WORDS)]
    yield Instruction("VINSERTI128rri", insert, operands, YMM, syntax="{0}, {1}, 1")
    yield Instruction("MOV32rr", same, [reg(i32)], GR32)
    yield Instruction("AND8ri", AND, [reg(i8), BYTE], GR8, clobbers=[FLAGS])
    yield Instruction("CRC32r64r64", lambda a, b: CRC32(a.lo, b).zext(i64), [reg(i64)] * 2, GR64)
    yield Instruction(
        "LCMPXCHG16B_NO_RBX", _swap_pair,
        [*PLACE, reg(i64), *(_in(name, i64) for name in ("$rax", "$rdx", "$rcx"))],
        [_fixed("$rax", i64), _fixed("$rdx", i64)], clobbers=[FLAGS],
    )  # fmt: skip
    for t in (i32, i64):
        yield from _wide(t)
    for t in _A:
        yield from _at(t)
