"""The intrinsics with side effects, and strict comparisons."""

from functools import partial

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.llvm.intrinsics import base_name
from egraph_backend.ir import function as ir
from egraph_backend.ir.analysis.uses import based
from egraph_backend.ir.floats import FLOAT_CONDITIONS
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import f32, f64, i1, i32, i64
from egraph_backend.machine import Bank
from egraph_backend.machine.code import Copy, Physical, Register, plain
from egraph_backend.machine.hosted import Builtin, HostedBuilder

from ..features import ZICBOP
from ..instructions.library import call_lines
from ..instructions.operands import BIT, FPR, GPR, register
from .constraints import NAMES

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


def _clear_cache(builder: HostedBuilder, start: Term, end: Term) -> None:
    """Under Linux only the kernel can reach the instruction caches of all harts."""
    arguments = [builder.plan.need(value, GPR) for value in (start, end, const(0, i64))]
    builder.plan.barrier()
    for instr in call_lines("__riscv_flush_icache", arguments, []):
        builder.plan.add(instr)


def _read_register(place: Physical, builder: HostedBuilder) -> Term:
    builder.plan.barrier()
    return builder.plan.given(builder.plan.read(place), i64)


def _write_register(place: Physical, builder: HostedBuilder, value: Term) -> None:
    held = builder.plan.need(value, GPR)
    builder.plan.barrier()
    builder.plan.add(Copy((place,), (held,)))


_ON_REGISTERS: dict[str, Builtin] = {
    "read_register": _read_register,
    "read_volatile_register": _read_register,
    "write_register": _write_register,
}
_NEVER_ALLOCATED = (0, 2, 3, 4)


def register_variable(function: ir.Function, call: ir.Call) -> Builtin | None:
    """An access to a global register variable. Its register must be kept from the allocator."""
    if not (call.is_intrinsic and (access := _ON_REGISTERS.get(base_name(call.name)))):
        return None
    (name,) = call.signature.parameters[0].attributes
    letter, number = NAMES.get(name, ("", 0))
    is_frame = number == 8 and function.attributes.get("frame-pointer") == "all"
    is_reserved = number in _NEVER_ALLOCATED or f"+reserve-x{number}" in function.features
    types = (*call.signature.result.types, *call.signature.parameters[-1].types)
    if letter != "r" or not (is_reserved or is_frame) or types != (i64,):
        raise Unsupported(f"a register variable in `{name}` that is not a reserved 64-bit one")
    return partial(access, register(number))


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
    "clear_cache": _clear_cache,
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
