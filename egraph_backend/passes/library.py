"""Intrinsics that are calls to the C library, and calls that need not always be made."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..frontend.llvm.intrinsics import base_name
from ..ir import floats, quads
from ..ir import function as ir
from ..ir.builder import Builder
from ..ir.core import BUILD_VECTOR
from ..ir.term import Term, leaf
from ..ir.types import Type, f16, f32, f64, f80, i32, i128, integer
from . import Pass, Writer, expanding

MATHEMATICS = {
    **{name: name for name in "sin cos tan asin acos atan atan2 sinh cosh tanh pow".split()},
    **{name: name for name in "exp exp2 exp10 log log2 log10 ldexp".split()},
    **{name: name for name in "lrint llrint lround llround".split()},
    **{name: name for name in "floor ceil trunc round roundeven rint nearbyint".split()},
    "frem": "fmod",
    "minnum": "fmin",
    "maxnum": "fmax",
    "minimum": "fminimum",
    "maximum": "fmaximum",
    "minimumnum": "fminimum_num",
    "maximumnum": "fmaximum_num",
}
"""The function on doubles for each intrinsic. Some are calls only if strict or on `fp128`."""
_SUFFIXES = {f32: "f", f64: "", f80: "l", i128: "l"}
_POWERS = {f32: "__powisf2", f64: "__powidf2", f80: "__powixf2", i128: "__powitf2"}
_BLOCKS = ("memcpy", "memmove", "memset")
_ROOTS = {f"@sqrt{suffix}": t for t, suffix in _SUFFIXES.items()}
_RARELY = 1 << 10


def is_builtin(function: ir.Function, call: ir.Call) -> bool:
    """Whether a call by the name of one of the C library's functions may be taken to do that."""
    forbidden = {"no-builtins", f"no-builtin-{call.name[1:]}"} & function.attributes.keys()
    if forbidden or call.attributes & {"nobuiltin", "strictfp"} or call.tail == "musttail":
        return False
    return isinstance(call.callee.data, ir.Symbol) and not call.callee.data.defined


def call_library(
    builder: Builder,
    name: str,
    arguments: Sequence[Term],
    results: Sequence[Type],
    tail: str | None = None,
) -> list[Term]:
    """A symbol that starts with & is one that the module need not declare."""
    signed = frozenset(["signext"])
    parameters = (
        ir.Parameter((a.type,), signed if a.type is i32 else frozenset()) for a in arguments
    )
    result = ir.Parameter(tuple(results), size=sum(t.bytes for t in results), align=8)
    callee = leaf(ir.Symbol(f"&{name}", is_function=True), ir.NO_ADDRESS)
    made = tuple(leaf(ir.Named("%result"), t) for t in results)
    signature = ir.Signature(tuple(parameters), result)
    builder.add(ir.Call(builder.position, callee, signature, [(a,) for a in arguments], made, tail))
    return list(made)


def library_calls(
    is_inline: Callable[[str, Term], bool] = lambda name, length: False,
    roots: Sequence[Type] = (f32, f64, i128),
) -> Pass:
    """`is_inline` says which block operations, of which length, the target does itself.

    `roots` are the types for whose square root it has an instruction.
    """

    def plan(function: ir.Function, call: ir.Statement) -> Writer | None:
        if not isinstance(call, ir.Call) or isinstance(call, ir.Strict):
            return None
        name, arguments = base_name(call.name), [a for each in call.arguments for a in each]
        if not call.is_intrinsic:
            types = [term.type for term in (*call.results, *arguments)]
            is_root = types == [_ROOTS.get(name)] * 2 and is_builtin(function, call)
            return partial(_root, call) if is_root and types[0] in roots else None
        if name in _BLOCKS and not is_inline(name, arguments[2]):
            to, source, length, _volatile = arguments
            return lambda b: call_library(
                b, name, [to, source, length.zext(to.type)], [], call.tail
            )
        if name == "resume":
            return lambda builder: call_library(builder, "_Unwind_Resume", arguments[:1], [])
        if name in MATHEMATICS or name in ("powi", "frexp", "modf", "sincos"):
            return partial(_by_lanes, function, call, name, arguments)
        return None

    return expanding("library-calls", plan)


def _by_lanes(
    function: ir.Function, call: ir.Call, name: str, arguments: list[Term], builder: Builder
) -> list[Term]:
    """The library has functions on scalars only, and none on halves."""
    lanes, types, made = arguments[0].type.lanes, [r.type.element for r in call.results], []
    tail = None if lanes or arguments[0].type is f16 else call.tail
    for i in range(lanes or 1):
        own = [a.lane(i) if a.type.lanes else a for a in arguments]
        own = [floats.FP_EXTEND(a, f32) if a.type is f16 else a for a in own]
        wide = [f32 if t is f16 else t for t in types]
        pairs = zip(_on_scalars(builder, function, name, own, wide, tail), types, strict=True)
        made.append([builder.define(floats.FP_ROUND(x, t)) if t is f16 else x for x, t in pairs])
    if not lanes:
        return made[0]
    return [builder.define(BUILD_VECTOR(*each)) for each in zip(*made, strict=True)]


def _on_scalars(
    builder: Builder,
    function: ir.Function,
    name: str,
    arguments: list[Term],
    types: list[Type],
    tail: str | None,
) -> list[Term]:
    t, suffix = arguments[0].type, _SUFFIXES[arguments[0].type]
    if name == "sincos":
        return [call_library(builder, x + suffix, arguments, [t])[0] for x in ("sin", "cos")]
    if name in ("frexp", "modf"):  # The second result comes through a pointer.
        memory, second = function.module.state_type(0), i32 if name == "frexp" else t
        size = 16 if second is f80 else second.bytes
        place = leaf(ir.Slot(size, size, name="temporary"), integer(memory.width))
        (first,) = call_library(builder, name + suffix, [*arguments, place], [t])
        found = builder.load(memory, place, second, ir.State(0))
        return [first, builder.define(found.sext(types[1])) if name == "frexp" else found]
    callee = _POWERS[t] if name == "powi" else MATHEMATICS[name] + suffix
    return call_library(builder, callee, arguments, types, tail)


def _root(call: ir.Call, builder: Builder) -> list[Term]:
    """Only for a NaN does `sqrt` have to be called, since it may then set `errno`."""
    root = builder.define(quads.applied(floats.FSQRT, *call.arguments[0]))
    before, slow, after = builder.block, ir.Block("%domain"), ir.Block("%root")
    is_nan = quads.applied(floats.FSETCC, root, root, "uno")
    builder.branch(is_nan, slow, after, ir.weighted([1, _RARELY]))
    builder.enter(slow)
    builder.add(replace(call, tail=None, results=(result := leaf(ir.Named("%sqrt"), root.type),)))
    builder.jump(after)
    builder.enter(after)
    return [builder.phi({before: root, slow: result}).result]
