"""Other ways to group a chain: for instructions that do two steps at once, and for recurrences."""

from collections.abc import Iterator

from egraph_backend.ir.core import ADD, AND, MUL, OR, SUB, XOR
from egraph_backend.ir.integers import SHL
from egraph_backend.ir.operation import Operation, Operator
from egraph_backend.rewrite import Const, Legality, Rewrite, T, each, rule


def _in_registers(op: Operator, legal: Legality) -> bool:
    """The types that need no promotion or expansion."""
    return legal.is_legal(op.type)


@rule(op=each(ADD, MUL, AND, OR, XOR), only_if=_in_registers, once=True)
def reassociate(op: Operator, a: T, b: T, c: T) -> Rewrite:
    return Rewrite(op(op(a, b), c), op(a, op(b, c)), when=[x.is_variable() for x in (a, b, c)])


@rule(op=each(AND), only_if=_in_registers, join=(ADD, XOR))
def choose_by_mask(join: Operation, mask: T, a: T, b: T, rest: T) -> Iterator[Rewrite]:
    """The two sides of a choice share no bit, so a front end may have joined them in any way."""
    taken, left = a & mask, b & ~mask
    yield Rewrite(join(taken, left), taken | left)
    yield Rewrite(join(join(rest, taken), left), join(rest, taken | left))
    yield Rewrite(join(join(rest, left), taken), join(rest, taken | left))


@rule(op=each(SHL), only_if=_in_registers)
def shifts_as_product(a: T, b: T, n: Const[T], c: Const[T]) -> Iterator[Rewrite]:
    inside = [n.ult(a.width)]
    yield Rewrite((a << n) + a, a * ((1 << n) + 1), when=inside)
    yield Rewrite((a << n) - a, a * ((1 << n) - 1), when=inside)
    yield Rewrite(a - (a << n), a * (1 - (1 << n)), when=inside)
    yield Rewrite(a * c << n, a * (c << n), when=inside)


@rule(op=each(MUL), only_if=_in_registers)
def gather_factors(a: T, b: T, c: Const[T]) -> Iterator[Rewrite]:
    yield Rewrite(a * c + a, a * (c + 1))
    yield Rewrite(b - a * c, b + a * -c)


@rule(op=each(SHL), only_if=_in_registers)
def shift_last(a: T, b: T, m: Const[T], n: Const[T], c: Const[T]) -> Iterator[Rewrite]:
    """A shift that comes last can join the step that uses its result."""
    yield Rewrite(a << n & c, (a & c >> n) << n, when=[n.ult(a.width), c.low(1).eq(0)])
    yield Rewrite(a << m | b << n, (a << m - n | b) << n, when=[m.ult(a.width), n.ule(m)])


@rule(op=each(SUB), only_if=_in_registers)
def cancel_in_sum(a: T, b: T, c: T) -> Iterator[Rewrite]:
    for total in (a + b - c, a - c + b):
        yield Rewrite(total - a, b - c)
        yield Rewrite(a - total, c - b)
