"""Intrinsics that are calls to the C library."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..frontend.intrinsics import base_name
from ..ir import function as ir
from ..ir.builder import Builder
from ..ir.term import Term, leaf
from ..ir.types import f32, f64, i32
from . import Pass, Writer, expanding

MATHEMATICS = {
    **{name: name for name in "sin cos tan asin acos atan atan2 sinh cosh tanh pow".split()},
    **{name: name for name in "exp exp2 exp10 log log2 log10".split()},
    **{name: name for name in "lrint llrint lround llround".split()},
    "frem": "fmod",
}
"""The function on doubles for each intrinsic."""
_BLOCKS = ("memcpy", "memmove", "memset", "memcpy.inline", "memset.inline")


def library_calls(is_inline: Callable[[str, Term], bool] = lambda name, length: False) -> Pass:
    """`is_inline` says which block operations, of which length, the target does itself."""

    def plan(_: ir.Function, call: ir.Statement) -> Writer | None:
        if not isinstance(call, ir.Call) or not call.name.startswith(("@llvm.", "frem")):
            return None
        name, arguments = base_name(call.name), [a for each in call.arguments for a in each]
        t = arguments[0].type if arguments else None
        if name in MATHEMATICS and t in (f32, f64):
            return _calling(call, MATHEMATICS[name] + ("f" if t is f32 else ""), arguments)
        if name == "powi" and t in (f32, f64):
            return _calling(call, "__powisf2" if t is f32 else "__powidf2", arguments)
        if name in _BLOCKS and not is_inline(name, arguments[2]):
            to, source, length, _volatile = arguments
            return _calling(call, name.removesuffix(".inline"), [to, source, length.zext(to.type)])
        return None

    return expanding("library-calls", plan)


def _calling(call: ir.Call, name: str, arguments: Sequence[Term]) -> Writer:
    """A symbol that starts with & is one that the module need not declare."""

    def write(builder: Builder) -> list[Term]:
        signed = frozenset(["signext"])
        parameters = (
            ir.Parameter((a.type,), signed if a.type is i32 else frozenset()) for a in arguments
        )
        builder.add(
            replace(
                call,
                callee=leaf(ir.Symbol(f"&{name}", is_function=True), call.callee.type),
                signature=ir.Signature(tuple(parameters), call.signature.result),
                arguments=[(a,) for a in arguments],
            )
        )
        return list(call.results)

    return write
