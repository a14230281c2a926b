"""The intrinsics with side effects, and the functions of the C library that need no call."""

from functools import partial

from egraph_backend.ir import floats
from egraph_backend.ir import function as ir
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import f32, f64, i32, i64
from egraph_backend.machine.code import Copy, Physical, Pseudo, Register
from egraph_backend.machine.hosted import Builtin, HostedBuilder
from egraph_backend.passes.library import is_builtin

from ..instructions.operands import ADDRESS, CC, GR32, GR64
from . import frames, storage
from .steps import Opaque


def _prefetch(builder: HostedBuilder, address: Term, writes: Term, _: Term, is_data: Term) -> None:
    if is_data.value:
        base, offset = storage.base_and_offset(builder, address, 1 << 19)
        syntax = f"{1 + writes.data}, {{0}}, {offset}, $noreg"
        builder.plan.add(Pseudo((), (base,), opcode="PFD", syntax=syntax))


def _opaque(opcode: str, builder: HostedBuilder) -> None:
    builder.ordered(opcode, detail=Opaque(opcode))


def _transaction(
    opcode: str, builder: HostedBuilder, address: Term | None = None, *control: Term
) -> Term:
    """TBEGIN, TBEGINC, TEND and TABORT. An address of null asks for no diagnostic block."""
    operands, syntax = [], ""
    if address is not None:
        base, offset = (
            (None, 0) if address.value == 0 else storage.base_and_offset(builder, address)
        )
        operands = [base] if base else []
        syntax = f"{'{0}' if base else '$noreg'}, {offset}" + "".join(
            f", {c.data}" for c in control
        )
    state, what = Register(CC), Opaque("a transaction")
    builder.plan.barrier()
    builder.plan.add(Pseudo((state,), tuple(operands), opcode=opcode, syntax=syntax, detail=what))
    return storage.read_code(builder, state) >> 28


def _read(opcode: str, syntax: str, builder: HostedBuilder) -> Term:
    result = Register(GR32)
    builder.plan.add(Pseudo((result,), opcode=opcode, syntax=syntax, detail=Opaque(opcode)))
    return builder.plan.given(result, i32)


def _rounding(builder: HostedBuilder) -> Term:
    """`llvm.get.rounding`.

    The hardware's numbers for nearest and toward zero are swapped from C's.
    """
    mode = _read("EFPC", "implicit $fpc", builder) & 3
    return mode ^ mode >> 1 ^ 1


def _thread_pointer(builder: HostedBuilder) -> Term:
    high, low = Register(GR32), Register(GR32)
    builder.plan.add(Pseudo(opcode="MEMBARRIER", detail=Opaque("the thread pointer")))
    builder.plan.add(Copy((high,), (Physical("$a0", GR32),)))
    builder.plan.add(Copy((low,), (Physical("$a1", GR32),)))
    return builder.plan.given(high, i32).zext(i64) << 32 | builder.plan.given(low, i32).zext(i64)


def _set_control(builder: HostedBuilder, word: Term) -> None:
    operands, syntax = (builder.plan.need(word, GR32),), "{0}, implicit-def $fpc"
    builder.plan.add(Pseudo((), operands, opcode="SFPC", syntax=syntax, detail=Opaque("SFPC")))


def _stack_guard(builder: HostedBuilder) -> Term:
    """LLVM's pseudo reads the guard from the thread's control block, and is never spilled."""
    guard, result = Register(ADDRESS), Register(GR64)
    builder.plan.add(Pseudo((guard,), opcode="LOAD_STACK_GUARD", detail=Opaque("the stack guard")))
    builder.plan.add(Copy((result,), (guard,)))
    return builder.plan.given(result, i64)


def _clock(builder: HostedBuilder) -> Term:
    place, what = builder.temporary(8, 8), Opaque("the clock")
    builder.plan.barrier()
    builder.plan.add(
        Pseudo((Register(CC),), (place.data,), opcode="STCKF", syntax="{0}, 0", detail=what)
    )
    return builder.load(place, i64)


BUILTINS: dict[str, Builtin] = {
    **dict.fromkeys(("memcpy", "memcpy.inline"), partial(storage.update, "copy")),
    **dict.fromkeys(("memset", "memset.inline"), storage.fill),
    "memmove": storage.move,
    **{f"{kind}_block": partial(storage.update, kind) for kind in ("and", "or", "xor")},
    "va_start": frames.start_arguments,
    "va_copy": lambda builder, to, source: storage.update(
        "copy", builder, to, source, const(32, i64)
    ),
    "stackrestore": frames.set_stack_pointer,
    "frameaddress": frames.frame_address,
    "stackguard": _stack_guard,
    "readcyclecounter": _clock,
    "clear_cache": lambda builder, start, end: None,  # The hardware keeps its caches coherent.
    "s390.sfpc": _set_control,
    "thread.pointer": _thread_pointer,
    "get.rounding": _rounding,
    "prefetch": _prefetch,
    **dict.fromkeys(("trap", "debugtrap"), partial(_opaque, "Trap")),
    "ubsantrap": lambda builder, kind: _opaque("Trap", builder),
    "s390.tbegin": partial(_transaction, "TBEGIN"),
    "s390.tbegin.nofloat": partial(_transaction, "TBEGIN_nofloat"),
    "s390.tbeginc": partial(_transaction, "TBEGINC"),
    "s390.tend": partial(_transaction, "TEND"),
    "s390.tabort": partial(_transaction, "TABORT"),
    "s390.etnd": partial(_read, "ETND", ""),
    "s390.efpc": partial(_read, "EFPC", "implicit $fpc"),
}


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
_ON_BLOCKS = ("@memcmp", "@bcmp", "&memcpy", "&memset")
_OFTEN = 0.5
"""How often a block must run, for each call of its function, to get an inline loop."""


def c_function(builder: HostedBuilder, call: ir.Call) -> Builtin | None:
    """The inline form of a call to the C library, if it should get one.

    A loop over a block of memory has ten more instructions than a call, but executes about ten
    fewer. So it is used only where the code runs often.
    """
    if call.name not in _FUNCTIONS or not is_builtin(builder.function, call):
        return None
    types, inline = _FUNCTIONS[call.name]
    terms = [*call.results, *(a for argument in call.arguments for a in argument)]
    if tuple(term.type for term in terms) != types:
        return None
    if call.name in _ON_BLOCKS and not storage.is_short(terms[-1]):
        is_small = not builder.function.attributes.keys().isdisjoint(("optsize", "minsize"))
        return None if is_small or builder.plan.frequency < _OFTEN else inline
    return inline
