"""Intrinsics that no term can stand for, since they work across lanes or on the wave's state."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.core import SELECT
from egraph_backend.ir.term import const
from egraph_backend.ir.types import i32
from egraph_backend.machine import Bank
from egraph_backend.machine.code import Pseudo, Register
from egraph_backend.machine.convention import join, split

from ..instructions.encodings import EXEC, MODE
from ..instructions.operands import S32, scalar_bank, vector_bank

if TYPE_CHECKING:
    from .lowering import GcnLowering

SCOPES = (
    *("singlethread", "", "agent", "workgroup", "wavefront", "one-as"),
    *("agent-one-as", "workgroup-one-as", "wavefront-one-as", "singlethread-one-as"),
)
"""MIR names a fence's scope by a number, which counts the scopes as the IR first mentions them."""
_ROUNDING_FIELD = 1 | 3 << 11
"""The low four bits of the mode register."""
_ROUNDING_CODES = 0x0C96_F385_EB24_DA71
"""A digit for each value of that field."""
_ORDERINGS = {"acquire": 4, "release": 5, "acq_rel": 6, "seq_cst": 7}
_NUMBERED_SCOPES = " ".join(
    [
        "define available_externally void @egsel.scopes() {",
        *(f'fence syncscope("{scope}") acquire' for scope in SCOPES),
        "ret void }",
    ]
)


class Row(NamedTuple):
    """An intrinsic that is one instruction."""

    opcode: str
    arguments: str = ""
    """A letter for each: in a `v`ector or `s`calar register, a `c`ondition, an `i`mmediate, put in
    `m`0, put in its high half as a `r`esource, or `-` for none of these."""
    syntax: str = ""
    """With the number of each argument in braces."""
    result: str = "v"
    is_ordered: bool = False
    """Whether accesses to memory must stay on their side of it."""


def _float(name: str) -> Row:
    return Row(f"V_{name}_F32_e64", "v", f"0, {{0}}, 0, 0, {MODE}")


def _wave_sync(name: str, arguments: str, verb: str = "store") -> Row:
    access = f'({verb} (s32) {"into" if verb == "store" else "from"} custom "GWSResource")'
    syntax = f"{'{0}, ' if 'v' in arguments else ''}0, implicit $m0, {EXEC} :: {access}"
    return Row(f"DS_GWS_{name}", arguments, syntax, is_ordered=True)


_COUNTER = f"0, 0, implicit $m0, {EXEC} :: (volatile load store (s32), addrspace 3)"
ROWS = {
    "mbcnt.lo": Row("V_MBCNT_LO_U32_B32_e64", "vv", f"{{0}}, {{1}}, {EXEC}"),
    "mbcnt.hi": Row("V_MBCNT_HI_U32_B32_e64", "vv", f"{{0}}, {{1}}, {EXEC}"),
    "readlane": Row("V_READLANE_B32", "vs", "{0}, {1}", "s"),
    "ballot": Row("S_AND_B{wave}", "c", "{0}, {exec}, implicit-def dead $scc", "s"),
    "ds.permute": Row("DS_PERMUTE_B32", "vv", f"{{0}}, {{1}}, 0, {EXEC}"),
    "ds.bpermute": Row("DS_BPERMUTE_B32", "vv", f"{{0}}, {{1}}, 0, {EXEC}"),
    "ds.swizzle": Row("DS_SWIZZLE_B32", "vi", f"{{0}}, {{1}}, 0, {EXEC}"),
    **{name: _float(name.upper()[:3]) for name in ("sin", "cos", "exp2", "log")},
    "wqm": Row("WQM", "v", f"{{0}}, {EXEC}"),
    "softwqm": Row("SOFT_WQM", "v", f"{{0}}, {EXEC}"),
    "strict.wwm": Row("STRICT_WWM", "v", f"{{0}}, {EXEC}"),
    "ds.append": Row("DS_APPEND", "m-", _COUNTER, is_ordered=True),
    "ds.consume": Row("DS_CONSUME", "m-", _COUNTER, is_ordered=True),
    "ds.gws.init": _wave_sync("INIT", "vr"),
    "ds.gws.barrier": _wave_sync("BARRIER", "vr", "load"),
    "ds.gws.sema.br": _wave_sync("SEMA_BR", "vr"),
    "ds.gws.sema.v": _wave_sync("SEMA_V", "r"),
    "ds.gws.sema.p": _wave_sync("SEMA_P", "r"),
    "ds.gws.sema.release.all": _wave_sync("SEMA_RELEASE_ALL", "r"),
    "s.barrier": Row("S_BARRIER", is_ordered=True),
    "wave.barrier": Row("WAVE_BARRIER", is_ordered=True),
    "s.sleep": Row("S_SLEEP", "i", "{0}", is_ordered=True),
    "s.waitcnt": Row("S_WAITCNT", "i", "{0}", is_ordered=True),
    "debugtrap": Row("S_TRAP", syntax="3", is_ordered=True),
    "trap": Row("S_TRAP", syntax="2", is_ordered=True),
}
"""By name less `llvm.`, `amdgcn.` and type suffixes."""
_INVISIBLE = ("S_BARRIER", "WAVE_BARRIER", "S_SLEEP", "S_WAITCNT")
"""These change no value."""
_SIMULATED_TRAP = Row("SIMULATED_TRAP", is_ordered=True)
"""gfx1100 ignores S_TRAP in a privileged wave, so it also signals the queue and halts."""


