"""Casts to and from illegal integer types, and the type i1."""

from collections.abc import Iterator

from egraph_backend.ir.core import BUILD_PAIR as PAIR
from egraph_backend.ir.core import SELECT, SIGN_EXTEND, TRUNCATE, ZERO_EXTEND
from egraph_backend.ir.integers import ANY_EXTEND
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, const
from egraph_backend.ir.types import i1
from egraph_backend.rewrite import I1, Legality, Refine, Rewrite, U, each, rule

_RESIZE = {ZERO_EXTEND: Term.zext, SIGN_EXTEND: Term.sext, ANY_EXTEND: Term.anyext}


def _relation(op: Operator) -> type[Rewrite]:
    return Refine if op.operation is ANY_EXTEND else Rewrite


@rule(op=each(*_RESIZE), required=True)
def extend_to_promoted(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    wide = legal.promoted(op.type)
    return _relation(op)(op(a), op.operation(a, wide).trunc(op.type)) if wide else None


@rule(op=each(*_RESIZE), required=True)
def extend_in_steps(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    wide = legal.promoted(a.type)
    if wide and wide.width < op.type.width and legal.is_legal(op.type):
        return _relation(op)(op(a), op.operation(op.operation(a, wide), op.type))
    return None


@rule(op=each(ZERO_EXTEND, SIGN_EXTEND), required=True)
def extend_in_register(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    if legal.promoted(a.type) is not op.type and not (
        legal.promoted(a.type) and legal.is_legal(op.type)
    ):
        return None
    step = min(legal.promoted(a.type) or op.type, op.type, key=lambda t: t.width)
    wide, gap = a.anyext(step).anyext(op.type), op.type.width - a.width
    return Rewrite(
        op(a), wide.low(a.width) if op.operation is ZERO_EXTEND else (wide << gap).ashr(gap)
    )


@rule(op=each(*_RESIZE), required=True)
def extend_to_pair(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    half = legal.halved(op.type)
    if not half or a.width > half.width:
        return None
    lo = _RESIZE[op.operation](a, half)
    hi = lo.ashr(half.width - 1) if op.operation is SIGN_EXTEND else const(0, half)
    return _relation(op)(op(a), PAIR(lo, hi))


@rule(op=each(TRUNCATE), required=True)
def truncate_in_steps(op: Operator, legal: Legality, a: U) -> Rewrite | None:
    """Each truncation becomes a choice of one half, or stays within one register."""
    if wide := legal.promoted(a.type):
        return Rewrite(op(a), a.anyext(wide).trunc(op.type))
    step = legal.halved(a.type) or legal.promoted(op.type)
    if step and op.type.width < step.width < a.width:
        return Rewrite(op(a), a.trunc(step).trunc(op.type))
    return None


@rule(op=each(*_RESIZE, where=lambda op: op.operands[0] is i1), required=True)
def extend_condition(op: Operator, legal: Legality, c: I1) -> Iterator[Rewrite]:
    if legal.is_legal(op.type) and op.operation is ANY_EXTEND:
        yield Refine(op(c), c.zext(op.type))
    elif legal.is_legal(op.type):
        yield Rewrite(op(c), SELECT(c, const(1 if op.operation is ZERO_EXTEND else -1, op.type), 0))


@rule(op=each(TRUNCATE, where=lambda op: op.type is i1), required=True)
def condition_from_bit(op: Operator, legal: Legality, a: U) -> Iterator[Rewrite]:
    if legal.is_legal(a.type):
        yield Rewrite(op(a), a.ne(0), when=[a.fits_unsigned(1)])
        yield Rewrite(op(a), (a & 1).ne(0), when=[~a.fits_unsigned(1)])
