"""The table of intrinsics that are one instruction, and have no meaning as a term."""

from functools import cache
from typing import NamedTuple

from ..features import Chip
from ..instructions.encodings import EXEC, MODE


class Row(NamedTuple):
    opcode: str
    arguments: str = ""
    """A letter for each argument.

    `v`: a vector register. `s`: a scalar register. `i`: an immediate. `o`: a bit of the operand
    selector. `m`: put in M0. `r`: put in the high half of M0. `-`: unused.
    """
    syntax: str = ""
    """With the number of each argument in braces."""
    result: str = "v"
    is_ordered: bool = False
    """Whether no access to memory may move across it."""
    by_words: bool = False
    """Whether it moves a value of any type, with one instruction for each word."""
    bits: tuple[int, ...] = (32,)
    """The sizes that its registers may have."""


def _wave_sync(name: str, arguments: str, verb: str = "store") -> Row:
    access = f'({verb} (s32) {"into" if verb == "store" else "from"} custom "GWSResource")'
    syntax = f"{'{0}, ' if 'v' in arguments else ''}0, implicit $m0, {EXEC} :: {access}"
    return Row(f"DS_GWS_{name}", arguments, syntax, is_ordered=True)


def _counter(name: str, *, is_global: bool) -> Row:
    access = f"(volatile load store (s32), addrspace {2 if is_global else 3})"
    syntax = f"0, {int(is_global)}, implicit $m0, {EXEC} :: {access}"
    return Row(f"DS_{name}", "m-", syntax, is_ordered=True)


def _hint(opcode: str, count: int = 0) -> Row:
    return Row(opcode, "i" * count, ", ".join(f"{{{i}}}" for i in range(count)), is_ordered=True)


def _clock(opcode: str, syntax: str = "") -> Row:
    return Row(opcode, "", syntax, "s", is_ordered=True, bits=(64,))