def read_first_lane(code: GcnLowering, call: ir.Call) -> None:
    ((source,),), (result,) = call.arguments, call.results
    value = code.value(source)
    if not code.is_uniform(source):
        words = split(
            value.bitcast(i32.with_width(value.type.bits)), [i32] * -(-value.type.bits // 32)
        )
        value = join([code.first_lane(word) for word in words], i32.with_width(value.type.bits))
    code.bind(result, value.bitcast(result.type))


def rounding_mode(code: GcnLowering, call: ir.Call) -> None:
    """Floats and doubles each have a mode. C numbers them where they agree, LLVM elsewhere."""
    modes = code.emit(S32, "S_GETREG_B32", f"{_ROUNDING_FIELD}, implicit $mode")
    index = code.plan.given(modes, i32).low(4).zext(64)
    number = (const(_ROUNDING_CODES, 64) >> (index << 2)).lo.low(4)
    code.bind(call.results[0], SELECT(number.ult(4), number, number + 4))


def fence(code: GcnLowering, call: ir.Call) -> None:
    assert call.state and call.state.ordering
    scope = (call.state.scope or "").strip('"')
    if scope not in SCOPES:
        raise Unsupported(f"the scope {scope}")
    code.code.data.append(_NUMBERED_SCOPES)
    code.plan.barrier()
    syntax = f"{_ORDERINGS[call.state.ordering]}, {SCOPES.index(scope)}"
    code.plan.line(Pseudo(opcode="ATOMIC_FENCE", syntax=syntax))


def one_instruction(code: GcnLowering, name: str, call: ir.Call) -> None:
    row = _SIMULATED_TRAP if name == "trap" and code.chip.generation == 11 else ROWS[name]
    values = [*(term for (term,) in call.arguments), *call.results]
    bits = code.chip.wave if name == "ballot" else 32
    if odd := [term.type for term in values if term.type.bits not in (1, bits)]:
        raise Unsupported(f"{call.name[1:]} at type {odd[0]}")
    operands: list[Register] = []
    texts = []
    for letter, (term,) in zip(row.arguments, call.arguments, strict=True):
        texts.append(str(term.value) if letter == "i" else f"{{{len(operands)}}}")
        if letter in "vc":
            bank = code.mask if letter == "c" else vector_bank(term.type)
            operands.append(code.plan.need(code.value(term), bank))
        elif letter == "s":
            operands.append(code.plan.need(code.uniform_word(term), scalar_bank(term.type)))
        elif letter in "mr":
            code.set_m0(code.uniform_word(term) << (16 if letter == "r" else 0))
    opcode = row.opcode.format(wave=code.chip.wave)
    syntax = row.syntax.format(*texts, exec=code.chip.exec)
    bank_of = scalar_bank if row.result == "s" else vector_bank
    opaque(
        code,
        call,
        opcode,
        syntax,
        operands,
        [bank_of(t.type) for t in call.results],
        is_ordered=row.is_ordered,
    )


def opaque(
    code: GcnLowering,
    call: ir.Call,
    opcode: str,
    syntax: str,
    operands: list[Register],
    banks: list[Bank],
    *,
    is_ordered: bool = True,
) -> None:
    """The one line for a call, whose results come in these banks."""
    if is_ordered:
        code.plan.barrier()
    results, detail = tuple(map(Register, banks)), None if opcode in _INVISIBLE else opcode
    code.plan.line(Pseudo(results, tuple(operands), opcode=opcode, syntax=syntax, detail=detail))
    for term, register in zip(call.results, results, strict=True):
        t = term.type if term.type.bits <= 32 or not term.type.lanes else register.bank.type
        code.bind(term, code.plan.given(register, t).bitcast(term.type))
