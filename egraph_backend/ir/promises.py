"""The promises that IR makes with flags such as `nsw`, `nuw` and `exact`, as guards.

Where a promise fails the value is poison, so any result will do. A rule with such a guard is proved
like any other, with the promise as its condition. It cannot run in the e-graph, where an addition
with `nsw` and one without are the same node. So it is applied earlier, to the input.
"""

from collections.abc import Callable
from functools import partial

from . import floats, integers
from .core import SELECT, SHIFT_LEFT, SHIFT_RIGHT, SHIFT_SIGNED, UNSPECIFIED
from .operation import Operation, Operator, operation
from .term import Term, const
from .types import i1

SHIFTS = ("shl", "srl", "sra")
"""The shifts. Even without a flag, each promises that its amount is `bounded` by the width."""
_CONDITIONS: dict[tuple[str, str], Callable[..., Term]] = {
    ("nsw", "add"): lambda t, a, b: ~integers.SADDO(a, b),
    ("nsw", "sub"): lambda t, a, b: ~integers.SSUBO(a, b),
    ("nsw", "mul"): lambda t, a, b: ~integers.SMULO(a, b),
    ("nsw", "shl"): lambda t, a, n: n.ult(a.width) & SHIFT_SIGNED(SHIFT_LEFT(a, n), n).eq(a),
    ("nsw", "truncate"): lambda t, a: t.sext(a.type).eq(a),
    ("nuw", "add"): lambda t, a, b: ~integers.UADDO(a, b),
    ("nuw", "sub"): lambda t, a, b: b.ule(a),
    ("nuw", "mul"): lambda t, a, b: ~integers.UMULO(a, b),
    ("nuw", "shl"): lambda t, a, n: n.ult(a.width) & SHIFT_RIGHT(SHIFT_LEFT(a, n), n).eq(a),
    ("nuw", "truncate"): lambda t, a: t.zext(a.type).eq(a),
    ("exact", "udiv"): lambda t, a, b: b.ne(0) & (t * b).eq(a),
    ("exact", "sdiv"): lambda t, a, b: b.ne(0) & (t * b).eq(a),
    ("exact", "srl"): lambda t, a, n: n.ult(a.width) & (a & integers.low_mask(n)).eq(0),
    ("exact", "sra"): lambda t, a, n: n.ult(a.width) & (a & integers.low_mask(n)).eq(0),
    ("disjoint", "or"): lambda t, a, b: (a & b).eq(0),
    ("nneg", "zero_extend"): lambda t, a: a.sge(0),
    ("nneg", floats.UINT_TO_FP.name): lambda t, a: a.sge(0),
    ("samesign", "setcc"): lambda t, a, b: (a ^ b).sge(0),
    **{("bounded", name): lambda t, a, n: n.ult(a.width) for name in SHIFTS},
}
FLAGS = frozenset(flag for flag, _ in _CONDITIONS)

HOLDS = Operation(
    "promised",
    2,
    meaning=lambda condition, value, flag: condition,
    result=lambda *_: i1,
    doc="The first operand: what a flag of the IR promises of the second.",
)


@operation()
def EITHER(a: Term, b: Term) -> Term:
    """Two forms of a value, which differ only where it is poison. Each user may take either."""
    return SELECT(UNSPECIFIED(1, const(1, i1)), a, b)


def is_promise(guard: Term) -> bool:
    return guard.op.operation is HOLDS


def exists(flag: str, op: Operator) -> bool:
    return (flag, op.operation.name) in _CONDITIONS and not op.lanes


def condition(flag: str, term: Term) -> Term:
    """Whether an operation keeps the promise of a flag."""
    if not exists(flag, term.op):
        raise TypeError(f"IR has no `{flag}` for {term.op.label} on {term.type}")
    return _CONDITIONS[flag, term.op.operation.name](term, *term.args)


def promise(flag: str, term: Term) -> Term:
    return HOLDS(condition(flag, term), term, flag)


nsw, nuw, exact, disjoint, nneg, samesign, bounded = (
    partial(promise, flag) for flag in "nsw nuw exact disjoint nneg samesign bounded".split()
)