HINTS = {
    "s.barrier": _hint("S_BARRIER"),
    "wave.barrier": _hint("WAVE_BARRIER"),
    "s.sleep": _hint("S_SLEEP", 1),
    "s.waitcnt": _hint("S_WAITCNT", 1),
    "s.setprio": _hint("S_SETPRIO", 1),
    "sched.barrier": _hint("SCHED_BARRIER", 1),
    "sched.group.barrier": _hint("SCHED_GROUP_BARRIER", 3),
    "iglp.opt": _hint("IGLP_OPT", 1),
}
"""These change no value."""
_ACROSS_LANES = {
    "mbcnt.lo": Row("V_MBCNT_LO_U32_B32_e64", "vv", f"{{0}}, {{1}}, {EXEC}"),
    "mbcnt.hi": Row("V_MBCNT_HI_U32_B32_e64", "vv", f"{{0}}, {{1}}, {EXEC}"),
    "readlane": Row("V_READLANE_B32", "vs", "{0}, {1}", "s", by_words=True),
    "ds.permute": Row("DS_PERMUTE_B32", "vv", f"{{0}}, {{1}}, 0, {EXEC}"),
    "ds.bpermute": Row("DS_BPERMUTE_B32", "vv", f"{{0}}, {{1}}, 0, {EXEC}"),
    "ds.swizzle": Row("DS_SWIZZLE_B32", "vi", f"{{0}}, {{1}}, 0, {EXEC}"),
    "update.dpp": Row(
        "V_MOV_B32_dpp",
        "vviiii",
        f"{{0}}, {{1}}, {{2}}, {{3}}, {{4}}, {{5}}, {EXEC}",
        by_words=True,
    ),
    "mov.dpp": Row(
        "V_MOV_B32_dpp", "viiii", f"{{0}}, {{0}}, {{1}}, {{2}}, {{3}}, {{4}}, {EXEC}", by_words=True
    ),
    "wqm": Row("WQM", "v", f"{{0}}, {EXEC}", by_words=True),
    "softwqm": Row("SOFT_WQM", "v", f"{{0}}, {EXEC}", by_words=True),
    "strict.wwm": Row("STRICT_WWM", "v", f"{{0}}, {EXEC}", by_words=True),
    **{
        f"wave.reduce.{name}": Row(
            f"WAVE_REDUCE_{name.upper()}_PSEUDO_U32", "vi", f"{{0}}, {{1}}, {EXEC}", "s"
        )
        for name in ("umin", "umax")
    },
}
_ON_THE_WAVE = {
    "ds.append": _counter("APPEND", is_global=False),
    "ds.consume": _counter("CONSUME", is_global=False),
    "gds.append": _counter("APPEND", is_global=True),
    "gds.consume": _counter("CONSUME", is_global=True),
    "ds.gws.init": _wave_sync("INIT", "vr"),
    "ds.gws.barrier": _wave_sync("BARRIER", "vr", "load"),
    "ds.gws.sema.br": _wave_sync("SEMA_BR", "vr"),
    "ds.gws.sema.v": _wave_sync("SEMA_V", "r"),
    "ds.gws.sema.p": _wave_sync("SEMA_P", "r"),
    "ds.gws.sema.release.all": _wave_sync("SEMA_RELEASE_ALL", "r"),
    "s.sendmsg": Row("S_SENDMSG", "im", f"{{0}}, {EXEC}, implicit $m0", is_ordered=True),
    "s.getreg": Row("S_GETREG_B32", "i", "{0}, implicit $mode", "s", is_ordered=True),
    "s.getpc": Row("S_GETPC_B64_pseudo", result="s", bits=(64,)),
}
_IN_PROSE = {
    **{
        f"cube{part}": Row(
            f"V_CUBE{part.upper()}_F32_e64", "vvv", f"0, {{0}}, 0, {{1}}, 0, {{2}}, 0, 0, {MODE}"
        )
        for part in ("id", "ma", "sc", "tc")
    },
    **{
        f"{name}.pk.u16.u8": Row(
            f"V_{name.upper()}_PK_U16_U8_e64",
            "vvv",
            f"{{0}}, {{1}}, {{2}}, 0, {EXEC}",
            bits=(32, 64),
        )
        for name in ("qsad", "mqsad")
    },
}
"""Arithmetic that has no meaning here, and that no rule forms. It is passed on as it is."""
_BEFORE_RDNA = {
    **dict.fromkeys(("s.memtime", "readcyclecounter"), _clock("S_MEMTIME")),
    **dict.fromkeys(("s.memrealtime", "readsteadycounter"), _clock("S_MEMREALTIME")),
    # The lane number must be in M0, since the value uses up the constant bus.
    "writelane": Row("V_WRITELANE_B32", "smv", "{0}, $m0, {2}", by_words=True),
}
_PERMUTED = f"{{4}}, {{1}}, {{5}}, {{2}}, 0, {{3}}, {{0}}, 0, {EXEC}"
_ON_RDNA = {
    "readsteadycounter": _clock("S_SENDMSG_RTN_B64", "131"),
    "writelane": Row("V_WRITELANE_B32", "ssv", "{0}, {1}, {2}", by_words=True),
    "permlane16": Row("V_PERMLANE16_B32_e64", "vvssoo", _PERMUTED, by_words=True),
    "permlanex16": Row("V_PERMLANEX16_B32_e64", "vvssoo", _PERMUTED, by_words=True),
    "fdot2": Row(
        "V_DOT2_F32_F16", "vvvi", f"8, {{0}}, 8, {{1}}, 8, {{2}}, {{3}}, 0, 0, 0, 0, {MODE}"
    ),
    **{
        f"wmma.f32.16x16x16{ending}": Row(
            f"V_WMMA_F32_16X16X16_{t.upper()}_twoaddr_w32",
            "vvv",
            f"8, {{0}}, 8, {{1}}, 8, {{2}}, 0, 0, {EXEC}",
            bits=(256,),
        )
        for t, ending in (("f16", ""), ("bf16", ".bf16"))
    },
}


@cache
def rows(chip: Chip) -> dict[str, Row]:
    """The rows for a CPU. A key lacks `llvm.`, `amdgcn.` and the type suffixes."""
    own = _ON_RDNA if chip.is_rdna else _BEFORE_RDNA
    return HINTS | _ACROSS_LANES | _ON_THE_WAVE | _IN_PROSE | own


SCALAR_RESULTS = frozenset(
    name
    for table in (_ACROSS_LANES, _ON_THE_WAVE, _BEFORE_RDNA, _ON_RDNA)
    for name, row in table.items()
    if row.result == "s"
)
