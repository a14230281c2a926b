"""The intrinsics with side effects, and strict comparisons."""

from functools import partial

from egraph_backend.errors import Unsupported
from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis.uses import based
from egraph_backend.ir.floats import FLOAT_CONDITIONS
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import f32, f64, i1, i32, i64
from egraph_backend.machine import Bank
from egraph_backend.machine.code import Register, plain
from egraph_backend.machine.hosted import Builtin, HostedBuilder

from ..features import ZICBOP
from ..instructions.operands import BIT, FPR, GPR

FENCES = {"acquire": "2, 3", "release": "3, 1", "seq_cst": "3, 3"}
"""What must come before what: 2 stands for reads, and 1 for writes."""


def ordered(opcode: str, builder: HostedBuilder, syntax: str = "") -> None:
    builder.plan.barrier()
    builder.plan.add(plain(opcode, None, syntax))


def _result(
    builder: HostedBuilder, bank: Bank, opcode: str, syntax: str, *operands: Register
) -> Term:
    builder.plan.add(plain(opcode, result := Register(bank), syntax, *operands))
    return builder.plan.given(result, bank.type)


def _control(number: int, builder: HostedBuilder) -> Term:
    return _result(builder, GPR, "CSRRS", f"{number}, $x0")


def _rounding(builder: HostedBuilder) -> Term:
    """A table of four bits each gives C's number for that in `frm`."""
    return (const(0x42301, i64) >> (_control(2, builder) << 2) & 7).trunc(i32)


def _frame_address(builder: HostedBuilder, depth: Term) -> Term:
    if depth.value:
        raise Unsupported("the frame address of another function than this one")
    builder.code.frame["isFrameAddressTaken"] = True
    return _result(builder, GPR, "COPY", "$x8")


def _stack_guard(builder: HostedBuilder) -> Term:
    if builder.function.module.flags.get("stack-protector-guard", "global") != "global":
        raise Unsupported("a stack guard that is not the global `__stack_chk_guard`")
    builder.plan.barrier()
    return builder.load(builder.hooks.address(ir.Symbol("&__stack_chk_guard", align=8), i64), i64)


def _prefetch(builder: HostedBuilder, address: Term, writes: Term, _: Term, is_data: Term) -> None:
    """It is only a hint. The offset is a multiple of 32."""
    base, offset = based(address)
    if base is None or offset % 32 or offset >= 1 << 11:
        base, offset = address, 0
    if builder.target.has(ZICBOP) and is_data.value:
        opcode = "PREFETCH_W" if writes.value else "PREFETCH_R"
        builder.plan.add(plain(opcode, None, f"{{0}}, {offset}", builder.plan.need(base, GPR)))


BUILTINS: dict[str, Builtin] = {
    "va_start": lambda builder, at: builder.store(at, builder.value(builder.on_entry["unnamed"])),
    "va_copy": lambda builder, to, source: builder.store(to, builder.load(source, i64)),
    "frameaddress": _frame_address,
    "stackguard": _stack_guard,
    "thread.pointer": lambda builder: _result(builder, GPR, "COPY", "$x4"),
    "readcyclecounter": partial(_control, 0xC00),
    "readsteadycounter": partial(_control, 0xC01),
    "get.rounding": _rounding,
    "prefetch": _prefetch,
    "trap": partial(ordered, "UNIMP"),
    "debugtrap": partial(ordered, "EBREAK"),
    "ubsantrap": lambda builder, kind: ordered("UNIMP", builder),
}


def compare(builder: HostedBuilder, a: Term, b: Term, condition: str, *, signals: bool) -> Term:
    """`feq` is quiet and `flt` signals. LLVM's pseudo restores the flags after the second."""
    if a.type not in (f32, f64):
        raise Unsupported("a strict comparison of `fp128` or `half`")
    x, y = (builder.plan.need(value, FPR[a.type]) for value in (a, b))
    letter, less = "S" if a.type is f32 else "D", "FLT" if signals else "PseudoQuietFLT"
    outcomes = [
        _result(builder, BIT, f"{stem}_{letter}", "{0}, {1}", *operands)
        for stem, operands in (("FEQ", (x, y)), (less, (y, x)), (less, (x, y)))
    ]
    outcomes.append(~(outcomes[0] | outcomes[1] | outcomes[2]))
    result = const(0, i1)
    for i, outcome in enumerate(outcomes):
        result = result | outcome if FLOAT_CONDITIONS[condition] >> i & 1 else result
    return result
