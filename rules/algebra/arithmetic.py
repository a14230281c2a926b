"""Sums and products."""

from collections.abc import Iterator

from egraph_backend.ir.core import ADD, AND, MUL, OR, SUB, XOR
from egraph_backend.ir.integers import CTTZ, ROTL, ROTR, SHL, SRA, SRL, is_power_of_two
from egraph_backend.ir.operation import Operator
from egraph_backend.rewrite import Const, Refine, Rewrite, T, any_lanes, each, rule


@rule(op=any_lanes(ADD, SUB, OR, XOR, SHL, SRL, SRA, ROTL, ROTR), required=True)
def with_zero(op: Operator, a: T) -> Rewrite:
    return Rewrite(op(a, 0), a)


@rule(op=any_lanes(SUB, XOR), required=True)
def cancel(op: Operator, a: T) -> Rewrite:
    return Rewrite(op(a, a), 0)


@rule(op=each(SUB), required=True)
def subtract_constant(a: T, c: Const[T]) -> Rewrite:
    return Rewrite(a - c, a + -c)


@rule(op=any_lanes(MUL), required=True)
def multiply_by_power_of_two(a: T, c: Const[T]) -> Rewrite:
    return Rewrite(a * c, a << CTTZ(c), when=[is_power_of_two(c).all()])


@rule(op=each(MUL))
def multiply_by_shifts(a: T, c: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite(a * c, -(a << CTTZ(c)), when=[is_power_of_two(-c)])
    yield Rewrite(a * c, (a << CTTZ(c - 1)) + a, when=[is_power_of_two(c - 1)])
    yield Rewrite(a * c, (a << CTTZ(c + 1)) - a, when=[is_power_of_two(c + 1)])


@rule(op=any_lanes(ADD, MUL, AND, OR, XOR))
def gather_constants(op: Operator, a: T, c: Const[T], d: Const[T]) -> Rewrite:
    return Rewrite(op(op(a, c), d), op(a, op(c, d)))


@rule(op=each(ADD))
def offset_last(a: T, b: T, c: Const[T]) -> Rewrite:
    """A constant that is added last can become a displacement."""
    return Rewrite((a + c) + b, (a + b) + c, when=[b.is_variable()])


@rule(op=each(SHL))
def scale_offset(a: T, c: Const[T], n: Const[T]) -> Rewrite:
    return Rewrite(a + c << n, (a << n) + (c << n), when=[n.ult(a.width)])


@rule(op=each(MUL))
def multiply_offset(a: T, c: Const[T], d: Const[T]) -> Rewrite:
    return Rewrite((a + c) * d, a * d + c * d)


@rule(op=each(SUB, where=lambda op: not op.lanes))
def minuend_last(a: T, b: T, c: Const[T]) -> Rewrite:
    """Few machines subtract from an immediate, but all add one."""
    return Rewrite((c - a) + b, (b - a) + c, when=[b.is_variable(), c.ne(0)])


@rule(op=any_lanes(SUB))
def subtractions(a: T, b: T, c: Const[T], d: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite(a + -b, a - b)
    yield Rewrite(a - -b, a + b)
    yield Rewrite(-(a - b), b - a)
    yield Rewrite((a + b) - b, a)
    yield Rewrite((a - b) + b, a)
    yield Rewrite(a - (a - b), b)
    yield Rewrite(a - (a + b), -b)
    yield Rewrite((c - a) + d, (c + d) - a)
    yield Rewrite(c - (a + d), (c - d) - a)
    yield Rewrite(-1 - a, ~a)


@rule(op=each(XOR))
def complements(a: T, c: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite(~a + c, (c - 1) - a)
    yield Rewrite(~(a + c), ~c - a)
    yield Rewrite(~(c - a), a + ~c)


@rule(op=each(SHL, where=lambda op: op.type.width in (32, 64) and not op.lanes))
def subtract_shifted(a: T, b: T, n: T) -> Iterator[Rewrite]:
    yield Rewrite(a + (-b << n), a - (b << n), when=[n.is_below(a.width)])
    yield Refine(a + (-b << n), a - (b << n), when=[~n.is_below(a.width)])
    yield Refine(a + (-1 << n), a - (1 << n))
