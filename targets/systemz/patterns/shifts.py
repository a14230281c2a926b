"""Shifts. The amount is encoded like an address, and only its low six bits count."""

from collections.abc import Iterator

from egraph_backend.ir.integers import ROTL
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.ir.types import i32, i64
from egraph_backend.rewrite import I32, Const, Refine, Rewrite, T, each, rule

from ..nodes import SHIFTS


@rule(op=each(*SHIFTS, where=lambda op: op.type in (i32, i64)), required=True)
def six_bit_shift(op: Operator, a: T, n: T) -> Iterator[Rewrite]:
    shifted = SHIFTS[op.operation](a, n.trunc(i32))
    if op.operation is ROTL:
        yield Rewrite(op(a, n), shifted)
    else:
        yield Rewrite(op(a, n), shifted, when=[n.is_below(a.width)])
        yield Refine(op(a, n), shifted, when=[~n.is_below(a.width)])


@rule(t=(i32, i64), node=SHIFTS.values())
def unread_amount_bits(node: Operation, a: T, n: I32, c: Const[I32]) -> Iterator[Rewrite]:
    read = a.width - 1 if node is SHIFTS[ROTL] else 63
    yield Rewrite(node(a, n & c), node(a, n), when=[(c & read).eq(read)])
    yield Rewrite(node(a, n & c), node(a, n & (c | ~0xFFFF)))
    yield Rewrite(node(a, n + c), node(a, n + (c & read)))
    yield Rewrite(node(a, c - n), node(a, -n + (c & read)))


@rule(t=(i32, i64))
def rotate_by_address(a: T, n: T, c: Const[T], d: Const[T]) -> Iterator[Rewrite]:
    """Two shifts are a rotation if their amounts add up to the width, also with constants added."""
    turned, top = ROTL(a, n + c), a.width - 1
    yield Refine(a << n + c | a >> d - n, turned, when=[(c + d).eq(a.width)])
    yield Refine(a << n + c | a >> (d - n & top), turned, when=[(c + d & top).eq(0)])
    yield Refine(a << n | a >> (-n & top), ROTL(a, n))
