"""Copying, filling and comparing memory, and the string functions that are one instruction.

LLVM's pseudos for these stand for a run or a loop of the instruction, as the length demands.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis import known
from egraph_backend.ir.core import ADD, SELECT
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import Type, i8, i32, i64, integer
from egraph_backend.machine.code import Apply, Pseudo, Register, Value
from egraph_backend.machine.hosted import HostedBuilder

from ..instructions.conditions import INSERT_CODE
from ..instructions.operands import CC, GR32, GR64
from ..nodes import CC_ORDER, COMPARE_BYTES, COMPARED_LENGTHS
from .steps import Opaque, Storage, String, base_register

_OPCODES = {"copy": "MVC", "and": "NC", "or": "OC", "xor": "XC", "compare": "CLC"}
_LOOPS = {"compare": "CLST", "copy": "MVST", "search": "SRST"}
_LONGEST = 1 << 31


def read_code(builder: HostedBuilder, state: Register) -> Term:
    """The result of IPM, straight after an instruction that sets the condition code."""
    result = Register(GR32)
    builder.plan.add(Apply((result,), (state,), instruction=INSERT_CODE))
    return builder.plan.given(result, i32, known.pack(3 << 30, 0, 0, i32))


def base_and_offset(
    builder: HostedBuilder, address: Term, limit: int = 1 << 12
) -> tuple[Value, int]:
    base, offset = address, 0
    while base.op.operation is ADD and offset + (base.args[1].value or limit) < limit:
        base, offset = base.args[0], offset + base.args[1].data
    return base.data if isinstance(base.data, ir.Slot) else base_register(builder, base), offset


def combine(kind: str, builder: HostedBuilder, first: Term, second: Term, length: int) -> Register:
    """One storage-to-storage operation. It gives the condition code."""
    a, m = base_and_offset(builder, first)
    b, n = (a, m) if second is first else base_and_offset(builder, second)
    state, opcode, detail = Register(CC), f"{_OPCODES[kind]}Imm", Storage(kind, length, (m, n))
    builder.plan.barrier()
    syntax = f"{{0}}, {m}, {{1}}, {n}, {length - 1}"
    builder.plan.add(Pseudo((state,), (a, b), opcode=opcode, syntax=syntax, detail=detail))
    return state


def is_short(length: Term) -> bool:
    """Whether a length is a constant that these instructions can take as an immediate."""
    return length.value is not None and length.value < _LONGEST


def is_inline(name: str, length: Term) -> bool:
    """Whether memcpy, memmove or memset is done here."""
    return length.value in (0, 1, 2, 4, 8, 16) if name == "memmove" else is_short(length)


def update(
    kind: str, builder: HostedBuilder, to: Term, source: Term, length: Term, *_: Term
) -> None:
    if not is_short(length):
        _loop("MVCReg", builder, [to, source], length.zext(i64) - 1)
    elif length.data:
        combine(kind, builder, to, source, length.data)


def _loop(
    opcode: str, builder: HostedBuilder, places: list[Term], rest: Term, *more: Value
) -> Register:
    """LLVM's loop over a block of variable length, 256 bytes at a time.

    `rest` is the length, less the bytes that the opcode implies.
    """
    operands = (*map(partial(base_register, builder), (*places, rest)), *more)
    # LLVM sees that XC clears memory only if both addresses are one register.
    if places[1:] == places[:1]:
        operands = (operands[0], operands[0], operands[2])
    parts = [f"{{{i}}}, 0" if i < len(places) else f"{{{i}}}" for i in range(len(operands))]
    state, what = Register(CC), Opaque("a block of unknown length")
    builder.plan.barrier()
    builder.plan.add(
        Pseudo((state,), operands, opcode=opcode, syntax=", ".join(parts), detail=what)
    )
    return state


def with_copies(builder: HostedBuilder, call: ir.Call) -> ir.Call:
    """The callee gets a pointer for a `byval` argument, so the caller makes the copy."""
    for i, parameter in enumerate(call.signature.parameters):
        if "byval" in parameter.attributes:
            if call.tail == "musttail":
                raise Unsupported("a `musttail` call with a `byval` argument")
            copy, arguments = (
                builder.temporary(parameter.size, parameter.align),
                list(call.arguments),
            )
            update(
                "copy", builder, copy, builder.value(arguments[i][0]), const(parameter.size, i64)
            )
            arguments[i] = (builder.keep(copy),)
            call = replace(call, arguments=arguments, tail=None)
    return call


def move(builder: HostedBuilder, to: Term, source: Term, length: Term, *_: Term) -> None:
    """`memmove` as one load and one store, since the operands may overlap."""
    if length.data:
        builder.store(to, builder.load(source, integer(8 * length.data), 1), 1)


def fill(builder: HostedBuilder, to: Term, byte: Term, length: Term, *_: Term) -> None:
    """`memset`. MVC copies byte by byte, so a copy from `to` to `to + 1` repeats the first byte."""
    size = length.data
    if not is_short(length) and byte.value == 0:
        _loop("XCReg", builder, [to, to], length.zext(i64) - 1)
    elif not is_short(length):
        _loop("MemsetRegReg", builder, [to], length.zext(i64) - 2, builder.plan.need(byte, GR32))
    elif size in (1, 2, 4, 8) and byte.value in (0, 0xFF) or size == 2 and byte.value is not None:
        builder.store(to, const(int.from_bytes([byte.data] * size), 8 * size), 1)
    elif size and byte.value == 0:
        combine("xor", builder, to, to, size)
    elif size:
        builder.store(to, byte)
        update("copy", builder, to + 1, to, const(size - 1, i64))


def _order(builder: HostedBuilder, state: Register) -> Term:
    """The result of a comparison: 0, 1 or -2 for the codes 0, 1 and 2.

    Code 1 means lower, so callers swap the operands.
    """
    return (read_code(builder, state) << 2).ashr(30)


def _compare(
    builder: HostedBuilder, a: Term, b: Term, length: Term, *, is_ordered: bool = True
) -> Term:
    if length.value == 0:
        return const(0, i32)
    if length.value in COMPARED_LENGTHS:
        memory = builder.plan.state(builder.hooks.stack_state(), ir.State(0, align=1))
        return CC_ORDER(COMPARE_BYTES(memory, b, a, length.data))
    if is_short(length):
        state = combine("compare", builder, b, a, length.data)
    else:
        state = _loop("CLCReg", builder, [b, a], length - 1)
    return _order(builder, state) if is_ordered else read_code(builder, state) & 3 << 28


def _string(
    kind: str, builder: HostedBuilder, a: Term, b: Term, byte: Term
) -> tuple[Term, Register]:
    plan, end, state = builder.plan, Register(GR64), Register(CC)
    operands = plan.need(a, GR64), plan.need(b, GR64), plan.need(byte, GR32)
    plan.barrier()
    opcode, syntax = f"{_LOOPS[kind]}Loop", "{0}, {1}, {2}"
    plan.add(Pseudo((end, state), operands, opcode=opcode, syntax=syntax, detail=String(kind)))
    return plan.given(end, i64), state


def _compare_strings(builder: HostedBuilder, a: Term, b: Term) -> Term:
    return _order(builder, _string("compare", builder, b, a, const(0, i32))[1])


def _copy_string(builder: HostedBuilder, to: Term, source: Term, *, gives_end: bool) -> Term:
    end, _ = _string("copy", builder, to, source, const(0, i32))
    return end if gives_end else to


def _length(builder: HostedBuilder, start: Term, most: Term | None = None) -> Term:
    limit = const(0, i64) if most is None else start + most
    return _string("search", builder, limit, start, const(0, i32))[0] - start


def _find(builder: HostedBuilder, start: Term, byte: Term, length: Term) -> Term:
    """`memchr`. SRST gives the limit if it finds nothing."""
    limit = start + length
    end, _ = _string("search", builder, limit, start, byte & 0xFF)
    return SELECT(end.eq(limit), 0, end)


FUNCTIONS: dict[str, tuple[tuple[Type, ...], Callable[..., Term | None]]] = {
    "@memcmp": ((i32, i64, i64, i64), _compare),
    "@bcmp": ((i32, i64, i64, i64), partial(_compare, is_ordered=False)),
    "&memcpy": ((i64, i64, i64), partial(update, "copy")),
    "&memset": ((i64, i8, i64), fill),
    "@memchr": ((i64, i64, i32, i64), _find),
    "@strcmp": ((i32, i64, i64), _compare_strings),
    "@strcpy": ((i64, i64, i64), partial(_copy_string, gives_end=False)),
    "@stpcpy": ((i64, i64, i64), partial(_copy_string, gives_end=True)),
    "@strlen": ((i64, i64), _length),
    "@strnlen": ((i64, i64, i64), _length),
}
"""The C library's functions that need no call, with the types of the result and the arguments."""
