"""The intrinsics with side effects, variable arguments, and strict comparisons."""

from functools import partial

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis.uses import based
from egraph_backend.ir.core import ADD
from egraph_backend.ir.floats import FLOAT_CONDITIONS
from egraph_backend.ir.integers import SHL
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import f32, f64, i1, i32, i64
from egraph_backend.machine.code import Copy, Physical, Pseudo, plain
from egraph_backend.machine.hosted import Builtin, HostedBuilder, require_own_frame

from ..instructions.operands import BIT, DEAD_FLAGS, GR8, GR32, GR64, INDEX, XMM, bank_of
from ..nodes import Code
from .convention import ARGUMENTS, VECTOR_ARGUMENTS, Layout

_WORDS_BYTES = 8 * len(ARGUMENTS)


def read_flag(code: int, builder: HostedBuilder) -> Term:
    """Read a condition. It must directly follow the instruction that sets the flags."""
    return builder.result_of(BIT, "SETCCr", f"{code:d}, implicit $eflags")


def compared(builder: HostedBuilder, condition: str) -> Term:
    """A float condition, from the flags that the preceding comparison has set."""
    is_below, is_equal, is_nan = (read_flag(code, builder) for code in (Code.B, Code.E, Code.P))
    outcomes = is_equal & ~is_nan, ~(is_below | is_equal), is_below & ~is_nan, is_nan
    result = const(0, i1)
    for i, outcome in enumerate(outcomes):
        result = result | outcome if FLOAT_CONDITIONS[condition] >> i & 1 else result
    return result


def compare(builder: HostedBuilder, a: Term, b: Term, condition: str, *, signals: bool) -> Term:
    if a.type not in (f32, f64):
        raise Unsupported(f"a strict comparison of {a.type}")
    operands = [builder.plan.need(value, bank_of(a.type)) for value in (a, b)]
    opcode = f"V{'' if signals else 'U'}COMIS{'S' if a.type is f32 else 'D'}rr"
    builder.plan.add(
        plain(opcode, None, "{0}, {1}, implicit-def $eflags, implicit $mxcsr", *operands)
    )
    return compared(builder, condition)


def save_arguments(builder: HostedBuilder) -> None:
    """The registers that may hold unnamed arguments go to an area of the frame."""
    where, plan = builder.code.placement, builder.plan
    assert isinstance(where, Layout)
    area = ir.Slot(_WORDS_BYTES + 16 * VECTOR_ARGUMENTS, 16, name="saved")
    words = [plan.read(Physical(f"${name}", GR64)) for name in ARGUMENTS[where.integers :]]
    vectors = [Physical(f"$xmm{i}", XMM) for i in range(where.vectors, VECTOR_ARGUMENTS)]
    held = [plan.read(register) for register in vectors]
    count = plan.read(Physical("$al", GR8))
    if vectors:  # LLVM's pseudo skips these stores where the caller has put 0 in `al`.
        for register, value in zip(vectors, held, strict=True):
            plan.add(Copy((register,), (value,)))
        names = ", ".join(register.name for register in vectors)
        start = _WORDS_BYTES + 16 * where.vectors
        syntax = f"{{0}}, {{1}}, 1, $noreg, 0, $noreg, {start}, {names}, {DEAD_FLAGS}"
        access = f"(store (s{128 * len(vectors)}), align 16)"
        plan.add(plain("VASTART_SAVE_XMM_REGS", None, f"{syntax} :: {access}", count, area))
    for i, unnamed in enumerate([plan.given(word, i64) for word in words], where.integers):
        builder.store(builder.slot(area) + 8 * i, unnamed)
    builder.on_entry["saved"] = builder.keep(builder.slot(area))


def _start_arguments(builder: HostedBuilder, cursor: Term) -> None:
    where = builder.code.placement
    assert isinstance(where, Layout)
    builder.store(cursor, const(8 * where.integers | _WORDS_BYTES + 16 * where.vectors << 32, i64))
    builder.store(cursor + 8, builder.incoming(where.named_bytes))
    builder.store(cursor + 16, builder.value(builder.on_entry["saved"]))


def _copy_arguments(builder: HostedBuilder, to: Term, source: Term) -> None:
    for offset in (0, 8, 16):
        builder.store(to + offset, builder.load(source + offset, i64))


def _frame_address(builder: HostedBuilder, depth: Term) -> Term:
    require_own_frame(depth, "frame address")
    builder.code.frame["isFrameAddressTaken"] = True
    return builder.result_of(GR64, "COPY", "$rbp")


def _return_address(builder: HostedBuilder, depth: Term) -> Term:
    require_own_frame(depth, "return address")
    builder.code.frame["isReturnAddressTaken"] = True
    return builder.load(builder.incoming(-8), i64)


def _of_thread(offset: int, builder: HostedBuilder) -> Term:
    builder.plan.barrier()
    syntax = f"$noreg, 1, $noreg, {offset}, $fs :: (volatile load (s64))"
    return builder.result_of(GR64, "MOV64rm", syntax)


def _time_stamp(builder: HostedBuilder) -> Term:
    halves = Physical("$eax", GR32), Physical("$edx", GR32)
    builder.plan.barrier()
    builder.plan.add(Pseudo(halves, opcode="RDTSC", syntax="implicit-def $rax, implicit-def $rdx"))
    registers = [builder.plan.read(half) for half in halves]
    low, high = (builder.plan.given(register, i32).zext(i64) for register in registers)
    return high << 32 | low


def _prefetch(
    builder: HostedBuilder, address: Term, _: Term, locality: Term, is_data: Term
) -> None:
    """A prefetch has no meaning as a term, so its address mode is matched here."""
    base, offset = based(address)
    if base is None or not 0 <= offset < 1 << 31:
        base, offset = address, 0
    parts, index = [base], "1, $noreg"
    if base.op.operation is ADD:
        parts, index = list(base.args), "1, {1}"
        if parts[1].op.operation is SHL and parts[1].args[1].value in (1, 2, 3):
            parts[1], index = parts[1].args[0], f"{1 << parts[1].args[1].data}, {{1}}"
    if is_data.value:
        first = builder.plan.need(parts[0], GR64)
        held = [builder.in_class(part, GR64, INDEX) for part in parts[1:]]
        opcode = "PREFETCH" + ("NTA", "T2", "T1", "T0")[locality.data]
        syntax = f"{{0}}, {index}, {offset}, $noreg :: (load (s8))"
        builder.plan.add(plain(opcode, None, syntax, first, *held))


def _ordered(opcode: str, builder: HostedBuilder, *_: Term) -> None:
    builder.ordered(opcode)


_ORDERED = {"trap": "TRAP", "ubsantrap": "TRAP", "debugtrap": "INT3", "x86.sse.sfence": "SFENCE"}
_ORDERED |= {f"x86.sse2.{name}": name.upper() for name in ("pause", "lfence", "mfence")}
BUILTINS: dict[str, Builtin] = {
    "va_start": _start_arguments,
    "va_copy": _copy_arguments,
    "frameaddress": _frame_address,
    "returnaddress": _return_address,
    "addressofreturnaddress": lambda builder: builder.incoming(-8),
    "stackguard": partial(_of_thread, 40),
    "thread.pointer": partial(_of_thread, 0),
    "readcyclecounter": _time_stamp,
    "x86.rdtsc": _time_stamp,
    "prefetch": _prefetch,
    "clear_cache": lambda builder, start, end: None,  # The hardware keeps its caches coherent.
    "x86.avx.vzeroupper": lambda builder: None,  # llc puts one wherever it is needed.
    **{name: partial(_ordered, opcode) for name, opcode in _ORDERED.items()},
}
