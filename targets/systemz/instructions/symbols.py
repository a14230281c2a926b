"""Addresses that come from the global offset table or from thread-local storage.

MIR cannot name their relocations. So each is written as the symbol plus a marker, an offset that no
real address has. `with_relocations` replaces the markers in the assembly.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

from egraph_backend.ir.types import i64
from egraph_backend.machine import Instruction, Operand
from egraph_backend.machine.code import (
    Apply,
    Copy,
    MachineInstr,
    Physical,
    Pseudo,
    Register,
    Value,
    plain,
)
from egraph_backend.machine.hosted import THREAD_MODELS
from egraph_backend.machine.tables import same, symbols

from ..abi.steps import CLOBBERS, call_sequence
from .operands import CC, GR32, GR64, is_near

_RELOCATIONS = ("GOT", "INDNTPOFF", "NTPOFF", "TLSGD", "TLSLDM", "DTPOFF")
_MARKS = {name: 0x7FFF_FF01 + 2 * i for i, name in enumerate(_RELOCATIONS)}
_MARKED = re.compile(rf"^\tlgrl\t(%r\d+), (.*)\+({'|'.join(map(str, _MARKS.values()))})$", re.M)


def with_relocations(assembly: str) -> str:
    def mended(found: re.Match[str]) -> str:
        register, symbol, mark = found.groups()
        name = next(name for name in _MARKS if _MARKS[name] == int(mark))
        if name in ("GOT", "INDNTPOFF"):
            return f"\tlgrl\t{register}, {symbol}@{name}"
        return (
            f'\t.pushsection .data.rel.ro,"aw",@progbits\n\t.p2align 3\n0:\t.quad {symbol}@{name}\n'
            f"\t.popsection\n\tlgrl\t{register}, 0b"
        )

    return _MARKED.sub(mended, assembly)


def _load(result: Value, symbol: Value, relocation: str) -> MachineInstr:
    syntax = f"{{0}} + {_MARKS[relocation]} :: (dereferenceable invariant load (s64) from got)"
    return plain("LGRL", result, syntax, symbol)


def _sum(result: Value, a: Value, b: Value) -> MachineInstr:
    return plain("AGRK", result, "{0}, {1}, implicit-def dead $cc", a, b)


def _thread_pointer(result: Register) -> Iterator[MachineInstr]:
    """The thread pointer, whose halves are in the first two access registers."""
    high, low = Register(GR32), Register(GR32)
    empty, unshifted, shifted = Register(GR64), Register(GR64), Register(GR64)
    insert = "{0}, {1}, %subreg.subreg_l32"
    yield plain("COPY", high, "$a0")
    yield plain("IMPLICIT_DEF", empty)
    yield plain("INSERT_SUBREG", unshifted, insert, empty, high)
    yield plain("SLLG", shifted, "{0}, $noreg, 32", unshifted)
    yield plain("COPY", low, "$a1")
    yield plain("INSERT_SUBREG", result, insert, shifted, low)


def _ask_for_offset(
    result: Register, symbol: Value, opcode: str, relocation: str
) -> Iterator[MachineInstr]:
    """A call of `__tls_get_offset`, which expects the table's address in r12."""
    entry, table = Register(GR64), Register(GR64)
    r2, r12 = Physical("$r2d", GR64), Physical("$r12d", GR64)
    yield _load(entry, symbol, relocation)
    yield plain("GOT", table)
    call = Pseudo((r2,), (symbol, r2, r12), opcode=opcode, syntax=f"{{0}}, {CLOBBERS}")
    yield from call_sequence(call, [Copy((r12,), (table,)), Copy((r2,), (entry,))])
    yield Copy((result,), (r2,))


def _thread_local(model: str, instr: Apply) -> Iterator[MachineInstr]:
    (symbol,), offset, pointer = instr.operands, Register(GR64), Register(GR64)
    if model == "generaldynamic":
        yield from _ask_for_offset(offset, symbol, "TLS_GDCALL", "TLSGD")
    elif model == "localdynamic":
        module, within = Register(GR64), Register(GR64)
        yield from _ask_for_offset(module, symbol, "TLS_LDCALL", "TLSLDM")
        yield _load(within, symbol, "DTPOFF")
        yield _sum(offset, module, within)
    else:
        yield _load(offset, symbol, "INDNTPOFF" if model == "initialexec" else "NTPOFF")
    yield from _thread_pointer(pointer)
    yield _sum(instr.results[0], pointer, offset)


def _symbols(name: str, model: str | None) -> list[Operand]:
    return [Operand(i64, symbols(name, model, is_near))]


def instructions() -> Iterator[Instruction]:
    from_table: Callable[[Apply], list[MachineInstr]]
    from_table = lambda instr: [_load(instr.results[0], instr.operands[0], "GOT")]
    yield Instruction("GOT_ENTRY", same, _symbols("far", None), GR64, expand=from_table, size=6)
    for model, count in zip(THREAD_MODELS, (7, 9, 5, 5), strict=True):
        yield Instruction(
            f"TLS_{model.upper()}", same, _symbols(model, model), GR64, clobbers=[CC],
            expand=partial(_thread_local, model), count=count, size=5 * count,
            calls=model in ("generaldynamic", "localdynamic"),
        )  # fmt: skip
