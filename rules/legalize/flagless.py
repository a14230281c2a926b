"""For machines without flags, where a comparison reads two whole registers and gives 0 or 1."""

from collections.abc import Iterator

from egraph_backend.ir import integers
from egraph_backend.ir.core import SELECT, SETCC
from egraph_backend.ir.integers import CTTZ, is_power_of_two
from egraph_backend.ir.operation import Operator
from egraph_backend.ir.term import Term, var
from egraph_backend.ir.types import integer
from egraph_backend.rewrite import I1, Const, Legality, Rewrite, T, U, each, rule


def _is_whole(op: Operator, legal: Legality) -> bool:
    return not legal.has_flags and op.operands[0].width == legal.integers[-1]


def _is_part(op: Operator, legal: Legality) -> bool:
    return not (legal.has_flags or op.lanes) and op.operands[0].width in legal.integers[:-1]


def _is_legal(op: Operator, legal: Legality) -> bool:
    return not legal.has_flags and op.type.is_int and legal.is_legal(op.type)


def _is_halved(op: Operator, legal: Legality) -> bool:
    return not legal.has_flags and legal.halved(op.operands[0]) is not None


@rule(op=each(SETCC), only_if=_is_part, required=True)
def compare_whole_registers(op: Operator, legal: Legality, a: U, b: U) -> Rewrite:
    """Compare sign-extended operands. That preserves the unsigned order too."""
    bits = legal.integers[-1]
    return Rewrite(op(a, b), SETCC(a.sext(bits), b.sext(bits), *op.attrs))


@rule(op=each(SETCC), only_if=_is_whole, required=True)
def by_less_or_zero(op: Operator, a: U, b: U) -> Rewrite | None:
    """Build each comparison from `<` or a test for zero, which alone take one instruction."""
    condition = op.attrs[0]
    if op.commutes:
        return Rewrite(op(a, b), op(a ^ b, 0), when=[a.zeros.ne(-1), b.zeros.ne(-1)])
    return Rewrite(op(a, b), ~SETCC(b, a, condition[0] + "lt")) if condition[1:] == "le" else None


@rule(op=each(SETCC), only_if=_is_halved, required=True)
def compare_high_half_first(op: Operator, a: U, b: U) -> Rewrite | None:
    condition = op.attrs[0]
    low, high = SETCC(a.lo, b.lo, condition.replace("s", "u")), SETCC(a.hi, b.hi, condition)
    return None if op.commutes else Rewrite(op(a, b), SELECT(a.hi.eq(b.hi), low, high))


@rule(op=each(integers.UADDO_CARRY, integers.USUBO_CARRY), only_if=_is_whole, required=True)
def carry_in_two_steps(op: Operator, a: U, b: U, c: I1) -> Rewrite:
    bit = c.zext(a.type)
    if op.operation is integers.UADDO_CARRY:
        return Rewrite(op(a, b, c), (a + b).ult(a) | (a + b + bit).ult(bit))
    return Rewrite(op(a, b, c), a.ult(b) | (a - b).ult(bit))


@rule(op=each(integers.SADDO, integers.SSUBO), only_if=_is_whole, required=True)
def overflow_by_order(op: Operator, a: U, b: U) -> Rewrite:
    """A signed sum has overflowed if `sum < a` differs from `b < 0`. Likewise for a difference."""
    if op.operation is integers.SADDO:
        return Rewrite(op(a, b), (a + b).slt(a) ^ b.slt(0))
    return Rewrite(op(a, b), (a - b).slt(a) ^ b.sgt(0))


@rule(op=each(integers.SADDO, integers.SSUBO), only_if=_is_part, required=True)
def overflow_by_whole_sum(op: Operator, legal: Legality, a: U, b: U) -> Rewrite:
    x, y = a.sext(legal.integers[-1]), b.sext(legal.integers[-1])
    narrow, exact = (a + b, x + y) if op.operation is integers.SADDO else (a - b, x - y)
    return Rewrite(op(a, b), narrow.sext(x.type).ne(exact))


@rule(op=each(SELECT), only_if=_is_legal)
def select_by_arithmetic(c: I1, a: T, x: Const[T], y: Const[T]) -> Iterator[Rewrite]:
    t = a.type
    yield Rewrite(SELECT(c, a, 0), a & c.sext(t))
    yield Rewrite(SELECT(c, 0, a), a & (~c).sext(t))
    yield Rewrite(SELECT(c, -1, a), a | c.sext(t))
    yield Rewrite(SELECT(c, a, -1), a | (~c).sext(t))
    for bit, base, gap in ((c, y, x - y), (~c, x, y - x)):
        scaled = bit.zext(t) << CTTZ(gap)
        yield Rewrite(SELECT(c, x, y), scaled + base, when=[is_power_of_two(gap)])


@rule(
    op=each(SELECT, where=lambda op: op.type.is_int and op.type.width in (8, 16, 32, 64)),
    only_if=lambda legal: not legal.has_flags,
    sign="su",
)
def three_ways_by_difference(op: Operator, legal: Legality, sign: str) -> Iterator[Rewrite]:
    for width in legal.integers:
        a, b = (var(name, integer(width)) for name in "ab")
        less, more = SETCC(a, b, f"{sign}lt"), SETCC(b, a, f"{sign}lt").zext(op.type)
        yield Rewrite(SELECT(less, -1, more), more - less.zext(op.type))


@rule(op=each(SETCC, where=lambda op: op.attrs[0][0] != "s"), only_if=_is_part)
def compare_zero_extended(op: Operator, legal: Legality) -> Rewrite:
    """Compare the whole registers as they are, if the upper bits of both are known to be 0."""
    t = op.operands[0]
    a, b = (var(name, integer(legal.integers[-1])) for name in "ab")
    guards = [x.fits_unsigned(t.width) for x in (a, b)]
    return Rewrite(op(a.trunc(t), b.trunc(t)), SETCC(a, b, *op.attrs), when=guards)


@rule(op=each(integers.UMULO, integers.SMULO), only_if=_is_part)
def overflow_by_whole_product(op: Operator, legal: Legality, a: U, b: U) -> Iterator[Rewrite]:
    extend, bits = Term.zext if op.operation is integers.UMULO else Term.sext, legal.integers[-1]
    exact = extend(a, bits) * extend(b, bits)
    if 2 * a.width <= bits:
        yield Rewrite(op(a, b), extend(exact.trunc(a.type), bits).ne(exact))
    if 2 * a.width <= bits and extend is Term.zext:
        yield Rewrite(op(a, b), (exact >> a.width).ne(0))
