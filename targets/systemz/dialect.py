"""SystemZ's IR. Each `llvm.s390` intrinsic without side effects means what its instruction does."""

from functools import partial

from egraph_backend.frontend.dialect import Dialect, Intrinsic
from egraph_backend.ir.floats import FSETCC, bits_of
from egraph_backend.ir.ieee import quiet_nan
from egraph_backend.ir.term import Term
from egraph_backend.ir.types import Type
from egraph_backend.machine import Instruction

from .dumps import DUMPS
from .instructions import NAMED
from .nodes import CC_NUMBER, TDC, cc
from .nodes.vectors import viewed
from .vocabulary import VOCABULARY


def _argument(a: Term, t: Type) -> Term:
    return a.zext(t) if a.type.bits != t.bits else viewed(a, t)


def _result(value: Term, t: Type) -> Term:
    return CC_NUMBER(value) if value.type is cc else viewed(value, t)


def _apply(
    instruction: Instruction, types: Type | tuple[Type, ...], *arguments: Term
) -> tuple[Term, ...]:
    pairs = zip(arguments, instruction.operands, strict=True)
    made = instruction.meaning(*(_argument(a, operand.type) for a, operand in pairs))
    values = made if isinstance(made, tuple) else (made,)
    return tuple(map(_result, values, types if isinstance(types, tuple) else (types,)))


def _canonical(t: Type, a: Term) -> Term:
    """Denormals are kept, so only a signalling NaN changes."""
    quiet = FSETCC(a, a, "uno").sext(t.width) & quiet_nan(t)
    return (bits_of(a) | quiet).bitcast(t)


INTRINSICS: dict[str, Intrinsic] = {
    **{f"s390.{name}": partial(_apply, instruction) for name, instruction in NAMED.items()},
    "canonicalize": _canonical,
    "s390.tdc": lambda t, a, mask: _result(TDC(a, mask), t),
}

DIALECT = Dialect(
    triple="s390x-unknown-linux-gnu",
    vocabulary=VOCABULARY,
    dumps=DUMPS,
    layout="E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64",
    intrinsics=INTRINSICS,
    is_hosted=True,
)
