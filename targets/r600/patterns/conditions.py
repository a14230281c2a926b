"""A condition is a word of all zeros or all ones, and a carry a word of 0 or 1."""

from collections.abc import Iterator

from egraph_backend.ir.core import AND, OR, SELECT, SETCC, XOR
from egraph_backend.ir.floats import FSETCC
from egraph_backend.ir.integers import UADDO, USUBO
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.types import f32, i1, i32
from egraph_backend.rewrite import F32, I1, I32, Rewrite, each, rule

from ..nodes import BRANCH_COND, CNDE, FMAX_LEGACY, FMIN_LEGACY


@rule(
    op=each(SETCC, FSETCC, UADDO, USUBO, where=lambda op: op.operands[0] in (i32, f32)),
    required=True,
)
def condition_as_word(op: Operator) -> Iterator[Rewrite]:
    condition = op(*op.parameters)
    word = condition.zext(32) if op.operation in (UADDO, USUBO) else condition.sext(32)
    yield Rewrite(condition, word.trunc(1))
    yield Rewrite(condition, BRANCH_COND(word))


@rule(op=each(AND, OR, XOR, where=lambda op: op.type is i1), required=True)
def logic_on_words(op: Operator, a: I1, b: I1) -> Iterator[Rewrite]:
    word = op.operation(a.sext(32), b.sext(32))
    yield Rewrite(op(a, b).sext(32), word)
    yield Rewrite(op(a, b), BRANCH_COND(word))


@rule(required=True)
def conditional_move(c: I1, x: I32, y: I32, a: I32, b: I32) -> Iterator[Rewrite]:
    yield Rewrite(SELECT(c, a, b), CNDE(c.sext(32), b, a))
    yield Rewrite(SELECT(x.eq(0), a, b), CNDE(x, a, b))
    yield Rewrite(SELECT(x.ne(0), a, b), CNDE(x, b, a))
    yield Rewrite(x.ne(0), BRANCH_COND(x))
    for carry in (UADDO(x, y), USUBO(x, y)):
        yield Rewrite(SELECT(carry, a, b), CNDE(carry.zext(32), b, a))


@rule
def condition_as_number(c: I1, a: I32, x: I32, y: I32) -> Iterator[Rewrite]:
    yield Rewrite(a + c.zext(32), a - c.sext(32))
    yield Rewrite(a - c.zext(32), a + c.sext(32))
    yield Rewrite(x.ult(y).zext(32), USUBO(x, y).zext(32))


_BY_OTHERS = {
    "olt": lambda a, b: FSETCC(b, a, "ogt"),
    "ole": lambda a, b: FSETCC(b, a, "oge"),
    "one": lambda a, b: FSETCC(a, b, "ogt") | FSETCC(b, a, "ogt"),
    "ord": lambda a, b: FSETCC(a, a, "oeq") & FSETCC(b, b, "oeq"),
    "uno": lambda a, b: FSETCC(a, a, "une") | FSETCC(b, b, "une"),
    "ueq": lambda a, b: ~FSETCC(a, b, "one"),
    "ult": lambda a, b: ~FSETCC(a, b, "oge"),
    "ule": lambda a, b: ~FSETCC(a, b, "ogt"),
    "ugt": lambda a, b: ~FSETCC(b, a, "oge"),
    "uge": lambda a, b: ~FSETCC(b, a, "ogt"),
}


@rule(
    op=each(FSETCC, where=lambda op: op.operands[0] is f32 and op.attrs[0] in _BY_OTHERS),
    required=True,
)
def float_condition(op: Operator, a: F32, b: F32) -> Rewrite:
    """The hardware has oeq, ogt, oge and une."""
    return Rewrite(op(a, b), _BY_OTHERS[op.attrs[0]](a, b))


@rule(required=True)
def legacy_extreme(a: F32, b: F32) -> Iterator[Rewrite]:
    yield Rewrite(SELECT(FSETCC(a, b, "ogt"), a, b), FMAX_LEGACY(a, b))
    yield Rewrite(SELECT(FSETCC(b, a, "ogt"), a, b), FMIN_LEGACY(a, b))
