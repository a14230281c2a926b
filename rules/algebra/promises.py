"""What follows from the IR's promises. Each replacement is offered beside the input."""

from egraph_backend.ir.core import OR, SIGN_EXTEND, TRUNCATE, ZERO_EXTEND
from egraph_backend.ir.integers import ABS, SDIV, SHL, SRA, SRL, UDIV
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.term import const
from egraph_backend.ir.types import i1, i8
from egraph_backend.rewrite import (
    I8,
    Const,
    Refine,
    Rewrite,
    T,
    disjoint,
    each,
    exact,
    nsw,
    nuw,
    rule,
)

from .. import quotients


@rule(op=each(SDIV, UDIV, where=lambda op: op.type.is_int and op.type.width in (32, 64)))
def divide_exactly(op: Operator, a: T, d: Const[T]) -> Rewrite:
    """An odd number has an inverse, since products wrap."""
    shift, width = SRA if op.operation is SDIV else SRL, const(a.width, a.type)
    twos, odd, inverse, guards = quotients.parts(d, shift)
    if op.operation is UDIV:
        why = quotients.exactly(a, d, odd, inverse, twos, width)
    else:
        guards.append(d.ne(-1))
        numbers = a, d, op(a, d), ABS(a), ABS(d), odd, inverse, twos, width - 1, width
        why = quotients.exactly_with_sign(*numbers)
    result = shift(a, twos) * inverse
    return Refine(op(a, d), result, when=[exact(op(a, d)), *guards], because=[why])


@rule(op=each(SHL), back=(SRA, SRL))
def undo_exact_shift(back: Operation, a: T, m: Const[T], n: Const[T]) -> Rewrite:
    """A difference of pointers is counted in elements, and then scaled to bytes again."""
    count = back(a, m)
    return Rewrite(count << n, a << n - m, when=[exact(count), m.ule(n), n.ult(a.width)])


@rule(op=each(OR))
def offset_from_disjoint_bits(a: T, c: Const[T]) -> Rewrite:
    """Where the known bits show this, both forms stay on offer."""
    return Rewrite(
        a | c, a + c, when=[disjoint(a | c), ~a.is_zero_in(c), c.ult(1 << 12 & a.type.mask)]
    )


@rule(op=each(SIGN_EXTEND, ZERO_EXTEND, where=lambda op: op.type.is_int))
def extend_what_fitted(op: Operator, a: T) -> Rewrite:
    narrow, is_signed = a.trunc(op.operands[0]), op.operation is SIGN_EXTEND
    return Rewrite(op(narrow), a, when=[(nsw if is_signed else nuw)(narrow)])


@rule(
    op=each(TRUNCATE, where=lambda op: op.type is i1 and op.operands[0] is i8),
    only_if=lambda legal: not legal.has_flags,
)
def test_whole_bool(op: Operator, a: I8) -> Rewrite:
    """A branch can compare it as it was loaded."""
    return Rewrite(op(a), a.ne(0), when=[nuw(op(a))])
