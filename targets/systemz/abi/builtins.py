"""The intrinsics with side effects, and the functions of the C library that need no call."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from egraph_backend.errors import Unsupported
from egraph_backend.frontend.intrinsics import base_name
from egraph_backend.ir import floats
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import f32, f64, i32, i64
from egraph_backend.machine.code import Copy, Physical, Pseudo, Register

from ..instructions.operands import CC, GR32
from . import frames, storage
from .steps import Opaque

if TYPE_CHECKING:
    from .lowering import SystemZLowering


def _prefetch(code: SystemZLowering, address: Term, writes: Term, _: Term, is_data: Term) -> None:
    if is_data.value:
        base, offset = storage.base_and_offset(code, address, 1 << 19)
        syntax = f"{1 + writes.data}, {{0}}, {offset}, $noreg"
        code.plan.line(Pseudo((), (base,), opcode="PFD", syntax=syntax))


def _opaque(opcode: str, code: SystemZLowering) -> None:
    code.plan.barrier()
    code.plan.line(Pseudo(opcode=opcode, detail=Opaque(opcode)))


def _transaction(
    opcode: str, code: SystemZLowering, address: Term | None = None, *control: Term
) -> Term:
    """TBEGIN, TBEGINC, TEND and TABORT. An address of null asks for no diagnostic block."""
    operands, syntax = [], ""
    if address is not None:
        base, offset = (None, 0) if address.value == 0 else storage.base_and_offset(code, address)
        operands = [base] if base else []
        syntax = f"{'{0}' if base else '$noreg'}, {offset}" + "".join(
            f", {c.data}" for c in control
        )
    state, what = Register(CC), Opaque("a transaction")
    code.plan.barrier()
    code.plan.line(Pseudo((state,), tuple(operands), opcode=opcode, syntax=syntax, detail=what))
    return storage.read_code(code, state) >> 28


def _read(opcode: str, syntax: str, code: SystemZLowering) -> Term:
    result = Register(GR32)
    code.plan.line(Pseudo((result,), opcode=opcode, syntax=syntax, detail=Opaque(opcode)))
    return code.plan.given(result, i32)


def _rounding(code: SystemZLowering) -> Term:
    """The hardware numbers nearest and toward zero the other way round from C."""
    mode = _read("EFPC", "implicit $fpc", code) & 3
    return mode ^ mode >> 1 ^ 1


def _thread_pointer(code: SystemZLowering) -> Term:
    high, low = Register(GR32), Register(GR32)
    code.plan.line(Pseudo(opcode="MEMBARRIER", detail=Opaque("the thread pointer")))
    code.plan.line(Copy((high,), (Physical("$a0", GR32),)))
    code.plan.line(Copy((low,), (Physical("$a1", GR32),)))
    return code.plan.given(high, i32).zext(i64) << 32 | code.plan.given(low, i32).zext(i64)


_INLINE: dict[str, Callable[..., Term | None]] = {
    **dict.fromkeys(("memcpy", "memcpy.inline"), partial(storage.update, "copy")),
    **dict.fromkeys(("memset", "memset.inline"), storage.fill),
    "memmove": storage.move,
    **{f"{kind}_block": partial(storage.update, kind) for kind in ("and", "or", "xor")},
    "va_start": frames.start_arguments,
    "va_copy": lambda code, to, source: storage.update("copy", code, to, source, const(32, i64)),
    "va_end": lambda code, cursor: None,
    "stacksave": lambda code: code.stack_pointer(),
    "stackrestore": frames.set_stack_pointer,
    "threadlocal.address": lambda code, address: address,
    "thread.pointer": _thread_pointer,
    "get.rounding": _rounding,
    "prefetch": _prefetch,
    **dict.fromkeys(("trap", "debugtrap"), partial(_opaque, "Trap")),
    "ubsantrap": lambda code, kind: _opaque("Trap", code),
    "s390.tbegin": partial(_transaction, "TBEGIN"),
    "s390.tbegin.nofloat": partial(_transaction, "TBEGIN_nofloat"),
    "s390.tbeginc": partial(_transaction, "TBEGINC"),
    "s390.tend": partial(_transaction, "TEND"),
    "s390.tabort": partial(_transaction, "TABORT"),
    "s390.etnd": partial(_read, "ETND", ""),
    "s390.efpc": partial(_read, "EFPC", "implicit $fpc"),
}
"""By name. Each takes the values of the arguments, and gives that of the result."""


_EXACT = {
    "fabs": floats.FABS,
    "copysign": floats.FCOPYSIGN,
    "round": floats.FROUND,
    "floor": floats.FFLOOR,
    "ceil": floats.FCEIL,
    "trunc": floats.FTRUNC,
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), floats.FROUNDEVEN),
}
"""The C library's functions on floats that never set `errno`."""
_FUNCTIONS = storage.FUNCTIONS | {
    f"@{name}{suffix}": ((t,) * (1 + (op.arity or 0)), partial(lambda op, _, *xs: op(*xs), op))
    for name, op in _EXACT.items()
    for suffix, t in (("f", f32), ("", f64))
}


def _c_function(code: SystemZLowering, call: ir.Call) -> Callable[..., Term] | None:
    if call.name not in _FUNCTIONS or call.callee.data.defined:
        return None
    types, inline = _FUNCTIONS[call.name]
    terms = [*call.results, *(a for argument in call.arguments for a in argument)]
    forbidden = {"no-builtins", f"no-builtin-{call.name[1:]}"} & code.function.attributes.keys()
    if forbidden or "nobuiltin" in call.attributes or tuple(term.type for term in terms) != types:
        return None
    return (
        inline if "cmp" not in call.name or len(terms) < 4 or storage.is_short(terms[3]) else None
    )


def fence(code: SystemZLowering, manner: ir.State) -> None:
    """The hardware reorders only a store with a later load, which only `seq_cst` forbids."""
    serializes = manner.ordering == "seq_cst" and not manner.scope
    code.plan.barrier()
    code.plan.line(Pseudo(opcode="Serialize" if serializes else "MEMBARRIER"))


def lower_builtin(code: SystemZLowering, call: ir.Call) -> bool:
    """Whether the call is one that needs no callee, and has been lowered."""
    name = base_name(call.name)
    inline = _INLINE.get(name) or _c_function(code, call)
    if name == "fence" and call.state:
        inline = partial(fence, manner=call.state)
    elif name == "alloca" and call.state:
        inline = partial(frames.allocate, align=call.state.align or 1)
    elif name == "va_arg":
        inline = partial(frames.next_argument, t=call.results[0].type)
    if not inline:
        if call.name.startswith(("@llvm.", "frem")):
            raise Unsupported(f"the intrinsic {call.name}")
        return False
    result = inline(code, *(code.value(a) for argument in call.arguments for a in argument))
    if call.results and result is not None:
        code.bind(call.results[0], result)
    return True
